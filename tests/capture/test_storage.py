import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import palmlib as pl
from palmlib.capture import Cube, Frame, save_cube
from palmlib.capture.storage import session_folder
from palmlib.datasets.cubes import read_cubes
from palmlib.errors import CaptureError, DataError, InputError
from palmlib.images import find_pictures

VERSION_1 = """{"format": "palmlib cube", "version": 1, "palm": "007", "session": 2, "sample": 3,
"source": "real", "bit_depth": 12, "device": {}, "checks": {}, "software": "palmlib 0.1.0",
"frames": [{"light": "nir", "file": "nir.png", "bytes": 3, "levels": {"nir": 1.0}, "exposure_ms": 8.0,
"time": "2025-01-31T09:00:00.000+00:00"}]}"""


def make_cube(bit_depth=12, source="real", seed=0):
    counts = np.random.default_rng(seed).integers(2**bit_depth, size=(2, 6, 8))
    counts = counts.astype(np.uint8 if bit_depth == 8 else np.uint16)
    time = datetime(2025, 1, 31, 9, tzinfo=UTC)
    frames = {
        light: Frame(raw, {light: 1.0}, 2.5, time) for light, raw in zip(["red", "nir"], counts, strict=True)
    }
    return Cube(frames, bit_depth, source, {"camera": {"serial": "0042"}})


def read(folder):
    return read_cubes(folder, find_pictures(folder))


@pytest.mark.parametrize("bit_depth", [8, 10, 16])
def test_frames_are_lossless_and_recorded(tmp_path, bit_depth):
    cube = make_cube(bit_depth)
    folder = save_cube(cube, tmp_path, palm="007", session=2)
    assert folder == tmp_path / "palm-007/session-2/sample-001"
    assert np.array_equal(cv2.imread(str(folder / "nir.png"), cv2.IMREAD_UNCHANGED), cube.frames["nir"].raw)
    record = json.loads((folder / "cube.json").read_text())
    assert (record["version"], record["bit_depth"], record["device"]) == (1, bit_depth, cube.device)
    expected = {"light": "red", "exposure_ms": 2.5, "time": "2025-01-31T09:00:00.000+00:00"}
    assert record["frames"][0].items() >= expected.items()


@pytest.mark.filterwarnings("error")
def test_a_version_1_cube_is_read_through_wrapper_folders_and_alone(tmp_path):
    cube = tmp_path / "copy/掌纹/renamed"
    cube.mkdir(parents=True)
    (cube / "cube.json").write_text(VERSION_1)
    (cube / "nir.png").write_bytes(b"png")
    row = {"path": str(cube / "nir.png"), "palm": "007", "session": 2, "sample": 3, "light": "nir"}
    (cube / "raw").mkdir()
    (cube / "raw/nir.png").write_bytes(b"uncorrected")
    for folder in (tmp_path, cube):
        assert read(folder).to_dict("records") == [row | {"bit_depth": 12, "source": "real"}]


def test_a_version_1_database_keeps_opening():
    """The folder was stored by palmlib 0.1.0, from a simulated hand. Never write it anew."""
    dataset = pl.load(Path(__file__).with_name("database_v1"))
    labels = dataset.samples[["palm", "session", "sample", "light"]].to_numpy().tolist()
    assert labels == [["007/L", 2, 1, "blue"], ["007/L", 2, 1, "nir"]]
    assert (dataset.source, dataset.rois("nir").shape) == ("simulated", (1, 128, 128))
    counts = cv2.imread(dataset.samples["path"][0], cv2.IMREAD_UNCHANGED)
    assert np.allclose(dataset.frames("blue")[0], counts / 4095 * 255, atol=0.51)


@pytest.mark.parametrize(("depth", "name"), [(0, "sample-009"), (1, "session-2"), (2, "palm-008")])
def test_a_renamed_folder_does_not_keep_its_old_label_in_silence(tmp_path, depth, name):
    cube = save_cube(make_cube(), tmp_path, palm="007", session=1)
    folder = [cube, *cube.parents][depth]
    folder.rename(folder.with_name(name))
    with pytest.raises(DataError, match=f"{name}.* belongs in palm-007/session-1/sample-001"):
        read(tmp_path)


def test_other_pictures_are_no_cubes(tmp_path):
    (tmp_path / "1.png").touch()
    assert read(tmp_path) is None
    save_cube(make_cube(), tmp_path, palm="a", session=1)
    with pytest.warns(UserWarning, match=r"no captured cube: 1\.png"):
        assert len(read(tmp_path)) == 2


