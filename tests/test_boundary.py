"""The promise, and what happens when it cannot be kept."""

import copy
import random

import matplotlib
import networkx as nx
import numpy as np
import pytest
import torch
from helpers import as_networkx, assert_in_band, assert_real_graphs, plain_probs

import gnnbx
from gnnbx.datasets.motif import motif_graph
from gnnbx.graphs.convert import from_edges
from gnnbx.methods import boundary
from gnnbx.search import collect
from gnnbx.search.runs import Runs, random_graphs


@pytest.mark.parametrize("method", boundary.METHODS)
def test_every_method_returns_real_boundary_graphs(motif, method):
    found = gnnbx.boundary_graphs(motif, "House", "comp4", n=20, max_nodes=20, max_edges=35, method=method)
    assert len(found) == len(found.stages) == len(found.table) == len(found.to_networkx()) == 20
    assert_real_graphs(found.graphs, 20, 35)
    assert_in_band(plain_probs(motif.model, found.graphs), (0, 2))
    assert bool(found.histories) == (method in ("gradient", "sampler"))


def test_a_search_that_lies_is_caught(motif, monkeypatch):
    def liar(engine, goal, starts, limits, settings, rng):
        return Runs(
            random_graphs(len(starts), limits, rng), np.zeros(len(starts)), np.zeros(len(starts), int)
        )

    monkeypatch.setattr(collect, "climb", liar)
    with pytest.warns(gnnbx.SearchWarning):
        found = gnnbx.boundary_graphs(motif, 0, 3, n=5, method="edits")
    assert not found.graphs and found.failures


def test_gradients_take_over_when_edits_give_up(motif, monkeypatch):
    monkeypatch.setattr(
        collect,
        "climb",
        lambda e, g, starts, *_: Runs(starts, np.ones(len(starts)), np.zeros(len(starts), int)),
    )
    found = gnnbx.boundary_graphs(motif, 0, 1, n=3)
    assert found.stages == ["gradient+edits"] * 3
    assert_in_band(plain_probs(motif.model, found.graphs))


def test_the_paper_preset_runs_and_keeps_a_history(motif):
    runs = boundary.gradient_runs(motif, 0, 2, 2, gnnbx.Descent.paper(iterations=15))
    assert [len(history["loss"]) for history in runs.histories] == runs.steps.tolist()
    assert runs.histories[0]["size"][-1] < runs.histories[0]["size"][0]


def test_seeds_decide_and_nothing_global_changes(motif_graphs):
    def state():
        return (
            torch.get_rng_state().tolist(),
            np.random.get_state()[1].tolist(),  # noqa: NPY002
            random.getstate(),
            str(matplotlib.rcParams),
        )  # noqa: NPY002

    def everything(seed):
        clf = gnnbx.pretrained("motif")
        results = [gnnbx.boundary_graphs(clf, 0, 2, 2, seed=seed, method=m) for m in ("auto", "gradient")]
        results += [
            gnnbx.class_graphs(clf, 0, 1, seed=seed, method=m, max_nodes=8)
            for m in ("xgnn", "gnninterpreter")
        ]
        results[0]._repr_html_()
        return [r.graphs[0].edge_index.tolist() for r in results], gnnbx.train(
            motif_graphs, epochs=1, seed=seed
        ).about["losses"]

    before = state()
    assert everything(1) == everything(1) != everything(2)
    assert state() == before


def test_no_boundary_gives_the_nearest_miss_and_advice(motif):
    with pytest.warns(gnnbx.SearchWarning, match="nearest miss.*max_nodes"):
        found = gnnbx.boundary_graphs(
            motif, "House", "Comp5", n=500, max_nodes=4, settings=gnnbx.Descent(iterations=20)
        )
    assert not found.graphs and found.probs.shape == (0, 4)
    assert plain_probs(motif.model, [found.nearest_miss])[0].allclose(found.nearest_miss_probs)
    assert "img" in found._repr_html_()


def test_max_failures_cuts_a_hard_search_short_and_leaves_an_easy_one_alone(motif):
    with pytest.warns(gnnbx.SearchWarning, match="max_failures=40"):
        hard = gnnbx.boundary_graphs(motif, "House", "Comp5", n=500, max_failures=40)
    assert 40 <= hard.runs - len(hard) < 80 and not hard.histories
    assert len(gnnbx.boundary_graphs(motif, "House", "HouseX", n=100, max_failures=40)) == 100


