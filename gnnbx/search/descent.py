"""Algorithm 2: gradient descent on the samplers of many runs at once. GNNInterpreter uses the same loop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnbx._util import check_choice, check_count, check_number
from gnnbx.graphs.batch import GraphBatch
from gnnbx.graphs.rules import Limits
from gnnbx.model.engine import Engine
from gnnbx.search.goals import Goal
from gnnbx.search.losses import BoundaryLoss, budget_penalty, connectivity_penalty, norm_penalty
from gnnbx.search.runs import Runs
from gnnbx.search.sampler import Sampler, symmetric
from gnnbx.search.scheduler import ConstantScheduler, DynamicScheduler

Objective = Callable[[Tensor, Tensor | None], Tensor]  # logits [B, C] and pooled [B, P] to losses [B]
CELLS = 1_000_000  # of adjacency in one soft pass, which bounds the memory that autograd holds


@dataclass(frozen=True)
class Descent:
    """The settings of Algorithm 2. The defaults are ours; `Descent.paper()` has the paper's."""

    loss: Callable[[Tensor, int, int], Tensor] = BoundaryLoss()
    scheduler: DynamicScheduler | ConstantScheduler = DynamicScheduler()
    budget: float | None = None  # B of Eq. 7; by default max_edges
    tau_edges: float = 0.15
    tau_nodes: float = 0.15
    samples: int = 8  # K
    optimiser: str = "adam"  # or "sgd"
    lr: float = 0.6
    l1: float = 0.0
    l2: float = 0.0
    connectivity: float = 0.0  # the weight of GNNInterpreter's connectivity term
    iterations: int = 500  # in all: a restart does not reset the count
    warm_up: int = 0  # iterations before a run may stop
    stop_on: str = "samples"  # Ψ is tested on the K hardened samples, or on the "expected" graph
    restart_after: int | None = 30  # iterations with no gain, after which a run draws new parameters
    variety: float = 1.0  # how strongly each start leans to some node types
    core: float = 0.3  # each start puts its edges among a random share of the nodes, from this to all
    density: float | None = None  # the first edge probability; by default random, within max_edges

    def __post_init__(self) -> None:
        for name in ("tau_edges", "tau_nodes", "lr"):
            check_number(name, getattr(self, name), 1e-4, 1e3)
        for name in ("l1", "l2", "connectivity", "variety", "budget"):
            check_number(name, getattr(self, name) or 0, 0, 1e6)
        check_number("density", self.density or 0, 0, 1)
        check_number("core", self.core, 0, 1)
        check_count("samples", self.samples, 1, 1024)
        check_count("iterations", self.iterations)
        check_count("warm_up", self.warm_up, 0, self.iterations)
        check_count("restart_after", self.restart_after or 1)
        check_choice("optimiser", self.optimiser, ("adam", "sgd"))
        check_choice("stop_on", self.stop_on, ("samples", "expected"))

    @staticmethod
    def paper(**changes: Any) -> "Descent":
        """Appendix B of the paper. The scheduler and the budget, which it leaves out, are the authors' code's."""
        settings: dict[str, Any] = {
            "loss": BoundaryLoss(centre=False),
            "scheduler": DynamicScheduler(1.0, 1.1, 0.95),
            "budget": 15,
            "tau_edges": 0.15,
            "tau_nodes": 0.15,
            "samples": 32,
            "optimiser": "sgd",
            "lr": 1.0,
            "l1": 1.0,
            "l2": 1.0,
            "stop_on": "expected",
            "restart_after": None,
            "variety": 0.0,
            "density": 0.5,
        }
        return Descent(**settings | changes)


