"""The paper's random baseline: a graph of each class, joined by one edge."""

from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data

from gnnbx._util import check_count, check_seed
from gnnbx.graphs.space import GraphSpace
from gnnbx.methods.boundary import band_goal
from gnnbx.methods.regions import Regions, data_regions, regions, require_members
from gnnbx.model.classifier import Classifier, ClassRef
from gnnbx.results import Found


def random_baseline(
    clf: Classifier,
    c1: ClassRef,
    c2: ClassRef,
    n: int = 20,
    *,
    graphs: Any = None,
    seed: int = 0,
    progress: bool = True,
) -> Found:
    """`n` joined graphs, wherever they fall. They are not boundary graphs.

    ``success_rate`` is the share that happens to lie in the band from 0.45 to 0.55.
    """
    pair, n = clf.pair(c1, c2), check_count("n", n)
    check_seed(seed)
    sample = regions(clf, seed=seed, progress=progress) if graphs is None else data_regions(clf, graphs)
    return baseline_of(clf, sample, pair, n, seed)


def baseline_of(clf: Classifier, sample: Regions, pair: tuple[int, int], n: int, seed: int) -> Found:
    rng = np.random.default_rng(seed)
    first, second = (rng.choice(require_members(clf, sample, c), n) for c in pair)
    joined = [
        clf._engine.place(join(sample.graphs[a], sample.graphs[b], clf.space, rng))
        for a, b in zip(first, second)
    ]
    probs = clf._engine.run(joined, embed=False).probs
    return Found(
        title=f"Random baseline for {' and '.join(clf.class_names[c] for c in pair)} (not boundary graphs)",
        graphs=joined,
        probs=probs,
        classes=list(pair),
        class_names=clf.class_names,
        space=clf.space,
        stages=["joining"] * n,
        steps=[0] * n,
        seed=seed,
        settings={"source": sample.source},
        requested=n,
        runs=n,
        failures=int((~band_goal(clf, pair, (0.45, 0.55)).met(probs)).sum()),
    )


def join(a: Data, b: Data, space: GraphSpace, rng: np.random.Generator) -> Data:
    u, v = int(rng.integers(a.num_nodes)), a.num_nodes + int(rng.integers(b.num_nodes))
    bridge = torch.tensor([[u, v], [v, u]])
    joined = Data(edge_index=torch.cat([a.edge_index.cpu(), b.edge_index.cpu() + a.num_nodes, bridge], 1))
    if a.x is None:
        joined.num_nodes = a.num_nodes + b.num_nodes
    else:
        joined.x = torch.cat([a.x.cpu(), b.x.cpu()])
    if space.edge_rows is not None:
        row = space.edge_rows[[int(rng.integers(space.edge_types))] * 2]
        joined[space.edge_key] = torch.cat([a[space.edge_key].cpu(), b[space.edge_key].cpu(), row])
    return space.complete(joined)
