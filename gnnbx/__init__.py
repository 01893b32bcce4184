from gnnbx.datasets import load_dataset
from gnnbx.model.checkpoints import load_classifier, pretrained
from gnnbx.model.classifier import Classifier
from gnnbx.model.training import train
