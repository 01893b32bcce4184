"""Boundary graphs: real graphs on which the model is undecided between two classes."""

from typing import Any

import numpy as np
import torch

from gnnbx._util import check_choice, check_count, check_seed, progress_bar
from gnnbx.graphs.batch import GraphBatch
from gnnbx.graphs.rules import Limits, Rule
from gnnbx.methods.from_data import edit_to_boundary
from gnnbx.model.classifier import Classifier, ClassRef
from gnnbx.results import Found
from gnnbx.search.collect import Stage, collect, edit_stage, verify, warn_if_short
from gnnbx.search.descent import Descent, descend, real_logits, runs_at_once
from gnnbx.search.edits import Climb, climb
from gnnbx.search.goals import Band, Confident
from gnnbx.search.runs import Runs, random_graphs
from gnnbx.search.sampler import Sampler

METHODS = ("auto", "gradient", "edits", "sampler")


def boundary_graphs(
    clf: Classifier,
    c1: ClassRef | None = None,
    c2: ClassRef | None = None,
    n: int = 20,
    *,
    seed: int = 0,
    max_nodes: int | None = None,
    max_edges: int | None = None,
    band: tuple[float, float] = (0.45, 0.55),
    method: str = "auto",
    settings: Descent | None = None,
    start: Any = None,
    valid: Rule = None,
    max_failures: int | None = None,
    progress: bool = True,
) -> Found:
    """Up to `n` connected graphs, no two isomorphic, that the model puts in `band` for both classes.

    Args:
        c1, c2: the classes, by name or index.
        max_nodes, max_edges: by default 25 and 60, or more if the classifier's own graphs are larger.
        method: "gradient" is the paper's Algorithm 2 unaided, and "edits" needs only forward passes.
            "auto" uses edits, which are far faster, and where they give up, gradients followed by edits.
            "sampler" draws every graph from one trained sampler, so its graphs are not independent.
        settings: a `Descent` for the gradient runs, such as ``Descent.paper()``.
        start: real graphs. Each is moved to the boundary with few edits, and `n` is not used. Without
            `c1` and `c2`, each goes to the boundary between its predicted class and its runner-up.
        valid: "valence", or a function from a ``Data`` to a bool that every result must satisfy.
        max_failures: for a quick answer, give up after about this many runs that add no graph.

    If fewer are found, the result holds those and the nearest miss, and a `SearchWarning` says why.
    """
    check_choice("method", method, METHODS)
    rng = np.random.default_rng(check_seed(seed))
    if (c1 is None) != (c2 is None) or (c1 is None and start is None):
        raise ValueError(f"Name two classes out of {clf.class_names}, or give only start=graphs.")
    pair = None if c1 is None or c2 is None else clf.pair(c1, c2)
    goal = band_goal(clf, pair or (0, 1), band)
    if start is not None:
        if method not in ("auto", "edits"):
            raise ValueError(f"start= searches by edits, so it cannot use method={method!r}.")
        if max_failures is not None:
            raise ValueError("start= tries every graph that it is given, so it cannot use max_failures.")
        return edit_to_boundary(
            clf, clf.prepare(start), pair, goal, max_nodes, max_edges, valid, seed, progress
        )

    limits, settings = clf.limits(max_nodes, max_edges, valid), settings or Descent()
    most = np.inf if max_failures is None else check_count("max_failures", max_failures)
    search = _Search(clf, goal, limits, settings, rng)
    stages = search.stages(method)
    described = {
        "method": method,
        "band": list(band),
        "descent": None if method == "edits" else repr(settings),
        "max_failures": max_failures,
    }
    title = "Boundary graphs of " + " and ".join(clf.class_names[c] for c in goal.classes[0])
    found = collect(clf, goal, limits, stages, check_count("n", n), title, seed, described, progress, most)
    if method == "auto" and not clf.has_gradients:
        found.notes.append(f"Only discrete edits were used, because {clf._engine.no_gradients}.")
    if len(found) < n:
        cut = f"It stopped early, at max_failures={most}. " if found._fruitless >= most else ""
        warn_if_short(found, cut + search.advice(method, bool(found.graphs)))
    return found


def band_goal(clf: Classifier, pair: tuple[int, int], band: tuple[float, float]) -> Band:
    if np.shape(band) != (2,):
        raise ValueError(f"band must be a pair (p_min, p_max), not {band!r}.")
    goal = Band(torch.tensor([pair]), *band)
    if goal.p_max <= 1 / clf.num_classes:
        raise ValueError(
            f"The band is empty: the leading one of {clf.num_classes} classes is always over {goal.p_max:g}."
        )
    return goal


def require_gradients(clf: Classifier) -> None:
    if not clf.has_gradients:
        raise ValueError(
            f"This model gives no usable gradients, because {clf._engine.no_gradients}. Use method='edits'."
        )


