"""Install the committed project as users do, and run it outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]
UV = [sys.executable, "-m", "uv"]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", ROOT, "clone", cwd=tmp_path)
    return tmp_path / "clone"


def install(requirement, folder):
    run(*UV, "venv", "--python", sys.executable, "env", cwd=folder)
    run(*UV, "pip", "install", "--python", folder / "env", requirement, cwd=folder)
    return folder / "env" / "bin" / "palmlib"


def check_table_1(run_folder, palms):
    table = pd.read_csv(run_folder / "tables" / "illumination.csv")
    assert table["total"].tolist() == [18 * palms] * 7
    assert "Verdicts" in (run_folder / "index.html").read_text(encoding="utf-8")


def test_a_wheel_reproduces_and_hands_out_its_notebooks(clone, tmp_path):
    run(*UV, "build", "--out-dir", tmp_path / "dist", cwd=clone)  # by way of the source distribution
    shipped = sorted(path.name for path in clone.glob("notebooks/*.ipynb"))
    shutil.rmtree(clone)
    palmlib = install(next(tmp_path.glob("dist/*.whl")), tmp_path)
    run(palmlib, "reproduce", "--set", "palms=8", cwd=tmp_path)
    check_table_1(tmp_path / "results", palms=8)

    run(palmlib, "notebooks", "mine", cwd=tmp_path)
    assert sorted(path.name for path in (tmp_path / "mine").iterdir()) == shipped
    edited = tmp_path / "mine" / "01_illumination.ipynb"
    edited.write_text(
        edited.read_text("utf-8").replace("Is white light the best", "Is my light best"), "utf-8"
    )
    run(
        palmlib,
        "reproduce",
        "--notebooks",
        "mine",
        "--only",
        "illumination",
        "--set",
        "palms=6",
        cwd=tmp_path,
    )
    assert "Is my light best" in (tmp_path / "results" / "index.html").read_text(encoding="utf-8")


def test_a_git_url_reproduces(tmp_path):
    palmlib = install(f"git+{ROOT.as_uri()}", tmp_path)
    run(palmlib, "reproduce", "--only", "illumination", "--set", "palms=6", cwd=tmp_path)
    check_table_1(tmp_path / "results", palms=6)


def test_the_conda_environment_runs_the_notebooks(clone, tmp_path):
    conda = os.environ.get("CONDA_EXE") or next(
        filter(None, map(shutil.which, ("micromamba", "mamba"))), None
    )
    if conda is None:
        pytest.skip("needs conda, mamba or micromamba")
    run(conda, "env", "create", "--yes", "--prefix", tmp_path / "env", "--file", "environment.yml", cwd=clone)
    inside = [conda, "run", "--prefix", tmp_path / "env"]
    run(*inside, "jupyter", "execute", *sorted(clone.glob("notebooks/*.ipynb")), cwd=tmp_path)
    run(*inside, "palmlib", "reproduce", "--only", "illumination", "--set", "palms=6", cwd=tmp_path)
    check_table_1(tmp_path / "results", palms=6)
