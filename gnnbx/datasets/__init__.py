"""Data sets: generated from a seed, or read from files."""

import re
from dataclasses import replace
from pathlib import Path

from gnnbx._util import check_count, check_seed
from gnnbx.datasets import names, sources
from gnnbx.datasets.ba_house import ba_house_dataset
from gnnbx.datasets.collab import NETWORKS, rebuilt_collab
from gnnbx.datasets.dataset import Dataset
from gnnbx.datasets.motif import motif_dataset
from gnnbx.datasets.smiles import read_smiles, read_solubility
from gnnbx.datasets.tu import read_tu
from gnnbx.storage import PathLike

GENERATED = ("motif", "motif_rome", "ba_house")
BUILT_IN = (*GENERATED, "solubility", "collab_rebuilt")
# The files hold only numbers. These replace them where the counts are those of the published set.
TU_NAMES = {
    "ENZYMES": {"class_names": names.ENZYMES_CLASSES, "node_names": names.ENZYMES_NODES},
    "COLLAB": {"class_names": names.COLLAB_CLASSES},
    "MUTAG": {"class_names": names.MUTAG_CLASSES, "node_names": names.MUTAG_ATOMS, "edge_names": names.BONDS},
}


def load_dataset(
    source: PathLike,
    *,
    n: int | None = None,
    seed: int = 0,
    label: str | None = None,
    attributes: bool = False,
    download: bool = True,
) -> Dataset:
    """A sequence of PyG ``Data``, by name or from a path.

    Args:
        source: "motif" or "ba_house" (generated offline); "motif_rome", "solubility", "collab_rebuilt" or
            a TU name such as "ENZYMES" (from ``GNNBX_DATA``, or downloaded once); or the path of a TU
            folder, a TU zip or a CSV of SMILES.
        n, seed: the size and seed of a generated set.
        label: the CSV's label column, where there is a choice.
        attributes: add a TU set's continuous attributes after its one-hot labels.
        download: False to use only what is on this machine.
    """
    is_name = isinstance(source, str) and re.fullmatch(r"[\w-]+", source.strip())
    key = str(source).strip().lower().replace("-", "_") if is_name else None
    if n is not None:
        check_count("n", n)
        if key not in GENERATED:
            raise ValueError(f"n applies to the generated sets {GENERATED}. Slice any other: graphs[:n].")
    if key == "motif":
        return motif_dataset(n, check_seed(seed))
    if key == "ba_house":
        return ba_house_dataset(n, check_seed(seed))
    if key == "motif_rome":
        places = ["rome/raw/rome-graphml.tgz", "rome-graphml.tgz"]
        return motif_dataset(n, check_seed(seed), sources.locate(places, sources.ROME_URL, download))
    if key == "solubility":
        places = ["esol/raw/delaney-processed.csv", "delaney-processed.csv"]
        return read_solubility(sources.locate(places, sources.ESOL_URL, download))
    if key == "collab_rebuilt":
        return rebuilt_collab(
            [
                sources.locate([f"snap/{file}", file], sources.SNAP_URL.format(file), download)
                for file in NETWORKS
            ]
        )
    path = Path(source).expanduser()
    if is_name and not path.exists():
        return _tu_by_name(str(source).strip(), attributes, download)
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if path.is_dir() or path.suffix.lower() == ".zip":
        return read_tu(path, attributes)
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise ValueError(f"{path.name} is not a TU folder, a TU zip or a CSV of SMILES.")
    return read_smiles(path, label)


def _tu_by_name(name: str, attributes: bool, download: bool) -> Dataset:
    name = name.upper() if name.upper() in TU_NAMES else name
    try:
        path = sources.locate(
            [f"{name}.zip", name, f"zips/{name}.zip"], sources.TU_URL.format(name), download
        )
    except FileNotFoundError as error:
        raise FileNotFoundError(
            f"{error} If {name!r} is no TU data set: the other names are {BUILT_IN}."
        ) from None
    dataset = read_tu(path, attributes)
    known = TU_NAMES.get(name, {})
    fitting = {key: list(value) for key, value in known.items() if len(value) == len(getattr(dataset, key))}
    return replace(dataset, **fitting)  # type: ignore[arg-type]
