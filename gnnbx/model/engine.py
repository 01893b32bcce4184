"""The passes through a model: ordinary, fast and soft. `Classifier` is the public face of this."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data
from torch_geometric.nn import MessagePassing, global_mean_pool

from gnnbx._util import check_choice, private_rng
from gnnbx.graphs.batch import GraphBatch
from gnnbx.graphs.space import GraphSpace
from gnnbx.model import calling, soft
from gnnbx.model.gcn import GCN
from gnnbx.model.soft import SoftGraphs
from gnnbx.model.taps import Tap, find_taps, tapped

CHUNK_ITEMS = 100_000  # nodes plus edges in one sparse pass
CHUNK_CELLS = 400_000  # cells of adjacency in one dense pass
FAITHFUL = 1e-3  # the largest error in a log-probability that soft edges may make
SOFT_EDGES = ("auto", "edge_weight", "layers", "off")


class Outputs(NamedTuple):
    """What a model makes of G graphs. An embedding that was not found, or not asked for, is None."""

    logits: Tensor  # [G, C]
    probs: Tensor  # [G, C], from what the model itself returned
    pooled: Tensor | None = None  # [G, P]
    hidden: Tensor | None = None  # [G, D]: the last hidden layer


def _join(parts: Sequence[Outputs]) -> Outputs:
    columns = [None if column[0] is None else torch.cat(column) for column in zip(*parts)]
    return Outputs(*columns)  # type: ignore[arg-type]


class Engine:
    """Owns a private copy of the model, and works out how to drive it from a few probe graphs."""

    def __init__(
        self,
        model: nn.Module,
        space: GraphSpace,
        examples: Sequence[Data],
        call: calling.CallSpec,
        output: str | None,
        layers: Mapping[str, str | None],
        soft_edges: str,
    ) -> None:
        check_choice("output", output, (None, *calling.OUTPUTS))
        check_choice("soft_edges", soft_edges, SOFT_EDGES)
        self.model, self.space = calling.private_copy(model), space
        weight = next((p for p in self.model.parameters() if p.is_floating_point()), torch.empty(0))
        self.like = weight.new_empty(0)  # carries the dtype and the device
        made = _probe_graphs(space)
        probe = [*examples[:4], *space.decode(made)]
        self.call = calling.Call(self.model, self._collate(examples[:1] or probe[:1]), call)
        with private_rng(), torch.no_grad():
            self._check_calls(probe, len(examples[:4]))
            self._find_embeddings(probe, output, layers)
            self.quick_collate = self._agrees_with_quick_collate(made)
        self.is_dense = (
            type(self.model) is GCN and call is None and soft_edges == "auto" and layers["pooled"] is None
            and not self.model._forward_hooks and space.transform is None and space.edge_key == "edge_attr"
        )  # fmt: skip
        self.soft_edges: str | None = None
        self.soft_error: float | None = None
        self.no_gradients = soft.why_no_gradients(space)
        if soft_edges == "off":
            self.no_gradients = "soft_edges='off'"
        if self.no_gradients is None:
            self._choose_soft_edges(made, soft_edges)

    # The ordinary pass

    def place(self, graph: Data) -> Data:
        """A shallow copy on the model's device, with floats in the model's dtype."""
        return copy.copy(graph).apply(
            lambda t: t.to(self.like) if t.is_floating_point() else t.to(self.like.device),
            *self._tensors(graph),
        )

    @staticmethod
    def _tensors(graph: Data) -> list[str]:
        return [key for key, value in graph.items() if isinstance(value, Tensor)]

    def _collate(self, graphs: Sequence[Data]) -> Batch:
        if any(graph.edge_index.device != graphs[0].edge_index.device for graph in graphs):
            graphs = [self.place(graph) for graph in graphs]
        keys = [set(graph.keys()) for graph in graphs]
        uneven = set.union(*keys) - set.intersection(*keys)  # real graphs have a y, and generated ones none
        return self.place(Batch.from_data_list(list(graphs), exclude_keys=list(uneven)))

    def _scores(self, batch: Batch) -> Tensor:
        return calling.scores(self.call(self.model, batch), batch.num_graphs)

    def _pass(self, batch: Batch, embed: bool) -> Outputs:
        taps = self.taps
        with tapped(self.model, self.raw + (taps.pooled + taps.hidden if embed else [])) as seen:
            logits = calling.to_logits(self._scores(batch), self.output)

        def gather(wanted: list[Tap]) -> Tensor | None:
            if not (embed and wanted):
                return None
            value = torch.cat([seen[tap].reshape(-1, seen[tap].size(-1)) for tap in wanted], 1)
            return value if len(value) == batch.num_graphs else global_mean_pool(value, batch.batch)

        raw = self._raw_logits(seen[self.raw[0]].reshape(len(logits), -1)) if self.raw else logits
        return Outputs(raw, logits.softmax(1), gather(taps.pooled), gather(taps.hidden))

    @staticmethod
    def _raw_logits(layer_output: Tensor) -> Tensor:
        return calling.to_logits(layer_output, "logit" if layer_output.size(1) == 1 else "logits")

    def _chunks(self, graphs: Sequence[Data]) -> Iterator[Batch]:
        start, load = 0, 0
        for end, graph in enumerate(graphs, 1):
            load += graph.num_nodes + graph.edge_index.size(1)
            if load >= CHUNK_ITEMS or end == len(graphs) or not self.batches:
                yield self._collate(graphs[start:end])
                start, load = end, 0

    @torch.no_grad()
    def run(self, graphs: Sequence[Data], embed: bool = True) -> Outputs:
        """The model's own ``forward`` on ordinary sparse graphs. Every result is verified with this."""
        joined = _join([self._pass(batch, embed) for batch in self._chunks(graphs)])
        return Outputs(*(None if t is None else t.cpu() for t in joined))  # type: ignore[arg-type]

    @torch.no_grad()
    def node_embeddings(self, graph: Data) -> Tensor:
        with tapped(self.model, self.taps.nodes) as seen:
            self._scores(self._collate([graph]))
        return seen[self.taps.nodes[0]].cpu()

    @torch.no_grad()
    def layer_outputs(self, graph: Data) -> dict[str, Tensor]:
        """[N, W] after each message-passing layer; in a model that has none, after each node-level layer."""
        with tapped(self.model, None) as seen:
            self._scores(self._collate([graph]))
        outputs = {
            t: v.cpu()
            for t, v in seen.items()
            if t.side == "output" and v.dim() == 2 and len(v) == graph.num_nodes
        }
        passing = {
            t: v for t, v in outputs.items() if isinstance(self.model.get_submodule(t.layer), MessagePassing)
        }
        return {tap.layer + "'" * tap.call: value for tap, value in (passing or outputs).items()}

    @torch.no_grad()
    def head(self, pooled: Tensor) -> Tensor:
        """Logits from pooled embeddings: run the model on tiny graphs and overwrite what they pool to."""
        pooled = pooled.to(self.like)
        if self.is_dense:
            return self.model.head(pooled).cpu()  # type: ignore[operator]
        carrier = self.space.decode(_probe_graphs(self.space)[:1])
        chunks = pooled.split(1024 if self.batches else 1)
        carriers = {size: self._collate(carrier * size) for size in {len(chunk) for chunk in chunks}}
        parts = []
        for chunk in chunks:
            with tapped(self.model, [], dict(zip(self.taps.pooled, chunk.split(self.taps.pooled_widths, 1)))):
                parts.append(self._pass(carriers[len(chunk)], embed=False).logits)
        return torch.cat(parts).cpu()

    # The passes that searches use

    @torch.no_grad()
    def quick(
        self, graphs: GraphBatch, space: GraphSpace, embed: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        """Logits and pooled embeddings of discrete graphs, by the fastest exact route, on the CPU."""
        step = max(1, CHUNK_CELLS // graphs.slots**2)
        parts = []
        for chunk in (graphs[i : i + step] for i in range(0, len(graphs), step)):
            if self.is_dense:
                logits, pooled = self._dense_discrete(chunk, space)
                parts.append(Outputs(logits, logits, pooled))
            elif self.quick_collate:
                parts.append(self._pass(self.place(space.collate(chunk)), embed))
            else:
                parts.append(self.run(space.decode(chunk), embed))
        joined = _join(parts)
        return joined.logits.cpu(), None if joined.pooled is None else joined.pooled.cpu()

    def _type_weights(self, space: GraphSpace) -> Tensor | None:
        learned = self.model.log_edge_weight
        if not isinstance(learned, Tensor) or space.edge_rows is None:
            return None
        return space.edge_rows.to(self.like) @ learned.exp()

    def _dense_discrete(self, graphs: GraphBatch, space: GraphSpace) -> tuple[Tensor, Tensor]:
        edges, labels = (torch.from_numpy(a).to(self.like.device) for a in (graphs.edges, graphs.labels))
        adjacency = (edges if space.edge_types == 1 else edges > 0).to(self.like)
        degree, by_type = adjacency.sum(-1), self._type_weights(space)
        columns = (
            []
            if space.node_rows is None
            else [nn.functional.embedding(labels, space.node_rows.to(self.like))]
        )
        if space.degree_columns:
            capped = degree.long().clamp(max=space.degree_columns - 1)
            columns.append(nn.functional.one_hot(capped, space.degree_columns).to(self.like))
        if by_type is not None:
            adjacency = nn.functional.pad(by_type, (1, 0))[edges.long()]
        return self._dense(torch.cat(columns, -1), adjacency, degree.clamp(max=1))

    def _dense(self, x: Tensor, weights: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        assert isinstance(self.model, GCN)
        pooled = self.model.pool_dense(x, weights, mask)
        return self.model.head(pooled), pooled

    def soft(self, graphs: SoftGraphs, space: GraphSpace) -> tuple[Tensor, Tensor | None]:
        """Logits [B, C] and pooled embeddings of soft graphs, with gradients."""
        if self.soft_edges == "dense":
            assert space.node_rows is not None
            weights, by_type = graphs.adjacency, self._type_weights(space)
            if by_type is not None:
                weights = weights * (by_type if graphs.edge_labels is None else graphs.edge_labels @ by_type)
            x = graphs.labels @ space.node_rows.to(self.like)
            return self._dense(x, weights, graphs.mask.to(self.like))
        batch, weights = soft.complete_batch(graphs, space)
        batch = self.place(batch)
        if self.soft_edges == "edge_weight":
            batch.edge_weight = weights * batch.edge_weight if "edge_weight" in batch else weights
        by_layer = self.soft_edges == "layers"
        with soft.weighted_layers(self.model, weights, batch.edge_index) if by_layer else nullcontext():
            outputs = self._pass(batch, embed=True)
        return outputs.logits, outputs.pooled

    # Probing

    def _check_calls(self, probe: list[Data], real: int) -> None:
        alone = []
        for position, graph in enumerate(probe):
            batch = self._collate([graph])
            try:
                returned = self.call(self.model, batch)
            except Exception as error:
                which, advice = (
                    ("one of your graphs", "Check the features, or pass call=.")
                    if position < real
                    else (
                        f"a generated graph, which has only {sorted(graph.keys())}",
                        "Pass transform= to compute anything else that it reads.",
                    )
                )
                raise ValueError(
                    f"Calling the model as {self.call} failed on {which}: {error!r}. {advice}"
                ) from error
            alone.append(calling.scores(returned, 1))
        if len({row.size(1) for row in alone}) > 1:
            raise ValueError("The model gives a score for each node. Node classifiers are not supported.")
        single = torch.cat(alone)
        tolerance = 1e-4 * (1 + float(single[single.isfinite()].abs().max()))
        again = torch.cat([self._scores(self._collate([graph])) for graph in probe])
        if not torch.allclose(again, single, atol=tolerance / 10):
            raise ValueError(
                "The model gives different outputs for the same graph, even in evaluation mode. "
                "A common cause is F.dropout(...) without training=self.training."
            )
        try:
            self.batches = torch.allclose(self._scores(self._collate(probe)), single, atol=tolerance)
        except Exception:  # written for one graph at a time
            self.batches = False

    def _find_embeddings(
        self, probe: list[Data], output: str | None, layers: Mapping[str, str | None]
    ) -> None:
        first, second = (probe, probe[1:] + probe[:1]) if self.batches else (probe[-1:], probe[-2:-1])
        batch = self._collate(first)
        self.taps = find_taps(self.model, self._scores, batch, self._collate(second), layers)
        scores, last = [], []
        for chunk in self._chunks(probe):
            with tapped(self.model, self.taps.last_layer) as seen:
                scores.append(self._scores(chunk))
            last += [value.reshape(chunk.num_graphs, -1) for value in seen.values()]
        returned, before = torch.cat(scores), torch.cat(last) if last else None
        self.output = output or calling.infer_output(returned, before)
        if (returned.size(1) == 1) != (self.output in ("logit", "prob")):
            raise ValueError(
                f"output={output!r} does not fit a model that gives {returned.size(1)} number(s) a graph."
            )
        probs = calling.to_logits(returned, self.output).softmax(1)
        self.classes = probs.size(1)
        # Probabilities round to exactly 0 and 1 far from a boundary, so prefer the logits behind them.
        self.raw: list[Tap] = []
        if before is not None and before.shape == returned.shape and self.output not in ("logits", "logit"):
            matches = torch.allclose(self._raw_logits(before).softmax(1), probs, atol=1e-6)
            self.raw = self.taps.last_layer if matches else []

    def _agrees_with_quick_collate(self, graphs: GraphBatch) -> bool:
        if self.space.transform is not None or not self.batches:
            return False
        try:
            quick = self._pass(self.place(self.space.collate(graphs)), embed=False)
        except Exception:  # it needs more of a Batch than the tensors, such as to_data_list()
            return False
        return torch.allclose(quick.probs.cpu(), self.run(self.space.decode(graphs)).probs, atol=1e-5)

    def _choose_soft_edges(self, graphs: GraphBatch, wanted: str) -> None:
        """Try each way of weighting edges against real deletion, and keep the most faithful."""
        truth = self.run(self.space.decode(graphs)).logits.log_softmax(1)
        errors = {}
        automatic = ["dense"] if self.is_dense else ["edge_weight", "layers"]
        for self.soft_edges in automatic if wanted == "auto" else [wanted]:
            relaxed = SoftGraphs.exact(graphs, self.space, self.like)
            try:
                with torch.enable_grad():
                    relaxed.adjacency.requires_grad_()
                    logits = self.soft(relaxed, self.space)[0]
                    (gradient,) = torch.autograd.grad(logits[:, 0].sum(), relaxed.adjacency)
            except Exception:  # this way does not reach the model's edges
                continue
            if gradient.isfinite().all() and gradient.any():
                miss = (logits.detach().cpu().log_softmax(1) - truth).abs() / (1 + truth.abs())
                errors[self.soft_edges] = float(miss.max())
        self.soft_edges = min(errors, key=lambda way: max(errors[way], FAITHFUL), default=None)
        if self.soft_edges is None:
            self.no_gradients = "no gradient reaches the model's edges"
            return
        self.soft_error = errors[self.soft_edges]
        if wanted == "auto" and not self.soft_error <= FAITHFUL:
            self.soft_edges = None
            self.no_gradients = f"a weight of 0 is not the same as no edge (error {self.soft_error:.2g})"


def _probe_graphs(space: GraphSpace) -> GraphBatch:
    """Seven fixed graphs of 3 to 9 nodes: paths with a chord or two, so no degree is over 3."""
    rng = np.random.default_rng(0)
    graphs = GraphBatch(np.zeros((7, 9, 9), np.uint8), rng.integers(space.node_types, size=(7, 9)))
    for b, size in enumerate(range(3, 10)):
        pairs = [(i, i + 1) for i in range(size - 1)] + [(0, 2)] * (size > 3) + [(1, size - 1)] * (size > 5)
        source, target = zip(*pairs)
        graphs.set_edges(b, source, target, rng.integers(space.edge_types, size=len(pairs)) + 1)
    return graphs
