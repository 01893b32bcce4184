"""Drawing, from results that are already computed. Nothing here touches pyplot or its settings."""

from gnnbx.plots.charts import confusion, history, intervals, matrix, scatter
from gnnbx.plots.drawing import draw, gallery
from gnnbx.plots.style import COLOURS, figure

__all__ = ["COLOURS", "confusion", "draw", "figure", "gallery", "history", "intervals", "matrix", "scatter"]
