"""``python -m gnnbx``."""

from gnnbx.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
