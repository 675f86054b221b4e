"""Open the explore notebook in JupyterLab in Chromium, all on loopback."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "10_explore.ipynb"
PANELS = ("browse", "reconstruction", "spoil", "errors")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


def find_chromium():
    """Return the browser's path, or None for the one that `playwright install chromium` fetches."""
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def _server(folder):
    for plugin, settings in _SETTINGS.items():
        file = folder / "settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    token = secrets.token_hex()
    own = {
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTER_CONFIG_DIR": "config",
    }
    own |= {"JUPYTERLAB_WORKSPACES_DIR": "workspaces", "JUPYTER_DATA_DIR": "data"}
    environment = {name: str(folder / part) for name, part in own.items()} | {"JUPYTER_TOKEN": token}
    options = ["--no-browser", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser", "--log-level=ERROR"]
    options += ["--LabApp.extension_manager=readonly", "--LabApp.news_url=None"]
    options += ["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=folder, env=os.environ | environment) as server:
        try:
            deadline = time.monotonic() + 120
            while not list(folder.glob("runtime/jpserver-*-open.html")):
                assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            url = json.loads(next(folder.glob("runtime/jpserver-*.json")).read_text())["url"]
            yield f"{url}lab/tree/explore.ipynb?token={token}"
        finally:
            server.terminate()


@contextmanager
def explorer(folder, **parameters):
    """Yield the browser's page once every cell has run."""
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        if "parameters" in cell.metadata.get("tags", []):
            cell.source += "".join(f"\n{name} = {value!r}" for name, value in parameters.items())
    nbformat.write(notebook, folder / "explore.ipynb")
    with _server(folder) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET)
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(120_000)
        page.goto(url)
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu [data-command='runmenu:run-all']").click()
        last, error = page.locator(".palmlib-errors img"), page.locator("[data-mime-type*='error']")
        expect(last.or_(error).first).to_be_attached(timeout=600_000)
        yield page
        browser.close()


def type_into_slider(page, panel, description, value):
    slider = page.locator(f".palmlib-{panel} .widget-slider", has_text=description)
    slider.locator(".widget-readout").fill(str(value))
    page.keyboard.press("Enter")
