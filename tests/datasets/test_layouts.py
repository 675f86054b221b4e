import re
from itertools import product

import pytest

import palmlib as pl
from palmlib.datasets.layouts import find_samples


def labels(folder, pattern=None):
    table = find_samples(folder, pattern)
    return {
        row.path.removeprefix(f"{folder}/"): (row.palm, row.session, row.sample, row.light)
        for row in table.itertuples()
    }


@pytest.mark.parametrize(
    "expected",
    [
        {"ROI Database/NIR/NIR/0007/2_03_s.jpg": ("0007", 2, 3, "nir")},
        {"Red/0001/1_01.jpg": ("0001", 1, 1, "red"), "blue/0001/1_01.JPG": ("0001", 1, 1, "blue")},
        {"Multispectral_I/001/1_06_s.bmp": ("001", 1, 6, "nir")},
        {
            "images/001_l_460_03.jpg": ("001_l", 1, 3, "460"),
            "images/001_r_WHT_04.JPG": ("001_r", 2, 4, "white"),
        },
        {
            "0270/0271_m_l_01.jpg": ("0270_l", 1, 1, "white"),
            "0271/0271_m_l_01.jpg": ("0271_l", 1, 1, "white"),
        },
        {"session1/00010.bmp": ("0001", 1, 10, "unknown"), "session2/00011.tiff": ("0002", 2, 1, "unknown")},
        {"PolyU_001_F_01.bmp": ("001", 1, 1, "white"), "PolyU_1_S_2.bmp": ("001", 2, 2, "white")},
        {
            "Segmented/Left/001_1.bmp": ("001_l", 1, 1, "white"),
            "Segmented/Right/001_7.bmp": ("001_r", 1, 7, "white"),
        },
        {"Left Hand/001_2.JPG": ("001_l", 1, 2, "white")},
        {"raw/029-M/029_L_1_2.png": ("029_l", 1, 2, "nir")},
        {
            "wrap/ann/b.png": ("ann", 1, 2, "unknown"),
            "wrap/ann/a.png": ("ann", 1, 1, "unknown"),
            "wrap/007/c.png": ("007", 1, 1, "unknown"),
        },
        {"ann/Red/session 2/5.png": ("ann", 2, 5, "red"), "bo/850nm/session 1/1.png": ("bo", 1, 1, "850")},
        {"s01/left/nir_1.png": ("s01_l", 1, 1, "nir"), "s02/Right/RED_2.png": ("s02_r", 1, 2, "red")},
        {"07/07_s2_3.png": ("07", 2, 3, "unknown"), "08/08_s1_1.png": ("08", 1, 1, "unknown")},
    ],
    ids=lambda expected: next(iter(expected)),
)
def test_layouts_are_recognised(write_rois, expected):
    assert labels(write_rois(expected)) == expected


@pytest.mark.parametrize(
    ("roi", "frame"),
    [
        ("ROI/Red/0001/1_01_s.jpg", "Full/Red/0001/1_01.jpg"),
        ("Segmented/Left/001_1.bmp", "Left Hand/001_1.jpg"),
        ("roi/029-M/029_L_1_2.png", "raw/029-M/029_L_1_2.png"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_database_with_rois_and_frames_gives_its_rois(write_rois, roi, frame):
    assert list(labels(write_rois([roi, frame]))) == [roi]


def test_one_band_folder_knows_its_light(write_rois):
    assert pl.load(write_rois(["Red/0001/1_01_s.jpg"]) / "Red").lights == ["red"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (
            "{palm}_{light}_{sample}",
            {"ann_lee_Red_02.png": ("ann_lee", 1, 2, "red"), "x/007_NIR_1.BMP": ("007", 1, 1, "nir")},
        ),
        (
            "{palm}_IMG__ ({sample}).jpg",
            {"001_IMG__ (1).JPG": ("001", 1, 1, "unknown"), "002_img__(4).jpg": ("002", 1, 4, "unknown")},
        ),
        ("{palm}_*", {"a_x_9.png": ("a", 1, 1, "unknown"), "a_x_10.png": ("a", 1, 2, "unknown")}),
        ("{session}\\{palm}-{hand}", {"2024-11-02/a-L.png": None}),
        (
            "{session}/{palm}_{hand}",
            {
                "2024-11-02/a_L.png": ("a_l", 2, 1, "unknown"),
                "2024-9-30/a_right.png": ("a_r", 1, 1, "unknown"),
            },
        ),
    ],
)
def test_patterns(write_rois, pattern, expected):
    expected = {name: value or ("a_l", 1, 1, "unknown") for name, value in expected.items()}
    assert labels(write_rois(expected), pattern) == expected


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("{person}_{sample}", r"\{person\}.*\{palm\}"), ("{sample}", "must say"), ("{palm}-x", "a_1.png")],
)
def test_a_wrong_pattern_is_explained(write_rois, pattern, cause):
    with pytest.raises(pl.PalmError, match=cause):
        pl.load(write_rois(["a_1.png"]), pattern)


