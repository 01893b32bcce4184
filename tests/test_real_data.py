"""On the public data sets and the authors' checkpoints, where GNNBX_DATA has them."""

import pytest
from helpers import assert_in_band, assert_real_graphs, plain_probs

import gnnbx
from gnnbx.reproduction.published import GNNBOUNDARY, size_limits


@pytest.mark.parametrize(
    ("name", "place", "counts"),
    [
        ("ENZYMES", "ENZYMES", (600, 19_580, 37_282)),
        ("MUTAG", "MUTAG", (188, 3_371, 3_721)),
        ("PROTEINS", "PROTEINS", (1_113, 43_471, 81_044)),
        ("IMDB-MULTI", "zips/IMDB-MULTI.zip", (1_500, 19_502, 98_903)),
    ],
)
def test_published_counts(real, name, place, counts):
    real(place)
    data = gnnbx.load_dataset(name, download=False)
    assert (len(data), sum(g.num_nodes for g in data), sum(g.num_edges for g in data) // 2) == counts


def test_rebuilt_collab_and_solubility(real):
    real("snap"), real("esol")
    assert gnnbx.load_dataset("collab_rebuilt").statistics()["graphs"].tolist() == [2_600, 775, 1_625]
    assert gnnbx.load_dataset("solubility").statistics()["graphs"].tolist() == [341, 367]


@pytest.mark.parametrize(("name", "c1", "c2"), GNNBOUNDARY)
def test_500_graphs_for_each_pair_of_the_paper(real, name, c1, c2):
    clf, limits = gnnbx.load_classifier(real(f"checkpoints/{name}.pt")), size_limits(name, c1, c2)
    found = gnnbx.boundary_graphs(clf, c1, c2, n=500, **limits)
    assert len(found) == 500
    assert_real_graphs(found.graphs, **limits)
    assert_in_band(plain_probs(clf.model, found.graphs), (c1, c2))


def test_motif_has_the_papers_three_adjacent_pairs(real):
    real("rome")
    clf = gnnbx.load_classifier(real("checkpoints/motif.pt"))
    assert clf.class_names == ["House", "HouseX", "Comp4", "Comp5"]
    for graphs in (None, gnnbx.load_dataset("motif_rome", n=400)):
        assert gnnbx.adjacency(clf, graphs).pairs() == [(0, 1), (0, 2), (1, 3)]


def test_enzymes_reach_the_boundary_with_their_runner_up(real):
    clf, starts = (
        gnnbx.load_classifier(real("checkpoints/enzymes.pt")),
        gnnbx.load_dataset(real("ENZYMES"))[::6],
    )
    result = gnnbx.boundary_graphs(clf, start=starts)
    assert len(result) >= 90
    assert_real_graphs(result.graphs, distinct=False)
    leading = plain_probs(clf.model, result.starts).topk(2).indices
    assert_in_band(plain_probs(clf.model, result.graphs).gather(1, leading))
