"""Reading the TU format, from a folder or a zip. Nothing is written beside the files."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data

from gnnbx.datasets.dataset import Dataset, encode_labels

MAX_FILE_BYTES = 2**30  # COLLAB's edge list is a third of this
MAX_TYPES = 1_000
SEPARATORS = str.maketrans(',;\t"', "    ")
INDICATOR = "_graph_indicator.txt"


class _Table:
    """One file of a TU data set. Empty rows are skipped, and errors give the file's own line numbers."""

    def __init__(self, file: Any) -> None:
        self.name = file.name
        with file.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"{self.name} is over the limit of {MAX_FILE_BYTES >> 30} GiB a file.")
        try:
            self.text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise ValueError(f"{self.name} is not UTF-8 text. Save it again as UTF-8.") from error

    def lines(self) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(io.StringIO(self.text, newline=None), 1):
            if content := line.strip(',;\t" \n\xa0'):
                yield number, content

    def where(self, row: int) -> str:
        return f"{self.name}, line {next(islice(self.lines(), int(row), None))[0]}"

    def numbers(self, columns: int | None = None, whole: bool = True) -> np.ndarray:
        """[rows, columns]."""
        if next(self.lines(), None) is None:
            raise ValueError(f"{self.name} is empty.")
        if not whole and ";" in self.text and "," in self.text:
            raise ValueError(f"{self.name} has both commas and semicolons. Write decimals with a point.")
        try:
            stream = io.TextIOWrapper(io.BytesIO(self.text.translate(SEPARATORS).encode()), "utf-8")
            values = np.loadtxt(stream, ndmin=2, comments=None)
        except ValueError:
            values = None
        if values is None or values.shape[1] != (columns or values.shape[1]):
            raise self._first_bad_line(columns)
        bad = ~np.isfinite(values) | (whole & ((values != values.round()) | (np.abs(values) > 2**53)))
        if bad.any():
            raise ValueError(
                f"{self.where(int(bad.any(1).argmax()))}: expected {'whole' if whole else 'finite'} numbers."
            )
        return values.astype(np.int64) if whole else values

    def _first_bad_line(self, columns: int | None) -> ValueError:
        for number, line in self.lines():
            cells = line.translate(SEPARATORS).split()
            columns = columns or len(cells)
            try:
                readable = len([float(cell) for cell in cells]) == columns
            except ValueError:
                readable = False
            if not readable:
                return ValueError(
                    f"{self.name}, line {number}: expected {columns} number(s), found {line[:60]!r}. "
                    "TU files hold numbers only, with no title or header."
                )
        return ValueError(f"{self.name} cannot be read as numbers.")

    def expect(self, rows: int, wanted: int, what: str) -> None:
        if rows != wanted:
            place = self.where(min(rows - 1, wanted)) if rows else self.name
            raise ValueError(f"{place}: the file has {rows:,} rows, but there are {wanted:,} {what}.")


def read_tu(path: Path, attributes: bool = False) -> Dataset:
    """Node labels become one-hot. Attributes follow them on request, and stand alone if there are no labels."""
    try:
        with ExitStack() as stack:
            if path.is_dir():
                files: list[Any] = [f for pattern in ("*", "*/*", "*/*/*") for f in path.glob(pattern)]
            else:
                archive = stack.enter_context(zipfile.ZipFile(path))
                files = [_Member(archive, entry) for entry in archive.namelist()]
            return _read(path, {f.name.lower(): f for f in reversed(files) if f.name[:1] != "."}, attributes)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is a damaged zip file: {error}") from error


class _Member:
    """A file in a zip. `zipfile.Path` trips over the doubled slashes in some TU archives."""

    def __init__(self, archive: zipfile.ZipFile, entry: str) -> None:
        self.name = entry.replace("\\", "/").rpartition("/")[2]
        self.open = lambda _mode: archive.open(entry)