def test_an_unknown_layout_shows_what_was_found_and_a_pattern_that_works(write_rois):
    folder = write_rois(["01_red_1.png", "01_red_2.png", "02_nir_1.png"])
    with pytest.raises(
        pl.PalmError, match=r"(?s)3 pictures.*01_red_1.png.*--pattern '\{palm\}_\{light\}_\{sample\}'"
    ):
        pl.load(folder)


@pytest.mark.parametrize(
    "splits", [("train", "test"), ("Left", "Right"), ("session1", "session2"), ("red", "nir")]
)
def test_folders_that_are_not_palms_are_not_taken_for_palms(write_rois, splits):
    with pytest.raises(pl.PalmError, match="cannot tell which palm"):
        pl.load(write_rois([f"{split}/p{n}x.png" for split in splits for n in (1, 2)]))


def test_pictures_that_do_not_fit_are_named(write_rois):
    with pytest.warns(UserWarning, match="logo.png"):
        assert len(pl.load(write_rois(["a/1.png", "b/1.png", "logo.png"]))) == 2


def test_two_copies_of_a_database_are_refused(write_rois):
    with pytest.raises(pl.PalmError, match=r"print/session1.*vein/session1"):
        pl.load(write_rois(["print/session1/00001.bmp", "vein/session1/00001.bmp"]))


def test_ids_that_differ_only_in_case_are_refused(write_rois):
    with pytest.raises(pl.PalmError, match="letter case"):
        pl.load(write_rois(["P1_1.png", "p1_2.png"]), "{palm}_{sample}")


def test_a_wrong_path_is_an_error(tmp_path):
    for path, cause in [(tmp_path / "nowhere", "no such folder"), (tmp_path, "no pictures"), ("", "empty")]:
        with pytest.raises(pl.PalmError, match=cause):
            pl.load(path)


def test_one_stray_file_does_not_cost_the_others_their_labels(write_rois):
    names = [
        f"{palm}/{light}_s{session}_1.png" for palm in "ab" for light in ("red", "nir") for session in "12"
    ]
    with pytest.warns(UserWarning, match="preview.png"):
        data = pl.load(write_rois([*names, "a/preview.png"]))
    assert (data.lights, data.sessions, len(data)) == (["red", "nir"], [1, 2], 8)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("{who}_{light}_s{visit}_{shot}", "{palm}_{light}_{session}_{sample}"),
        ("{light}-{who} {visit} ({shot})", "{light}-{palm} {session} ({sample})"),
        ("{who}{shot}", "{palm}{sample}"),
    ],
)
def test_the_suggested_pattern_is_drawn_from_all_names(write_rois, name, pattern):
    labels = product(["ann", "Bob", "cy"], ["red", "NIR"], "12", "123")
    names = {name.format(who=a, light=b, visit=c, shot=d) + ".png" for a, b, c, d in labels}
    with pytest.raises(pl.PalmError, match=re.escape(f"--pattern '{pattern}'")):
        pl.load(write_rois(names))


def test_a_pattern_with_too_few_fields_is_refused(write_rois):
    folder = write_rois(["ann_red_s1_1.png", "ann_nir_s1_1.png", "bob_red_s1_1.png"])
    with pytest.raises(pl.PalmError, match="holds a light, as 'ann_nir' does"):
        pl.load(folder, "{palm}_{light}_{sample}")
