"""The figures that the papers report."""

from typing import NamedTuple


class Published(NamedTuple):
    """One pair in Tables 1 and 2 of Wang & Shen (2024)."""

    complexity: float
    p1: float
    p2: float
    baseline_p1: float
    baseline_p2: float
    success: float
    success_cross_entropy: float
    iterations: float
    iterations_cross_entropy: float


GNNBOUNDARY = {
    ("motif", 0, 1): Published(6.55e-8, 0.501, 0.499, 0.041, 0.949, 0.86, 0.80, 136.25, 180.30),
    ("motif", 0, 2): Published(6.55e-8, 0.498, 0.501, 0.279, 0.717, 1.00, 1.00, 20.44, 24.69),
    ("motif", 1, 3): Published(2.57e-7, 0.491, 0.509, 0.007, 0.993, 0.76, 0.55, 178.95, 158.76),
    ("collab", 0, 1): Published(0.0463, 0.473, 0.487, 0.835, 0.153, 1.00, 0.95, 46.62, 50.80),
    ("collab", 0, 2): Published(0.0246, 0.526, 0.466, 0.364, 0.631, 1.00, 0.98, 15.70, 17.07),
    ("enzymes", 0, 3): Published(0.0754, 0.489, 0.487, 0.249, 0.219, 0.63, 0.47, 177.79, 224.60),
    ("enzymes", 0, 4): Published(0.1413, 0.492, 0.489, 0.242, 0.360, 0.96, 0.87, 88.39, 87.12),
    ("enzymes", 0, 5): Published(0.1492, 0.485, 0.472, 0.225, 0.245, 0.75, 0.25, 138.75, 180.00),
    ("enzymes", 1, 2): Published(0.2325, 0.488, 0.488, 0.148, 0.239, 0.74, 0.66, 136.43, 172.39),
    ("enzymes", 3, 4): Published(0.1363, 0.480, 0.486, 0.268, 0.351, 0.57, 0.43, 167.71, 251.79),
    ("enzymes", 4, 5): Published(0.2120, 0.481, 0.486, 0.391, 0.269, 1.00, 0.98, 80.40, 115.82),
}
DATASETS = ("motif", "collab", "enzymes")

# Table 1 of Shin et al. (2022): consistency, faithfulness
PAGE = {
    ("ba_house", "page"): (0.048, 0.733),
    ("ba_house", "xgnn"): (0.312, 0.328),
    ("solubility", "page"): (0.109, 0.591),
    ("solubility", "xgnn"): (0.348, 0.085),
}


def size_limits(name: str, c1: int, c2: int) -> dict[str, int]:
    """The limits of every experiment. HouseX and Comp5 meet only among dense graphs."""
    return {"max_nodes": 25, "max_edges": 60 if (name, c1, c2) == ("motif", 1, 3) else 40}
