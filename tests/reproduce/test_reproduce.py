import json
import re
import subprocess
import sys
from pathlib import Path

import cv2
import nbformat
import pandas as pd
import papermill
import pytest

import palmlib as pl
from palmlib.reproduce.notebooks import STUDIES, find_notebooks
from palmlib.reproduce.parameters import literals

ROOT = Path(__file__).parents[2]
PARAMETERS = 'data = ""\nlabel = "x"\nfail = False\nout = ""'
STUDY = """
import pandas as pd
from palmlib.reproduce import Study
study = Study("tiny", out)
study.table(f"table_{len(label)}", pd.DataFrame({"label": [label]}), caption="A.", source="simulated")
study.verdict(label)
assert not fail, "the cause"
"""


@pytest.fixture
def tiny(tmp_path):
    folder = tmp_path / "{edited}"
    folder.mkdir()
    code = nbformat.v4.new_code_cell
    cells = [
        nbformat.v4.new_markdown_cell("# Tiny"),
        code(PARAMETERS, metadata={"tags": ["parameters"]}),
        code(STUDY),
    ]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), folder / "01_tiny.ipynb")
    return folder


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_on_files_writes_the_whole_folder_from_any_directory(tmp_path, monkeypatch, palmlib_command):
    data = pl.simulate(3, samples=4, lights=["red", "green", "blue"])
    for row, roi in zip(data.samples.itertuples(), data.read(data.samples), strict=True):
        path = tmp_path / f"007/{row.light}/{row.palm}/{row.session}_0{row.sample}_s.bmp"
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(path, roi)
    # A user-level kernel must not take the notebook elsewhere.
    (tmp_path / "jupyter/kernels/python3").mkdir(parents=True)
    (tmp_path / "jupyter/kernels/python3/kernel.json").write_text('{"argv": ["false"], "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.chdir(tmp_path)
    code, printed = palmlib_command("reproduce", "--data", "007", "--only", "illumination")
    assert code == 0, printed
    table = pd.read_csv("results/tables/illumination.csv").set_index("light")
    assert table.index.tolist() == list(pl.lights.PAPER_LIGHTS)
    assert set(table.total) == {2 * 3 * 5} and set(table.source) == {"real"}
    assert set(table.index[table.image == "mixed"]) == set(pl.lights.COMPOSITES)
    assert table.published["yellow"] == 97.8777
    run = json.loads(Path("results/run.json").read_text())
    assert run["fingerprint"] == {"007": pl.load("007").fingerprint()} and run["seed"] == 0
    page = Path("results/index.html").read_text()
    assert page.index("shows biometric images") < page.index("Verdicts") < page.index("<img")
    links = [link for link in re.findall(r'(?:href|src)="([^"]+)"', page) if link[0] != "#"]
    assert links and all(Path("results", link).is_file() for link in links)
    assert "72 real images of 3 palms" in Path("results/methods.tex").read_text()


def test_a_failed_run_changes_nothing_and_a_good_one_replaces_only_its_own(tiny, tmp_path, palmlib_command):
    out = tmp_path / "out"
    command = ("reproduce", "--notebooks", tiny, "--only", "tiny", "--out", out)
    assert palmlib_command(*command, "--set", "label=007", "--set", "fail=false")[0] == 0
    assert "007,simulated" in (out / "tables/table_3.csv").read_text()
    (out / "tables/mine.csv").write_text("mine")
    before = contents(out)
    code, printed = palmlib_command(*command, "--set", "fail=true")
    assert code == 1 and "notebook 'tiny'" in printed and "the cause" in printed
    assert contents(out) == before
    assert palmlib_command(*command, "--set", "label=<b>=")[0] == 0
    assert sorted(path.name for path in (out / "tables").iterdir()) == [
        "mine.csv",
        "table_4.csv",
        "table_4.tex",
    ]
    assert "<dd>&lt;b&gt;=</dd>" in (out / "index.html").read_text()


def test_a_file_edited_since_the_last_run_is_kept(tiny, tmp_path, palmlib_command):
    command = ("reproduce", "--notebooks", tiny, "--only", "tiny", "--out", tmp_path / "out")
    palmlib_command(*command)
    (tmp_path / "out/methods.tex").write_text("in my words")
    assert "methods.tex moved to" in palmlib_command(*command)[1]
    assert [file.read_text() for file in tmp_path.glob("out/edited-*/*")] == ["in my words"]


def test_a_study_that_the_data_cannot_serve_does_not_cost_the_others(tiny, tmp_path, palmlib_command):
    notebook = nbformat.read(tiny / "01_tiny.ipynb", as_version=4)
    notebook.cells[2].source = "from palmlib.errors import ProtocolError\nraise ProtocolError('it needs red')"
    nbformat.write(notebook, tiny / "02_needy.ipynb")
    command = ("reproduce", "--notebooks", tiny, "--out", tmp_path / "out", "--only", "needy")
    assert palmlib_command(*command, "tiny")[0] == 0
    assert "Not run, as it needs red" in (tmp_path / "out/index.html").read_text()
    assert (tmp_path / "out/tables/table_1.csv").exists()
    code, printed = palmlib_command(*command)
    assert code == 1 and "cannot run on these data: it needs red" in printed


def test_a_version_one_run_folder_keeps_its_studies(tiny, tmp_path, palmlib_command):
    study = {
        "name": "old",
        "title": "Old",
        "verdicts": ["It held."],
        "versions": {"palmlib": "0.1.0", "python": "3.14"},
    }
    (tmp_path / "run.json").write_text(json.dumps({"format": 1, "studies": [study]}))
    assert palmlib_command("reproduce", "--notebooks", tiny, "--only", "tiny", "--out", tmp_path)[0] == 0
    assert "It held." in (tmp_path / "index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--data", "nowhere"], "nowhere: no such folder"),
        (["--vein-data", ""], "path is empty"),
        (["--only", "tilt", "ilumination"], "'ilumination'.*illumination"),
        (["--set", "plams=3"], "'plams'.*palms"),
        (["--set", "palms=many"], "'palms' takes a value like"),
        (["--data", "set", "--only", "tilt"], "--vein-data"),
        (["--out", "site"], "index.html is not from an earlier run"),
    ],
)
def test_a_mistake_stops_the_run_before_it_starts(
    arguments, cause, tmp_path, monkeypatch, write_rois, palmlib_command
):
    monkeypatch.chdir(tmp_path)
    write_rois(["a/1.png", "b/1.png"])
    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    code, printed = palmlib_command("reproduce", *arguments)
    assert code == 1 and re.search(cause, printed)
    assert not Path("results").exists() and contents(Path("site")) == {Path("index.html"): b"mine"}


