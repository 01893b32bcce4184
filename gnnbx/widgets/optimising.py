"""Widgets about the optimisation: the Concrete relaxation, the two losses, and a run of Algorithm 2."""

from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from torch import Tensor

from gnnbx.graphs.batch import GraphBatch
from gnnbx.methods.boundary import gradient_runs, require_gradients
from gnnbx.model.classifier import Classifier, ClassRef
from gnnbx.plots import charts, drawing
from gnnbx.plots.style import BLUE, GREY, ORANGE, RED
from gnnbx.search.descent import Descent, real_logits
from gnnbx.search.losses import BoundaryLoss, CrossEntropy
from gnnbx.search.sampler import Sampler
from gnnbx.search.scheduler import DynamicScheduler
from gnnbx.widgets.panel import Panel, log_slider, menu, pair_menu, slider

ITERATIONS = 100


def concrete(clf: Classifier) -> Panel:
    """What τ and K do to relaxed samples, to their likeness to real graphs, and to the gradient."""
    limits, repeats = clf.limits(10, 45), 24

    @torch.enable_grad()
    def compute(tau_edges: float, tau_nodes: float, k: int) -> dict[str, Any]:
        require_gradients(clf)
        generator = torch.Generator(clf._engine.like.device).manual_seed(0)
        one = Sampler.random(np.array([10]), np.array([0.45]), 10, clf.space, 0, generator, clf._engine.like)
        copies = one[[0] * repeats]  # each copy gives its own estimate of the same gradient
        copies.omega.requires_grad_()
        soft, hard = copies.sample(k, tau_edges, tau_nodes, generator)
        logits = clf._engine.soft(soft, clf.space)[0]
        gap = logits[:, 0] - logits[:, 1]
        (gradient,) = torch.autograd.grad(gap.sum() / k, copies.omega)
        real = real_logits(clf._engine, hard, limits)
        i, j = np.triu_indices(10, 1)
        parts = {
            "edges": soft.adjacency[:, i, j],
            "labels": soft.labels.amax(-1),
            "soft": gap,
            "real": real[:, 0] - real[:, 1],
            "gradient": gradient,
        }
        return {name: part.detach().cpu().numpy() for name, part in parts.items()}

    def draw(r: dict[str, Any], axes: list[Axes]) -> str:
        for name, label, shade in (
            ("edges", "edge weight", BLUE),
            ("labels", "largest label weight", ORANGE),
        ):
            counts, bins = np.histogram(r[name], 20, (0, 1))
            axes[0].stairs(counts / counts.sum(), bins, color=shade, label=label, linewidth=2)
        axes[0].set(xlabel="relaxed value", ylabel="share of samples", ylim=(0, 1))
        axes[0].legend(fontsize=8, loc="upper left")
        axes[1].plot(r["real"][:200], r["soft"][:200], ".", color=BLUE)
        axes[1].axline((0, 0), slope=1, color=GREY, linewidth=1)
        axes[1].set(xlabel="logit gap, rounded graph", ylabel="logit gap, soft graph")
        axes[2].plot(np.arange(1, 9), r["gradient"][:, :8].T, ".", color=BLUE, alpha=0.5)
        axes[2].set(xlabel="edge", ylabel=f"{repeats} gradient estimates")
        return (
            f"Soft and real graphs differ by {np.abs(r['soft'] - r['real']).mean():.2f} in the gap between "
            f"the first two logits. The gradient's noise is {r['gradient'].std(0).mean():.3f}."
        )

    controls = {
        "tau_edges": log_slider("τ, edges", 0.15, -1.7, 0.5),
        "tau_nodes": log_slider("τ, nodes", 0.15, -1.7, 0.5),
        "k": slider("K", 4, 1, 64),
    }
    return Panel(controls, compute, draw, 3)


