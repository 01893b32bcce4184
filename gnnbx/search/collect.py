"""Making runs until there are n distinct graphs. This is where the kit's promise is kept."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from gnnbx._util import SearchWarning, progress_bar
from gnnbx.graphs.batch import GraphBatch
from gnnbx.graphs.rules import Limits
from gnnbx.model.classifier import Classifier
from gnnbx.results import Found
from gnnbx.search.edits import Climb, climb
from gnnbx.search.goals import Goal
from gnnbx.search.runs import Runs, random_graphs


@dataclass(frozen=True)
class Stage:
    """One way of making runs. The counts bound the work, so that a hopeless search ends."""

    name: str
    launch: Callable[[int], Runs]
    most_at_once: int
    give_up: int  # runs in a row with no new graph
    least_at_once: int = 8
    runs_a_graph: int = 50


def edit_stage(clf: Classifier, goal: Goal, limits: Limits, rng: np.random.Generator) -> Stage:
    def launch(count: int) -> Runs:
        return climb(clf._engine, goal, random_graphs(count, limits, rng), limits, Climb(), rng)

    shrink = max(1, limits.max_nodes // 50) ** 2  # a step costs N², so large graphs get fewer tries
    return Stage(
        "edits", launch, max(8, 1024 // shrink), max(8, (256 if clf._engine.is_dense else 96) // shrink)
    )


def verify(
    clf: Classifier, goal: Goal, graphs: GraphBatch, limits: Limits
) -> tuple[list[Data], Tensor, np.ndarray]:
    """The graphs as the user will get them, the probabilities of the ordinary forward pass, and which pass."""
    if not len(graphs):
        return [], torch.zeros(0, clf.num_classes), np.zeros(0, bool)
    data = [clf._engine.place(graph) for graph in limits.space.decode(graphs)]
    probs = clf._engine.run(data, embed=False).probs
    return data, probs, goal.met(probs) & limits.allow(graphs)


def collect(
    clf: Classifier,
    goal: Goal,
    limits: Limits,
    stages: Sequence[Stage],
    n: int,
    title: str,
    seed: int,
    settings: dict[str, Any],
    progress: bool,
    max_failures: float = np.inf,
) -> Found:
    """Each stage takes over when the one before gives up. No run contributes more than one graph."""
    found = Found(
        title=title, graphs=[], probs=torch.zeros(0, clf.num_classes), classes=goal.classes[0].tolist(),
        class_names=clf.class_names, space=limits.space, stages=[], steps=[], seed=seed,
        settings=settings | limits.describe(), requested=n, runs=0,
    )  # fmt: skip
    seen: set[int] = set()
    nearest, miss = np.inf, None
    with progress_bar(show=progress, total=n, desc=title) as bar:
        for stage in stages:
            made = gained = barren = 0
            while len(found) < n and barren < stage.give_up and made < stage.runs_a_graph * n + stage.give_up:
                if (spare := max_failures - found._fruitless) <= 0:
                    break
                # A small first round finds the success rate, and later ones are sized to finish the job.
                wanted = 1.1 * (n - len(found)) * made / gained if gained else min(n + 2 * made, 64 + made)
                # At the failure rate so far, this many runs would use up the spare failures.
                affordable = spare * (made + 1) / (made - gained + 1)
                count = min(max(round(min(wanted, affordable)), stage.least_at_once), stage.most_at_once)
                runs = stage.launch(count if gained else min(count, stage.give_up - barren))
                before = len(found)
                _admit(clf, goal, limits, runs, stage.name, found, seen)
                made, gained = made + len(runs.steps), gained + len(found) - before
                barren = 0 if len(found) > before else barren + len(runs.steps)
                misses = np.where(runs.success, np.inf, runs.distance)
                if misses.min() < nearest:
                    nearest, miss = misses.min(), runs.graphs[[misses.argmin()]]
                bar.update(len(found) - before)
    if len(found) < n and miss is not None:
        (found.nearest_miss,), (found.nearest_miss_probs,), _ = verify(clf, goal, miss, limits)
    return found


def _admit(
    clf: Classifier, goal: Goal, limits: Limits, runs: Runs, stage: str, found: Found, seen: set[int]
) -> None:
    """Add the successes that are new and pass `verify`, in the order that the runs were launched."""
    successes = np.flatnonzero(runs.success)
    new: list[int] = []
    for run, fingerprint in zip(successes, runs.graphs[successes].fingerprints().tolist()):
        if fingerprint not in seen and len(found) + len(new) < found.requested:
            seen.add(fingerprint)
            new.append(int(run))
    graphs, probs, passed = verify(clf, goal, runs.graphs[new], limits)
    found.graphs += [graph for graph, ok in zip(graphs, passed) if ok]
    found.probs = torch.cat([found.probs, probs[torch.from_numpy(passed)]])
    found.stages += [stage] * int(passed.sum())
    found.steps += runs.steps[new][passed].tolist()
    found.runs += len(runs.steps)
    found.failures += int((~runs.success).sum() + (~passed).sum())
    found.histories += runs.histories


def warn_if_short(found: Found, advice: str) -> None:
    """Say what is lacking, how near the search came, and what to try."""
    if len(found) == found.requested:
        return
    message = f"{found.title}: found {len(found)} of {found.requested} in {found.runs} runs."
    if found.runs - found.failures > 2 * len(found):
        message += " Most successes repeated a graph, so few distinct ones may exist within the limits."
    if found.nearest_miss_probs is not None:
        message += f" The nearest miss has {', '.join(found.caption(found.nearest_miss_probs).splitlines())}."
    elif not found.graphs:
        message += " No run saw a graph that satisfies the size limits and the validity rule."
    found.notes.append(f"{message} {advice}")
    warnings.warn(found.notes[-1], SearchWarning, stacklevel=3)
