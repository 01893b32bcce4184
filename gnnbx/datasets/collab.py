"""COLLAB, rebuilt from the three co-author networks that it was made from."""

import gzip
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import coo_array
from torch_geometric.data import Data

from gnnbx.datasets.dataset import Dataset
from gnnbx.datasets.names import COLLAB_CLASSES

NETWORKS = {"ca-AstroPh.txt.gz": 2_600, "ca-CondMat.txt.gz": 775, "ca-HepPh.txt.gz": 1_625}
SMALLEST, LARGEST = 32, 492


def ego_networks(path: Path, count: int, label: int) -> list[Data]:
    """An author, the co-authors and all edges among them, for the `count` lowest ids of a fitting size."""
    with gzip.open(path, "rt") as file:
        # Edges are tab-separated. Some copies start with a line of counts, which is not.
        pairs = np.loadtxt([line for line in file if "\t" in line], dtype=np.int64)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    source, target = np.concatenate([pairs, pairs[:, ::-1]]).T
    network = coo_array((np.ones(len(source), bool), (source, target))).tocsr()
    sizes = np.diff(network.indptr) + 1
    graphs = []
    for author in np.flatnonzero((sizes >= SMALLEST) & (sizes <= LARGEST))[:count]:
        members = np.r_[author, network.indices[network.indptr[author] : network.indptr[author + 1]]]
        edge_index = torch.from_numpy(np.stack(network[members][:, members].nonzero())).long()
        graphs.append(Data(x=torch.ones(len(members), 1), edge_index=edge_index, y=torch.tensor([label])))
    return graphs


def rebuilt_collab(paths: Sequence[Path]) -> Dataset:
    networks = enumerate(zip(paths, NETWORKS.values()))
    graphs = [graph for label, (path, count) in networks for graph in ego_networks(path, count, label)]
    return Dataset("COLLAB (rebuilt)", graphs, list(COLLAB_CLASSES))
