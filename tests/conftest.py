import os
import warnings
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_set():
    """Return a function from a real set's name to its folder under $PALM_DATA."""
    root = Path(os.environ.get("PALM_DATA", "~/palm-data")).expanduser()

    def find(name):
        if not (root / name).is_dir():
            pytest.skip(f"{name} is not under $PALM_DATA")
        return root / name

    return find


@pytest.fixture
def write_rois(tmp_path):
    """Return a function that writes a distinct textured ROI under each name, and returns the folder."""
    rng = np.random.default_rng(0)

    def write(names, folder="set", size=(128, 128)):
        for name in names:
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            texture = cv2.GaussianBlur(rng.normal(size=size), (0, 0), 1.5)
            path.write_bytes(cv2.imencode(path.suffix, (128 + 100 * texture).astype(np.uint8))[1].tobytes())
        return tmp_path / folder

    return write


@pytest.fixture
def palmlib_command(capsys, monkeypatch):
    """Return a function that runs the command line and returns its exit code and all that it printed."""
    from palmlib.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["palmlib", *map(str, arguments)])
        with warnings.catch_warnings(action="always"), pytest.raises(SystemExit) as stop:
            main()
        printed = "".join(capsys.readouterr())
        code = stop.value.code
        return (1, printed + code) if isinstance(code, str) else (code or 0, printed)

    return run
