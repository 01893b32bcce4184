"""The ``gnnbx`` command."""

import argparse
import os
import sys
import warnings
from pathlib import Path

from gnnbx._util import SearchWarning, check_count, check_seed
from gnnbx._version import __version__
from gnnbx.course.lessons import copy_lessons, lessons
from gnnbx.reproduction import benchmark, gnnboundary, page, store


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gnnbx", description="Decision boundaries of graph neural networks."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    lab = commands.add_parser(
        "lab", help="copy the lessons to a folder and open them; other options go to JupyterLab"
    )
    lab.add_argument("folder", nargs="?", type=Path, default=Path("gnnbx-lessons"))
    handout = commands.add_parser("handout", help="copy the lessons without their solutions")
    handout.add_argument("folder", type=Path)
    reproduce = commands.add_parser("reproduce", help="recompute a paper's results; run it again to resume")
    reproduce.add_argument("paper", nargs="?", choices=["gnnboundary", "page"], default="gnnboundary")
    reproduce.add_argument(
        "--runs", type=int, default=100, help="runs for each cell of Table 2 (the paper has 1000)"
    )
    reproduce.add_argument("--only", nargs="+", choices=gnnboundary.PARTS, default=list(gnnboundary.PARTS))
    for command in (reproduce, commands.add_parser("benchmark", help="measure speed and memory")):
        command.add_argument(
            "--checkpoints", type=Path, help="a folder with the authors' motif.pt, collab.pt and enzymes.pt"
        )
        command.add_argument(
            "--out", type=Path, default=Path("data/results"), help="the folder of results (data/results)"
        )
        command.add_argument("--seed", type=int, default=0)
    return parser


def _copy(folder: Path, solutions: bool) -> None:
    copied, kept = copy_lessons(folder, solutions)
    print(
        f"Copied {copied} lessons to {folder}"
        + (f", and left {kept} that were there as they are." if kept else ".")
    )


def _open_lab(folder: Path, options: list[str]) -> None:
    from jupyterlab.labapp import LabApp  # slow to import, and only this command needs it

    # The kernel is whatever "python" is first on the path, and it must be the one that has gnnbx.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    start = [
        f"--ServerApp.root_dir={folder.resolve()}",
        f"--LabApp.default_url=/lab/tree/{lessons()[0].name}",
    ]
    in_container = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    LabApp.launch_instance([*start, *in_container, *options])


def _measure(args: argparse.Namespace) -> None:
    settings = {"seed": check_seed(args.seed)}
    if args.command == "benchmark":
        name, cells = "benchmark", benchmark.cells(args.checkpoints, args.seed)
    elif args.paper == "page":
        name, cells = "page", page.cells(args.seed)
    else:
        name, settings["runs"] = (
            "ours" if args.checkpoints is None else "authors",
            check_count("--runs", args.runs),
        )
        cells = gnnboundary.Experiments(args.checkpoints, args.runs, args.seed).cells(args.only)
    with warnings.catch_warnings(action="ignore", category=SearchWarning):  # the rows record any shortfall
        store.compute(args.out / f"{name}.json", cells, settings)
    print(f"Wrote {args.out / name}.json")


def main(argv: list[str] | None = None) -> int:
    parser = _parser()
    args, others = parser.parse_known_args(argv)
    if others and args.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    try:
        if args.command in ("lab", "handout"):
            _copy(args.folder, solutions=args.command == "lab")
            if args.command == "lab":
                _open_lab(args.folder, others)
        else:
            _measure(args)
    except (ValueError, OSError, ImportError) as error:
        print(f"gnnbx: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on from here.", file=sys.stderr)
        return 130
    return 0
