"""Opening classifiers: the kit's own checkpoints, and the GNNBoundary authors' state dicts."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from gnnbx import storage
from gnnbx._util import check_choice, private_rng, shipped
from gnnbx.datasets import names
from gnnbx.graphs.space import GraphSpace, one_hot_space
from gnnbx.model.classifier import Classifier
from gnnbx.model.gcn import GCN

PRETRAINED = ("motif", "enzymes", "collab", "ba_house", "solubility", "mutag")

# A state dict holds no names. The authors' three are recognised by a digest of their last layer.
PUBLISHED = {
    "55b9087ca966": (names.MOTIF_CLASSES, names.MOTIF_COLOURS),
    "c427b5942060": (names.ENZYMES_CLASSES, names.ENZYMES_NODES),
    "5dab567e7287": (names.COLLAB_CLASSES, ["author"]),
}


def pretrained(name: str) -> Classifier:
    """A classifier that ships with the kit: motif, enzymes, collab, ba_house, solubility or mutag."""
    key = str(name).strip().lower().replace("-", "_")
    check_choice("The name", key, PRETRAINED)
    return load_classifier(shipped("data") / f"{key}.npz")


def load_classifier(path: storage.PathLike, *, class_names: Sequence[str] | None = None) -> Classifier:
    """Open a file from `Classifier.save`, or a state dict of the paper's GCN. Nothing is unpickled."""
    path = Path(path).expanduser()
    if not storage.is_ours(path):
        return _from_state_dict(path, class_names)
    with storage.load(path, "classifier") as stored:
        model = _gcn(stored["weights"])
        clf = Classifier(
            model, GraphSpace(**stored["space"]), class_names=class_names or stored["class_names"]
        )
        clf.confusion, clf.class_means, clf.about = (
            stored["confusion"],
            stored["class_means"],
            stored["about"],
        )
        clf._label_values = stored["label_values"]
        return clf


def _gcn(weights: Mapping[str, Tensor]) -> GCN:
    """Every size can be read from the shapes."""
    width, features = weights["conv.convs.0.lin.weight"].shape
    layers = sum(key.startswith("conv.convs.") and key.endswith(".lin.weight") for key in weights)
    with private_rng():
        model = GCN(
            features, width, layers, len(weights["out.bias"]), len(weights.get("log_edge_weight", ()))
        )
    model.to(weights["out.bias"].dtype).load_state_dict(weights)
    return model


def _from_state_dict(path: Path, class_names: Sequence[str] | None) -> Classifier:
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises many kinds, depending on where the damage is
        raise ValueError(
            f"{path} is damaged, or is neither a gnnbx checkpoint nor a state dict. A whole pickled model is "
            "never opened: build your model, load its weights, and pass it to Classifier."
        ) from error
    try:
        model = _gcn(weights)
    except (KeyError, TypeError, IndexError, ValueError, RuntimeError) as error:
        raise ValueError(
            f"{path} is not a state dict of the paper's GCN ({error!r}). For another architecture, build the "
            "model, load its weights, and pass it to Classifier."
        ) from error
    digest = hashlib.sha256(weights["out.weight"].numpy().tobytes()).hexdigest()[:12]
    classes, nodes = PUBLISHED.get(digest, (None, [str(i) for i in range(model.sizes["features"])]))
    return Classifier(model, one_hot_space(nodes), class_names=class_names or classes)
