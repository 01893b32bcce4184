"""Pictures of graphs."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.sparse.csgraph import shortest_path
from torch_geometric.data import Data

from gnnbx.graphs.rules import VALENCES
from gnnbx.graphs.space import GraphSpace
from gnnbx.plots.style import COLOURS, GREY, NAMED, RED, colour, figure, panel, plain

BOND_STYLES = {"single": ("-", 1.0), "double": ("-", 2.8), "triple": ("-", 4.4), "aromatic": ("--", 1.6)}
OTHER_STYLES = [("-", 1.0), ("--", 1.4), (":", 1.6), ("-.", 1.4)]
MARK = "black"


def layout(pairs: Iterable[Sequence[int]], size: int) -> np.ndarray:
    """[N, 2] positions, which are always the same for the same graph."""
    graph = nx.empty_graph(size)
    graph.add_edges_from(map(tuple, pairs))
    firsts = [min(part) for part in nx.connected_components(graph)]
    graph.add_edges_from(zip(firsts, firsts[1:]), weight=2)  # keeps separate parts near, yet apart
    if size < 3:
        return np.linspace([-0.5, 0], [0.5, 0], size)
    # Classical scaling of the path lengths untangles rings, which Kamada-Kawai alone often leaves twisted.
    squares = shortest_path(nx.to_scipy_sparse_array(graph).toarray()) ** 2
    values, vectors = np.linalg.eigh(squares.mean(0) + squares.mean(1)[:, None] - squares.mean() - squares)
    place = vectors[:, [-1, -2]] * np.abs(values[[-1, -2]] / 2) ** 0.5 + np.random.default_rng(0).normal(
        0, 0.1, (size, 2)
    )
    if size <= 150:
        place = np.array(list(nx.kamada_kawai_layout(graph, pos=dict(enumerate(place))).values()))
    place = place @ np.array(
        [[1, 1], [-1, 1]]
    )  # the long axis goes on the diagonal, where there is most room
    place -= (place.max(0) + place.min(0)) / 2
    return place / np.abs(place).max()


def _pairs(graph: Data) -> np.ndarray:
    return graph.edge_index.T.cpu().numpy()


def _node_colour(space: GraphSpace, kind: int) -> str:
    if kind >= len(space.node_names):
        return colour(0)
    name = space.node_names[kind]
    return NAMED.get(name, GREY if _is_molecule(space) else colour(kind))


def _edge_style(space: GraphSpace, kind: int) -> tuple[Any, float]:
    if kind >= len(space.edge_names):
        return OTHER_STYLES[0]
    return BOND_STYLES.get(space.edge_names[kind], OTHER_STYLES[kind % len(OTHER_STYLES)])


def _is_molecule(space: GraphSpace) -> bool:
    return bool(space.node_names) and set(space.node_names) <= set(VALENCES)


def draw(
    graph: Data,
    space: GraphSpace,
    title: str = "",
    ax: Axes | None = None,
    *,
    positions: np.ndarray | None = None,
    marked_nodes: Collection[int] = (),
    marked_edges: Iterable[Sequence[int]] = (),
    numbers: bool | np.ndarray = False,
) -> Figure:
    """One graph, coloured by node type. `space` is ``clf.space``. Atoms show their element symbols.

    `numbers` writes each node's index on it, or the given number for each.
    """
    fig, ax = panel(ax, 3.0, 3.0)
    pairs, types = _pairs(graph), space.node_labels(graph)
    place = layout(pairs, graph.num_nodes) if positions is None else positions
    once = pairs[:, 0] < pairs[:, 1]
    styles = [_edge_style(space, kind) for kind in space.edge_labels(graph)[once]] or [OTHER_STYLES[0]]
    ax.add_collection(
        LineCollection(
            [place[[u, v]] for u, v in {tuple(sorted(pair)) for pair in marked_edges}],
            colors=RED,
            linewidths=6,
            alpha=0.55,
        )
    )
    ax.add_collection(
        LineCollection(
            list(place[pairs[once]]),
            colors="#666666",
            linestyles=[s for s, _ in styles],
            linewidths=[w for _, w in styles],
            alpha=1 if once.sum() < 150 else 0.25,
        )
    )
    numbered = np.arange(len(place)) if numbers is True else None if numbers is False else numbers
    lettered = numbered is not None or _is_molecule(space) or len(space.node_names) > len(COLOURS)
    area = float(np.clip((2200 if lettered else 1100) / len(place), 10, 200 if lettered else 110))
    ringed = place[list(marked_nodes)]
    ax.scatter(
        ringed[:, 0],
        ringed[:, 1],
        s=area * 1.3 + 40,
        facecolors="none",
        edgecolors=MARK,
        linewidths=1.4,
        zorder=3,
    )
    ax.scatter(
        place[:, 0],
        place[:, 1],
        s=area,
        c=[_node_colour(space, t) for t in types],
        edgecolors="white",
        linewidths=0.6,
        zorder=2,
    )
    for node, (x, y) in enumerate(place if lettered and len(place) <= 80 else []):
        label = str(numbered[node]) if numbered is not None else plain(space.node_names[types[node]][:3])
        ax.text(x, y, label, ha="center", va="center_baseline", size=0.62 * area**0.5, zorder=4)
    ax.set(xlim=(-1.22, 1.22), ylim=(-1.22, 1.22))
    ax.set_title(plain(title), size=9, y=1.0)
    ax.set_axis_off()
    return fig


def legend_entries(space: GraphSpace) -> list[Line2D]:
    """Node colours, where nodes are not lettered, and edge styles."""
    named = 1 < len(space.node_names) <= len(COLOURS) and not _is_molecule(space)
    nodes = [Line2D([], [], marker="o", linestyle="", color=_node_colour(space, t), label=plain(name))
             for t, name in enumerate(space.node_names if named else [])]  # fmt: skip
    styles = [(name, *_edge_style(space, kind)) for kind, name in enumerate(space.edge_names[:4])]
    return nodes + [
        Line2D([], [], color="#666666", linestyle=s, linewidth=w, label=plain(name)) for name, s, w in styles
    ]


def _with_legend(fig: Figure, space: GraphSpace, marks: str = "") -> Figure:
    entries = legend_entries(space)
    if marks:
        entries.append(Line2D([], [], color=RED, alpha=0.55, linewidth=5, marker="o", markersize=11,
                              markerfacecolor="none", markeredgecolor=MARK, label=marks))  # fmt: skip
    if entries:
        fig.legend(
            handles=entries,
            loc="outside lower center",
            ncols=max(2, int(fig.get_figwidth() / 0.95)),
            frameon=False,
            fontsize=8,
        )
    return fig


def gallery(
    graphs: Sequence[Data], space: GraphSpace, titles: Sequence[str] = (), columns: int = 6
) -> Figure:
    """Graphs side by side, with one legend."""
    columns = max(1, min(columns, len(graphs)))
    fig, axes = figure(columns, max(1, -(-len(graphs) // columns)), 1.8 if columns > 3 else 2.6, 2.4)
    for index, ax in enumerate(axes):
        ax.set_axis_off()
        if index < len(graphs) and graphs[index] is not None:
            draw(graphs[index], space, "", ax)
        ax.set_title(plain(titles[index]) if index < len(titles) else "", size=9)
    return _with_legend(fig, space)


def before_and_after(panels: Sequence[tuple[Any, ...]], space: GraphSpace) -> Figure:
    """Each panel is (start, result, the start's number for each result node, edits, and two captions)."""
    fig, axes = figure(len(panels), 2, 2.7, 2.8)
    for above, below, (start, result, nodes, edits, first, second) in zip(axes, axes[len(panels) :], panels):
        nodes, position = np.array(nodes), {node: i for i, node in enumerate(nodes)}
        place = layout([*_pairs(start), *nodes[_pairs(result)]], max(start.num_nodes, nodes.max() + 1))

        def marks(skip: str, arity: int, edits: Any = edits) -> list[Any]:
            return [edit[1:] for edit in edits if len(edit) == arity + 1 and not edit[0].startswith(skip)]

        draw(start, space, f"Before\n{first}", above, positions=place[: start.num_nodes],
             marked_nodes=[node for (node,) in marks("add", 1)], marked_edges=marks("add", 2))  # fmt: skip
        draw(
            result,
            space,
            f"After {len(edits)} edit{'s' * (len(edits) != 1)}\n{second}",
            below,
            positions=place[nodes],
            marked_nodes=[position[node] for (node,) in marks("remove", 1)],
            marked_edges=[(position[u], position[v]) for u, v in marks("remove", 2)],
        )
    return _with_legend(fig, space, "edited")


def inside_sources(rows: Sequence[tuple[Any, ...]], space: GraphSpace) -> Figure:
    """Each row is (prototype, caption, source graphs, their positions in the data, matches [nodes, k])."""
    columns = 1 + min(5, len(rows[0][2]))
    fig, axes = figure(columns, len(rows), 2.4, 2.4)
    for row, (prototype, caption, sources, indices, matches) in enumerate(rows):
        first, *others = axes[row * columns : (row + 1) * columns]
        draw(prototype, space, f"Prototype\n{caption}", first)
        for ax, source, index, nodes in zip(others, sources, indices, matches.T):
            draw(
                source,
                space,
                f"in graph {index}",
                ax,
                marked_nodes=nodes,
                marked_edges=nodes[_pairs(prototype)],
            )
    return _with_legend(fig, space, "prototype")
