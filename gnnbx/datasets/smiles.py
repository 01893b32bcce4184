"""Molecules from a CSV file with a SMILES column and a label column."""

import csv
import io
from pathlib import Path
from typing import Any

import torch

from gnnbx._util import progress_bar
from gnnbx.datasets.dataset import Dataset, encode_labels
from gnnbx.datasets.names import BONDS
from gnnbx.graphs.convert import from_edges

MAX_FILE_BYTES = 100 * 2**20
MAX_CLASSES = 100
LABEL_HEADERS = ("label", "labels", "class", "y", "target", "activity")
NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "-")
ESOL_COLUMN = "measured log solubility in mols per litre"

Row = tuple[int, str, str]  # line number, SMILES, label


def read_smiles(path: Path, label: str | None = None) -> Dataset:
    rows = _rows(path, label)
    y, names = encode_labels([row[2] for row in rows])
    fractional = [name for name in names if name.lstrip("-").replace(",", ".").replace(".", "", 1).isdigit()
                  and not name.lstrip("-").isdigit()]  # fmt: skip
    if fractional or len(names) > MAX_CLASSES:
        raise ValueError(
            f"{path.name}: the labels take {len(names)} values, such as {(fractional or names)[0]!r}, so they "
            "look like measurements or names, not classes. Add a column of classes, and name it with label=."
        )
    return _molecules(path, path.stem, rows, y, names)


def read_solubility(path: Path) -> Dataset:
    """ESOL: a log solubility under -4 is insoluble, one over -2 is soluble, and the rest is dropped."""
    rows = [row for row in _rows(path, ESOL_COLUMN) if not -4 <= float(row[2]) <= -2]
    y = [int(float(row[2]) > -2) for row in rows]
    return _molecules(path, "Solubility (from ESOL)", rows, y, ["insoluble", "soluble"])


def _header(path: Path, text: str) -> tuple[Any, list[str]]:
    """A reader placed after the header, which is the first row with a SMILES cell and another one."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                names = [cell.strip().casefold() for cell in cells]
                if _smiles_columns(names) and sum(map(bool, names)) > 1:
                    return reader, names
                if reader.line_num > 50:
                    break
        except csv.Error:
            continue
    raise ValueError(f"{path.name} has no header row with a column named 'smiles' and a label column.")


def _smiles_columns(names: list[str]) -> list[int]:
    exact = [i for i, name in enumerate(names) if name == "smiles"]
    variants = ("canonical smiles", "isomeric smiles", "smiles string")
    return exact or [i for i, name in enumerate(names) if name.replace("_", " ") in variants]


def _rows(path: Path, label: str | None) -> list[Row]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path.name} is over the limit of {MAX_FILE_BYTES >> 20} MiB.")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it again as 'CSV UTF-8'.") from error
    reader, names = _header(path, text)
    smiles = _smiles_columns(names)
    others = [i for i, name in enumerate(names) if name and i not in smiles]
    if label is not None:
        chosen = [i for i in others if names[i] == label.strip().casefold()]
    else:
        chosen = [i for i in others if names[i] in LABEL_HEADERS] or others
    if len(smiles) > 1:
        raise ValueError(f"{path.name} has {len(smiles)} SMILES columns. Keep one.")
    if len(chosen) != 1:
        raise ValueError(
            f"{path.name}: name one label column with label=, out of {[names[i] for i in others]}."
        )
    rows = []
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if not any(cells) or [cell.casefold() for cell in cells] == names:
                continue
            where = f"{path.name}, line {reader.line_num}"
            if any(cells[len(names) :]):
                raise ValueError(
                    f"{where}: more cells than the header has. Put quotes around any that hold a separator."
                )
            cells += [""] * len(names)
            if not cells[smiles[0]] or cells[chosen[0]].casefold() in NO_VALUE:
                raise ValueError(f"{where}: the SMILES or the label is missing.")
            rows.append((reader.line_num, cells[smiles[0]], cells[chosen[0]]))
    except csv.Error as error:
        raise ValueError(f"{path.name}, line {reader.line_num}: {error}") from error
    if not rows:
        raise ValueError(f"{path.name} has a header and no molecules.")
    return rows


def _molecules(path: Path, name: str, rows: list[Row], y: list[int], class_names: list[str]) -> Dataset:
    try:
        from rdkit import Chem, rdBase
    except ImportError as error:
        raise ImportError("Reading SMILES needs rdkit, the 'chem' extra: pip install rdkit") from error
    parsed = []
    for line, smiles, _ in progress_bar(rows, show=True, desc="Molecules"):
        with rdBase.BlockLogs():  # rdkit would read the text after a space as a name
            molecule = Chem.MolFromSmiles(smiles) if len(smiles.split()) == 1 else None
        if molecule is None or not molecule.GetNumAtoms():
            raise ValueError(f"{path.name}, line {line}: {smiles[:80]!r} is not a valid SMILES.")
        atoms = [(atom.GetAtomicNum(), atom.GetSymbol()) for atom in molecule.GetAtoms()]
        bonds = [
            (b.GetBeginAtomIdx(), b.GetEndAtomIdx(), b.GetBondType().name.lower())
            for b in molecule.GetBonds()
        ]
        parsed.append((atoms, bonds))
    elements = sorted({atom for atoms, _ in parsed for atom in atoms})
    atom_rows, bond_rows = torch.eye(len(elements)), torch.eye(len(BONDS))
    graphs = []
    for (atoms, bonds), label in zip(parsed, y):
        kinds = [
            BONDS.index(kind if kind in BONDS else "single") for *_, kind in bonds
        ]  # dative counts as single
        x = atom_rows[[elements.index(atom) for atom in atoms]]
        pairs = [bond[:2] for bond in bonds]
        graphs.append(from_edges(pairs, len(x), x=x, edge_attr=bond_rows[kinds * 2], y=torch.tensor([label])))
    return Dataset(name, graphs, class_names, [symbol for _, symbol in elements], list(BONDS))
