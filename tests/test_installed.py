"""The kit as users meet it: from a wheel, and in a browser."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from gnnbx.storage import write_file

ROOT = Path(__file__).parent.parent
USE_THE_WHEEL = """
import gnnbx, gnnbx.cli, gnnbx.reproduction.tables as tables
assert "site" in gnnbx.__path__[0]
assert len(gnnbx.analyze(gnnbx.pretrained("enzymes"), n=3, pairs=[(0, 4)]).boundaries[0, 4]) == 3
assert len(tables.table2("authors")) == 11
gnnbx.cli.main(["handout", "lessons"])
"""
RUN_ALL = """() => {
    window.ranAll = false;
    window.jupyterapp.commands.execute("notebook:run-all-cells").then(() => { window.ranAll = true });
}"""
SETTINGS = {
    "notebook-extension/tracker": '{"windowingMode": "none"}',
    "apputils-extension/notification": '{"fetchNews": "false"}',
}
READY = """name => {
    const panel = window.jupyterapp?.shell.currentWidget, kernel = panel?.sessionContext?.session?.kernel;
    return panel?.title.label === name
        && kernel?.status === "idle" && kernel.connectionStatus === "connected";
}"""


def test_the_wheel_works_outside_the_checkout(tmp_path, needs):
    needs("hatchling")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([sys.executable, "-c", USE_THE_WHEEL], cwd=tmp_path, env=environment, check=True)
    assert len(list((tmp_path / "lessons").iterdir())) == len(list(ROOT.glob("notebooks/*.ipynb")))


@pytest.fixture
def lab(tmp_path, needs):
    """The address of a `gnnbx lab` with settings of its own."""
    needs("playwright")
    if not shutil.which("chromium") and not os.environ.get("GNNBX_REQUIRE_DEV"):
        pytest.skip("needs chromium on the path")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port, token = spare.getsockname()[1], secrets.token_hex()
    options = [
        "--no-browser",
        "--ip=127.0.0.1",
        f"--port={port}",
        f"--IdentityProvider.token={token}",
        "--LabApp.news_url=",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--LabApp.expose_app_in_browser=True",
    ]
    folders = (
        "JUPYTERLAB_SETTINGS_DIR",
        "JUPYTERLAB_WORKSPACES_DIR",
        "JUPYTER_DATA_DIR",
        "JUPYTER_CONFIG_DIR",
    )
    environment = os.environ | {name: str(tmp_path / name) for name in folders}
    for plugin, text in SETTINGS.items():
        write_file(tmp_path / folders[0] / "@jupyterlab" / f"{plugin}.jupyterlab-settings", text.encode())
    server = subprocess.Popen(
        [sys.executable, "-m", "gnnbx", "lab", tmp_path / "lessons", *options], env=environment
    )
    try:
        for _ in range(400):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.3)
        yield f"http://127.0.0.1:{port}/?token={token}"
    finally:
        server.terminate()
        server.wait(60)


def test_lessons_answer_in_a_real_browser(lab):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 1100})
        page.set_default_timeout(180_000)
        page.goto(lab)
        page.wait_for_function(READY, arg="00_quick_tour.ipynb")
        shown = page.locator(".jp-NotebookPanel").last  # the one that was opened last

        def run(lesson):
            page.evaluate("path => { window.jupyterapp.commands.execute('docmanager:open', {path}) }", lesson)
            page.wait_for_function(READY, arg=lesson)
            page.evaluate(RUN_ALL)
            page.wait_for_function("() => window.ranAll")
            assert not shown.locator("[data-mime-type='application/vnd.jupyter.stderr']").count()

        def changes(action):
            picture = shown.locator("img.widget-image").first
            before = picture.screenshot()
            action()
            for _ in range(100):
                page.wait_for_timeout(300)
                if (
                    "Working" not in shown.locator(".widget-html").first.inner_text()
                    and picture.screenshot() != before
                ):
                    return True
            return False

        def enter(label, value):
            readout = shown.locator(".widget-slider", has=page.get_by_text(label, exact=True)).locator(
                ".widget-readout"
            )
            readout.fill(value)
            readout.press("Enter")

        run("03_what_is_a_boundary.ipynb")
        assert changes(shown.get_by_role("button", name="8", exact=True).click)
        assert changes(lambda: shown.get_by_label("its type").select_option(index=1))
        run("04_adjacency.ipynb")
        assert changes(lambda: enter("threshold", "0"))
        run("07_generating.ipynb")
        assert changes(lambda: enter("τ", "1"))
        assert changes(lambda: enter("s_inc", "2"))
