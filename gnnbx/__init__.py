"""gnnbx: teach and analyse the decision boundaries of graph neural networks."""

from gnnbx import plots, widgets
from gnnbx._util import SearchWarning
from gnnbx._version import __version__
from gnnbx.analysis import analyze
from gnnbx.datasets import load_dataset
from gnnbx.methods.adjacency import adjacency
from gnnbx.methods.baseline import random_baseline
from gnnbx.methods.boundary import boundary_graphs
from gnnbx.methods.evaluation import consistency, faithfulness
from gnnbx.methods.interpreter import class_graphs
from gnnbx.methods.metrics import complexity, distance_to_data, margin, thickness
from gnnbx.methods.page import prototypes
from gnnbx.model.checkpoints import load_classifier, pretrained
from gnnbx.model.classifier import Classifier
from gnnbx.model.gcn import GCN
from gnnbx.model.training import train
from gnnbx.report import load_report
from gnnbx.search.descent import Descent
from gnnbx.search.losses import BoundaryLoss, CrossEntropy
from gnnbx.search.scheduler import ConstantScheduler, DynamicScheduler

__all__ = [
    "GCN",
    "BoundaryLoss",
    "Classifier",
    "ConstantScheduler",
    "CrossEntropy",
    "Descent",
    "DynamicScheduler",
    "SearchWarning",
    "__version__",
    "adjacency",
    "analyze",
    "boundary_graphs",
    "class_graphs",
    "complexity",
    "consistency",
    "distance_to_data",
    "faithfulness",
    "load_classifier",
    "load_dataset",
    "load_report",
    "margin",
    "plots",
    "pretrained",
    "prototypes",
    "random_baseline",
    "thickness",
    "train",
    "widgets",
]
