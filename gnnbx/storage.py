"""The file format of checkpoints and reports: a zip of NumPy arrays with a JSON header, and no pickle."""

import io
import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gnnbx._version import __version__

VERSIONS = {"classifier": 1, "report": 1}
MAX_UNPACKED_BYTES = 4 * 2**30

PathLike = str | os.PathLike[str]


def write_file(path: PathLike, content: bytes, overwrite: bool = False) -> Path:
    """Write atomically: the file appears whole or not at all."""
    path = Path(path).expanduser()
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} already exists. Choose another name, or pass overwrite=True.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".gnnbx-") as folder:
        draft = Path(folder) / "draft"
        draft.write_bytes(content)
        os.replace(draft, path)
    return path


def save(path: PathLike, kind: str, content: dict[str, Any], overwrite: bool = False) -> Path:
    """Store nested dicts and lists of plain values, arrays and tensors."""
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, torch.Tensor | np.ndarray):
            raise TypeError(f"A {type(value).__name__} cannot be stored.")
        key = f"a{len(arrays)}"
        arrays[key] = value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else value
        return {"$tensor" if isinstance(value, torch.Tensor) else "$array": key}

    header = {"format": f"gnnbx {kind}", "version": VERSIONS[kind], "gnnbx": __version__, "content": content}
    text = json.dumps(header, default=set_aside)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    return write_file(path, buffer.getvalue(), overwrite)


def is_ours(path: PathLike) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "header.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False


@contextmanager
def load(path: PathLike, kind: str) -> Iterator[dict[str, Any]]:
    """Yield what `save` stored. Parts that the caller finds missing are reported as damage too."""
    path = Path(path).expanduser()
    damaged = f"{path} is damaged, or is not a gnnbx {kind}"
    if not is_ours(path):
        raise ValueError(f"{damaged}.")
    try:
        with np.load(path, allow_pickle=False) as arrays:
            if sum(entry.file_size for entry in arrays.zip.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB")

            def restore(entry: dict[str, Any]) -> Any:
                if set(entry) == {"$tensor"}:
                    return torch.from_numpy(arrays[entry["$tensor"]])
                return arrays[entry["$array"]] if set(entry) == {"$array"} else entry

            header = json.loads(arrays["header"].tobytes(), object_hook=restore)
        found, version = header["format"], int(header["version"])
    except (ValueError, KeyError, TypeError, EOFError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{damaged}: {error}") from error
    if found != f"gnnbx {kind}":
        raise ValueError(f"{path} holds a {found}, not a gnnbx {kind}.")
    if version > VERSIONS[kind]:
        raise ValueError(f"{path} has format version {version}, from a newer gnnbx. Upgrade to open it.")
    try:
        yield header["content"]
    except (KeyError, TypeError, IndexError, RuntimeError) as error:
        raise ValueError(f"{damaged}: {error!r}") from error