def runs_at_once(engine: Engine, limits: Limits, settings: Descent) -> int:
    per_run = settings.samples * limits.max_nodes**2 * max(1, limits.space.edge_types // 2)
    return max(1, CELLS // (per_run * (1 if engine.soft_edges == "dense" else 10)))


@torch.enable_grad()
def descend(
    engine: Engine, objective: Objective, goal: Goal, limits: Limits, count: int, settings: Descent,
    rng: np.random.Generator, frames: bool = False,
) -> tuple[Runs, Sampler]:  # fmt: skip
    """Advance `count` runs as one batch. A run leaves it once a real graph within the limits meets `goal`.

    A run's history has, for every iteration, the loss, the mean probabilities, the expected number of
    edges, the budget's weight and Ψ. With `frames` it also has the graph that came nearest to the goal.
    """
    generator = torch.Generator(engine.like.device).manual_seed(int(rng.integers(2**62)))
    slots, k = limits.max_nodes, settings.samples

    def fresh(runs: int) -> Sampler:  # line 1
        cores = np.ceil(rng.uniform(settings.core, 1, runs) * slots).clip(2)
        density = np.minimum(rng.uniform(0.5, 1, runs) * limits.max_edges / (cores * (cores - 1) / 2), 0.6)
        if settings.density is not None:
            density[:] = settings.density
        return Sampler.random(cores, density, slots, limits.space, settings.variety, generator, engine.like)

    sampler, active = fresh(count), np.arange(count)
    final = sampler[active]  # momentum keeps moving a finished run, so its last state is kept here
    optimiser = _optimiser(sampler, settings)
    budget = limits.max_edges if settings.budget is None else settings.budget
    weight = np.full(count, float(settings.scheduler.initial))
    runs = Runs(sampler.expected(), np.full(count, np.inf), np.zeros(count, int))
    record, stale, log = np.full(count, np.inf), np.zeros(count, int), []

    for step in range(1, settings.iterations + 1):
        current = sampler[active]
        relaxed, hard = current.sample(k, settings.tau_edges, settings.tau_nodes, generator)  # line 3
        loss = objective(*engine.soft(relaxed, limits.space)).view(-1, k).mean(1)  # line 4
        edge_probs = current.edge_probs()
        penalty = torch.from_numpy(weight[active]).to(loss) * budget_penalty(edge_probs, budget)
        (loss + penalty + _regularisers(current, settings)).sum().backward()
        optimiser.step()  # line 5
        optimiser.zero_grad()

        # Line 6, always on real graphs: the model's answer for a soft graph proves nothing.
        tested = hard if settings.stop_on == "samples" else current.expected()
        logits = real_logits(engine, tested, limits)
        distance = goal.distance(logits).numpy().reshape(len(active), -1)
        in_band = (distance == 0).any(1)
        shown = np.arange(len(active)) * distance.shape[1] + distance.argmin(1)
        if step >= settings.warm_up:
            improved, chosen = _keep_nearest(runs, active, tested, distance, limits)
            shown[improved] = chosen
        runs.steps[active], final[active] = step, current

        probs = logits.softmax(1).numpy()
        entry = {
            "loss": loss.detach().cpu().numpy(), "probs": probs.reshape(*distance.shape, -1).mean(1),
            "size": edge_probs.detach().sum(1).cpu().numpy(), "weight": weight[active], "in_band": in_band,
        }  # fmt: skip
        if frames:
            entry |= {
                "edges": tested.edges[shown],
                "labels": tested.labels[shown],
                "graph_probs": probs[shown],
            }
        log.append((active, entry))

        weight[active] = settings.scheduler(weight[active], in_band)  # Eq. 8
        gain = in_band | (distance.min(1) < 0.9 * record[active])
        record[active[gain]] = np.maximum(distance.min(1)[gain], 0.1)
        stale[active] = np.where(gain, 0, stale[active] + 1)
        active = active[~runs.success[active]]
        if not len(active):
            break
        if settings.restart_after and len(stuck := active[stale[active] >= settings.restart_after]):
            sampler[stuck], record[stuck], weight[stuck] = (
                fresh(len(stuck)),
                np.inf,
                settings.scheduler.initial,
            )

    order, ends = np.concatenate([ids for ids, _ in log]).argsort(kind="stable"), runs.steps.cumsum()[:-1]
    columns = {key: np.split(np.concatenate([e[key] for _, e in log])[order], ends) for key in log[0][1]}
    runs.histories = [{key: column[run] for key, column in columns.items()} for run in range(count)]
    return runs, final


def real_logits(engine: Engine, graphs: GraphBatch, limits: Limits) -> Tensor:
    """A sampler can draw a graph with no edge. The model is spared those, which get uniform logits."""
    present = graphs.num_edges > 0
    logits = torch.zeros(len(graphs), engine.classes, dtype=engine.like.dtype)
    if present.any():
        logits[torch.from_numpy(present)] = engine.quick(graphs[present], limits.space)[0].to(logits)
    return logits


def _optimiser(sampler: Sampler, settings: Descent) -> torch.optim.Optimizer:
    parameters = [p.requires_grad_() for p in sampler.parameters()]
    if settings.optimiser == "sgd":
        return torch.optim.SGD(parameters, settings.lr)
    return torch.optim.Adam(parameters, settings.lr, betas=(0.9, 0.95))  # a short memory, for the restarts


def _keep_nearest(
    runs: Runs, active: np.ndarray, tested: GraphBatch, distance: np.ndarray, limits: Limits
) -> tuple[np.ndarray, np.ndarray]:
    """Store each run's best graph within the limits. Returns which runs improved, and with which graphs."""
    hopeful = (distance < runs.distance[active, None]).ravel()
    hopeful[hopeful] = limits.allow(tested[hopeful], connected=True)
    allowed = np.where(hopeful.reshape(distance.shape), distance, np.inf)
    improved = np.flatnonzero(np.isfinite(allowed.min(1)))
    chosen = improved * distance.shape[1] + allowed[improved].argmin(1)
    runs.graphs[active[improved]], runs.distance[active[improved]] = tested[chosen], allowed.flat[chosen]
    return improved, chosen


def _regularisers(sampler: Sampler, settings: Descent) -> Tensor | float:
    total: Tensor | float = 0.0
    for order, weight in ((1, settings.l1), (2, settings.l2)):
        if weight:
            total = total + weight * sum(norm_penalty(p, order) for p in sampler.parameters())
    if settings.connectivity:
        total = total + settings.connectivity * connectivity_penalty(
            symmetric(sampler.edge_probs(), sampler.slots)
        )
    return total
