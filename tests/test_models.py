"""Models that were not written for this kit."""

import copy
from functools import cache

import networkx as nx
import pytest
import torch
import torch_geometric.nn as gnn
import torch_geometric.transforms as T
from helpers import assert_in_band, assert_real_graphs
from torch import nn
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.utils import scatter

import gnnbx
from gnnbx._util import private_rng
from gnnbx.graphs.convert import from_edges

W = 12


@cache
def dataset(features):
    """Trees against denser graphs, whose commonest node type differs too."""
    rng, graphs = torch.Generator().manual_seed(0), []
    for i in range(60):
        size, y = 8 + i % 5, i % 2
        shape = nx.barabasi_albert_graph(size, 1 + y, seed=i)
        types = torch.multinomial(torch.tensor([3.0 - 2 * y, 1, 1 + 2 * y]), size, True, generator=rng)
        x = {
            "index": types,
            "none": None,
            "degree": None,
            "continuous": types[:, None] + torch.rand(size, 3, generator=rng),
        }.get(features, torch.eye(3)[types])
        graph = from_edges(shape.edges, size, x=x, y=torch.tensor([y]))
        if features == "bonds":
            graph.edge_attr = torch.eye(2)[torch.randint(2, (len(shape.edges),), generator=rng).repeat(2)]
        graphs.append(
            {"degree": T.OneHotDegree(11), "profile": T.LocalDegreeProfile()}.get(features, lambda g: g)(
                graph
            )
        )
    return graphs


class ByHand(nn.Module):
    def __init__(self, a, b):
        super().__init__()
        self.lin = nn.Linear(2 * a, b)

    def forward(self, x, edge_index):
        return self.lin(torch.cat([x, scatter(x[edge_index[0]], edge_index[1], 0, len(x))], 1))


class Net(nn.Module):
    def __init__(
        self, conv=gnn.GCNConv, pool=gnn.global_mean_pool, end=nn.Identity, outputs=2, features="one-hot"
    ):
        super().__init__()
        width = {"none": 1, "degree": 12, "profile": 8}.get(features, 3)
        self.embed = nn.Embedding(3, W) if features == "index" else nn.Linear(width, W)
        self.convs, self.norm = nn.ModuleList([conv(W, W), conv(W, W)]), nn.BatchNorm1d(W)
        self.head = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(W, W), nn.ReLU(inplace=True), nn.Linear(W, outputs)
        )
        self.pool, self.end = pool, end()

    def forward(self, x, edge_index, batch, edge_attr=None):
        h = self.embed(torch.ones(len(batch), 1) if x is None else x)
        for conv in self.convs:
            h = (conv(h, edge_index) if edge_attr is None else conv(h, edge_index, edge_attr)).relu()
        self.kept = h  # tied to autograd, as Grad-CAM code leaves it
        return self.end(self.head(self.pool(self.norm(h), batch))).squeeze(-1)


class TakesData(Net):
    def forward(self, data):
        return super().forward(data.x, data.edge_index, data.batch)


class ReadOutEachLayer(Net):
    def forward(self, x, edge_index, batch, edge_attr=None):
        first = self.convs[0](self.embed(x), edge_index).relu()
        second = self.convs[1](first, edge_index).relu()
        return self.head[1](self.pool(first, batch))[:, :2] + self.head[3](self.pool(second, batch))


class PoolsItsLogits(Net):
    def forward(self, x, edge_index, batch, edge_attr=None):
        return self.pool(self.head(self.convs[0](self.embed(x), edge_index)), batch)


def sequential():
    layers = [
        (gnn.GraphConv(3, W), "x, edge_index -> x"),
        nn.ReLU(),
        (gnn.global_add_pool, "x, batch -> x"),
        nn.Linear(W, 2),
    ]
    return gnn.Sequential("x, edge_index, batch", layers)


def ready(kind):
    return lambda: Net(lambda a, b: kind(a, b, 1))


