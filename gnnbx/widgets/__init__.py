"""Live controls for the lessons. Each is one call, and those that take a `Classifier` take any.

A widget keeps its current values in ``.settings`` and what it last computed in ``.result``.
"""

from gnnbx.widgets.basics import layers, motif, training
from gnnbx.widgets.editing import editor
from gnnbx.widgets.exploring import explorer
from gnnbx.widgets.geometry import adjacency, complexity, margin, thickness
from gnnbx.widgets.optimising import concrete, descent, losses
from gnnbx.widgets.searching import boundary, prototypes

__all__ = [
    "adjacency", "boundary", "complexity", "concrete", "descent", "editor", "explorer", "layers", "losses",
    "margin", "motif", "prototypes", "thickness", "training",
]  # fmt: skip
