import networkx as nx
import numpy as np
import pytest
import torch
from helpers import as_networkx, assert_real_graphs, isomorphic, plain_probs

import gnnbx
from gnnbx.datasets.ba_house import house
from gnnbx.graphs.convert import from_edges
from gnnbx.methods.xgnn import xgnn_stage
from gnnbx.search.goals import Confident


@pytest.fixture(scope="module")
def ba():
    return gnnbx.pretrained("ba_house"), gnnbx.load_dataset("ba_house", n=300)


@pytest.mark.parametrize("seed", range(3))
def test_page_finds_the_typed_house_inside_real_graphs(ba, seed):
    found = gnnbx.prototypes(*ba, "house", seed=seed)
    assert len(found) == 2
    for graph, sources, matches in zip(found.graphs, found.sources, found.matches):
        assert isomorphic(as_networkx(graph), as_networkx(house()))
        for source, nodes in zip(sources, matches.T.tolist()):
            assert source.x[nodes].equal(graph.x)
            assert all(
                as_networkx(source).has_edge(nodes[u], nodes[v]) for u, v in graph.edge_index.T.tolist()
            )


def test_page_says_why_it_cannot(ba):
    clf, graphs = ba
    with pytest.raises(ValueError, match="too small"):
        gnnbx.prototypes(clf, graphs[:6], "house")
    with pytest.raises(ValueError, match="singular"):
        gnnbx.prototypes(clf, [graphs[0]] * 10, "house")
    apart = [from_edges(nx.path_graph(4).edges, 4, x=torch.eye(3)[[kind] * 4]) for kind in range(3)]
    with pytest.raises(ValueError, match="no common subgraph"):
        gnnbx.prototypes(clf, apart, int(clf.predict(apart).mode().values), clusters=1, k=2)


@pytest.mark.parametrize(("name", "cls"), [*(("motif", c) for c in range(4)), ("mutag", 0), ("mutag", 1)])
def test_gnninterpreter_is_sure_of_a_real_graph(name, cls):
    clf = gnnbx.pretrained(name)
    found = gnnbx.class_graphs(clf, cls, 3)
    assert found.stages == ["gnninterpreter"] * 3
    assert_real_graphs(found.graphs, 25, 60)
    assert (plain_probs(clf.model, found.graphs)[:, cls] >= 0.9).all()


def test_the_embedding_term_pulls_towards_the_class_mean(motif):
    def cosine(mu):
        pooled = motif.run(gnnbx.class_graphs(motif, 0, 10, mu=mu)).pooled
        return torch.cosine_similarity(pooled, motif.class_means[:1]).mean()

    assert cosine(5000) > cosine(0)


def test_xgnn_respects_valence():
    clf = gnnbx.pretrained("mutag")
    found = gnnbx.class_graphs(clf, "mutagenic", 3, method="xgnn", valid="valence", max_nodes=10)
    assert len(found) == 3 and (plain_probs(clf.model, found.graphs)[:, 1] >= 0.9).all()
    for graph in found.graphs:
        assert (
            graph.edge_index[0].bincount() <= torch.tensor([4, 4, 2, 1, 1, 1, 1])[graph.x.argmax(1)]
        ).all()


def test_the_xgnn_policy_learns():
    class MostlyTypeTwo(torch.nn.Module):
        def forward(self, x, edge_index, batch):
            counts = torch.zeros(int(batch.max()) + 1, 5).index_add(0, batch, x)
            return torch.stack([counts[:, 2] - counts.sum(1) / 2, 0 * counts[:, 0]], 1)

    clf = gnnbx.Classifier(MostlyTypeTwo(), gnnbx.load_dataset("motif", n=2))
    stage = xgnn_stage(clf, Confident(torch.tensor([[0]]), 0.99), clf.limits(14), np.random.default_rng(0))
    distances = [stage.launch(8).distance.mean() for _ in range(5)]
    assert distances[-1] < distances[0] / 3


@pytest.mark.parametrize("method", ["page", "xgnn", "gnninterpreter"])
def test_consistency_takes_any_method(ba, method):
    clf, graphs = ba
    score = gnnbx.consistency(method, graphs, "house", models=[clf, clf])
    assert score.estimate.value == 0 and (score.table["probability"] > 0).all()


def test_faithfulness_trains_on_corrupted_labels(ba, monkeypatch):
    monkeypatch.setattr(
        gnnbx.methods.evaluation, "train", lambda graphs, **kw: gnnbx.train(graphs, epochs=60, lr=0.02, **kw)
    )

    def oracle(clf, graphs, cls, seed):
        found = gnnbx.random_baseline(clf, 0, 1, 1, graphs=graphs)
        found.probs[0, 0] = clf.accuracy
        return found

    score = gnnbx.faithfulness(oracle, ba[1], "house")
    assert score.estimate.value == pytest.approx(1)
    assert score.table["accuracy"].iloc[0] > score.table["accuracy"].iloc[-1]
