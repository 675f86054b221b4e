import cv2
import numpy as np
import pandas as pd
import pytest

import palmlib as pl

PATTERN = "{palm}_{light}_{sample}"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def write(tmp_path):
    def write_frames(frames):
        for name, frame in frames.items():
            file = tmp_path / "hands" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(cv2.imencode(file.suffix, frame)[1].tobytes())
        return tmp_path / "hands"

    return write_frames


@pytest.fixture
def hands(write, hand):
    frames = {
        f"{palm}_{light}_{sample}.bmp": hand(index, light, sample)[0]
        for index, palm in enumerate(["007", "=掌"])
        for light in ("green", "red")
        for sample in (1, 2)
    }
    folder = write(frames | {"007_red_3.bmp": frames["007_red_1.bmp"], "=掌_red_3.bmp": 0 * hand()[0]})
    (folder / "007_red_4.bmp").write_bytes(b"BM cut short")
    return folder


@pytest.mark.filterwarnings("ignore:.*(gave no ROI|duplicate)")
def test_the_cropped_folder_loads_as_the_frames_do(hands, tmp_path, palmlib_command):
    before = contents(hands)
    code, printed = palmlib_command("roi", hands, "--out", tmp_path / "rois", "--pattern", PATTERN)
    assert (code, "Cropped 9 of 11" in printed, contents(hands)) == (0, True, before)
    rois, frames = pl.load(tmp_path / "rois"), pl.load(hands, PATTERN)
    assert rois.fingerprint() == frames.fingerprint()
    assert rois.samples["registered"].tolist() == frames.samples["registered"].tolist()
    assert len(rois.duplicates()) == 1
    columns = ["palm", "session", "sample", "light", "step", "cause"]
    assert rois.failures[columns].to_numpy().tolist() == frames.failures[columns].to_numpy().tolist()
    assert rois.failures["step"].tolist() == ["read", "segment"]
    assert pl.evaluate(rois, "compcode", ["red"])["failures_to_acquire"].tolist() == [2]
    assert pl.load(tmp_path / "rois", lights=["green"]).failures.empty
    sheets = sorted(file.name for file in (tmp_path / "rois" / "_review").iterdir())
    assert sheets == ["doubtful-0001.jpg", "failed-0001.jpg", "located-0001.jpg"]


def test_a_manifest_keeps_its_source_depth_and_unregistered_bands(write, hand, tmp_path, palmlib_command):
    green, red = (hand(0, light)[0].astype(np.uint16) * 16 for light in ("green", "red"))
    folder = write({"a.png": green, "b.png": np.rot90(red, 2)})
    (tmp_path / "lists").mkdir()
    manifest = tmp_path / "lists" / "m.csv"
    manifest.write_text(
        "path,palm,light,source\n../hands/a.png,x,green,simulated\n../hands/b.png,x,red,simulated"
    )
    assert palmlib_command("roi", manifest, "--out", tmp_path / "rois", "--bit-depth", 12)[0] == 0
    data = pl.load(tmp_path / "rois")
    assert (data.source, data.samples["registered"].tolist()) == ("simulated", [False, False])
    expected = pl.extract_roi(pl.read_image(folder / "a.png", bit_depth=12))
    np.testing.assert_allclose(data.rois("green")[0], expected, atol=0.01)


def test_plain_photographs_keep_their_names(write, hand, tmp_path, palmlib_command):
    frame = hand()[0]
    folder = write(
        {"me.jpg": frame, "me.png": frame, "trip/day 1/you.jpg": hand(1)[0], "wall.jpg": 0 * frame}
    )
    code, printed = palmlib_command("roi", folder, "--out", tmp_path / "rois")
    assert (code, "--pattern" in printed) == (0, True)
    assert pl.images.find_pictures(tmp_path / "rois") == ["me.png", "me~2.png", "trip/day 1/you.png"]
    assert pd.read_csv(tmp_path / "rois" / "failures.csv")["frame"].tolist() == ["wall.jpg"]
    with pytest.warns(UserWarning, match="wall.jpg"):
        assert len(pl.load(tmp_path / "rois", "{palm}")) == 3


@pytest.mark.parametrize("out", ["hands", "hands/rois", ".", "link", "notes", "notes/mine.txt"])
def test_nothing_of_the_users_is_written_over(hands, tmp_path, palmlib_command, out):
    (tmp_path / "link").symlink_to(hands)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "mine.txt").write_text("mine")
    before = contents(tmp_path)
    code, printed = palmlib_command("roi", hands, "--out", tmp_path / out, "--pattern", PATTERN)
    assert (code, "--out" in printed, contents(tmp_path)) == (1, True, before)


def test_an_earlier_result_is_replaced_only_while_it_is_untouched(hands, tmp_path, palmlib_command):
    out = tmp_path / "rois"
    command = ("roi", hands, "--out", out, "--pattern", PATTERN)
    palmlib_command(*command)
    (hands / "007_red_3.bmp").unlink()
    assert palmlib_command(*command)[0] == 0
    assert not (out / "007_red_3.png").exists()
    (out / "manifest.csv").write_text("edited")
    before = contents(out)
    code, printed = palmlib_command(*command)
    assert (code, "manifest.csv was added or changed" in printed, contents(out)) == (1, True, before)


def test_a_run_with_nothing_to_crop_leaves_nothing(write, write_rois, tmp_path, palmlib_command):
    for folder, cause in [
        (write({"a.png": np.zeros((90, 160), np.uint8)}), "blank"),
        (write_rois(["a/1.png", "b/1.png"]), "ROIs already"),
    ]:
        code, printed = palmlib_command("roi", folder, "--out", tmp_path / "rois")
        assert (code, cause in printed, (tmp_path / "rois").exists()) == (1, True, False)


@pytest.mark.filterwarnings("ignore:.*gave no ROI")
def test_the_first_format_is_read_and_a_later_one_refused(write_rois):
    folder = write_rois(["a.png"])
    (folder / "manifest.csv").write_text("path,palm,session,sample,light\na.png,01,1,1,red\n")
    (folder / "failures.csv").write_text(
        "frame,palm,session,sample,light,step,cause\nb.jpg,01,1,2,red,crop,why\n"
    )
    (folder / "palmlib-roi.json").write_text('{"format": "palmlib roi", "version": 1, "files": {}}')
    assert pl.load(folder).failures.to_numpy().tolist() == [["01", 1, 2, "red", "b.jpg", "crop", "why"]]
    (folder / "palmlib-roi.json").write_text('{"format": "palmlib roi", "version": 2}')
    with pytest.raises(pl.PalmError, match="newer palmlib"):
        pl.load(folder)


@pytest.mark.filterwarnings("ignore:.*(gave no ROI|duplicate)")
def test_a_pattern_given_after_cropping_labels_the_failures(hands, tmp_path, palmlib_command):
    assert palmlib_command("roi", hands, "--out", tmp_path / "rois")[0] == 0
    failures = pl.load(tmp_path / "rois", PATTERN).failures
    assert failures[["palm", "light", "sample"]].to_numpy().tolist() == [["007", "red", 4], ["=掌", "red", 3]]
