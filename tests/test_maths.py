"""The equations, against answers worked out by hand or by another route."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import as_networkx, isomorphic
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Bernoulli, kl_divergence

import gnnbx
from gnnbx.graphs.batch import GraphBatch
from gnnbx.graphs.rules import Limits
from gnnbx.graphs.space import one_hot_space
from gnnbx.methods import evaluation, metrics
from gnnbx.methods.adjacency import stays_between
from gnnbx.reproduction.gnnboundary import wilson
from gnnbx.search import losses
from gnnbx.search.edits import propose
from gnnbx.search.goals import Band
from gnnbx.search.runs import random_graphs
from gnnbx.search.sampler import binary_concrete, concrete

seeds = st.integers(0, 10_000)


def noise(seed, *shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


def test_both_losses_by_hand():
    logits = torch.tensor([0.7, 0.1, 0.2]).log()
    expected = 3 * 0.04 * math.log(0.2) - 2 * 0.81 * math.log(0.1)
    assert gnnbx.BoundaryLoss(2, 3, centre=False)(logits, 0, 1) == pytest.approx(expected)
    assert gnnbx.BoundaryLoss()(logits + 9, 0, 1) == pytest.approx(
        float(gnnbx.BoundaryLoss()(logits, 0, 1)), abs=1e-5
    )
    assert gnnbx.CrossEntropy()(logits, 0, 1) == pytest.approx(-math.log(0.07) / 2)


@given(seeds)
def test_eq_3_never_lowers_a_boundary_logit_or_raises_a_rival(seed):
    logits = (3 * noise(seed, 5)).requires_grad_()
    gnnbx.BoundaryLoss(centre=False)(logits, 1, 3).backward()
    assert (logits.grad[[1, 3]] <= 0).all() and (logits.grad[[0, 2, 4]] > 0).all()


def test_regularisers_by_hand():
    assert losses.budget_penalty(torch.full((1, 10), 0.5), 5) == pytest.approx(math.log(2) ** 2)
    assert [float(losses.norm_penalty(torch.tensor([[3.0, -4.0]]), s)) for s in (1, 2)] == [3.5, 2.5]
    theta = noise(0, 4, 4).sigmoid()
    triples = [(i, j, k) for i in range(4) for j in range(4) for k in range(4) if len({i, j, k}) == 3]
    slow = np.mean([kl_divergence(Bernoulli(theta[i, j]), Bernoulli(theta[i, k])) for i, j, k in triples])
    assert losses.connectivity_penalty(theta[None]) == pytest.approx(slow)


def test_schedulers_follow_eq_8():
    weights, psi = np.array([1.0, 4.0, 1.5]), np.array([True, False, False])
    assert gnnbx.DynamicScheduler(1, 2, 0.5)(weights, psi).tolist() == [2, 2, 1.5]
    assert gnnbx.ConstantScheduler(1)(weights, psi).tolist() == [1, 4, 1.5]


@pytest.mark.parametrize("tau", [0.15, 2.0])
def test_rounded_concrete_samples_have_the_right_frequencies(tau):
    uniform = torch.rand(40_000, 3, generator=torch.Generator().manual_seed(0))
    p = torch.tensor([0.1, 0.3, 0.6])
    assert (binary_concrete(p.logit(), tau, uniform) > 0.5).float().mean(0).allclose(p, atol=0.01)
    assert (concrete(p.log(), tau, uniform).argmax(1).bincount() / 40_000).allclose(p, atol=0.01)


@given(seeds)
def test_exact_adjacency_agrees_with_a_fine_grid(seed):
    z1, z2 = noise(seed, 2, 20, 5)
    z1[:, 0], z2[:, 1] = z1.amax(1) + 0.1, z2.amax(1) + 0.1
    on_grid = (torch.lerp(z1, z2, torch.linspace(0, 1, 20_001).double()[:, None, None]).argmax(2) < 2).all(0)
    assert stays_between(z1, z2, 0, 1).equal(on_grid)


def test_exact_adjacency_sees_a_region_thinner_than_any_grid():
    z1, z2 = torch.tensor([[1.0, -2.0, 1e-9]]).double(), torch.tensor([[-2.0, 4.0, 1e-9]]).double()
    assert not stays_between(z1, z2, 0, 1)


@given(seeds, st.floats(0.05, 0.49), st.floats(0.5, 0.9))
def test_no_distance_means_in_the_band_and_in_the_lead(seed, low, high):
    logits, band = noise(seed, 500, 3), Band(torch.tensor([[0, 2]]), low, high)
    p = logits.softmax(1)
    expected = ((p[:, ::2] >= low) & (p[:, ::2] <= high) & (p[:, ::2] > p[:, 1:2])).all(1)
    assert band.met(p).tolist() == expected.tolist()
    assert expected[band.distance(logits) == 0].all()
    assert (band.distance(logits)[expected] < 0.01).all()


def test_margin_thickness_and_complexity_by_hand():
    margin = metrics.margin_of(
        torch.tensor([[0.0, 0.0], [9.0, 9.0]]), torch.tensor([[3.0, 4.0], [-6.0, 0.0]])
    )
    assert margin.minimum.value == margin.minimum.high == pytest.approx(5)

    def head(h):  # the gap is tanh(h)
        return torch.cat([h, -h], 1)

    thickness = metrics.thickness_of(
        head, torch.tensor([[4.0]]), torch.tensor([[0.0]]), 0, 1, samples=5, grid=4000
    )
    assert thickness.value == pytest.approx(math.atanh(0.75), abs=2e-3)
    cross = torch.cat([torch.eye(4), -torch.eye(4)])
    assert metrics.spectral_entropy(cross) == pytest.approx(1)
    assert metrics.spectral_entropy(cross[[0, 1, 4, 5]] + 7) == pytest.approx(0.5)
    assert metrics.spectral_entropy(torch.ones(5, 4)) == 0


def test_complexity_intervals_cover_a_known_value():
    shares = np.array([9, 4, 1]) / 14
    truth = -(shares * np.log(shares)).sum() / np.log(3)
    estimates = [metrics.complexity_of(noise(s, 200, 3) * torch.tensor([3, 2, 1])) for s in range(30)]
    assert sum(e.low <= truth <= e.high for e in estimates) >= 25
    assert max(e.high - e.low for e in estimates) < 0.25


def test_statistics_by_hand():
    assert wilson(8, 10) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)
    table = pd.DataFrame({"probability": [0.2, 0.6, 0.4, 0.8], "accuracy": [0.5, 0.6, 0.7, 0.8]})
    assert evaluation.consistency_of(table).value == pytest.approx(0.05**0.5)
    assert evaluation.faithfulness_of(table).value == pytest.approx(2 / 3)


@given(seeds, st.integers(2, 14), st.integers(0, 12))
def test_random_graphs_and_their_edits_agree_with_networkx(seed, nodes, extra):
    rng, space = np.random.default_rng(seed), one_hot_space("abc")
    limits = Limits(space, nodes, nodes - 1 + extra)
    graphs = random_graphs(4, limits, rng)
    assert limits.allow(graphs).all()
    edited = propose(graphs, 6, limits, rng)
    drawn = [as_networkx(graph) for graph in space.decode(edited)]
    assert edited.connected().tolist() == [nx.is_connected(graph) for graph in drawn]
    assert all(graph.number_of_edges() <= limits.max_edges for graph in drawn)
    prints = edited.fingerprints()
    assert [p == prints[0] for p in prints] == [isomorphic(graph, drawn[0]) for graph in drawn]
    order = rng.permutation(nodes)
    assert (
        GraphBatch(edited.edges[:, order][:, :, order], edited.labels[:, order]).fingerprints() == prints
    ).all()


@pytest.mark.parametrize("name", ["motif", "collab", "mutag"])
def test_the_dense_pass_matches_pyg(name):
    clf = gnnbx.pretrained(name)
    graphs = random_graphs(40, clf.limits(), np.random.default_rng(0))
    sparse = clf.run(clf.space.decode(graphs))
    logits, pooled = clf._engine.quick(graphs, clf.space)
    assert clf._engine.is_dense and clf.has_gradients
    assert logits.allclose(sparse.logits, rtol=1e-4, atol=1e-3) and pooled.allclose(
        sparse.pooled, rtol=1e-4, atol=1e-3
    )
