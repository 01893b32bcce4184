"""Where raw data comes from: the folder in ``GNNBX_DATA``, the user's cache, or one download into it."""

import os
import urllib.request
from http.client import HTTPException
from pathlib import Path

import platformdirs

from gnnbx._util import progress_bar
from gnnbx.storage import write_file

TU_URL = "https://www.chrsmrrs.com/graphkerneldatasets/{}.zip"
ROME_URL = "http://www.graphdrawing.org/download/rome-graphml.tgz"
ESOL_URL = "https://deepchemdata.s3-us-west-1.amazonaws.com/datasets/delaney-processed.csv"
SNAP_URL = "https://snap.stanford.edu/data/{}"


def cache_folder() -> Path:
    return Path(os.environ.get("GNNBX_CACHE") or platformdirs.user_cache_dir("gnnbx"))


def _existing(root: Path, relative: str) -> Path | None:
    """The path under `root`, in whatever letter case it was saved."""
    for part in relative.split("/"):
        children = sorted(root.iterdir()) if root.is_dir() else []
        match = next((child for child in children if child.name.casefold() == part.casefold()), None)
        if match is None:
            return None
        root = match
    return root


def locate(places: list[str], url: str, download: bool) -> Path:
    """The first of `places` that exists. Otherwise `url` is downloaded to the first, inside the cache."""
    own = os.environ.get("GNNBX_DATA")
    for root in [Path(own).expanduser(), cache_folder()] if own else [cache_folder()]:
        for place in places:
            if found := _existing(root, place):
                return found
    reason = "download=False"
    if download:
        try:
            return write_file(cache_folder() / places[0], _fetch(url), overwrite=True)
        except (OSError, HTTPException) as error:
            reason = f"the download failed: {error}"
    raise FileNotFoundError(
        f"{Path(places[0]).name} is not on this machine ({reason}). Get it from {url} and save it as "
        f"{places[0]} inside the folder that the environment variable GNNBX_DATA names "
        f"({f'now {own}' if own else 'it is not set'})."
    )


def _fetch(url: str) -> bytes:
    content = bytearray()
    with urllib.request.urlopen(url, timeout=20) as response:
        size = int(response.headers.get("Content-Length", 0))
        if response.headers.get_content_type() == "text/html":
            raise OSError("the server sent a web page, not the file")
        with progress_bar(
            show=True, total=size or None, unit="B", unit_scale=True, desc="Downloading"
        ) as bar:
            while chunk := response.read(2**16):
                content += chunk
                bar.update(len(chunk))
    if len(content) < size:
        raise OSError("it was cut short")
    return bytes(content)
