"""What a verified boundary graph costs, in plain steps, and how time and memory grow."""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.spatial.distance import pdist
from torch_geometric.data import Batch, Data

from gnnbx.analysis import analyze
from gnnbx.datasets import load_dataset
from gnnbx.methods.boundary import boundary_graphs
from gnnbx.methods.metrics import embedding
from gnnbx.model.checkpoints import load_classifier, pretrained
from gnnbx.model.classifier import Classifier
from gnnbx.model.training import train
from gnnbx.reproduction.published import GNNBOUNDARY, size_limits
from gnnbx.reproduction.store import Cell, Rows


def cells(checkpoints: Path | None, seed: int) -> Iterator[Cell]:
    for job in JOBS:  # first, while this process is small, because a child inherits its peak memory
        yield f"scaling/{job}", partial(scaling, checkpoints, job, seed)
    for pair in GNNBOUNDARY:
        yield "speed/{}/{}-{}".format(*pair), partial(speed, checkpoints, *pair, seed)


def _classifier(checkpoints: Path | None, name: str) -> Classifier:
    return pretrained(name) if checkpoints is None else load_classifier(checkpoints / f"{name}.pt")


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def plain_step(clf: Classifier) -> float:
    """Seconds for a sparse forward and backward pass over 16 complete 25-node graphs with edge weights."""
    complete, generator = (1 - torch.eye(25)).nonzero().T, torch.Generator().manual_seed(0)
    weights = torch.rand(16, complete.size(1), generator=generator).requires_grad_()
    features = torch.rand(16, 25, clf.space.node_types, generator=generator).requires_grad_()

    def step() -> None:
        batch = Batch.from_data_list(
            [Data(x=x, edge_index=complete, edge_weight=w) for x, w in zip(features, weights)]
        )
        clf.model(batch.x, batch.edge_index, batch.batch, edge_weight=batch.edge_weight).sum().backward()

    return float(np.median([_timed(step)[0] for _ in range(40)][10:]))


def speed(checkpoints: Path | None, name: str, c1: int, c2: int, seed: int) -> Rows:
    """The default method, and for comparison of cost and variety, the paper's."""
    clf, rows = _classifier(checkpoints, name), []
    limits: dict[str, Any] = size_limits(name, c1, c2)
    for method, n in (("auto", 500), ("gradient", 100)):
        seconds, found = _timed(
            partial(boundary_graphs, clf, c1, c2, n, seed=seed, method=method, progress=False, **limits)
        )
        unit, table = plain_step(clf), found.table
        rows.append(
            {
                "checkpoints": "ours" if checkpoints is None else "authors",
                "dataset": name,
                "method": method,
                "pair": f"{clf.class_names[c1]}–{clf.class_names[c2]}",
                "graphs": len(found),
                "cores": os.cpu_count(),
                "plain_step_ms": 1e3 * unit,
                "graph_ms": 1e3 * seconds / max(1, len(found)),
                "cost": seconds / max(1, len(found)) / unit,
                "nodes": table["nodes"].mean(),
                "nodes_sd": table["nodes"].std(),
                "edges": table["edges"].mean(),
                "spread": pdist(embedding(clf, found, "pooled")).mean() if len(found) > 1 else np.nan,
            }
        )
    return rows


def _twenty_classes(seed: int) -> tuple[Classifier, list[Data]]:
    """A model, and its Motif graphs, labelled by their motif and by their commonest colour."""
    graphs = list(load_dataset("motif", n=3_000, seed=seed))
    for graph in graphs:
        graph.y = 5 * graph.y + graph.x.sum(0).argmax()
    return train(graphs, epochs=60, seed=seed, progress=False), graphs


JOBS: dict[str, dict[str, Any]] = {
    "n = 500": {"n": 500},
    "n = 5,000": {"n": 5_000},
    "n = 500, up to 100 nodes": {"n": 500, "max_nodes": 100, "max_edges": 160},
    "analyze, shipped Motif": {},
    "analyze, 20 classes": {},
}


def _job(checkpoints: Path | None, job: str, seed: int) -> dict[str, Any]:
    if JOBS[job]:
        options = {"max_nodes": 25, "max_edges": 40} | JOBS[job]
        clf = _classifier(checkpoints, "enzymes")
        seconds, found = _timed(lambda: boundary_graphs(clf, 3, 4, seed=seed, progress=False, **options))  # type: ignore[arg-type]
        results = [found]
    else:
        clf, graphs = (pretrained("motif"), None) if "Motif" in job else _twenty_classes(seed)
        seconds, report = _timed(lambda: analyze(clf, graphs, seed=seed, progress=False))
        results = list(report.boundaries.values())
    row = {"job": job, "seconds": seconds, "pairs": len(results), "graphs": sum(map(len, results))}
    if sys.platform != "win32":
        import resource

        row["peak_gb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
            1e9 if sys.platform == "darwin" else 1e6
        )
    return row


def scaling(checkpoints: Path | None, job: str, seed: int) -> Rows:
    """In a new process, so that its peak memory is the job's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return [pool.submit(_job, checkpoints, job, seed).result()]
