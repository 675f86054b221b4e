from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import palmlib as pl
from palmlib.quality import QualityModel, causes
from palmlib.quality.gaussian import Gaussian

SCORES = ["qm", "qn", "qh", "q", "utility"]


@pytest.fixture(scope="module")
def rois():
    return pl.simulate(3, sessions=1, samples=1, lights=["nir"]).rois()


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def score(palmlib_command):
    """Return a function that runs the command and returns its CSV file, indexed by path."""

    def run(*arguments):
        code, printed = palmlib_command("quality", *arguments, "--out", "scores/all.csv")
        assert code == 0, printed
        table = pd.read_csv("scores/all.csv", index_col="path", keep_default_na=False)
        assert (table[SCORES] >= 0).all(axis=None)  # neither NaN nor blank
        return table

    return run


def save(path, picture):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)


def test_files_and_untidy_folders_score_as_the_function_does(score, rois):
    names = ["set/wrapper/掌纹/é 1.BMP", "set/wrapper/z.tiff", "one.png"]
    for name, picture in zip(names, [rois[0], rois[1], np.dstack([rois[2]] * 3)], strict=True):
        save(name, picture)
    for litter in ("set/Thumbs.db", "set/.DS_Store", "set/__MACOSX/._1.bmp"):
        Path(litter).parent.mkdir(exist_ok=True)
        Path(litter).write_bytes(b"litter")
    table = score("set", "one.png", "./one.png")
    assert sorted(table.index) == sorted(names)
    np.testing.assert_allclose(table.loc[names, SCORES], pl.assess(rois)[SCORES])


def test_bad_pictures_are_named_and_the_others_still_scored(score, rois):
    save("set/good.jpg", rois[0])
    save("set/flat.png", np.full((128, 128), 128, np.uint8))
    save("set/white.png", np.full((128, 128), 255, np.uint8))
    save("set/tiny.png", rois[0, :15, :15])
    save("set/no hand.png", np.zeros((480, 640), np.uint8))
    Path("set/cut.jpg").write_bytes(Path("set/good.jpg").read_bytes()[:900])
    Path("set/empty.bmp").touch()
    table = score("set").rename(lambda path: Path(path).stem)
    assert causes(table["reason"]).to_dict() == {
        "good": "",
        "flat": "no palm texture",
        "white": "saturated",
        "tiny": "wrong size",
        "no hand": "no ROI",
        "cut": "unreadable",
        "empty": "unreadable",
    }
    assert "at least 32" in table.at["tiny", "reason"]
    bad = table.drop("good")
    assert table.at["good", "accept"] and not bad["accept"].any()
    assert (bad["q"] == np.inf).all() and (bad["utility"] < 5).all()


def test_a_whole_hand_is_cropped(score):
    frame = pl.simulate(1, sessions=1, samples=1, lights=["nir"], frames=True).frames()[0]
    save("hand.png", frame)
    table = score("hand.png")
    np.testing.assert_allclose(table[SCORES], pl.assess(pl.extract_roi(frame))[SCORES])
    assert table["accept"].item()


def test_a_folder_of_crops_is_scored_without_its_review_pictures(score, rois):
    save("crops/007/1.png", rois[0])
    save("crops/_review/sheet.png", np.hstack(rois))
    Path("crops/manifest.csv").write_text("path,palm\n007/1.png,007\n")
    assert score("crops").index.tolist() == ["crops/007/1.png"]


def test_12_bit_data_are_right_when_the_depth_is_given_or_recorded_and_never_black(score, rois):
    save("set/deep.png", np.rint(rois[0] * (4095 / 255)).astype(np.uint16))
    assert "--bit-depth" in score("set")["reason"].item()
    given = score("set", "--bit-depth", 12)
    np.testing.assert_allclose(given[["qm", "utility"]], pl.assess(rois[0])[["qm", "utility"]], rtol=0.01)
    Path("set/manifest.csv").write_text("path,palm,bit_depth\ndeep.png,a,12\n")
    pd.testing.assert_frame_equal(score("set"), given)


def test_the_printed_table_has_a_line_a_picture_and_a_summary(palmlib_command, rois):
    save("a.png", rois[0])
    save("b\x1b[2J.png", rois[0] // 20)
    code, printed = palmlib_command("quality", ".")
    header, good, dark, summary = printed.splitlines()[-4:]
    assert code == 0 and header.split() == ["path", *SCORES, "accept", "reason"]
    assert good.endswith("yes") and "too dark: add light" in dark and "\x1b" not in dark
    assert summary == "Accepted 1 of 2; too dark: 1"


def test_a_name_like_a_formula_stays_text(score, rois):
    save("=1+1.png", rois[0])
    assert score("=1+1.png").index.tolist() == ["'=1+1.png"]


def test_an_own_model_changes_the_papers_indices_but_not_utility(score, rois):
    save("a.png", rois[0])
    QualityModel(*(Gaussian(np.zeros(size), np.eye(size)) for size in (36, 16)), 120).save("unit.json")
    changed = score("a.png")[SCORES] != score("a.png", "--model", "unit.json")[SCORES]
    assert changed.iloc[0].tolist() == [False, True, True, True, False]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.png", "missing"], "missing: no such file"),
        (["empty"], "holds no pictures"),
        (["a.png", "--out", "a.png"], ".csv"),
        (["a.png", "--out", "manifest.csv"], "labels"),
        (["a.png", "--model", "a.png"], "not a quality model"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(palmlib_command, rois, arguments, cause):
    save("a.png", rois[0])
    Path("empty").mkdir()
    before = Path("a.png").read_bytes()
    code, printed = palmlib_command("quality", *arguments)
    assert code == 1 and cause in printed
    assert Path("a.png").read_bytes() == before and len(list(Path().iterdir())) == 2


def test_only_earlier_scores_are_overwritten(score, rois, palmlib_command):
    save("one.png", rois[0])
    assert score("one.png").equals(score("one.png"))
    Path("notes.csv").write_text("path,remark\none.png,keep\n")
    code, printed = palmlib_command("quality", "one.png", "--out", "notes.csv")
    assert (code != 0, "something other than quality scores" in printed) == (True, True)
    assert Path("notes.csv").read_text() == "path,remark\none.png,keep\n"