def losses() -> Panel:
    """Where cross-entropy and Eq. 3 push the logits, with classes 1 and 2 as the boundary and 3 as a rival."""

    @torch.enable_grad()
    def push(loss: Any, logits: Tensor) -> np.ndarray:
        logits = logits.clone().requires_grad_()
        return -torch.autograd.grad(loss(logits, 0, 1).sum(), logits)[0].numpy()

    def draw(_: None, axes: list[Axes], alpha: float, beta: float, z1: float, z2: float, z3: float) -> str:
        line = torch.linspace(-4, 4, 12)
        grid = torch.cartesian_prod(
            line, line + 0.01, torch.tensor([z3])
        )  # off the diagonal, where Eq. 3 has a tie
        here, both = (
            torch.tensor([z1, z2, z3]),
            {"cross-entropy": CrossEntropy(), "Eq. 3": BoundaryLoss(alpha, beta, centre=False)},
        )
        for index, ((name, loss), ax, shade) in enumerate(zip(both.items(), axes, (BLUE, ORANGE))):
            ax.quiver(
                *grid[:, :2].T,
                *push(loss, grid)[:, :2].T,
                color=shade,
                angles="xy",
                scale_units="xy",
                scale=1.2,
            )
            ax.plot(z1, z2, "o", color=RED)
            ax.axline((0, 0), slope=1, color=GREY, linewidth=1)
            ax.set(xlabel="logit 1", ylabel="logit 2", title=name, xlim=(-4.6, 4.6), ylim=(-4.6, 4.6))
            axes[2].bar(
                np.arange(1, 4) + 0.36 * index - 0.18, push(loss, here), 0.36, color=shade, label=name
            )
        axes[2].axhline(0, color="black", linewidth=1)
        axes[2].set(
            xlabel="logit", ylabel="push (minus the gradient)", xticks=[1, 2, 3], title="At the red dot"
        )
        axes[2].legend(fontsize=8)
        return "Probabilities at the red dot: " + ", ".join(f"{p:.2f}" for p in here.softmax(0))

    controls = {"alpha": slider("α", 1.0, 0.0, 3.0, 0.1), "beta": slider("β", 1.0, 0.0, 3.0, 0.1)}
    controls |= {
        f"z{i}": slider(f"logit {i}", value, -4.0, 4.0, 0.1) for i, value in ((1, 2.0), (2, -1.0), (3, 0.5))
    }
    return Panel(controls, lambda: None, draw, 3)


def descent(clf: Classifier, pair: tuple[ClassRef, ClassRef] | None = None) -> Panel:
    """One run of Algorithm 2. It is kept going after its first success, to show the scheduler at work."""
    limits = clf.limits(12, 60)
    angles = np.linspace(0, 2 * np.pi, limits.max_nodes, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], 1)

    def compute(
        pair: tuple[int, int], loss: Any, tau: float, p_min: float, p_max: float, budget: int, initial: float,
        s_inc: float, s_dec: float, seed: int,
    ) -> dict[str, np.ndarray]:  # fmt: skip
        settings = Descent(
            loss, DynamicScheduler(initial, s_inc, s_dec), budget, tau, tau, lr=0.3, iterations=ITERATIONS,
            warm_up=ITERATIONS, restart_after=None, variety=0, core=1, density=0.6, samples=16,
        )  # fmt: skip
        options: dict[str, Any] = {
            "max_nodes": limits.max_nodes,
            "max_edges": limits.max_edges,
            "band": (p_min, p_max),
        }
        return gradient_runs(
            clf, *pair, 1, settings, seed=seed, frames=True, progress=False, **options
        ).histories[0]

    def draw(
        run: dict[str, np.ndarray],
        axes: list[Axes],
        iteration: int,
        pair: tuple[int, int],
        p_min: float,
        p_max: float,
    ) -> str:
        charts.history(run, clf.class_names, (p_min, p_max), axes[1:])
        for ax in axes[1:]:
            ax.axvline(iteration, color="grey", linestyle=":")
        frame = GraphBatch(run["edges"], run["labels"])[[iteration - 1]]
        axes[0].set_axis_off()
        if frame.num_edges[0]:
            caption = "\n".join(
                f"{clf.class_names[c]} {run['graph_probs'][iteration - 1, c]:.3f}" for c in pair
            )
            drawing.draw(
                clf.space.decode(frame)[0], clf.space, caption, axes[0], positions=circle[frame.mask[0]]
            )
        hits = np.flatnonzero(run["in_band"]) + 1
        return f"A sample was in the band in {len(hits)} of {ITERATIONS} iterations" + (
            f", first at {hits[0]}." if len(hits) else "."
        )

    controls = {
        "pair": pair_menu(clf, pair),
        "loss": menu("loss", [("Eq. 3", BoundaryLoss()), ("cross-entropy", CrossEntropy())]),
        "tau": log_slider("τ", 0.15, -1.5, 0.5),
        "p_min": slider("p_min", 0.4, 0.2, 0.55, 0.01),
        "p_max": slider("p_max", 0.6, 0.45, 0.8, 0.01),
        "budget": slider("budget B", 25, 5, 60),
        "initial": log_slider("initial weight", 0.01, -4, 1),
        "s_inc": slider("s_inc", 1.1, 1.0, 2.0, 0.05),
        "s_dec": slider("s_dec", 0.95, 0.5, 1.0, 0.05),
        "seed": slider("seed", 0, 0, 20),
        "iteration": slider("iteration", ITERATIONS, 1, ITERATIONS),
    }
    return Panel(controls, compute, draw, 4, (2.8, 2.9), clf.space, margins=(0.8, 0.75))