def gradient_runs(
    clf: Classifier, c1: ClassRef, c2: ClassRef, runs: int, settings: Descent | None = None, *, seed: int = 0,
    max_nodes: int | None = None, max_edges: int | None = None, band: tuple[float, float] = (0.45, 0.55),
    frames: bool = False, progress: bool = True,
) -> Runs:  # fmt: skip
    """Exactly `runs` runs of Algorithm 2, failures included: for success rates, and for watching a run."""
    goal, limits = band_goal(clf, clf.pair(c1, c2), band), clf.limits(max_nodes, max_edges)
    search = _Search(clf, goal, limits, settings or Descent(), np.random.default_rng(check_seed(seed)))
    require_gradients(clf)
    firsts = range(0, check_count("runs", runs), search.at_once)
    parts = [
        search.descend(min(search.at_once, runs - first), frames)[0]
        for first in progress_bar(firsts, show=progress)
    ]
    every = Runs(
        GraphBatch.concat([part.graphs for part in parts]),
        np.concatenate([part.distance for part in parts]),
        np.concatenate([part.steps for part in parts]),
        [history for part in parts for history in part.histories],
    )
    claimed = np.flatnonzero(every.success)
    every.distance[claimed[~verify(clf, goal, every.graphs[claimed], limits)[2]]] = np.inf
    return every


class _Search:
    """The stages that can look for one boundary."""

    def __init__(
        self, clf: Classifier, goal: Band, limits: Limits, settings: Descent, rng: np.random.Generator
    ) -> None:
        self.clf, self.goal, self.limits, self.settings, self.rng = clf, goal, limits, settings, rng
        self.at_once = runs_at_once(clf._engine, limits, settings)

    def stages(self, method: str) -> list[Stage]:
        edits = edit_stage(self.clf, self.goal, self.limits, self.rng)
        if method == "edits" or (method == "auto" and not self.clf.has_gradients):
            return [edits]
        require_gradients(self.clf)
        if method == "auto":
            return [
                edits,
                Stage(
                    "gradient+edits",
                    self.descend_then_edit,
                    self.at_once,
                    min(8, self.at_once),
                    runs_a_graph=4,
                ),
            ]
        if method == "sampler":
            return [self.one_sampler()]
        return [
            Stage(
                "gradient",
                lambda count: self.descend(count)[0],
                self.at_once,
                min(24, 4 * self.at_once),
                runs_a_graph=10,
            )
        ]

    def descend(self, count: int, frames: bool = False) -> tuple[Runs, Sampler]:
        c1, c2 = self.goal.classes[0].tolist()

        def objective(logits: torch.Tensor, _: torch.Tensor | None) -> torch.Tensor:
            return self.settings.loss(logits, c1, c2)

        return descend(
            self.clf._engine, objective, self.goal, self.limits, count, self.settings, self.rng, frames
        )

    def descend_then_edit(self, count: int) -> Runs:
        first = self.descend(count)[0]
        second = climb(self.clf._engine, self.goal, first.graphs, self.limits, Climb(), self.rng)
        return Runs(second.graphs, second.distance, first.steps + second.steps, first.histories)

    def one_sampler(self) -> Stage:
        trained, samplers = self.descend(min(8, self.at_once))
        best = int(trained.distance.argmin())
        generator = torch.Generator(self.clf._engine.like.device).manual_seed(int(self.rng.integers(2**62)))
        history = [trained.histories[best]]

        def draw(count: int) -> Runs:
            graphs = samplers[[best]].sample(count, 1.0, 1.0, generator)[1]  # hardened, so τ has no effect
            distance = self.goal.distance(real_logits(self.clf._engine, graphs, self.limits)).numpy()
            distance[~self.limits.allow(graphs)] = np.inf
            return Runs(
                graphs, distance, np.full(count, trained.steps[best]), [history.pop()] if history else []
            )

        return Stage("one sampler", draw, self.at_once * self.settings.samples, 5_000, 256, runs_a_graph=500)

    def advice(self, method: str, some_found: bool) -> str:
        for cls in [] if some_found else self.goal.classes[0].tolist():
            majority = Confident(torch.tensor([[cls]]), 0.5)
            runs = climb(
                self.clf._engine,
                majority,
                random_graphs(16, self.limits, self.rng),
                self.limits,
                Climb(),
                self.rng,
            )
            logits = real_logits(self.clf._engine, runs.graphs, self.limits)
            if np.isfinite(runs.distance).any() and not (logits.argmax(1) == cls).any():
                return (
                    f"The model never predicts {self.clf.class_names[cls]!r} on any graph tried, so that class has "
                    "no boundary here. Try larger max_nodes and max_edges, or check the model's training."
                )
        other = "" if method in ("auto", "edits") else "method='auto', "
        return (
            f"Try {other}larger max_nodes and max_edges, a wider band, or start=graphs. "
            "adjacency() shows which classes touch."
        )
