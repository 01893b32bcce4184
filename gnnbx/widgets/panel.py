"""What every widget shares: controls above one reused figure, and a line of status."""

import base64
import inspect
import warnings
from collections.abc import Callable, Sequence
from itertools import combinations, permutations
from typing import Any

import ipywidgets as ipw
from matplotlib.axes import Axes

from gnnbx._util import SearchWarning
from gnnbx.graphs.space import GraphSpace
from gnnbx.model.classifier import Classifier
from gnnbx.plots import drawing, markup, style

LOOK: dict[str, Any] = {"style": {"description_width": "110px"}, "layout": {"width": "320px"}}


class Panel(ipw.VBox):
    """`compute(...)` does the slow work, and `draw(result, axes, ...)` returns a line of status.

    Each gets the controls that its parameters name, so a control that only `draw` names never recomputes.
    """

    def __init__(
        self,
        controls: dict[str, Any],
        compute: Callable[..., Any],
        draw: Callable[..., str | None],
        columns: int,
        size: tuple[float, float] = (3.3, 3.0),
        legend: GraphSpace | None = None,
        extra: Sequence[ipw.Widget] = (),
        margins: tuple[float, float] = (0.8, 0.75),
    ) -> None:
        self.controls, self._compute, self._draw = controls, compute, draw
        self.result: Any = None
        self.message = ""
        self._computed_for: dict[str, Any] | None = None
        # A fixed layout: solving one on every redraw would double the time, and make the panels jump.
        self._figure, self._axes = style.figure(columns, 1, *size, layout="none")
        (width, height), (left, bottom) = size, margins
        self._figure.subplots_adjust(
            left=left / (columns * width),
            right=0.985,
            bottom=bottom / height,
            top=1 - 0.5 / height,
            wspace=left / (width - left),
        )
        if legend is not None and (entries := drawing.legend_entries(legend)):
            self._figure.legend(
                handles=entries,
                loc="lower left",
                ncols=8,
                frameon=False,
                fontsize=8,
                columnspacing=0.6,
                handletextpad=0.1,
            )
        self.image = ipw.Image(
            format="png", layout={"max_width": "100%", "width": f"{columns * width * style.DPI:.0f}px"}
        )
        self.status = ipw.HTML()
        row = ipw.HBox(list(controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__([row, *extra, self.status, self.image])
        for control in controls.values():
            control.observe(self.refresh, "value")
        self.refresh()

    @property
    def settings(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def _arguments(self, function: Callable[..., Any]) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.settings.items()
            if name in inspect.signature(function).parameters
        }

    def refresh(self, _change: Any = None) -> None:
        for ax in self._axes:
            ax.clear()
            ax.set_axis_on()
            ax.set_aspect("auto")
        try:
            with warnings.catch_warnings(action="ignore", category=SearchWarning):  # `draw` reports them
                if (wanted := self._arguments(self._compute)) != self._computed_for:
                    self.status.value = markup.text("Working…", "b")
                    self.result = self._computed_for = None
                    self.result, self._computed_for = self._compute(**wanted), wanted
                self.message = self._draw(self.result, self._axes, **self._arguments(self._draw)) or ""
            self.status.value = markup.block(markup.text(self.message, "span"))
        except ValueError as error:
            self.message = f"These settings cannot work. {error}"
            self.status.value = markup.block(markup.notes([self.message]))
            blank(self._axes)
        self.image.value = style.png(self._figure)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        """With a picture, for viewers that cannot run widgets."""
        names = ", ".join(control.description for control in self.controls.values())
        still = {
            "image/png": base64.b64encode(self.image.value).decode(),
            "text/plain": f"Controls: {names}. {self.message}",
        }
        return super()._repr_mimebundle_(**kwargs) | still


def blank(axes: Sequence[Axes]) -> None:
    for ax in axes:
        ax.clear()
        ax.set_axis_off()


def slider(label: str, value: float, low: float, high: float, step: float = 1) -> Any:
    """It acts on release, so that a drag draws once."""
    whole = all(isinstance(number, int) for number in (value, low, high, step))
    kind = ipw.IntSlider if whole else ipw.FloatSlider
    return kind(value=value, min=low, max=high, step=step, description=label, continuous_update=False, **LOOK)


def log_slider(label: str, value: float, low_power: float, high_power: float) -> Any:
    options = {"step": 0.1, "description": label, "continuous_update": False, "readout_format": ".2g"}
    return ipw.FloatLogSlider(value=value, min=low_power, max=high_power, **options, **LOOK)


def menu(label: str, options: Sequence[Any], value: Any = None) -> Any:
    chosen = {} if value is None else {"value": value}
    return ipw.Dropdown(options=list(options), description=label, **chosen, **LOOK)


def pair_menu(clf: Classifier, pair: tuple[Any, Any] | None, ordered: bool = False) -> Any:
    names, every = clf.class_names, (permutations if ordered else combinations)(range(clf.num_classes), 2)
    value = None if pair is None else clf.pair(*pair) if ordered else tuple(sorted(clf.pair(*pair)))
    return menu(
        "pair", [(f"{names[a]} {'→' if ordered else '–'} {names[b]}", (a, b)) for a, b in every], value
    )