def test_ids_stay_text_and_apart(tmp_path):
    palms = ["007", "7", "../x", "___x", "Ann", "ann", "ANN", "=1+1", "<b>", "掌纹", "掌心", "..", "a" * 200]
    folders = [save_cube(make_cube(), tmp_path / "out", palm=palm, session=1) for palm in palms]
    assert len({str(folder).casefold() for folder in folders}) == len(palms)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert set(read(tmp_path)["palm"]) == set(palms)


@given(st.text(min_size=1, max_size=50).filter(lambda text: text.isprintable() and text == text.strip()))
def test_any_id_gives_a_plain_folder(palm):
    _, name, _ = session_folder("out", palm, 1).parts
    assert set(name) <= set("abcdefghijklmnopqrstuvwxyz0123456789_-~")


@pytest.mark.parametrize(("palm", "session"), [(7, 1), ("", 1), ("7 ", 1), ("a\n", 1), ("a", 0), ("a", "1")])
def test_bad_labels_are_refused(tmp_path, palm, session):
    with pytest.raises(InputError, match=r"palm ID|session"):
        save_cube(make_cube(), tmp_path, palm=palm, session=session)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_only_the_owner_can_read(tmp_path):
    umask = os.umask(0)
    try:
        save_cube(make_cube(), tmp_path / "out", palm="a", session=1)
    finally:
        os.umask(umask)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")} == {0o600, 0o700}


def test_writers_at_once_never_replace_each_other(tmp_path):
    def store(seed):
        return save_cube(make_cube(seed=seed), tmp_path, palm="a", session=1)

    with ThreadPoolExecutor(6) as pool:
        folders = list(pool.map(store, range(18)))
    for seed, folder in enumerate(folders):
        stored = cv2.imread(str(folder / "red.png"), cv2.IMREAD_UNCHANGED)
        assert np.array_equal(stored, make_cube(seed=seed).frames["red"].raw)
    assert sorted(set(read(tmp_path)["sample"])) == list(range(1, 19))


def test_simulated_and_real_palms_are_not_mixed(tmp_path):
    save_cube(make_cube(source="simulated"), tmp_path, palm="a", session=1)
    assert set(read(tmp_path)["source"]) == {"simulated"}
    with pytest.raises(CaptureError, match="holds simulated palms"):
        save_cube(make_cube(), tmp_path, palm="b", session=1)


def test_abandoned_partial_cubes_are_ignored_and_later_deleted(tmp_path):
    folder = save_cube(make_cube(), tmp_path, palm="a", session=1)
    for name in (".partial-old", ".partial-new"):
        shutil.copytree(folder, tmp_path / name)
    os.utime(tmp_path / ".partial-old", (0, 0))
    assert len(read(tmp_path)) == 2
    save_cube(make_cube(), tmp_path, palm="a", session=1)
    assert [path.name for path in tmp_path.glob(".*")] == [".partial-new"]


def rewrite(old, new):
    return lambda cube: (cube / "cube.json").write_text((cube / "cube.json").read_text().replace(old, new))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda cube: (cube / "red.png").unlink(), "red.png is missing"),
        (lambda cube: [path.unlink() for path in cube.glob("*.png")], "red.png is missing"),
        (lambda cube: os.truncate(cube / "nir.png", 20), "nir.png has 20 bytes"),
        (lambda cube: (cube / "cube.json").unlink(), "cube.json: No such file"),
        (lambda cube: os.truncate(cube / "cube.json", 20), "not valid JSON"),
        (rewrite('"palm": "a"', '"palm": 7'), "no valid 'palm'"),
        (rewrite("red.png", "../sample-001/red.png"), "is missing"),
        (rewrite('"version": 1', '"version": 2'), "version 2.*upgrade"),
    ],
)
def test_a_damaged_cube_is_named(tmp_path, damage, message):
    damage([save_cube(make_cube(), tmp_path, palm="a", session=1) for _ in range(2)][1])
    with pytest.raises(DataError, match=f"sample-002 .*{message}"):
        read(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="forks, which is only safe on Linux")
def test_after_kill_9_every_finished_cube_loads_and_no_partial_one(producer):
    # In a fresh process, since forking this one would copy locks that other tests' threads hold.
    script = Path(__file__).parents[2] / "benchmarks/capture_kill.py"
    found = json.loads(subprocess.check_output([sys.executable, script, "8"], timeout=900))
    assert found["loaded"] >= 8
    assert (found["lost"], found["partial"]) == (0, 0)
