"""Fitting the paper's GCN to labelled graphs."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from sklearn.metrics import confusion_matrix
from torch import Tensor, nn
from torch_geometric.data import Batch, Data

from gnnbx._util import check_count, check_number, check_seed, private_rng, progress_bar
from gnnbx._version import __version__
from gnnbx.graphs.convert import as_graphs, check_undirected
from gnnbx.graphs.infer import infer_space
from gnnbx.model.classifier import Classifier, class_means, label_of, label_values
from gnnbx.model.gcn import GCN


def train(
    graphs: Any,
    *,
    width: int = 32,
    layers: int = 3,
    epochs: int | None = None,
    lr: float = 0.005,
    batch_size: int = 32,
    test_size: float = 0.1,
    label_noise: float = 0.0,
    seed: int = 0,
    device: str | torch.device = "cpu",
    on_epoch: Callable[[int, GCN], None] | None = None,
    progress: bool = True,
) -> Classifier:
    """Train the kit's GCN with Adam and a cosine schedule, and return it as a `Classifier`.

    A share `test_size` of each class is held out, and used once, for ``confusion``. The last epoch's
    weights are kept, so nothing is selected on it. `epochs` defaults to about 3,000 updates.
    `label_noise` is the share of training labels to corrupt. `on_epoch(epoch, model)` gets a copy
    before the first epoch, with 0, and after each.
    """
    data = [_with_features(graph) for graph in as_graphs(graphs)]
    check_undirected(data)
    space = infer_space(
        data, None, None, getattr(graphs, "node_names", ()), getattr(graphs, "edge_names", ())
    )
    values = label_values(data)
    if any(graph.y is None for graph in data) or len(values) < 2:
        raise ValueError("Training needs a label y on every graph, and at least two classes.")
    y = np.searchsorted(values, [label_of(graph) or 0 for graph in data])
    rng = np.random.default_rng(check_seed(seed))
    fit, test = held_out_split(y, check_number("test_size", test_size, 0, 0.9), rng)
    targets = y.copy()
    noisy = rng.permutation(fit)[: round(check_number("label_noise", label_noise, 0, 1) * len(fit))]
    targets[noisy] = (y[noisy] + rng.integers(1, len(values), len(noisy))) % len(values)

    updates = max(1, len(fit) // check_count("batch_size", batch_size, 2))
    epochs = int(np.clip(3_000 // updates, 10, 300)) if epochs is None else check_count("epochs", epochs)
    sizes = data[0].x.size(1), check_count("width", width, 1, 4096), check_count("layers", layers, 1, 64)
    with private_rng(seed):
        model = GCN(*sizes, len(values), len(space.edge_names)).to(device)
    # Pooled sums differ from graph to graph by a sliver of their size, and a head that reads them raw often
    # dies at chance level. So it learns on standardised embeddings, and `_folded` gives the plain GCN back.
    # The large eps keeps nearly constant dimensions from being blown up into cliffs.
    norm = nn.BatchNorm1d(2 * width, eps=0.1, affine=False, momentum=0.05).to(device)
    optimiser = torch.optim.Adam(model.parameters(), check_number("lr", lr, 1e-9, 10))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs * updates)
    batches = _Batches([data[i] for i in fit], model)
    fit_targets = torch.from_numpy(targets[fit]).to(device)
    losses = []
    if on_epoch:
        on_epoch(0, _folded(model, norm))
    with progress_bar(show=progress, total=epochs * updates, desc="Training") as bar, torch.enable_grad():
        for epoch in range(1, epochs + 1):
            total = 0.0
            for chosen in np.array_split(rng.permutation(len(fit)), updates):
                logits = model.head(norm(batches.pooled(chosen)))
                loss = nn.functional.cross_entropy(logits, fit_targets[chosen])
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
                total += loss.item() * len(chosen)
                bar.update()
            losses.append(total / len(fit))
            if on_epoch:
                on_epoch(epoch, _folded(model, norm))

    names = getattr(graphs, "class_names", ())
    names = [names[int(v)] if 0 <= v < len(names) else f"{v:g}" for v in values]
    clf = Classifier(_folded(model, norm), space, class_names=names)
    clf._label_values = values
    outputs = clf.run(data)
    clf.class_means = class_means(type(outputs)(*(part[fit] for part in outputs if part is not None)))
    if len(test):
        clf.confusion = confusion_matrix(y[test], outputs.probs[test].argmax(1), labels=range(len(values)))
    clf.about = {
        "data": f"{getattr(graphs, 'name', 'graphs')}: {len(fit):,} graphs",
        "settings": {"width": width, "layers": layers, "epochs": epochs, "lr": lr, "batch_size": batch_size,
                     "test_size": test_size, "label_noise": label_noise, "seed": seed},
        "losses": losses,
        "test_indices": test,
        "versions": {"gnnbx": __version__, "torch": str(torch.__version__)},
    }  # fmt: skip
    return clf


def held_out_split(y: np.ndarray, share: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Training and test indices. Unlike scikit-learn's, it accepts a class of one graph, and trains on it."""
    classes = [rng.permutation(np.flatnonzero(y == c)) for c in np.unique(y)]
    test = np.sort(np.concatenate([own[: min(round(share * len(own)), len(own) - 1)] for own in classes]))
    return np.setdiff1d(np.arange(len(y)), test), test


