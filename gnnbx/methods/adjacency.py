"""Algorithm 1: which classes' decision regions touch."""

from itertools import combinations
from typing import Any

import numpy as np
from torch import Tensor

from gnnbx._util import check_count, check_seed
from gnnbx.methods.regions import Regions, regions
from gnnbx.model.classifier import Classifier
from gnnbx.results import Adjacency


def stays_between(z1: Tensor, z2: Tensor, c1: int, c2: int) -> Tensor:
    """Line 4, exactly: [K], whether only c1 and c2 lead on the segment from logits z1 [K, C] to z2 [K, C].

    The logits are linear in the last hidden layer, so they are linear along the segment. The larger of
    c1's and c2's is V-shaped, and a third line that is below both ends of a V can be above it only if it
    is above its corner. So one point decides: where c1 and c2 tie.
    """
    z1, z2 = z1.double(), z2.double()
    lead, lag = z1[:, c1] - z1[:, c2], z2[:, c2] - z2[:, c1]
    t = (lead / (lead + lag).clamp(min=1e-300))[:, None]
    corner = (1 - t) * z1 + t * z2
    return corner[:, [c1, c2]].amax(1) >= corner.amax(1)


def adjacency(
    clf: Classifier,
    graphs: Any = None,
    *,
    samples: int = 10_000,
    source: str = "auto",
    seed: int = 0,
    progress: bool = True,
) -> Adjacency:
    """The share of `samples` random pairs of class graphs between which no third class comes.

    The class graphs are `graphs`, or else the classifier's own, or else GNNInterpreter's, which
    ``source="gnninterpreter"`` insists on.
    """
    check_count("samples", samples, 1, 1_000_000)
    return adjacency_of(
        clf, regions(clf, graphs, source, seed=check_seed(seed), progress=progress), samples, seed
    )


def adjacency_of(clf: Classifier, sample: Regions, samples: int, seed: int) -> Adjacency:
    rng, logits = np.random.default_rng(seed), sample.outputs.logits
    members = [sample.members(c) for c in range(clf.num_classes)]
    scores = np.full((clf.num_classes, clf.num_classes), np.nan)
    np.fill_diagonal(scores, [1 if len(own) else np.nan for own in members])
    for c1, c2 in combinations(range(clf.num_classes), 2):
        if len(members[c1]) and len(members[c2]):
            ends = (logits[rng.choice(members[c], samples)] for c in (c1, c2))
            scores[c1, c2] = scores[c2, c1] = stays_between(next(ends), next(ends), c1, c2).double().mean()
    return Adjacency(
        scores, clf.class_names, sample.source, list(map(len, members)), samples, seed, sample.notes
    )
