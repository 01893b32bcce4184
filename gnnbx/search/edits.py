"""Search by discrete edits. Every state is a real graph, and forward passes are all that it needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gnnbx.graphs.batch import GraphBatch
from gnnbx.graphs.rules import Limits
from gnnbx.model.engine import CHUNK_CELLS, Engine
from gnnbx.search.goals import Goal
from gnnbx.search.runs import Runs

ADD, DROP, REWIRE, GROW, RELABEL, RETYPE = range(6)


@dataclass(frozen=True)
class Climb:
    """The settings of the edit search."""

    proposals: int = 6  # edits that the model scores, for each run in each step
    temperature: float = 0.15  # the mean loss of ground that a step may accept, to get out of a dead end
    patience: int = 200  # a run gives up after this many proposals in a row bring no gain
    steps: int = 150
    least_batch: int = 384  # with few runs left each gets more proposals, since a step has a fixed cost


def propose(graphs: GraphBatch, width: int, limits: Limits, rng: np.random.Generator) -> GraphBatch:
    """`width` random edits of each graph. None breaks a size limit, though one may disconnect the graph."""
    space, shape, run = limits.space, (len(graphs), width), np.arange(len(graphs))[:, None]
    graph, source, target = graphs.edge_list()
    ends, mask = np.bincount(graph, minlength=len(graphs))[:, None], graphs.mask
    size, nodes_first = mask.sum(1, keepdims=True), np.argsort(~mask, 1, kind="stable")

    def below(bound: Any) -> np.ndarray:
        return (rng.random(shape) * bound).astype(np.int64)

    menu = (
        [ADD, ADD, DROP, DROP, REWIRE, REWIRE, GROW]
        + [RELABEL] * 3 * (space.node_types > 1)
        + [RETYPE] * (space.edge_types > 1)
    )
    kind = np.array(menu)[below(len(menu))]
    kind[(kind == GROW) & (size >= min(limits.max_nodes, graphs.slots))] = ADD
    kind[((kind == ADD) | (kind == GROW)) & (ends >= 2 * limits.max_edges)] = REWIRE
    kind[((kind == DROP) | (kind == REWIRE)) & (ends <= 2)] = RETYPE

    edge = ends.cumsum(0) - ends + below(ends)
    u, v = source[edge], target[edge]
    first = below(size)
    node, other = nodes_first[run, first], nodes_first[run, (first + 1 + below(size - 1)) % size]
    spare = nodes_first[run, np.minimum(size, graphs.slots - 1)]
    i = np.where((kind == REWIRE) | (kind == RETYPE), u, node)
    j = np.where(
        kind == GROW,
        spare,
        np.where(kind == RETYPE, v, np.where((kind == DROP) | (kind == RELABEL), i, other)),
    )
    node = np.where(kind == GROW, spare, node)
    label = graphs.labels[run, node]
    shift = np.where(
        kind == GROW, below(space.node_types), (kind == RELABEL) * (1 + below(space.node_types - 1))
    )
    drops = (kind == DROP) | (kind == REWIRE)
    value = (1 + below(space.edge_types)) * (i != j)

    # Every edit clears one pair, sets one pair and labels one node. The parts that it does not need point
    # at the diagonal or at the present label, and so do nothing.
    edited, every = (
        GraphBatch(graphs.edges.repeat(width, 0), graphs.labels.repeat(width, 0)),
        np.arange(kind.size).reshape(shape),
    )
    edited.set_edges(every, u, np.where(drops, v, u), 0)
    edited.set_edges(every, i, j, value)
    edited.labels[every, node] = (label + shift) % space.node_types
    return edited


def climb(
    engine: Engine, goal: Goal, starts: GraphBatch, limits: Limits, settings: Climb, rng: np.random.Generator
) -> Runs:
    """From each start, keep taking the best of a few edits until the goal is met or nothing helps."""
    runs = Runs(starts.copy(), np.full(len(starts), np.inf), np.zeros(len(starts), int))
    active = np.flatnonzero(starts.num_edges > 0)
    valid = active[limits.allow(starts[active])]
    if len(valid):
        runs.distance[valid] = goal[valid].distance(engine.quick(starts[valid], limits.space)[0]).numpy()
    graphs, distance, stale = starts.copy(), runs.distance.copy(), np.zeros(len(starts), int)
    for _ in range(settings.steps):
        active = active[(distance[active] > 0) & (stale[active] < settings.patience)]
        if not len(active):
            break
        width = int(np.clip(settings.least_batch // len(active), settings.proposals, 8 * settings.proposals))
        pieces = -(-len(active) * width * starts.slots**2 // (20 * CHUNK_CELLS))
        for piece in np.array_split(active, min(pieces, len(active))):
            bar = distance[piece] + settings.temperature * rng.exponential(size=len(piece))
            moved, edited, reached = _best_edits(engine, goal[piece], graphs[piece], bar, width, limits, rng)
            graphs[piece[moved]], distance[piece[moved]] = edited, reached
        runs.steps[active] += 1
        stale[active] = np.where(distance[active] < 0.99 * runs.distance[active], 0, stale[active] + width)
        record = active[distance[active] < runs.distance[active]]
        runs.graphs[record], runs.distance[record] = graphs[record], distance[record]
    return runs


def _best_edits(
    engine: Engine,
    goal: Goal,
    graphs: GraphBatch,
    bar: np.ndarray,
    width: int,
    limits: Limits,
    rng: np.random.Generator,
) -> tuple[np.ndarray, GraphBatch, np.ndarray]:
    """Which graphs have an allowed edit that ends nearer than `bar`; those edited graphs; their distances."""
    edited = propose(graphs, width, limits, rng)
    logits = engine.quick(edited, limits.space)[0]
    distance = goal[np.arange(len(graphs)).repeat(width)].distance(logits).numpy().reshape(-1, width)

    # Connectivity and validity cost more than the model does, so only the winners are checked.
    waiting, chosen = np.arange(len(graphs)), np.full(len(graphs), -1)
    for _ in range(width if limits.restrictive else 2):
        waiting = waiting[distance[waiting].min(1) < bar[waiting]]
        if not len(waiting):
            break
        best = waiting * width + distance[waiting].argmin(1)
        ok = limits.allow(edited[best])
        chosen[waiting[ok]] = best[ok]
        distance.flat[best[~ok]] = np.inf
        waiting = waiting[~ok]
    moved = chosen >= 0
    return moved, edited[chosen[moved]], distance.flat[chosen[moved]]
