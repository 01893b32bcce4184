"""From real graphs to the boundary in few edits. Their number is a margin that a person can read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data

from gnnbx._util import MAX_NODES, check_count, progress_bar
from gnnbx.graphs.batch import GraphBatch
from gnnbx.graphs.convert import check_undirected
from gnnbx.graphs.rules import Limits, Rule
from gnnbx.model.classifier import Classifier
from gnnbx.results import Edited
from gnnbx.search.collect import verify, warn_if_short
from gnnbx.search.edits import Climb, climb
from gnnbx.search.goals import Band

CAREFUL = Climb(proposals=48, temperature=0.02, patience=1_000, steps=120)  # many proposals, for few steps
ATTEMPTS = 2  # from each start; those that still fail get as many again
SPARE_NODES = 4
GROUP = 32


def edit_to_boundary(
    clf: Classifier, starts: list[Data], pair: tuple[int, int] | None, band: Band, max_nodes: int | None,
    max_edges: int | None, valid: Rule, seed: int, progress: bool,
) -> Edited:  # fmt: skip
    """The body of ``boundary_graphs(start=...)``."""
    rng = np.random.default_rng(seed)
    check_undirected(starts)
    most_nodes = MAX_NODES if max_nodes is None else check_count("max_nodes", max_nodes, 2, MAX_NODES)
    most_edges = MAX_NODES**2 if max_edges is None else check_count("max_edges", max_edges, 1, MAX_NODES**2)
    by_slots = defaultdict(list)
    for index, graph in enumerate(starts):
        if graph.num_nodes > most_nodes or graph.num_edges // 2 > most_edges:
            raise ValueError(
                f"Start graph {index} has {graph.num_nodes} nodes and {graph.num_edges // 2} edges, over the "
                f"limits of {most_nodes} and {most_edges}."
            )
        by_slots[-(-(graph.num_nodes + SPARE_NODES) // 8) * 8].append(index)
    start_probs = clf._engine.run(starts, embed=False)
    pairs = start_probs.logits.topk(2).indices if pair is None else torch.tensor([pair] * len(starts))

    reached: dict[int, tuple[Any, ...]] = {}
    nearest, miss = np.inf, (None, None)
    groups = [
        (slots, ids[i : i + GROUP]) for slots, ids in by_slots.items() for i in range(0, len(ids), GROUP)
    ]
    for slots, ids in progress_bar(groups, show=progress, desc="Editing"):
        graphs = [starts[i] for i in ids]
        limits = Limits(clf.space.including(graphs), min(slots, most_nodes), most_edges, valid)
        goal, origin = replace(band, classes=pairs[ids]), limits.space.encode(graphs, slots)
        sizes = np.array([graph.num_nodes for graph in graphs])
        best, distance = _search(clf, goal, origin, sizes, limits, rng)
        seen = np.flatnonzero(np.isfinite(distance))
        for b, graph, probs, ok in zip(seen, *verify(clf, goal[seen], best[seen], limits)):
            if ok:
                listed = list_edits(origin[[b]], best[[b]], sizes[b])
                reached[ids[b]] = graph, probs, listed, np.flatnonzero(best.mask[b]).tolist()
            elif distance[b] < nearest:
                nearest, miss = distance[b], (graph, probs)

    order = sorted(reached)
    graphs, probs, edits, nodes = ([reached[i][part] for i in order] for part in range(4))
    where = " and ".join(clf.class_names[c] for c in pair) if pair else "each one's class and its runner-up"
    result = Edited(
        title=f"From real graphs to the boundary of {where}",
        graphs=graphs,
        probs=torch.stack(probs) if probs else torch.zeros(0, clf.num_classes),
        classes=list(pair or range(clf.num_classes)),
        class_names=clf.class_names,
        space=clf.space,
        stages=["edits"] * len(order),
        steps=[len(each) for each in edits],
        seed=seed,
        settings={"band": [band.p_min, band.p_max]}
        | Limits(clf.space, most_nodes, most_edges, valid).describe(),
        requested=len(starts),
        runs=len(starts),
        failures=len(starts) - len(order),
        nearest_miss=miss[0],
        nearest_miss_probs=miss[1],
        starts=[starts[i] for i in order],
        start_index=order,
        start_probs=start_probs.probs[order],
        pairs=[tuple(pairs[i].tolist()) for i in order],
        edits=edits,
        nodes=nodes,
        unreached=[i for i in range(len(starts)) if i not in reached],
    )
    warn_if_short(result, "The others are listed in .unreached. Try another seed, or a wider band.")
    return result


def list_edits(before: GraphBatch, after: GraphBatch, size: int) -> list[tuple[Any, ...]]:
    """The edits between two batches of one graph. `size` counts the first one's isolated nodes too."""
    old, new = before.edges[0], after.edges[0]
    edits: list[tuple[Any, ...]] = [
        ("add edge" if not old[i, j] else "remove edge" if not new[i, j] else "relabel edge", int(i), int(j))
        for i, j in zip(*np.triu(old != new).nonzero())
    ]
    was, now = np.arange(before.slots) < size, after.mask[0]
    changes = {
        "add node": now & ~was,
        "remove node": was & ~now,
        "relabel node": was & now & (before.labels != after.labels)[0],
    }
    return edits + [(kind, int(node)) for kind, nodes in changes.items() for node in np.flatnonzero(nodes)]


