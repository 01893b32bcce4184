import math
import re

import nbformat
import networkx as nx
import numpy as np
import pytest
import torch

from gnnbx.cli import main
from gnnbx.course import check
from gnnbx.course.exercises import CASES
from gnnbx.course.lessons import copy_lessons, lessons

NOTEBOOKS = {path: nbformat.read(path, 4) for path in lessons()}

# A plausible slip for each exercise, as a change to its solution
SLIPS = {
    "in_band": ("all(", "any("),
    "least_adjacent": ("min(", "max("),
    "count_triangles": ("/ 6", "/ 3"),
    "attach": ("v + base_size", "v"),
    "normalise": ("loops.sum", "adjacency.sum"),
    "recall": ("sum(1)", "sum(0)"),
    "distance_to_boundary": (".abs()", ""),
    "toggle": (" = edited[j, i]", ""),
    "crossing": ("return gap1", "return -gap2"),
    "adjacent_pairs": (">=", ">"),
    "relaxed_edge": ("/ tau", "* tau"),
    "relaxed_label": ("zeta - ", "zeta + "),
    "cross_entropy_gradient": ("0.5", "1.0"),
    "boundary_gradient": (" * (p[b] < p.max())", ""),
    "next_weight": ("else weight", "else initial"),
    "over_budget": ("softplus", "relu"),
    "nearest_boundary": ("dim=1", "dim=0"),
    "confusion_rates": (", keepdim=True", ""),
    "segment_thickness": ("<", ">"),
    "linear_thickness": ("min(length,", "min(1e9,"),
    "normalised_entropy": ("torch.xlogy(shares, shares)", "(shares * shares.log())"),
    "leading_share": (" - X.mean(0)", ""),
    "two_class_probs": ("1 - p, p", "p, 1 - p"),
    "at_most_three": ("[0]", ".flatten()"),
    "edit_share": ("len(kinds)", "len(edits)"),
    "shortcut_accuracy": ("max(agreement, 1 - agreement)", "agreement"),
    "mahalanobis": (".sqrt()", ""),
    "tuple_score": ("== 1", ">= 1"),
    "contains": ("monomorphic", "isomorphic"),
    "kendall_tau": ("else -1", "else 0"),
    "density": ("graph.num_edges", "2 * graph.num_edges"),
    "most_confused": (" + counts[p[1], p[0]]", " - counts[p[1], p[0]]"),
    "wilson": (" + z**2 / (4 * n**2)", ""),
    "runs_needed": ("ceil", "floor"),
}


def tagged(notebook, tag):
    return [cell.source for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def verdict(code):
    names = {"math": math, "nx": nx, "np": np, "torch": torch, "check": check}
    exec(code, names)
    return check(names[re.search(r"def (\w+)", code)[1]])


SOLUTIONS = {
    re.search(r"def (\w+)", text)[1]: text.split("```")[1].removeprefix("python")
    for notebook in NOTEBOOKS.values()
    for text in tagged(notebook, "solution")
}


@pytest.mark.parametrize("name", CASES)
def test_the_solution_passes_and_a_slip_gets_a_hint(name):
    assert verdict(SOLUTIONS[name]).passed
    wrong = verdict(SOLUTIONS[name].replace(*SLIPS[name]))
    assert not wrong.passed and " gave " in wrong.message and "Hint: " in wrong.message


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_lesson_is_complete_on_a_static_viewer(path):
    notebook = NOTEBOOKS[path]
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert path.stat().st_size < 1_000_000 and "widgets" not in notebook.metadata
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not any(
        o.output_type == "error" or o.get("name") == "stderr" for cell in code for o in cell.outputs
    )
    assert all("image/png" in cell.outputs[-1].data for cell in code if "gnnbx.widgets." in cell.source)
    exercises = tagged(notebook, "exercise")
    assert len(exercises) == len(tagged(notebook, "solution")) >= 2
    assert all("Not answered" in verdict(source).message for source in exercises)
    for link in re.findall(r"\]\((\w+\.ipynb)\)", "".join(cell.source for cell in notebook.cells)):
        assert (path.parent / link).exists()


def test_handouts_lack_solutions_and_nobodys_work_is_overwritten(tmp_path):
    assert main(["handout", str(tmp_path)]) == 0
    copies = sorted(tmp_path.iterdir())
    assert len(copies) == len(NOTEBOOKS) and not any(
        "<summary>Solution" in c.read_text("utf-8") for c in copies
    )
    copies[0].write_text("my work")
    copies[1].unlink()
    assert copy_lessons(tmp_path) == (1, len(copies) - 1) and copies[0].read_text() == "my work"
