"""Every control, driven to both ends."""

import gc

import ipywidgets as ipw
import pytest
from helpers import assert_in_band, plain_probs
from matplotlib.figure import Figure

import gnnbx
from gnnbx import widgets
from gnnbx.datasets.motif import motif_graph


def snapshots(graphs):
    kept = []
    gnnbx.train(graphs, epochs=2, on_epoch=lambda _, model: kept.append(gnnbx.Classifier(model, graphs[:4])))
    return kept


BUILD = {
    "motif": lambda clf, graphs: widgets.motif(),
    "layers": lambda clf, graphs: widgets.layers(clf, graphs[0]),
    "training": lambda clf, graphs: widgets.training(snapshots(graphs), graphs),
    "editor": lambda clf, graphs: widgets.editor(clf),
    "boundary": lambda clf, graphs: widgets.boundary(clf),
    "adjacency": lambda clf, graphs: widgets.adjacency(gnnbx.pretrained("enzymes")),
    "concrete": lambda clf, graphs: widgets.concrete(clf),
    "losses": lambda clf, graphs: widgets.losses(),
    "descent": lambda clf, graphs: widgets.descent(gnnbx.pretrained("enzymes"), (0, 4)),
    "margin": widgets.margin,
    "thickness": widgets.thickness,
    "complexity": lambda clf, graphs: widgets.complexity(clf),
    "prototypes": widgets.prototypes,
    "explorer": lambda clf, graphs: widgets.explorer(clf, graphs).panels["Search"],
}


def ends(control):
    if isinstance(control, ipw.Dropdown):
        return control._options_values[0], control._options_values[-1]
    if isinstance(control, ipw.FloatLogSlider):
        return control.base**control.min, control.base**control.max
    return control.min, control.max


@pytest.mark.parametrize("name", BUILD)
def test_each_control_changes_the_picture(name, motif, motif_graphs):
    panel = BUILD[name](motif, motif_graphs)
    assert "cannot work" not in panel.message and "image/png" in panel._repr_mimebundle_()
    for key, control in panel.controls.items():
        first, pictures = control.value, []
        for value in ends(control):
            control.value = value
            pictures.append(bytes(panel.image.value))
        assert pictures[0] != pictures[1] and "Working" not in panel.status.value, key
        control.value = first


def test_bad_settings_give_a_message_and_recover(motif):
    panel, shown = widgets.descent(motif), []
    panel.status.observe(lambda change: shown.append(change.new), "value")
    panel.controls["iteration"].value = 5
    assert not any("Working" in text for text in shown)  # it only redraws
    panel.controls["p_min"].value = 0.55
    assert "Working" in shown[-2] and "empty" in shown[-1]
    panel.controls["p_min"].value = 0.4
    assert "cannot work" not in panel.message


def test_the_editor_edits_and_figures_do_not_pile_up(motif):
    def figures():
        gc.collect()
        return sum(type(item) in Figure.__subclasses__() for item in gc.get_objects())

    start = motif_graph(0, 5)
    editor = widgets.editor(motif, start)
    before = figures()
    for node, other in [(5, 8), (6, 7)]:
        editor.controls["node"].value = node
        editor.toggles[other].value = True
    assert editor.graph.num_edges == start.num_edges + 4 and "says HouseX" in editor.message
    editor.kind.value = 4
    assert editor.graph.x[6, 4] == 1 and editor.result.allclose(plain_probs(motif.model, [editor.graph])[0])
    editor.reset.click()
    assert editor.graph.x.equal(start.x) and "says House;" in editor.message and figures() == before


def test_the_explorer_opens_every_tab_and_hands_its_work_back(motif, motif_graphs):
    explorer = widgets.explorer(motif, motif_graphs)
    for index, title in enumerate(explorer.titles):
        explorer.selected_index = index
        assert "cannot work" not in explorer.panels[title].message
    explorer.panels["Search"].controls["seed"].value = 3
    again = gnnbx.boundary_graphs(motif, **explorer.settings)
    assert [g.edge_index.tolist() for g in again.graphs] == [g.edge_index.tolist() for g in explorer.graphs]
    assert_in_band(plain_probs(motif.model, explorer.graphs))
