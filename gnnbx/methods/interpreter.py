"""Class graphs: what the model takes a class to be, by GNNInterpreter (Wang & Shen, 2023) or by XGNN."""

import numpy as np
import torch
from torch import Tensor

from gnnbx._util import check_choice, check_count, check_number, check_seed
from gnnbx.graphs.rules import Limits, Rule
from gnnbx.methods.xgnn import xgnn_stage
from gnnbx.model.classifier import Classifier, ClassRef
from gnnbx.results import Found
from gnnbx.search.collect import Stage, collect, edit_stage, warn_if_short
from gnnbx.search.descent import Descent, descend, runs_at_once
from gnnbx.search.goals import Confident
from gnnbx.search.runs import Runs

METHODS = ("gnninterpreter", "xgnn", "edits")
# Without the warm-up, a random first sample that happens to be in the class would count as its explanation.
INTERPRETER = Descent(
    warm_up=20,
    connectivity=0.1,
    iterations=200,
    samples=4,
    lr=1.2,
    tau_edges=0.7,
    restart_after=15,
    core=0.1,
    variety=0,
)


def interpreter_loss(
    logits: Tensor, pooled: Tensor | None, cls: int, mean: Tensor | None, mu: float
) -> Tensor:
    """-(the class logit + μ · cosine(pooled, the class's mean embedding)): [B, C] and [B, P] to [B].

    The logits are centred, since a rise that all of them share is no evidence for the class.
    """
    score = logits[:, cls] - logits.mean(1)
    if pooled is not None and mean is not None:
        score = score + mu * torch.cosine_similarity(pooled, mean.to(pooled)[None])
    return -score


def class_graphs(
    clf: Classifier,
    cls: ClassRef,
    n: int = 10,
    *,
    method: str = "gnninterpreter",
    seed: int = 0,
    max_nodes: int | None = None,
    max_edges: int | None = None,
    p_min: float = 0.9,
    mu: float = 50.0,
    settings: Descent | None = None,
    valid: Rule = None,
    progress: bool = True,
) -> Found:
    """Up to `n` connected graphs, no two isomorphic, to which the model gives `cls` at least `p_min`.

    Args:
        method: "gnninterpreter", "xgnn" or "edits". GNNInterpreter hands over to edits where the model
            has no gradients or its runs fail, and ``stages`` says so.
        mu: the weight of GNNInterpreter's embedding term, which needs ``clf.class_means``.
        settings: a `Descent` for GNNInterpreter. Its ``loss`` is not used.

    The other arguments are those of `boundary_graphs`.
    """
    check_choice("method", method, METHODS)
    index, rng = clf.class_index(cls), np.random.default_rng(check_seed(seed))
    goal, limits = Confident(torch.tensor([[index]]), p_min), clf.limits(max_nodes, max_edges, valid)
    described, notes = {"method": method, "p_min": p_min}, []
    stages = [xgnn_stage(clf, goal, limits, rng) if method == "xgnn" else edit_stage(clf, goal, limits, rng)]
    if method == "gnninterpreter" and not clf.has_gradients:
        notes.append(f"Discrete edits stood in for GNNInterpreter, because {clf._engine.no_gradients}.")
    elif method == "gnninterpreter":
        mean = (
            None
            if clf.class_means is None or clf.class_means[index].isnan().any()
            else clf.class_means[index]
        )
        if mean is None and mu:
            notes.append(
                "The embedding term was left out: this class has no mean embedding, which comes from data."
            )
        settings = settings or INTERPRETER
        stages.insert(
            0, _interpreter_stage(clf, goal, limits, settings, mean, check_number("mu", mu, 0, 1e6), rng)
        )
        described |= {"mu": mu, "descent": repr(settings)}
    found = collect(
        clf,
        goal,
        limits,
        stages,
        check_count("n", n),
        f"Class graphs of {clf.class_names[index]}",
        seed,
        described,
        progress,
    )
    found.notes += notes
    never = (
        not found.graphs
        and found.nearest_miss_probs is not None
        and found.nearest_miss_probs.argmax() != index
    )
    cause = f"The model never predicts {clf.class_names[index]!r} on the best graphs tried. " * bool(never)
    warn_if_short(found, f"{cause}Try a lower p_min, larger max_nodes and max_edges, or another method.")
    return found


def _interpreter_stage(
    clf: Classifier,
    goal: Confident,
    limits: Limits,
    settings: Descent,
    mean: Tensor | None,
    mu: float,
    rng: np.random.Generator,
) -> Stage:
    def objective(logits: Tensor, pooled: Tensor | None) -> Tensor:
        return interpreter_loss(logits, pooled, int(goal.classes), mean, mu)

    def launch(count: int) -> Runs:
        return descend(clf._engine, objective, goal, limits, count, settings, rng)[0]

    at_once = runs_at_once(clf._engine, limits, settings)
    return Stage("gnninterpreter", launch, at_once, min(12, at_once), least_at_once=4, runs_a_graph=4)
