"""A JSON file of results, made of cells that are computed one by one, so that work can be resumed."""

import json
import platform
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import torch_geometric

from gnnbx._util import check_choice, progress_bar, shipped
from gnnbx._version import __version__
from gnnbx.storage import write_file

FORMAT, VERSION = "gnnbx results", 1
NAMES = ("authors", "ours", "page", "benchmark")

Rows = list[dict[str, Any]]
Cell = tuple[str, Callable[[], Rows]]  # a key such as "table2/motif/0-1/default", and how to compute it


def read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text("utf-8"))
        if content["format"] == FORMAT and content["version"] <= VERSION:
            return content
    except (ValueError, KeyError, TypeError):
        pass
    raise ValueError(
        f"{path} is damaged, newer than this gnnbx, or not a file of its results. Move it away first."
    )


def compute(path: Path, cells: Iterable[Cell], settings: dict[str, Any]) -> None:
    """Fill in `cells`. Each is saved to a side file as it ends, and `path` changes only when all have."""
    partial = path.with_suffix(".partial")
    kept = read(path)["cells"] if path.exists() else {}
    done = read(partial)["cells"] if partial.exists() else {}
    versions = {
        "gnnbx": __version__,
        "torch": str(torch.__version__),
        "torch_geometric": torch_geometric.__version__,
        "python": platform.python_version(),
    }

    def write(target: Path, content: dict[str, Any]) -> None:
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(cell)}" for key, cell in content.items())
        write_file(
            target,
            f'{{"format": "{FORMAT}", "version": {VERSION}, "cells": {{\n{lines}\n}}}}\n'.encode(),
            overwrite=True,
        )

    cells = list(cells)
    done = {key: done[key] for key, _ in cells if key in done and done[key]["settings"] == settings}
    bar = progress_bar(cells, show=True)
    for key, work in bar:
        if key not in done:
            bar.set_description(key)
            try:
                rows = json.loads(pd.DataFrame(work()).to_json(orient="records", double_precision=6))
            except FileNotFoundError as missing:
                print(f"Skipped {key}: {missing}")
                continue
            done[key] = {"rows": rows, "settings": settings, "versions": versions}
            write(partial, done)
    write(path, kept | done)
    partial.unlink(missing_ok=True)


def stored(name: str, part: str, folder: Path | None = None) -> pd.DataFrame:
    """The rows of one part, such as "table2", of the results that ship with the kit or that lie in `folder`."""
    check_choice("name", name, NAMES)
    cells = read((folder or shipped("data") / "results") / f"{name}.json")["cells"]
    return pd.DataFrame(
        [row for key, cell in cells.items() if key.split("/")[0] == part for row in cell["rows"]]
    )