def _search(
    clf: Classifier,
    goal: Band,
    origin: GraphBatch,
    sizes: np.ndarray,
    limits: Limits,
    rng: np.random.Generator,
) -> tuple[GraphBatch, np.ndarray]:
    """For each start, the success with the fewest edits, or else the nearest miss; and its distance."""
    best, distance, length = origin.copy(), np.full(len(origin), np.inf), np.full(len(origin), np.inf)
    for _ in range(2):
        owner = np.flatnonzero(distance > 0).repeat(ATTEMPTS)
        if not len(owner):
            break
        runs = climb(clf._engine, goal[owner], _connect(origin[owner], limits, rng), limits, CAREFUL, rng)
        for run, b in enumerate(owner):
            graph, edits = runs.graphs[[run]], np.inf
            if runs.success[run]:
                graph = _prune(clf, goal[[b]], origin[[b]], graph, sizes[b], limits)
                edits = len(list_edits(origin[[b]], graph, sizes[b]))
            if (runs.distance[run], edits) < (distance[b], length[b]):
                best[[b]], distance[b], length[b] = graph, runs.distance[run], edits
    return best, distance


def _connect(graphs: GraphBatch, limits: Limits, rng: np.random.Generator) -> GraphBatch:
    """Boundary graphs are connected, so the first edits join the parts of a start that is not."""
    graphs.set_edges(np.flatnonzero(graphs.num_edges == 0), 0, 1, 1)
    for b in np.flatnonzero(~graphs.connected()):
        while not graphs[[b]].connected()[0]:
            options = graphs[[b] * 16]
            main = options[:1].largest_component().mask[0]
            i, j = (rng.choice(np.flatnonzero(side), 16) for side in (main, options.mask[0] & ~main))
            options.set_edges(np.arange(16), i, j, rng.integers(limits.space.edge_types, size=16) + 1)
            graphs[b] = options[limits.allow(options, connected=True).argmax()]
    return graphs


def _prune(
    clf: Classifier, goal: Band, origin: GraphBatch, graph: GraphBatch, size: int, limits: Limits
) -> GraphBatch:
    """Undo edits, one or two at a time, for as long as the graph stays on the boundary."""
    while edits := list_edits(origin, graph, size):
        single = [
            edit for edit in edits if edit[0] not in ("add node", "remove node")
        ]  # these follow their edges
        choices: list[Sequence[Any]] = [(edit,) for edit in single]
        choices = [*combinations(single, 2), *choices] if len(single) <= 12 else choices
        if not choices:
            break
        trials = graph[[0] * len(choices)]
        for t, choice in enumerate(choices):
            for _, *place in choice:
                if len(place) == 2:
                    trials.set_edges(t, place[0], place[1], origin.edges[0, place[0], place[1]])
                else:
                    trials.labels[t, place[0]] = origin.labels[0, place[0]]
        trials = trials[limits.allow(trials)]
        if len(trials):
            trials = trials[goal.distance(clf._engine.quick(trials, limits.space)[0]).numpy() == 0]
        lengths = [len(list_edits(origin, trials[[t]], size)) for t in range(len(trials))]
        if min(lengths, default=len(edits)) >= len(edits):
            break
        graph = trials[[int(np.argmin(lengths))]]
    return graph
