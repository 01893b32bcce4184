"""Graphs from each decision region R_c: the user's data by predicted class, or GNNInterpreter's."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch_geometric.data import Data

from gnnbx._util import SearchWarning, check_choice, progress_bar
from gnnbx.methods.interpreter import class_graphs
from gnnbx.model.classifier import Classifier
from gnnbx.model.engine import Outputs

SOURCES = ("auto", "data", "gnninterpreter")


@dataclass
class Regions:
    graphs: list[Data]
    outputs: Outputs
    source: str  # in words
    is_data: bool
    notes: list[str]

    def members(self, cls: int) -> np.ndarray:
        """The positions of the graphs that the model predicts as `cls`."""
        return np.flatnonzero(self.outputs.logits.argmax(1) == cls)


def regions(
    clf: Classifier,
    graphs: Any = None,
    source: str = "auto",
    n: int = 100,
    seed: int = 0,
    progress: bool = True,
    **limits: Any,
) -> Regions:
    """With no `graphs`, the classifier's own are used. If it has none, `n` are generated for each class."""
    check_choice("source", source, SOURCES)
    data = clf.graphs if graphs is None else clf.prepare(graphs)
    if source == "data" and data is None:
        raise ValueError("source='data' needs graphs, and this classifier carries none.")
    notes: list[str] = []
    if data is not None and source != "gnninterpreter":
        result = Regions(data, clf._engine.run(data), "data graphs", True, notes)
    else:
        made, stages = [], set()
        seeds = np.random.default_rng(seed).integers(2**32, size=clf.num_classes)
        for cls in progress_bar(range(clf.num_classes), show=progress, desc="Class graphs"):
            with warnings.catch_warnings(action="ignore", category=SearchWarning):  # they come back as notes
                found = class_graphs(clf, cls, n, seed=seeds[cls], progress=False, **limits)
                if not found.graphs:  # a model may predict a class without ever being sure of it
                    found = class_graphs(
                        clf, cls, n, method="edits", p_min=0.5, seed=seeds[cls], progress=False, **limits
                    )
            made += found.graphs
            stages |= set(found.stages)
            notes += [note for note in found.notes if note not in notes]
        if not made:
            raise ValueError(f"No class graph was found, so pass graphs of your own. {' '.join(notes)}")
        by = " and ".join(
            sorted("GNNInterpreter" if stage == "gnninterpreter" else stage for stage in stages)
        )
        result = Regions(made, clf._engine.run(made), f"graphs from {by}", False, notes)
    for cls, name in enumerate(clf.class_names):
        if not len(result.members(cls)):
            notes.append(
                f"The model never predicts {name!r} on these {result.source}, so its pairs have no scores."
            )
            warnings.warn(notes[-1], SearchWarning, stacklevel=3)
    return result


def require_members(clf: Classifier, sample: Regions, cls: int) -> np.ndarray:
    members = sample.members(cls)
    if not len(members):
        raise ValueError(
            f"The model never predicts {clf.class_names[cls]!r} on these {len(sample.graphs)} graphs."
        )
    return members


def data_regions(clf: Classifier, graphs: Any) -> Regions:
    """The given graphs, with no warning about the classes that they lack."""
    data = clf.prepare(graphs)
    return Regions(data, clf._engine.run(data), "data graphs", True, [])
