"""The Motif data set: a coloured base graph, with one of four motifs joined to it by one edge."""

import re
import tarfile
from pathlib import Path

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data

from gnnbx._util import progress_bar
from gnnbx.datasets.dataset import Dataset
from gnnbx.datasets.names import MOTIF_CLASSES, MOTIF_COLOURS
from gnnbx.graphs.convert import from_edges

MOTIFS = [nx.house_graph(), nx.house_x_graph(), nx.complete_graph(4), nx.complete_graph(5)]
PAPER_SIZE = 11_531


def base_graph(size: int, rng: np.random.Generator) -> np.ndarray:
    """[M, 2] edges of a connected graph like the Rome graphs: sparse, with few triangles and no hubs."""
    # A tree in which nodes tend to join recent ones, which keeps degrees low.
    later = np.arange(1, size)
    edges = set(zip((later * rng.random(size - 1) ** 0.8).astype(int).tolist(), later.tolist()))
    wanted = min(round(size * rng.normal(1.29, 0.13)), size * (size - 1) // 2)
    while len(edges) < wanted:
        u, v = sorted(rng.integers(size, size=2).tolist())
        if u != v:
            edges.add((u, v))
    return np.array(sorted(edges))


def motif_alone(cls: int) -> Data:
    """The bare motif of a class. Its node i has colour i."""
    size = len(MOTIFS[cls])
    return from_edges(MOTIFS[cls].edges, size, x=torch.eye(5)[:size], y=torch.tensor([cls]))


def attach_motif(base: np.ndarray, cls: int, rng: np.random.Generator) -> Data:
    """Colour `base` at random and join a motif to it. The motif's nodes come last."""
    size, motif = int(base.max()) + 1, MOTIFS[cls]
    bridge = [[rng.integers(size), size + rng.integers(len(motif))]]
    edges = np.concatenate([base, np.array(motif.edges) + size, bridge])
    colours = np.r_[rng.integers(5, size=size), np.arange(len(motif))]
    return from_edges(edges, len(colours), x=torch.eye(5)[colours], y=torch.tensor([cls]))


def motif_graph(cls: int, base_size: int = 20, seed: int = 0) -> Data:
    """One Motif graph of class `cls`, on a generated base graph."""
    rng = np.random.default_rng(seed)
    return attach_motif(base_graph(base_size, rng), cls, rng)


def motif_dataset(n: int | None, seed: int, rome: Path | None = None) -> Dataset:
    rng = np.random.default_rng(seed)
    if rome is None:
        sizes = 10 + np.round(91 * rng.beta(1.15, 1.32, size=n or PAPER_SIZE)).astype(int)
        bases = [base_graph(size, rng) for size in sizes]
    else:
        every = read_rome(rome)
        if n is not None and n > len(every):
            raise ValueError(f"There are only {len(every):,} connected Rome graphs, not {n:,}.")
        bases = [every[i] for i in rng.permutation(len(every))[:n]]
    graphs = [attach_motif(base, i % len(MOTIFS), rng) for i, base in enumerate(bases)]
    name = "Motif (generated base graphs)" if rome is None else "Motif (Rome graphs)"
    return Dataset(name, graphs, list(MOTIF_CLASSES), list(MOTIF_COLOURS))


def read_rome(path: Path) -> list[np.ndarray]:
    """The edges of each connected graph in the Rome archive, in the order of the file names."""
    bases = {}
    try:
        with tarfile.open(path) as archive:
            for member in progress_bar(archive, show=True, desc="Rome graphs"):
                if member.name.endswith(".graphml") and (file := archive.extractfile(member)):
                    # These files lack the namespace that networkx's GraphML reader insists on.
                    text = file.read().decode()
                    graph = nx.Graph()
                    graph.add_nodes_from(re.findall(r'<node id="([^"]+)"', text))
                    graph.add_edges_from(re.findall(r'source="([^"]+)" target="([^"]+)"', text))
                    if graph.number_of_edges() and nx.is_connected(graph):
                        bases[member.name] = np.array(nx.convert_node_labels_to_integers(graph).edges)
    except (tarfile.TarError, EOFError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    if not bases:
        raise ValueError(f"{path} holds no connected .graphml graphs.")
    return [bases[name] for name in sorted(bases)]
