"""The result of `analyze`: it shows itself, saves to one file, and exports a web page."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from torch_geometric.data import Data

from gnnbx import storage
from gnnbx.graphs.space import GraphSpace
from gnnbx.plots import charts, markup
from gnnbx.plots.style import figure
from gnnbx.results import Adjacency, Estimate, Found

METRICS = ("margin", "margin_q05", "thickness", "complexity")
COLUMNS = [
    "from", "to", "adjacency", "adjacent", "confusion", "class_graphs", "boundary_graphs", "p_from", "p_to",
    *(name + end for name in METRICS for end in ("", "_low", "_high")), "distance_to_data",
]  # fmt: skip
GALLERIES = 12  # shown in a notebook; the exported page has them all
PAGE = """<!doctype html><html lang="en"><head><meta charset="utf-8"><title>gnnbx report</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>
body {{font: 15px/1.45 system-ui, sans-serif; max-width: 68em; margin: 2em auto; padding: 0 1em}}
table {{border-collapse: collapse; font-size: 13px}}
td, th {{text-align: right; white-space: nowrap; padding: .2em .5em; border-bottom: 1px solid #ddd}}
</style></head><body>{}</body></html>"""


@dataclass(repr=False, eq=False)
class Report:
    adjacency: Adjacency
    boundaries: dict[tuple[int, int], Found]  # by pair of class indices, the smaller first
    table: pd.DataFrame  # a row for each ordered pair; NaN where a pair was not searched or not reached
    confusion: np.ndarray | None
    confusion_source: str
    classifier: dict[str, str]
    settings: dict[str, Any]
    seed: int
    versions: dict[str, str]
    notes: list[str]

    @property
    def class_names(self) -> list[str]:
        return self.adjacency.class_names

    def matrix(self, column: str) -> np.ndarray:
        """A column of `table` as [from, to]."""
        wide = self.table.pivot(index="from", columns="to", values=column)
        return wide.reindex(index=self.class_names, columns=self.class_names).to_numpy(float)

    def plot(self) -> Figure:
        """The adjacency, confusion, margin and thickness matrices."""
        fig, axes = figure(4, 1, 2.9, 3.0) if len(self.class_names) < 5 else figure(2, 2, 4.2, 3.7)
        self.adjacency.plot(self.settings["threshold"], axes[0])
        if self.confusion is None:
            axes[1].text(0.5, 0.5, "No confusion matrix:\nno labelled graphs", ha="center", va="center")
            axes[1].set_axis_off()
        else:
            charts.confusion(self.confusion, self.class_names, axes[1])
        for ax, name, title in zip(
            axes[2:], ("margin", "thickness"), ("Margin (Eq. 9)", "Thickness (Eq. 10)")
        ):
            charts.matrix(
                self.matrix(name), self.class_names, title, "from class", "to the boundary with", ax
            )
        return fig

    def __repr__(self) -> str:
        count = sum(map(len, self.boundaries.values()))
        return (
            f"{count:,} verified boundary graphs for {len(self.boundaries)} pair(s) of classes; seed {self.seed}. "
            f"The regions are sampled with {self.adjacency.source}. Confusion is on {self.confusion_source}."
        )

    def _summary_table(self) -> str:
        rows = self.table[self.table["boundary_graphs"] > 0]
        shown = rows[["from", "to", "adjacency", "class_graphs", "boundary_graphs"]].round(2)
        for name in METRICS:
            estimates = rows[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
            shown[name] = ["" if np.isnan(row[0]) else repr(Estimate(*row)) for row in estimates]
        shown.columns = [name.replace("_q05", ", 5% quantile").replace("_", " ") for name in shown.columns]
        return (
            shown.to_html(index=False, border=0) + markup.text("Brackets hold 95% intervals.", "small")
            if len(rows)
            else ""
        )

    def _html(self, galleries: int) -> str:
        hidden = len(self.boundaries) - galleries
        return markup.block(
            markup.text("Decision boundaries", "h3"),
            markup.text(repr(self)),
            markup.notes(self.notes),
            markup.image(self.plot(), "Adjacency, confusion, margin and thickness matrices"),
            self._summary_table(),
            *(found._repr_html_() for found in list(self.boundaries.values())[:galleries]),
            markup.text(f"{hidden} more galleries are in .boundaries and .to_html().") if hidden > 0 else "",
        )

    def _repr_html_(self) -> str:
        return self._html(GALLERIES)

    def to_html(self, path: storage.PathLike, overwrite: bool = False) -> Path:
        """Write one self-contained page, with no scripts and no links."""
        facts = "".join(
            markup.text(f"{k}: {v}", "li")
            for k, v in (self.classifier | self.settings | self.versions).items()
        )
        body = f"{self._html(len(self.boundaries))}<h3>Classifier, settings and versions</h3><ul>{facts}</ul>"
        return storage.write_file(path, PAGE.format(body).encode(), overwrite)

    def save(self, path: storage.PathLike, overwrite: bool = False) -> Path:
        """Write one versioned file, without pickle, that `load_report` opens."""
        content = {f.name: getattr(self, f.name) for f in fields(self)} | {
            "adjacency": asdict(self.adjacency),
            "boundaries": [_found_state(found) for found in self.boundaries.values()],
            "table": self.table.to_dict("list"),
        }
        return storage.save(path, "report", content, overwrite)


def load_report(path: storage.PathLike) -> Report:
    """Open a file from `Report.save`. No model is needed."""
    with storage.load(path, "report") as stored:
        boundaries = [_found_from(state) for state in stored["boundaries"]]
        rebuilt = {
            "adjacency": Adjacency(**stored["adjacency"]),
            "boundaries": {tuple(found.classes): found for found in boundaries},
            "table": pd.DataFrame(stored["table"]),
        }
        return Report(**stored | rebuilt)


def _found_state(found: Found) -> dict[str, Any]:
    return {f.name: getattr(found, f.name) for f in fields(found)} | {
        "space": found.space.state(),
        "graphs": _pack([graph.to_dict() for graph in found.graphs]),
        "nearest_miss": None if found.nearest_miss is None else found.nearest_miss.to_dict(),
        "histories": _pack(found.histories),
    }


def _found_from(state: dict[str, Any]) -> Found:
    rebuilt = {
        "space": GraphSpace(**state["space"]),
        "graphs": [Data(**graph) for graph in _unpack(state["graphs"])],
        "nearest_miss": state["nearest_miss"] and Data(**state["nearest_miss"]),
        "histories": _unpack(state["histories"]),
    }
    return Found(**state | rebuilt)


def _pack(records: list[dict[str, Any]]) -> dict[str, Any]:
    """Many small arrays as one for each key, because a zip entry for each would be slow and large."""
    packed = {}
    for key in records[0] if records else ():
        values = [record[key] for record in records]
        if isinstance(values[0], torch.Tensor | np.ndarray):
            join: Any = torch.cat if isinstance(values[0], torch.Tensor) else np.concatenate
            packed[key] = {
                "flat": join([v.reshape(-1) for v in values]),
                "shapes": np.array([v.shape for v in values]),
            }
        else:
            packed[key] = {"values": values}
    return packed


def _unpack(packed: dict[str, Any]) -> list[dict[str, Any]]:
    def column(entry: dict[str, Any]) -> list[Any]:
        if "values" in entry:
            return entry["values"]
        sizes = entry["shapes"].prod(1).astype(int)
        parts = [
            entry["flat"][end - size : end].reshape(shape.tolist())
            for size, end, shape in zip(sizes, sizes.cumsum(), entry["shapes"])
        ]
        return [part.clone() if isinstance(part, torch.Tensor) else part for part in parts]

    return [dict(zip(packed, row)) for row in zip(*map(column, packed.values()))]
