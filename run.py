"""Set gnnbx up in .venv, on a machine that has only Python, and open the lessons or run the tests.

    python run.py lab  [DIR] [JupyterLab options]
    python run.py test [pytest options]

GNNBX_VENV names another place for the environment. One that has torch already, such as a CUDA build, keeps it.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = Path(os.environ.get("GNNBX_VENV") or ROOT / ".venv").resolve()
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / "python")
# On Linux, plain "torch" is a CUDA build of several gigabytes. On macOS and Windows it is the CPU build.
CPU_TORCH = [
    "--no-deps",
    "--index-url",
    "https://download.pytorch.org/whl/cpu",
    "--retries",
    "1",
    "torch==2.13.0+cpu",
]


def pip(*arguments: str) -> None:
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", *arguments]):
        sys.exit("The installation failed. It needs the network once; run the same command to go on.")


def set_up() -> None:
    stamp = VENV / "gnnbx-installed"
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {VENV}. This takes a few minutes, once.", flush=True)
    if not list(BIN.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if sys.platform == "linux" and not list(VENV.glob("lib/*/site-packages/torch")):
        pip(*CPU_TORCH)
    pip("--editable", f"{ROOT}[test]")
    stamp.write_text(wanted)


def main() -> int:
    command, *options = sys.argv[1:] or [""]
    if command not in ("lab", "test"):
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("gnnbx needs Python 3.11 or later.")
    set_up()
    environment = os.environ | {"PATH": os.pathsep.join([str(BIN), os.environ.get("PATH", "")])}
    if command == "lab":
        return subprocess.call([PYTHON, "-m", "gnnbx", "lab", *options], env=environment)
    return subprocess.call([PYTHON, "-m", "pytest", *options], env=environment, cwd=ROOT)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
