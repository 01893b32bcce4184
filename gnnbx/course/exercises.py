"""The cases that each exercise is checked on, worked out by hand. A case's hint names the likely slip."""

from math import log
from typing import Any, NamedTuple

import networkx as nx
import torch
from torch import tensor

from gnnbx.graphs.convert import from_edges


class Case(NamedTuple):
    arguments: tuple[Any, ...]
    expected: Any
    hint: str


def _adjacency(graph: nx.Graph) -> torch.Tensor:
    return tensor(nx.to_numpy_array(graph, nodelist=sorted(graph))).float()


def _typed(graph: nx.Graph, types: list[int]) -> nx.Graph:
    nx.set_node_attributes(graph, dict(enumerate(types)), "type")
    return graph


SCORES = tensor([[1.0, 0.8, 0.1], [0.8, 1.0, 0.9], [0.1, 0.9, 1.0]])
COUNTS = tensor([[8, 2, 0], [6, 20, 4], [0, 5, 5]])
LOGITS = tensor([0.7, 0.1, 0.2]).log()
LINES = tensor([[3.0, 0.0], [0.0, 4.0]])

CASES: dict[str, list[Case]] = {
    "in_band": [
        Case((tensor([0.5, 0.48, 0.02]), 0, 1), True, "Both lie between 0.45 and 0.55 here."),
        Case((tensor([0.5, 0.25, 0.25]), 0, 1), False, "One class in the band is not enough: test both."),
        Case((tensor([0.3, 0.3, 0.4]), 0, 1), False, "A tie is not enough: a third class may lead."),
    ],
    "least_adjacent": [
        Case((SCORES,), (0, 2), "Look for the smallest score, and return the smaller index first."),
        Case((SCORES[[1, 0, 2]][:, [1, 0, 2]],), (1, 2), "Return the row and the column, not the score."),
    ],
    "count_triangles": [
        Case((_adjacency(nx.house_graph()),), 1, "A triangle can be walked from 3 corners in 2 directions."),
        Case((_adjacency(nx.complete_graph(4)),), 4, "Use the matrix product @, not the element-wise *."),
    ],
    "attach": [
        Case(
            ([(0, 1), (1, 2)], 3, [(0, 1)]),
            [(0, 1), (1, 2), (3, 4), (0, 3)],
            "Give the base's edges, the motif's with every number moved up by base_size, and then the bridge.",
        ),
    ],
    "normalise": [
        Case(
            (_adjacency(nx.path_graph(2)),),
            [[0.5, 0.5], [0.5, 0.5]],
            "Add the self-loops before you count degrees.",
        ),
        Case(
            (_adjacency(nx.path_graph(3)),),
            [[1 / 2, 6**-0.5, 0], [6**-0.5, 1 / 3, 6**-0.5], [0, 6**-0.5, 1 / 2]],
            "Divide by the square roots of the degrees at both ends.",
        ),
    ],
    "recall": [
        Case((COUNTS,), [0.8, 2 / 3, 0.5], "Rows are true classes, so divide the diagonal by the row sums.")
    ],
    "distance_to_boundary": [
        Case(
            (tensor([5.0, 0.0]), LINES, tensor([0.0, 0.0])),
            3.0,
            "Divide the gap in logits by the length of W[0] - W[1].",
        ),
        Case(
            (tensor([0.0, 0.0]), LINES, tensor([0.0, 10.0])),
            2.0,
            "Include the biases; and a distance is never negative.",
        ),
    ],
    "toggle": [
        Case((torch.zeros(2, 2), 0, 1), [[0, 1], [1, 0]], "An undirected edge has two entries."),
        Case((1 - torch.eye(2), 1, 0), [[0, 0], [0, 0]], "An edge that is there must go."),
    ],
    "crossing": [
        Case(
            (tensor([3.0, 0.0, 9.0]), tensor([0.0, 1.0, 9.0]), 0, 1),
            0.75,
            "The gap runs linearly from its value at t = 0, which is z1, to its value at t = 1.",
        ),
        Case((tensor([0.0, 1.0, 2.0]), tensor([4.0, 1.0, -2.0]), 2, 0), 0.25, "Use c1 and c2, not 0 and 1."),
    ],
    "adjacent_pairs": [
        Case((SCORES, 0.85), [(1, 2)], "List each pair once, and leave out the diagonal."),
        Case(
            (SCORES.double().round(decimals=2), 0.8),
            [(0, 1), (1, 2)],
            "A score equal to the threshold counts.",
        ),
    ],
    "relaxed_edge": [
        Case((tensor(0.0), 1.0, tensor(0.75)), 0.75, "The noise is log(u) - log(1 - u)."),
        Case((tensor(log(2)), 0.5, tensor(0.6)), 0.9, "Divide both ω and the noise by τ."),
    ],
    "relaxed_label": [
        Case(
            (tensor([0.0, 0.0]), 1.0, tensor([-1.0, -3.0]).exp()),
            [0.75, 0.25],
            "Gumbel noise is -log(-log(u)): mind both signs.",
        ),
        Case((tensor([0.0, log(2)]), 0.5, tensor([0.5, 0.5])), [0.2, 0.8], "Divide by τ before the softmax."),
    ],
    "cross_entropy_gradient": [
        Case(
            (LOGITS, 0, 1),
            [0.2, -0.4, 0.2],
            "It is the probabilities less the target, which is 0.5 for c1 and c2.",
        ),
    ],
    "boundary_gradient": [
        Case(
            (LOGITS, 0, 1),
            [0, -0.81, 0.04],
            "The leading class gets no push: remember the indicator, and the squares.",
        ),
        Case((LOGITS, 1, 2), [0.49, -0.81, -0.64], "When a rival leads, both boundary classes are behind."),
    ],
    "next_weight": [
        Case((1.0, True, 1.0, 2.0, 0.5), 2.0, "In the band, multiply by s_inc."),
        Case((4.0, False, 1.0, 2.0, 0.5), 2.0, "Outside it, multiply by s_dec."),
        Case(
            (1.5, False, 1.0, 2.0, 0.5),
            1.5,
            "If that would go below the first weight, Eq. 8 leaves the weight as it is.",
        ),
    ],
    "over_budget": [
        Case(
            (torch.zeros(10), 5),
            log(2) ** 2,
            "Sum sigmoid(ω), subtract B, then take softplus (not relu) and square.",
        ),
        Case((torch.zeros(60), 10), 400, "Square the softplus."),
    ],
    "nearest_boundary": [
        Case(
            (tensor([[0.0, 0.0], [6.0, 8.0]]), tensor([[3.0, 4.0], [6.0, 9.0], [50.0, 0.0]])),
            [5, 1],
            "Give one Euclidean distance for each class graph: take the minimum over the boundary graphs.",
        ),
    ],
    "confusion_rates": [
        Case(
            (COUNTS,),
            [[0.8, 0.2, 0], [0.2, 2 / 3, 2 / 15], [0, 0.5, 0.5]],
            "Each row should sum to 1. Try keepdim=True.",
        ),
    ],
    "segment_thickness": [
        Case(
            (tensor([1.0, 0.9, 0.8, 0.1]), 8.0, 0.75),
            2.0,
            "Take the share of gaps that are under γ, times the length.",
        ),
    ],
    "linear_thickness": [
        Case((2.0, 10.0, 0.5), log(3) / 2, "The gap is tanh(slope · d / 2). Set it to γ and solve for d."),
        Case((0.01, 3.0, 0.5), 3.0, "The answer cannot be longer than the segment."),
    ],
    "normalised_entropy": [
        Case((tensor([2.0, 2.0, 2.0]),), 1.0, "Scale the eigenvalues to sum to 1, and divide by log D."),
        Case(
            (tensor([1.0, 1.0, 0.0, 0.0]),),
            0.5,
            "0 · log 0 is 0, and D counts the zeros too. Try torch.xlogy.",
        ),
    ],
    "leading_share": [
        Case(
            (tensor([[12.0, 5.0], [8.0, 5.0], [10.0, 6.0], [10.0, 4.0]]),),
            0.8,
            "Centre the points first. Variances are the squares of singular values.",
        ),
    ],
    "two_class_probs": [
        Case(
            (tensor([0.0, log(3)]),),
            [[0.5, 0.5], [0.25, 0.75]],
            "sigmoid(logit) is the probability of class 1, the second column.",
        ),
    ],
    "at_most_three": [
        Case(
            (from_edges(nx.star_graph(3).edges, 4),),
            True,
            "edge_index lists each edge both ways, so count one of its rows.",
        ),
        Case((from_edges(nx.star_graph(4).edges, 5),), False, "Test the largest degree, not the mean."),
    ],
    "edit_share": [
        Case(
            (
                [[("add edge", 0, 1)], [("relabel node", 2), ("add edge", 1, 2), ("add edge", 3, 4)]],
                "add edge",
            ),
            0.75,
            "Count over all edits together, not graph by graph.",
        ),
    ],
    "shortcut_accuracy": [
        Case((tensor([1, 1, 0, 0]), tensor([1, 1, 0, 1])), 0.75, "Compare the feature with the label."),
        Case(
            (tensor([1, 1, 0, 0]), tensor([0, 0, 1, 1])),
            1.0,
            "A feature that is always wrong is a perfect shortcut too.",
        ),
    ],
    "mahalanobis": [
        Case(
            (tensor([7.0, 5.0]), tensor([1.0, 1.0]), tensor([[4.0, 0.0], [0.0, 1.0]])),
            5.0,
            "Use the inverse of the covariance, and take the square root.",
        ),
    ],
    "tuple_score": [
        Case(
            (tensor([[1.0, 2.0], [3.0, 0.0], [2.0, 5.0]]), [1, 1, 1]),
            6.0,
            "Multiply down the nodes first, then sum over dimensions.",
        ),
        Case((torch.ones(3, 2), [1, 1, 2]), 0.0, "Nodes of different types never match."),
    ],
    "contains": [
        Case(
            (_typed(nx.complete_graph(3), [0, 1, 0]), _typed(nx.path_graph(3), [0, 1, 0])),
            True,
            "Extra edges are allowed, so test for a monomorphism, not an induced subgraph.",
        ),
        Case(
            (_typed(nx.path_graph(3), [1, 0, 0]), _typed(nx.path_graph(3), [0, 1, 0])),
            False,
            "Match the nodes' types too.",
        ),
    ],
    "kendall_tau": [
        Case(
            ([1, 2, 3, 4], [1, 3, 2, 4]),
            2 / 3,
            "Pairs in the same order count +1, and the others -1. Take the mean.",
        ),
        Case(([1, 2, 3], [9, 5, 1]), -1, "Reversed order gives -1."),
    ],
    "density": [
        Case(
            (from_edges(nx.path_graph(4).edges, 4),),
            0.5,
            "num_edges counts each edge twice, and a node cannot join itself.",
        ),
    ],
    "most_confused": [
        Case((COUNTS,), (1, 2), "Add the errors in both directions, and leave out the diagonal.")
    ],
    "wilson": [
        Case((50, 100), (0.4038, 0.5962), "The centre is (p + z²/2n) / (1 + z²/n), with z = 1.96."),
        Case((10, 10), (0.7225, 1.0), "At p = 1 the z²/4n² under the root keeps the interval open."),
    ],
    "runs_needed": [
        Case((0.5, 0.1), 97, "Solve 1.96 · sqrt(p(1 - p) / n) = half_width for n, and round up."),
        Case((0.84, 0.02), 1291, "Use the given p."),
    ],
}