def test_papermill_alone_also_refuses_a_misspelt_parameter(tiny, tmp_path):
    notebook = (tiny / "01_tiny.ipynb").rename(tmp_path / "tiny.ipynb")
    with pytest.raises(papermill.PapermillExecutionError, match="'lable'; the parameters are data, label"):
        papermill.execute_notebook(notebook, None, {"lable": "y"}, progress_bar=False)


@pytest.mark.parametrize(("shown", "exit_code"), [("97.25", 0), ("97.26", 1)])
def test_a_changed_number_in_a_notebook_fails_the_check(tmp_path, shown, exit_code):
    cell = nbformat.v4.new_code_cell("97.25", execution_count=1)
    cell.outputs = [nbformat.v4.new_output("execute_result", {"text/plain": shown}, execution_count=1)]
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "a.ipynb")
    options = ["--nbval", "--nbval-current-env", "--nbval-sanitize-with", ROOT / "tests/nbval_sanitize.cfg"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "a.ipynb"], cwd=tmp_path, capture_output=True
    )
    assert result.returncode == exit_code


@pytest.mark.parametrize("name", STUDIES)
def test_committed_notebooks_hold_simulated_results_to_compare(name):
    cells = [cell for cell in nbformat.read(find_notebooks()[name], 4).cells if cell.cell_type == "code"]
    assert literals(cells[0].source)["data"] == ""
    assert all(cell.execution_count for cell in cells)
    outputs = json.dumps([cell.outputs for cell in cells])
    assert "Verdict." in outputs and "Real data" not in outputs


def test_copying_the_notebooks_keeps_an_edited_one(tmp_path, palmlib_command):
    (tmp_path / "03_tilt.ipynb").write_text("edited")
    assert palmlib_command("notebooks", tmp_path)[0] == 0
    assert find_notebooks(tmp_path).keys() == find_notebooks().keys()
    assert (tmp_path / "03_tilt.ipynb").read_text() == "edited"
