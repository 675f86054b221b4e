import pandas as pd
import pytest

import palmlib as pl
from palmlib.datasets import manifests
from palmlib.tables import write_csv

CLEAN = "path,palm,session,light\nx/a.png,007,1,red\nx/b.png,007,2,red\nx/c.png,NA,1,red\n"


@pytest.fixture
def load(write_rois):
    folder = write_rois(["x/a.png", "x/b.png", "x/c.png"])

    def load_text(text, encoding="utf-8"):
        (folder / "manifest.csv").write_bytes(text.encode(encoding))
        return pl.load(folder).samples

    return load_text


def test_ids_stay_text(load):
    assert load(CLEAN)[["palm", "session"]].to_numpy().tolist() == [["007", 1], ["007", 2], ["NA", 1]]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n").replace("/", "\\"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("red", "RED"),
        "My palms, spring,,\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("path,palm,session", "File name,Palm,SESSION"),
        CLEAN.replace(",1,", ",1.0,").replace(",2,", ",2.0,"),
        CLEAN.replace(",1,", ",30 Sep 2024,", 1)
        .replace(",1,", ",2024-09-30,")
        .replace(",2,", ",13/10/2024,"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("red", "red.", 1).replace("red\n", "\uff52\uff45\uff44\n", 1),
    ],
)
def test_a_manifest_as_spreadsheets_save_it_reads_like_the_clean_one(load, text):
    pd.testing.assert_frame_equal(load(text), load(CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("palm", "who"), "columns 'path' and 'palm'"),
        (CLEAN.replace("NA", ""), "line 4: the palm '' is empty"),
        (CLEAN.replace("c.png", "d.png"), r"d\.png \(line 4\)"),
        (CLEAN.replace("c.png", "a.png"), "line 4.*listed twice"),
        (CLEAN.replace("NA", "Lee, Ann"), "line 4: 5 cells under 4"),
        (CLEAN.replace(",1,", ",01/02/2024,").replace(",2,", ",02/01/2024,"), "day or the month"),
        (CLEAN.replace(",2,", ",n/a,"), "line 3: the session 'n/a' is not a whole number"),
        (CLEAN.replace("NA", "#REF!"), "line 4: the palm '#REF!' is a spreadsheet's error"),
        (CLEAN.replace("NA", "007\0"), "line 4: .* control character"),
        ("path,palm\n", "lists no pictures"),
    ],
)
def test_a_fault_is_named_with_its_line(load, text, cause):
    with pytest.raises(pl.PalmError, match=cause):
        load(text)


def test_another_encoding_is_named(load):
    with pytest.raises(pl.PalmError, match="UTF-8"):
        load(CLEAN, "utf-16")


def test_a_manifest_past_the_limit_is_refused(load):
    with pytest.raises(pl.PalmError, match="limit of 1,000,000 rows"):
        load(CLEAN + "a,b\n" * (manifests.MAX_ROWS + 100))


def test_hostile_ids_survive_our_own_csv(write_rois):
    folder = write_rois(["1.png", "2.png", "3.png"])
    ids = ["../x", "=1+1", "<b>"]
    write_csv(pd.DataFrame({"path": ["1.png", "2.png", "3.png"], "palm": ids}), folder / "list.csv")
    data = pl.load(folder / "list.csv")
    assert set(data.palms) == set(ids)


def test_a_column_that_may_hold_the_missing_label_is_named(load):
    with pytest.warns(UserWarning, match="no session column.*'Round'"):
        load(CLEAN.replace("session", "Round"))