def _read(path: Path, files: dict[str, Any], attributes: bool) -> Dataset:
    sets = sorted(file.name[: -len(INDICATOR)] for key, file in files.items() if key.endswith(INDICATOR))
    if len(sets) != 1:
        problem = f"several data sets {sets}; name the folder of one" if sets else f"no file NAME{INDICATOR}"
        raise ValueError(f"{path} holds {problem}.")
    name = sets[0]

    def has(part: str) -> bool:
        return f"{name}_{part}.txt".lower() in files

    def table(part: str) -> _Table:
        if not has(part):
            raise ValueError(f"{path} lacks {name}_{part}.txt.")
        return _Table(files[f"{name}_{part}.txt".lower()])

    def features(kind: str, rows: int, what: str) -> tuple[torch.Tensor | None, list[str]]:
        parts, names = [], []
        if has(f"{kind}_labels"):
            file = table(f"{kind}_labels")
            labels = file.numbers()
            file.expect(len(labels), rows, what)
            for column in labels.T:
                values, types = np.unique(column, return_inverse=True)
                if len(values) > MAX_TYPES:
                    raise ValueError(
                        f"{file.name} has {len(values):,} labels, over the limit of {MAX_TYPES:,}."
                    )
                parts.append(torch.eye(len(values))[types])
                names = [str(value) for value in values]
        if has(f"{kind}_attributes") and (attributes or not parts):
            file = table(f"{kind}_attributes")
            parts.append(torch.from_numpy(file.numbers(whole=False)).float())
            file.expect(len(parts[-1]), rows, what)
        return torch.cat(parts, 1) if parts else None, names if len(parts) == 1 else []

    ids, owner = np.unique(table("graph_indicator").numbers(1)[:, 0], return_inverse=True)
    label_file = table("graph_labels")
    labels = [line for _, line in label_file.lines()]
    label_file.expect(len(labels), len(ids), f"graphs in {name}{INDICATOR}")
    y, class_names = encode_labels(labels)
    x, node_names = features("node", len(owner), f"nodes in {name}{INDICATOR}")
    edges = _edges(table("A"), owner, ids)
    edge_attr, edge_names = features("edge", len(edges), f"edges in {name}_A.txt")
    graphs = _split(owner, edges, torch.ones(len(owner), 1) if x is None else x, edge_attr, y)
    return Dataset(name, graphs, class_names, node_names, edge_names)


def _edges(file: _Table, owner: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """[M, 2], counting nodes from 0."""
    edges = file.numbers(2) - 1
    outside = ((edges < 0) | (edges >= len(owner))).any(1)
    if outside.any():
        row = int(outside.argmax())
        raise ValueError(
            f"{file.where(row)}: edge {edges[row] + 1} is outside the nodes 1 to {len(owner):,}."
        )
    across = owner[edges[:, 0]] != owner[edges[:, 1]]
    if across.any():
        row = int(across.argmax())
        first, second = ids[owner[edges[row]]]
        raise ValueError(f"{file.where(row)}: this edge joins two graphs, {first} and {second}.")
    return edges


def _split(
    owner: np.ndarray, edges: np.ndarray, x: torch.Tensor, edge_attr: torch.Tensor | None, y: list[int]
) -> list[Data]:
    """One `Data` for each graph, with each edge once in each direction however often the file lists it."""
    members = np.split(owner.argsort(kind="stable"), np.bincount(owner).cumsum()[:-1])
    edge_owner = owner[edges[:, 0]]
    rows = np.split(
        edge_owner.argsort(kind="stable"), np.bincount(edge_owner, minlength=len(y)).cumsum()[:-1]
    )
    graphs = []
    for nodes, own, label in zip(members, rows, y):
        source, target = np.searchsorted(nodes, edges[own]).T
        both_ways = np.r_[source * len(nodes) + target, target * len(nodes) + source]
        keys, first = np.unique(both_ways, return_index=True)
        edge_index = torch.from_numpy(np.stack(np.divmod(keys, len(nodes))))
        graph = Data(x=x[nodes], edge_index=edge_index, y=torch.tensor([label]))
        if edge_attr is not None:
            graph.edge_attr = edge_attr[np.r_[own, own][first]]
        graphs.append(graph)
    return graphs