# How to build it, its features, its kind of output, and whether soft edges are faithful
KINDS = {
    "gcn": (Net, "one-hot", "logits", True),
    "gin, sum": (
        lambda: Net(lambda a, b: gnn.GINConv(nn.Linear(a, b)), gnn.global_add_pool),
        "one-hot",
        "logits",
        True,
    ),
    "gine": (lambda: Net(lambda a, b: gnn.GINEConv(nn.Linear(a, b), edge_dim=2)), "bonds", "logits", True),
    "sage, max": (lambda: Net(gnn.SAGEConv, gnn.global_max_pool), "one-hot", "logits", False),
    "gat, log-probs": (lambda: Net(gnn.GATConv, end=lambda: nn.LogSoftmax(1)), "one-hot", "log_probs", False),
    "graphconv, probs": (lambda: Net(gnn.GraphConv, end=lambda: nn.Softmax(1)), "one-hot", "probs", True),
    "ready-made GCN": (ready(gnn.GCN), "one-hot", "logits", True),
    "ready-made GIN": (ready(gnn.GIN), "one-hot", "logits", True),
    "ready-made GAT": (ready(gnn.GAT), "one-hot", "logits", False),
    "ready-made GraphSAGE": (ready(gnn.GraphSAGE), "one-hot", "logits", False),
    "Sequential": (sequential, "one-hot", "logits", True),
    "by hand": (lambda: Net(ByHand), "one-hot", "logits", False),
    "forward(data)": (TakesData, "one-hot", "logits", True),
    "one logit": (lambda: Net(outputs=1), "one-hot", "logit", True),
    "one probability": (lambda: Net(outputs=1, end=nn.Sigmoid), "one-hot", "prob", True),
    "cached": (lambda: Net(lambda a, b: gnn.GCNConv(a, b, cached=True)), "one-hot", "logits", True),
    "float64": (lambda: Net().double(), "one-hot", "logits", True),
    "read-out each layer": (ReadOutEachLayer, "one-hot", "logits", True),
    "index": (lambda: Net(features="index"), "index", "logits", False),
    "continuous": (Net, "continuous", "logits", True),
    "no features": (lambda: Net(gnn.GraphConv, features="none"), "none", "logits", True),
    "degree": (lambda: Net(features="degree"), "degree", "logits", False),
    "transform": (lambda: Net(features="profile"), "profile", "logits", False),
}


def log_probs(model, graphs, output):
    batch = Batch.from_data_list(graphs)
    if batch.x is not None and batch.x.is_floating_point():
        batch.x = batch.x.to(next(model.parameters()).dtype)
    bonds = [] if batch.edge_attr is None else [batch.edge_attr]
    out = (
        model(batch)
        if isinstance(model, TakesData)
        else model(batch.x, batch.edge_index, batch.batch, *bonds)
    )
    if out.dim() == 1:
        out = out.sigmoid() if output == "logit" else out
        return torch.stack([1 - out, out], 1).clamp(min=1e-9).log()
    return out.clamp(min=1e-9).log() if output == "probs" else out.log_softmax(1)


def fitted(build, features="one-hot", output="logits"):
    graphs = dataset(features)
    with private_rng(0):
        model = build()
        optimiser = torch.optim.Adam(model.parameters(), 0.01)
        for _ in range(30):
            optimiser.zero_grad()
            nn.functional.nll_loss(
                log_probs(model, graphs, output), torch.cat([g.y for g in graphs])
            ).backward()
            optimiser.step()
    return model, graphs


def snapshot(model):
    hooks = [
        (m.training, len(m._forward_hooks), len(m._forward_pre_hooks), getattr(m, "cached", None))
        for m in model.modules()
    ]
    return (
        {k: v.tolist() for k, v in model.state_dict().items()},
        hooks,
        [p.requires_grad for p in model.parameters()],
    )


@pytest.mark.parametrize("kind", KINDS)
def test_twenty_of_twenty_by_the_users_own_forward_pass(kind):
    build, features, output, faithful = KINDS[kind]
    model, graphs = fitted(build, features, output)
    before = snapshot(model)
    clf = gnnbx.Classifier(model, graphs, transform=T.LocalDegreeProfile() if features == "profile" else None)
    report = gnnbx.analyze(clf, n=20)
    found = report.boundaries[0, 1]
    if faithful:
        assert len(gnnbx.boundary_graphs(clf, 0, 1, n=2, method="gradient", max_nodes=10)) == 2
    assert snapshot(model) == before

    assert (clf.summary()["output"], clf.has_gradients, len(found)) == (output, faithful, 20)
    assert report.table[["margin", "thickness", "complexity"]].notna().all(axis=None)
    assert clf.head(clf.run(graphs).pooled).softmax(1).allclose(clf.probs(graphs), atol=1e-4)
    assert_real_graphs(found.graphs, 25, 60)
    if kind == "cached":  # its own cache holds the training batch
        weights, model = model.state_dict(), Net()
        model.load_state_dict(weights)
    assert_in_band(log_probs(model.eval(), found.graphs, output).exp())
    for graph in found.graphs:
        if features == "degree":
            assert graph.x.argmax(1).equal(graph.edge_index[0].bincount())
        if features == "profile":
            assert graph.x[:, 3].long().equal(graph.edge_index[0].bincount())
        if features == "continuous":
            assert (graph.x[:, None] == torch.cat([g.x for g in graphs])).all(2).any(1).all()


