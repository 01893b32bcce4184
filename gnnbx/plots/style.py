"""One colour-blind-safe look, and figures that are freed like any other object."""

import io
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

# Okabe and Ito's palette
BLUE, ORANGE, GREEN, PINK, RED, SKY, YELLOW, GREY = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#F0E442", "#999999",
)  # fmt: skip
COLOURS = [BLUE, ORANGE, GREEN, PINK, RED, SKY, YELLOW, GREY]
NAMED = {
    "red": RED,
    "orange": ORANGE,
    "green": GREEN,
    "blue": BLUE,
    "magenta": PINK,
    "backbone": GREY,
    "C": "#DDDDDD",
    "N": SKY,
    "O": RED,
    "S": YELLOW,
    "P": ORANGE,
    "F": GREEN,
    "Cl": GREEN,
    "Br": PINK,
    "I": PINK,
}
MARKERS = "os^Dv<>p"
DPI = 90


class Picture(Figure):
    """A figure that shows itself in a notebook without pyplot, which would keep it alive."""

    def _repr_png_(self) -> bytes:
        return png(self)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def plain(text: Any) -> str:
    """Users' text, safe from matplotlib's maths, and from legends, which skip a leading underscore."""
    text = str(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def figure(
    columns: int = 1,
    rows: int = 1,
    width: float = 4.0,
    height: float = 3.2,
    layout: Literal["constrained", "none"] = "constrained",
) -> tuple[Figure, list[Axes]]:
    """A figure and a flat list of its panels, each `width` by `height` inches."""
    fig = Picture(figsize=(columns * width, rows * height), dpi=DPI, facecolor="white")
    fig.set_layout_engine(layout)
    FigureCanvasAgg(fig)
    axes = list(fig.subplots(rows, columns, squeeze=False).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_prop_cycle(color=COLOURS)
    return fig, axes


def panel(ax: Axes | None, width: float = 4.4, height: float = 3.4) -> tuple[Figure, Axes]:
    """The given panel and its figure, or new ones."""
    ax = ax or figure(1, 1, width, height)[1][0]
    root = ax.get_figure()
    assert isinstance(root, Figure)
    return root, ax


def png(fig: Figure) -> bytes:
    buffer = io.BytesIO()
    fig.savefig(buffer, format="png", dpi=DPI, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()