def _with_features(graph: Data) -> Data:
    graph = copy.copy(graph).cpu()
    if graph.x is None or not graph.x.numel():
        graph.x = torch.ones(graph.num_nodes, 1)
    if graph.x.dim() != 2 or not (graph.x.is_floating_point() or ((graph.x == 0) | (graph.x == 1)).all()):
        raise ValueError(
            "The kit's GCN needs x as a matrix of floats. Make integer node types one-hot first."
        )
    graph.x = graph.x.float()
    return graph


@torch.no_grad()
def _folded(model: GCN, norm: nn.BatchNorm1d) -> GCN:
    """A copy of `model` whose hidden layer also does the standardising."""
    assert norm.running_mean is not None and norm.running_var is not None
    plain = copy.deepcopy(model)
    plain.lin.weight.div_((norm.running_var + norm.eps).sqrt())
    plain.lin.bias.sub_(plain.lin.weight @ norm.running_mean)
    return plain


class _Batches:
    """Pools the training graphs: in dense groups of similar size where that is cheaper than a sparse pass."""

    def __init__(self, graphs: Sequence[Data], model: GCN) -> None:
        self.model, self.device = model, model.out.weight.device
        keys = ["x", "edge_index"] + ["edge_attr"] * bool(model.sizes["edge_types"])
        self.graphs = [Data(**{key: graph[key] for key in keys}) for graph in graphs]
        self.sizes = np.array([graph.num_nodes for graph in graphs])
        density = sum(graph.num_edges for graph in graphs) / (self.sizes**2).sum()
        self.dense = density > 0.25 and not model.sizes["edge_types"]

    def pooled(self, chosen: np.ndarray) -> Tensor:
        if not self.dense:
            batch = Batch.from_data_list([self.graphs[i] for i in chosen]).to(self.device)
            edge_attr = None if batch.edge_attr is None else batch.edge_attr.float()
            return self.model.pool(batch.x, batch.edge_index, batch.batch, edge_attr)
        octave = np.log2(self.sizes[chosen]).astype(int)  # padding at most doubles a graph
        groups = [self._dense([self.graphs[i] for i in chosen[octave == o]]) for o in np.unique(octave)]
        return torch.cat(groups)[octave.argsort(kind="stable").argsort()]

    def _dense(self, graphs: list[Data]) -> Tensor:
        x = nn.utils.rnn.pad_sequence([graph.x for graph in graphs], batch_first=True)
        adjacency, mask = x.new_zeros(len(x), x.size(1), x.size(1)), x.new_zeros(x.shape[:2])
        for b, graph in enumerate(graphs):
            adjacency[b, graph.edge_index[1], graph.edge_index[0]] = 1
            mask[b, : len(graph.x)] = 1
        adjacency.diagonal(dim1=1, dim2=2).zero_()  # the layer adds its own self-loops
        return self.model.pool_dense(*(part.to(self.device) for part in (x, adjacency, mask)))
