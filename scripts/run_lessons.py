"""Execute the lessons in place, with a picture in place of each widget, and print how long they take."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from gnnbx.course.lessons import lessons
from gnnbx.storage import write_file

WIDGET = "application/vnd.jupyter.widget-view+json"


def run(path: Path) -> None:
    notebook, times = nbformat.read(path, as_version=4), []

    def lap(**_: Any) -> None:
        times.append(time.perf_counter())

    NotebookClient(
        notebook, timeout=300, record_timing=False, on_cell_execute=lap, on_cell_executed=lap
    ).execute()
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        for output in list(cell.get("outputs", [])):
            if output.get("data", {}).pop(WIDGET, None):  # a saved widget shows as an error until it is run
                caption = f"A still picture; run the cell for the live widget.\n{output.data['text/plain']}\n"
                cell.outputs.insert(
                    cell.outputs.index(output), nbformat.v4.new_output("stream", text=caption)
                )
    write_file(path, f"{nbformat.writes(notebook)}\n".encode(), overwrite=True)
    slowest = max(end - start for start, end in zip(times[::2], times[1::2]))
    print(
        f"{path.name}: {times[-1] - times[0]:.0f} s, slowest cell {slowest:.0f} s, {path.stat().st_size // 1024} kB",
        flush=True,
    )


if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for lesson in lessons():
        if lesson.name.startswith(tuple(sys.argv[1:]) or ""):  # such as: run_lessons.py 04 05
            run(lesson)
