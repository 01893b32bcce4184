import functools
import http.server
import shutil
import threading

import networkx as nx
import numpy as np
import pytest
from helpers import as_networkx

import gnnbx
from gnnbx.datasets import sources
from gnnbx.datasets.ba_house import house
from gnnbx.datasets.motif import motif_alone

TU = {"A": "1, 2\n2, 1\n1, 2\n4, 5\n", "graph_indicator": "1\n1\n1\n2\n2\n", "graph_labels": "1\n-1\n",
      "node_labels": "3\n7\n3\n7\n7\n", "edge_labels": "0\n0\n0\n1\n"}  # fmt: skip
CSV = "name,smiles,label\nethanol,CCO,active\nbenzene,c1ccccc1,inactive\nsalt,[Na+].[Cl-],active\n"
AS_SAVED = {
    "clean": lambda s: s,
    "windows": lambda s: "\ufeff" + s.replace("\n", "\r\n"),
    "tabs": lambda s: s.replace(",", "\t"),
    "semicolons": lambda s: s.replace(",", ";"),
    "empty rows": lambda s: s.replace("\n", "\n,,\n\n"),
    "no last newline": str.strip,
}


def write_tu(folder, change=str, **files):
    folder.mkdir(exist_ok=True)
    for part, text in (TU | files).items():
        (folder / f"TOY_{part}.txt").write_bytes(change(text).encode())
    return folder


def contains(graph, motif):
    return nx.isomorphism.GraphMatcher(
        as_networkx(graph), as_networkx(motif), dict.__eq__
    ).subgraph_is_monomorphic()


def test_motif_has_its_motifs_and_the_statistics_of_rome():
    graphs = gnnbx.load_dataset("motif", n=800)
    assert all(contains(g, motif_alone(int(g.y))) and nx.is_connected(as_networkx(g)) for g in graphs[:12])
    bases = [
        as_networkx(g).subgraph(range(g.num_nodes - motif_alone(int(g.y)).num_nodes)).copy() for g in graphs
    ]
    measured = [
        (len(b), b.number_of_edges() / len(b), max(d for _, d in b.degree), nx.average_clustering(b))
        for b in bases
    ]
    assert (abs(np.mean(measured, 0) - [52.3, 1.29, 6.7, 0.03]) < [2.5, 0.02, 0.4, 0.012]).all()


def test_ba_house_is_labelled_by_the_house_and_not_by_size():
    graphs = gnnbx.load_dataset("ba_house", n=300)
    assert all(contains(g, house()) == (g.y == 0) for g in graphs)
    assert {g.num_edges // 2 - g.num_nodes for g in graphs} == {2}


def test_the_shipped_motif_model_is_accurate_on_new_graphs(motif):
    graphs = gnnbx.load_dataset("motif", n=1000, seed=99)
    assert (motif.predict(graphs).numpy() == np.arange(1000) % 4).mean() >= 0.99


def test_dense_training_learns():
    graphs = [nx.gnp_random_graph(8 + 3 * (i % 7), 0.4 + 0.5 * (i % 2), seed=i) for i in range(100)]
    for i, graph in enumerate(graphs):
        graph.graph["y"] = int(len(graph) > 15) if i else 0
    assert gnnbx.train(graphs, epochs=25, test_size=0.3).accuracy > 0.85


@pytest.mark.parametrize("form", AS_SAVED)
def test_tu_as_people_save_it(tmp_path, form):
    folder = write_tu(tmp_path / "toy", AS_SAVED[form])
    for data in map(
        gnnbx.load_dataset, [folder, shutil.make_archive(tmp_path / "toy", "zip", tmp_path, "toy")]
    ):
        assert data.class_names == ["-1", "1"] and [int(g.y) for g in data] == [1, 0]
        assert [g.x.argmax(1).tolist() for g in data] == [[0, 1, 0], [1, 1]]  # with the isolated node
        assert [g.edge_index.tolist() for g in data] == [[[0, 1], [1, 0]]] * 2
        assert [g.edge_attr.argmax(1).tolist() for g in data] == [[0, 0], [1, 1]]
    assert len(list(folder.iterdir())) == len(TU)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"A": "1, 2\n\n3, 4\n"}, "TOY_A.txt, line 3.*two graphs"),
        ({"A": "0, 1\n"}, "line 1.*outside"),
        ({"A": "1, 2\n2, x\n"}, "TOY_A.txt, line 2"),
        ({"A": "1, 2.5\n"}, "whole"),
        ({"A": ""}, "empty"),
        ({"node_labels": "1\n2\n"}, "TOY_node_labels.txt, line 2.*5 nodes"),
        ({"graph_labels": "a\nb\nc\n"}, "line 3.*2 graphs"),
    ],
)
def test_tu_errors_give_file_and_line(tmp_path, files, message):
    with pytest.raises(ValueError, match=message):
        gnnbx.load_dataset(write_tu(tmp_path, **files))


@pytest.mark.parametrize(
    "change", [*AS_SAVED.values(), lambda s: "My assay\n\n" + s.replace("smiles", " SMILES")]
)
def test_smiles_as_people_save_them(tmp_path, change):
    pytest.importorskip("rdkit")
    (tmp_path / "m.csv").write_bytes(change(CSV + "methane,C,Active\n").encode())
    data = gnnbx.load_dataset(tmp_path / "m.csv")
    assert (data.class_names, data.node_names) == (["active", "inactive"], ["C", "O", "Na", "Cl"])
    assert [(g.num_nodes, g.num_edges, int(g.y)) for g in data] == [
        (3, 4, 0),
        (6, 12, 1),
        (2, 0, 0),
        (1, 0, 0),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [(CSV + "\nbad,C(C,active\n", "m.csv, line 6.*not a valid SMILES"), (CSV + "x,CC,\n", "line 5.*missing"),
     (CSV + "1,2-diol,OCCO,active\n", "line 5.*more cells"), ("smiles,a,b\nC,1,2\n", "label="),
     ("smiles,y\nC,0.3\n", "measurements"), ("a,b\n1,2\n", "no header")],
)  # fmt: skip
def test_smiles_errors_name_their_cause(tmp_path, text, message):
    pytest.importorskip("rdkit")
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        gnnbx.load_dataset(tmp_path / "m.csv")


def test_a_set_is_downloaded_once_and_its_absence_is_explained(tmp_path, monkeypatch):
    shutil.make_archive(tmp_path / "served" / "TOY", "zip", write_tu(tmp_path / "toy"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(sources, "TU_URL", f"http://127.0.0.1:{server.server_port}/{{}}.zip")
        monkeypatch.setenv("GNNBX_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert len(gnnbx.load_dataset("TOY")) == 2
        with pytest.raises(FileNotFoundError, match="OTHER.zip.*GNNBX_DATA"):
            gnnbx.load_dataset("OTHER")
        server.shutdown()
    assert len(gnnbx.load_dataset("TOY")) == 2
