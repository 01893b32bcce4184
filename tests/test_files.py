"""Reports, checkpoints and stored results."""

import pickle
import runpy
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import gnnbx
from gnnbx import storage
from gnnbx.cli import main
from gnnbx.model.checkpoints import PRETRAINED
from gnnbx.reproduction import gnnboundary, store, tables

FORMATS = Path(__file__).parent / "formats"
NAMES = ["<script>alert(1)</script>", r"$\bad{$", "_c", "d"]


@pytest.fixture(scope="module")
def report(motif, motif_graphs):
    clf = gnnbx.Classifier(motif.model, motif_graphs, class_names=NAMES)
    with pytest.warns(gnnbx.SearchWarning):
        return gnnbx.analyze(clf, n=4, pairs=[(0, 2), (0, 3)], method="gradient", max_nodes=8)


def test_a_report_loads_back_whole(report, tmp_path):
    def plain(value):
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if isinstance(value, dict) or hasattr(value, "to_dict"):
            return {k: plain(v) for k, v in (value if isinstance(value, dict) else value.to_dict()).items()}
        if hasattr(value, "__dataclass_fields__"):
            return {f.name: plain(getattr(value, f.name)) for f in fields(value)}
        return repr(value.tolist() if hasattr(value, "tolist") else value)

    loaded = gnnbx.load_report(report.save(tmp_path / "report.npz"))
    assert (
        len(loaded.table) == 12 and loaded.boundaries[0, 2].histories and loaded.boundaries[0, 3].nearest_miss
    )
    pd.testing.assert_frame_equal(loaded.table, report.table)
    assert plain(loaded) == plain(report)
    with pytest.raises(FileExistsError):
        report.save(tmp_path / "report.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["report.npz"]


def test_the_page_stands_alone_and_names_stay_text(report, tmp_path):
    page = report.to_html(tmp_path / "report.html").read_text("utf-8")
    assert (
        "<script" not in page
        and "&lt;script&gt;" in page
        and page.count('src="') == page.count('src="data:') == 3
    )


def test_version_1_files_open():
    clf, report = (
        gnnbx.load_classifier(FORMATS / "classifier-1.npz"),
        gnnbx.load_report(FORMATS / "report-1.npz"),
    )
    found = report.boundaries[0, 1]
    assert len(found) == 3 and clf.probs(found).allclose(found.probs, atol=1e-4)
    assert (clf.confusion == report.confusion).all() and "img" in report._repr_html_()
    assert store.read(FORMATS / "results-1.json")["cells"]["part/a"]["rows"] == [{"value": 1}]


@pytest.mark.parametrize("name", PRETRAINED)
def test_shipped_checkpoints_carry_their_record(name, tmp_path):
    clf = gnnbx.load_classifier(gnnbx.pretrained(name).save(tmp_path / "copy"))
    assert clf.confusion.shape == (clf.num_classes,) * 2 and clf.about["settings"]["seed"] == 0
    assert clf.head(clf.class_means).isfinite().all() and len(clf.class_means) == clf.num_classes


def test_state_dicts_open_and_bad_files_are_named(motif, motif_graphs, report, tmp_path, monkeypatch):
    path, marker = tmp_path / "file", tmp_path / "unpickled"
    torch.save(motif.model.state_dict(), path)
    assert gnnbx.load_classifier(path).probs(motif_graphs).equal(motif.probs(motif_graphs))

    class Touches:
        def __reduce__(self):
            return marker.touch, ()

    whole = motif.save(path, overwrite=True).read_bytes()
    for content in (
        b"",
        b"text",
        whole[:-200],
        whole[:300] + bytes(99) + whole[399:],
        pickle.dumps(Touches(), 2),
    ):
        path.write_bytes(content)
        for load in (gnnbx.load_classifier, gnnbx.load_report):
            with pytest.raises(ValueError, match="damaged"):
                load(path)
    assert not marker.exists()
    with pytest.raises(ValueError, match="holds a gnnbx report"):
        gnnbx.load_classifier(report.save(path, overwrite=True))
    with monkeypatch.context() as patch:
        patch.setitem(storage.VERSIONS, "report", 99)
        report.save(path, overwrite=True)
    with pytest.raises(ValueError, match="newer"):
        gnnbx.load_report(path)


def test_an_interrupted_computation_resumes(tmp_path):
    path, calls = tmp_path / "ours.json", []

    def work(key):
        calls.append(key)
        if calls == ["a", "b"]:
            raise KeyboardInterrupt
        return [{"key": key, "value": np.float32(0.5)}]

    cells = [(f"part/{key}", lambda key=key: work(key)) for key in "ab"]
    with pytest.raises(KeyboardInterrupt):
        store.compute(path, cells, {"seed": 0})
    assert not path.exists()
    store.compute(path, cells, {"seed": 0})
    assert calls == ["a", "b", "b"] and store.stored("ours", "part", tmp_path)["key"].tolist() == ["a", "b"]
    path.write_text("my notes")
    assert main(["reproduce", "--out", str(tmp_path)]) == 1 and path.read_text() == "my notes"


def test_experiments_feed_the_tables(tmp_path):
    cells = gnnboundary.Experiments(None, 3, 0, graphs=8).cells(["figure2", "table1", "figure3"])
    wanted = ("figure2/motif/g", "table1/motif/0-1", "confusion/motif", "figure3/motif/gnninterpreter/0")
    store.compute(tmp_path / "ours.json", [cell for cell in cells if cell[0].startswith(wanted)], {})
    assert tables.table1("ours", tmp_path)["graphs"].tolist() == [8]
    assert len(tables.figure2("ours", tmp_path)) == len(tables.figure3("ours", tmp_path)) == 6


def test_the_docs_show_the_stored_results():
    script = runpy.run_path(str(Path(__file__).parent.parent / "scripts" / "write_tables.py"))
    pages = [page.read_text("utf-8") for page in script["PAGES"]]
    assert any("<!-- table" in page for page in pages) and [script["filled"](page) for page in pages] == pages
