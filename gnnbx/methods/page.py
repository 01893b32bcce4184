"""PAGE (Shin et al., 2022): cluster a class's graphs, and find what the central ones have in common."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from torch_geometric.data import Data

from gnnbx._util import MAX_NODES, check_count, check_seed, progress_bar
from gnnbx.graphs.batch import GraphBatch
from gnnbx.methods.regions import data_regions, require_members
from gnnbx.model.classifier import Classifier, ClassRef
from gnnbx.results import Prototypes

BEAM = 256  # partial tuples kept; the search for the best tuple is exact below this
STARTS = 12
DAMPING = 0.1  # of a tuple's score, for each earlier search that began at it or went through it
TIE = 0.01  # probabilities saturate, so all within this of the best count as equal


def prototypes(
    clf: Classifier,
    graphs: Any,
    cls: ClassRef,
    *,
    clusters: int = 2,
    k: int = 3,
    max_nodes: int = 12,
    seed: int = 0,
    progress: bool = True,
) -> Prototypes:
    """For each cluster of the graphs predicted as `cls`, a connected subgraph that its `k` central graphs share."""
    index, seed = clf.class_index(cls), check_seed(seed)
    check_count("clusters", clusters, 1, 100)
    check_count("k", k, 2, 20)
    check_count("max_nodes", max_nodes, 2, 100)
    if advice := clf.missing("pooled") or clf.missing("nodes"):
        raise ValueError(advice)
    sample, name = data_regions(clf, graphs), clf.class_names[index]
    members = require_members(clf, sample, index)
    if len(members) < clusters * k:
        raise ValueError(
            f"The class {name!r} is too small: {len(members)} graphs are predicted as it, and {clusters} clusters "
            f"of k={k} need {clusters * k}. Give more graphs, or lower clusters or k."
        )
    assert sample.outputs.pooled is not None
    distances = mahalanobis_to_centres(sample.outputs.pooled[members].double().numpy(), clusters, seed)

    rows, notes = [], []
    for cluster, distance in enumerate(progress_bar(distances, show=progress, desc="Prototypes")):
        chosen = members[distance.argsort(kind="stable")[:k]].tolist()
        sources = [sample.graphs[i] for i in chosen]
        if best := _Matching(clf, sources).best(index, max_nodes):
            rows.append((*best, sources, chosen))
        else:
            notes.append(
                f"Cluster {cluster} has no common subgraph: its {k} graphs share no edge between the same types."
            )
    if not rows:
        raise ValueError(f"{' '.join(notes)} Try a smaller k, or more clusters.")
    found, growth, growth_probs, sources, chosen = (list(column) for column in zip(*rows))
    return Prototypes(
        title=f"PAGE prototypes of {name}",
        graphs=found,
        probs=clf._engine.run(found, embed=False).probs,
        classes=[index],
        class_names=clf.class_names,
        space=clf.space,
        stages=["page"] * len(found),
        steps=[g.num_nodes for g in found],
        seed=seed,
        settings={"clusters": clusters, "k": k, "max_nodes": max_nodes},
        requested=clusters,
        runs=clusters,
        failures=len(notes),
        notes=notes,
        sources=sources,
        source_index=chosen,
        growth=growth,
        growth_probs=growth_probs,
        matches=[tuples[: graph.num_nodes] for tuples, graph in zip(growth, found)],
    )


def mahalanobis_to_centres(embeddings: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    """[clusters, n]: each embedding's Mahalanobis distance to each centre of a Gaussian mixture."""
    distinct = len(np.unique(embeddings.round(6), axis=0))
    if distinct <= clusters:
        raise ValueError(
            f"The covariance is singular: the class has only {distinct} distinct embedding(s), too few for "
            f"{clusters} cluster(s). Give more varied graphs, or lower clusters."
        )
    # Embeddings fill few of their dimensions, so fit only in those that vary and that the sample can support.
    pca = PCA(svd_solver="full").fit(embeddings)
    varying = int((pca.explained_variance_ratio_ > 1e-6).sum())
    points = pca.transform(embeddings)[:, : max(1, min(varying, distinct // (5 * clusters)))]
    points /= points[:, 0].std()
    mixture = GaussianMixture(clusters, reg_covar=1e-6, random_state=seed, max_iter=300).fit(points)
    centres = zip(mixture.means_, mixture.precisions_cholesky_)
    return np.stack([np.linalg.norm((points - mean) @ root, axis=1) for mean, root in centres])


class _Matching:
    """Grows a common subgraph of k graphs, one tuple of nodes at a time."""

    def __init__(self, clf: Classifier, sources: Sequence[Data]) -> None:
        if (largest := max(graph.num_nodes for graph in sources)) > MAX_NODES:
            raise ValueError(f"A central graph has {largest:,} nodes, over the limit of {MAX_NODES:,}.")
        self.clf, self.space = clf, clf.space.including(sources)
        self.graphs = self.space.encode(sources)
        # Continuous features never match exactly, so there the embeddings alone decide.
        self.types = self.graphs.labels * (self.space.features != "continuous")
        self.bonds = self.graphs.edges if self.space.edge_names else self.graphs.edges > 0
        # With positive and negative parts apart, a product is large only where all k signs agree.
        signed = [clf._engine.node_embeddings(graph).double() for graph in sources]
        self.embeddings = [torch.cat([h.relu(), (-h).relu()], 1).numpy() for h in signed]
        self.visits: Counter[tuple[int, ...]] = Counter()

    def ranked(self, options: list[np.ndarray], keys: np.ndarray) -> list[tuple[float, tuple[int, ...]]]:
        """Tuples of one option from each graph with equal `keys` [k, N], by the sum of their embeddings' product."""
        tuples, product = options[0][:, None], self.embeddings[0][options[0]]
        for g, own in enumerate(options[1:], 1):
            scores = product @ self.embeddings[g][own].T
            row, column = (keys[0, tuples[:, 0], None] == keys[g, own]).nonzero()
            keep = np.argsort(-scores[row, column], kind="stable")[:BEAM]
            row, nodes = row[keep], own[column[keep]]
            tuples, product = np.column_stack([tuples[row], nodes]), product[row] * self.embeddings[g][nodes]
        found = map(tuple, tuples.tolist())
        return [
            (score * DAMPING ** self.visits[each], each)
            for score, each in zip(product.sum(1).tolist(), found)
        ]

    def frontier(self, matched: list[tuple[int, ...]]) -> list[tuple[float, tuple[int, ...]]]:
        """New tuples whose nodes have one type, and the same edges to the matched nodes, in every graph."""
        used = np.array(matched).T  # [k, matched]
        links = np.stack([bonds[:, nodes] for bonds, nodes in zip(self.bonds, used)])  # [k, N, matched]
        options = [np.setdiff1d(np.flatnonzero(own.any(1)), nodes) for own, nodes in zip(links, used)]
        described = np.concatenate([self.types[..., None], links], -1)
        keys = np.unique(described.reshape(-1, len(matched) + 1), axis=0, return_inverse=True)[1]
        return self.ranked(options, keys.reshape(self.types.shape))

    def grow(self, first: tuple[int, ...], max_nodes: int) -> np.ndarray:
        """[nodes, k]: greedily add the best tuple next to any that is matched already."""
        matched = [first]
        while len(matched) < max_nodes and (frontier := self.frontier(matched)):
            matched.append(max(frontier)[1])
        return np.array(matched)

    def subgraphs(self, tuples: np.ndarray) -> GraphBatch:
        """The common subgraph on the first 2, 3, ... tuples, with the first graph's features."""
        edges = self.graphs.edges[0][np.ix_(tuples[:, 0], tuples[:, 0])]
        inside = np.arange(len(tuples)) < np.arange(2, len(tuples) + 1)[:, None]
        labels = np.tile(self.graphs.labels[0, tuples[:, 0]], (len(inside), 1))
        return GraphBatch(edges * inside[:, :, None] * inside[:, None, :], labels)

    def starts(self) -> list[tuple[int, ...]]:
        """The best tuple of each node type, then the second best of each, and so on."""
        mask, by_rank = self.graphs.mask, []
        for kind in np.unique(self.types[0, mask[0]]):
            own = self.ranked([np.flatnonzero(row) for row in mask & (self.types == kind)], self.types)
            by_rank += [
                (rank, -score, nodes) for rank, (score, nodes) in enumerate(sorted(own, reverse=True))
            ]
        return [nodes for *_, nodes in sorted(by_rank)]

    def best(self, cls: int, max_nodes: int) -> tuple[Data, np.ndarray, np.ndarray] | None:
        """The subgraph with the highest class probability, its search's tuples, and the probabilities on the way."""
        candidates, searches = [], 0
        for first in self.starts():
            if self.visits[first] or len(tuples := self.grow(first, max_nodes)) < 2:
                continue
            self.visits.update(map(tuple, tuples.tolist()))
            graphs = [self.clf._engine.place(graph) for graph in self.space.decode(self.subgraphs(tuples))]
            probs = self.clf._engine.run(graphs, embed=False).probs[:, cls].numpy()
            candidates += [(p, graph, tuples, probs) for p, graph in zip(probs, graphs)]
            if (searches := searches + 1) == STARTS:
                break
        if not candidates:
            return None
        top = max(candidate[0] for candidate in candidates)
        # Of equals, the most edges a node wins: that completes rings and leaves out what dangles from them.
        equals = (c for c in candidates if c[0] >= top - TIE)
        return max(equals, key=lambda c: (c[1].num_edges / c[1].num_nodes, -c[1].num_nodes, c[0]))[1:]