def test_a_class_that_is_never_predicted_is_named(motif, motif_graphs):
    model = copy.deepcopy(motif.model)
    model.out.bias[2] = -1e5
    clf = gnnbx.Classifier(model, motif_graphs)
    with pytest.warns(gnnbx.SearchWarning, match="never predicts 'Comp4'"):
        gnnbx.boundary_graphs(clf, 0, 2, method="edits", max_nodes=8)
    with pytest.warns(gnnbx.SearchWarning, match="never predicts 'Comp4'"):
        assert np.isnan(gnnbx.adjacency(clf).scores[2]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"c2": "Barn"}, "Unknown class.*HouseX"),
        ({"c2": 4}, "Unknown class"),
        ({"c2": "House"}, "two different"),
        ({"c2": None}, "two classes"),
        ({"band": (0.5, 0.4)}, "empty"),
        ({"band": (0.55, 0.6)}, "empty"),
        ({"band": (0.1, 0.2)}, "empty"),
        ({"n": 10**9}, "n must"),
        ({"n": 0}, "n must"),
        ({"max_failures": 0}, "max_failures"),
        ({"max_nodes": 10**6}, "max_nodes"),
        ({"max_edges": 0}, "max_edges"),
        ({"method": "magic"}, "gradient"),
        ({"seed": -1}, "seed"),
        ({"valid": "valence"}, "elements"),
    ],
)
def test_bad_arguments_name_their_cause(motif, arguments, message):
    with pytest.raises(ValueError, match=message):
        gnnbx.boundary_graphs(motif, **{"c1": 0, "c2": 1} | arguments)


def test_the_baseline_joins_two_graphs_by_one_edge(motif):
    graphs = [motif_graph(0, 8), motif_graph(1, 9)]
    found = gnnbx.random_baseline(motif, 0, 1, n=5, graphs=graphs)
    assert_real_graphs(found.graphs, distinct=False)
    assert {g.num_edges for g in found.graphs} == {graphs[0].num_edges + graphs[1].num_edges + 2}


def test_listed_edits_turn_each_start_into_its_result_and_none_is_needless(motif):
    starts = [motif_graph(i % 2, 8 + i, i) for i in range(6)]
    starts.append(
        from_edges([*nx.house_graph().edges, (5, 6)], 8, x=torch.eye(5)[[0, 1, 2, 3, 4, 0, 1, 2]])
    )  # in pieces
    result = gnnbx.boundary_graphs(motif, 0, 1, start=starts)
    assert len(result) == 7 and result.edit_counts.min() > 0
    assert_real_graphs(result.graphs, distinct=False)
    assert_in_band(plain_probs(motif.model, result.graphs))
    for start, graph, nodes, edits in zip(result.starts, result.graphs, result.nodes, result.edits):
        old, new = as_networkx(start), nx.relabel_nodes(as_networkx(graph), dict(enumerate(nodes)))
        changed = {tuple(sorted(e)) for e in old.edges} ^ {tuple(sorted(e)) for e in new.edges}
        relabelled = {n for n in set(old) & set(new) if old.nodes[n] != new.nodes[n]}
        assert {e[1:] for e in edits if "edge" in e[0]} == changed
        assert {e[1] for e in edits if "node" in e[0]} == relabelled | (set(old) ^ set(new))
        for node in relabelled:
            undone = graph.clone()
            undone.x[nodes.index(node)] = start.x[node]
            assert (plain_probs(motif.model, [undone])[0, :2] - 0.5).abs().max() > 0.0498
    assert "img" in result._repr_html_()


def test_a_rule_of_the_users_holds_for_every_graph(motif):
    def rule(graph):
        return graph.edge_index[0].bincount().max() <= 4 and graph.num_nodes >= 6

    found = gnnbx.boundary_graphs(motif, 0, 1, n=4, valid=rule, max_nodes=12)
    assert len(found) == 4 and all(map(rule, found.graphs))


def test_valence_holds_for_every_molecule():
    clf = gnnbx.pretrained("mutag")
    found = gnnbx.boundary_graphs(clf, 0, 1, n=20, valid="valence")
    assert len(found) == 20 and len(found.graphs[0].edge_attr) == found.graphs[0].num_edges
    assert_in_band(plain_probs(clf.model, found.graphs))
    for molecule in found.to_networkx():
        for atom, symbol in molecule.nodes(data="label"):
            bonds = sum(
                {"double": 2, "triple": 3}.get(kind, 1) for *_, kind in molecule.edges(atom, data="label")
            )
            assert bonds <= {"C": 4, "N": 4, "O": 2}.get(symbol, 1)