@pytest.mark.parametrize("kind", ["continuous", "degree", "index", "gine", "no features"])
def test_every_other_method_takes_a_users_model(kind, tmp_path):
    model, graphs = fitted(*KINDS[kind][:3])
    clf = gnnbx.Classifier(model, graphs)
    edited = gnnbx.boundary_graphs(clf, start=graphs[:2])
    assert_in_band(log_probs(model.eval(), edited.graphs, "logits").exp())
    for method in ("gnninterpreter", "xgnn"):
        found = gnnbx.class_graphs(clf, 1, 1, method=method, max_nodes=8, p_min=0.7)
        assert log_probs(model, found.graphs, "logits").exp()[0, 1] >= 0.7
    for result in (edited, gnnbx.prototypes(clf, graphs, 1), gnnbx.random_baseline(clf, 0, 1, 2)):
        assert result.probs.allclose(log_probs(model, result.graphs, "logits").exp(), atol=1e-4)
        assert "img" in result._repr_html_()
    assert gnnbx.widgets.editor(clf, graphs[0]).result.allclose(clf.probs(graphs[0])[0], atol=1e-5)
    assert len(gnnbx.load_report(gnnbx.analyze(clf, n=3).save(tmp_path / "r")).boundaries[0, 1]) == 3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("method", ["edits", "gradient"])
def test_a_model_on_a_gpu(motif, motif_graphs, method):
    for model, graphs in [fitted(Net), (copy.deepcopy(motif.model), motif_graphs)]:
        found = gnnbx.analyze(
            gnnbx.Classifier(model.cuda(), graphs), n=3, pairs=[(0, 1)], method=method
        ).boundaries[0, 1]
        assert found.graphs[0].x.is_cuda
        assert_in_band(log_probs(model.eval(), found.graphs, "logits").exp())


def test_without_embeddings_the_rest_of_the_report_comes():
    model, graphs = fitted(PoolsItsLogits)
    report = gnnbx.analyze(gnnbx.Classifier(model, graphs), n=5)
    assert len(report.boundaries[0, 1]) == 5 and report.table["margin"].isna().all()
    assert "pooled=" in report._repr_html_()
    named = gnnbx.analyze(gnnbx.Classifier(model, graphs, pooled="convs.0", hidden="head.3:input"), n=5)
    assert named.table[["margin", "complexity"]].notna().all(axis=None)
    with pytest.raises(ValueError, match="Choose from.*convs.0"):
        gnnbx.Classifier(model, graphs, pooled="nowhere")


def test_overrides_networkx_and_signed_labels():
    model, graphs = fitted(Net)
    clf = gnnbx.Classifier(
        model, graphs, call=lambda m, b: 2 * m(b.x, b.edge_index, b.batch), soft_edges="off"
    )
    plain = gnnbx.Classifier(model, graphs, call="x, edge_index, batch", output="logits")
    assert clf.run(graphs).logits.allclose(2 * plain.run(graphs).logits)
    with pytest.raises(ValueError, match="method='edits'"):
        gnnbx.boundary_graphs(clf, 0, 1, method="gradient")
    drawn = [plain.space.to_networkx(graph) for graph in graphs]
    for graph, data in zip(drawn, graphs):
        graph.graph["y"] = 2 * int(data.y) - 1
        for _, attributes in graph.nodes(data=True):
            del attributes["x"]
    signed = gnnbx.Classifier(model, drawn)
    assert signed.class_names == ["-1", "1"] and signed.probs(drawn).allclose(plain.probs(graphs), atol=1e-5)
    assert gnnbx.train(drawn, epochs=1).class_names == ["-1", "1"]


def test_refusals_name_their_cause():
    model, graphs = fitted(Net)
    broken, noisy = fitted(Net)[0], Net(pool=lambda h, b: nn.functional.dropout(gnn.global_mean_pool(h, b)))
    broken.head[3].bias.data[0] = torch.nan
    cases = [
        (gnn.GCN(3, W, 2, 2), graphs, "Node classifiers"),
        (broken, graphs, "NaN"),
        (noisy, graphs, "dropout"),
        (
            Net(outputs=1),
            [Data(g.x, g.edge_index, y=torch.tensor([i / 7])) for i, g in enumerate(graphs)],
            "Regressors",
        ),
        (model, [HeteroData()], "Heterogeneous"),
        (model, [nx.DiGraph([(0, 1)])], "Directed"),
        (model, [Data(torch.eye(3), torch.tensor([[0], [1]]))], "directed"),
        (model, [], "No graphs"),
        (model, dataset("degree"), "failed on one of your graphs"),
    ]
    for net, data, message in cases:
        with pytest.raises(ValueError, match=message):
            gnnbx.Classifier(net, data)
