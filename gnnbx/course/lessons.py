"""Copying the lessons to a student's folder, with or without the solutions."""

from pathlib import Path

import nbformat

from gnnbx._util import shipped
from gnnbx.storage import write_file


def lessons() -> list[Path]:
    return sorted(shipped("notebooks").glob("*.ipynb"))


def without_solutions(lesson: Path) -> bytes:
    notebook = nbformat.read(lesson, as_version=4)
    notebook.cells = [cell for cell in notebook.cells if "solution" not in cell.metadata.get("tags", [])]
    return f"{nbformat.writes(notebook)}\n".encode()


def copy_lessons(folder: Path, solutions: bool = True) -> tuple[int, int]:
    """Copy the lessons that `folder` lacks. Returns how many were copied, and how many were left as they are."""
    missing = [lesson for lesson in lessons() if not (folder / lesson.name).exists()]
    for lesson in missing:
        write_file(folder / lesson.name, lesson.read_bytes() if solutions else without_solutions(lesson))
    return len(missing), len(lessons()) - len(missing)
