"""Train the classifiers that ship in data/. The settings are fixed here, and the seed is always 0."""

import argparse
from pathlib import Path
from typing import Any

import gnnbx
from gnnbx._util import shipped

RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    "motif": ("motif", {"epochs": 8, "width": 16, "batch_size": 64, "lr": 0.01}),
    "enzymes": ("ENZYMES", {"epochs": 400, "width": 64}),
    "collab": ("collab_rebuilt", {"epochs": 60, "width": 64, "layers": 5, "lr": 0.002}),
    "ba_house": ("ba_house", {"epochs": 60, "layers": 2}),
    "solubility": ("solubility", {"epochs": 100, "layers": 2}),
    "mutag": ("MUTAG", {"epochs": 300}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(RECIPES), help=f"any of {', '.join(RECIPES)}")
    parser.add_argument("--data", help="another data set for one recipe: COLLAB, motif_rome or a path")
    parser.add_argument("--out", type=Path, default=shipped("data"), help="the folder to write to")
    args = parser.parse_args()
    if not set(args.names) <= set(RECIPES) or (args.data and len(args.names) != 1):
        parser.error(f"choose from {', '.join(RECIPES)}, and exactly one of them with --data")
    for name in args.names:
        source, settings = RECIPES[name]
        clf = gnnbx.train(gnnbx.load_dataset(args.data or source), seed=0, **settings)
        clf.save(args.out / f"{name}.npz", overwrite=True)
        print(f"{name}: {clf.summary()['test accuracy']}", flush=True)


if __name__ == "__main__":
    main()
