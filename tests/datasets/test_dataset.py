import shutil

import cv2
import numpy as np
import pytest

import palmlib as pl
from palmlib.errors import ProtocolError

POLYU = [
    f"{band}/000{p}/{s}_0{n}_s.bmp"
    for band in ("Red", "Green", "Blue")
    for p in (1, 2)
    for s in (1, 2)
    for n in (1, 2)
]


def test_rois_come_in_the_order_of_the_rows(write_rois):
    data = pl.load(write_rois(POLYU))
    paths = data.samples[data.samples.light == "red"].path
    np.testing.assert_array_equal(data.rois("RED"), [cv2.imread(path, 0) for path in paths])


def test_a_light_is_read_only_when_needed_and_a_truncated_file_is_named(write_rois):
    folder = write_rois(POLYU)
    broken = folder / "Green/0002/1_02_s.bmp"
    broken.write_bytes(broken.read_bytes()[:5000])
    data = pl.load(folder)
    assert len(data.rois("red")) == 8
    with pytest.raises(pl.PalmError, match="Green/0002/1_02_s"):
        data.rois("green")


def test_composites_are_mixed_from_the_same_cube_and_marked(write_rois):
    data = pl.load(write_rois(POLYU[1:])).with_mixes()
    assert data.lights == list(pl.lights.PAPER_LIGHTS)
    assert data.samples.groupby("light").mixed.all().to_dict() == {
        n: n in pl.lights.COMPOSITES for n in data.lights
    }
    assert [len(data.rows(light)) for light in ("cyan", "yellow")] == [8, 7]
    total = data.rois("red").astype(float) + data.rois("green")[1:] + data.rois("blue")[1:]
    np.testing.assert_allclose(data.select(lights=["white"]).rois(), total / 3, atol=0.5)


def test_a_photographed_light_wins_over_a_mix():
    data = pl.simulate(1, samples=1, lights=["red", "green", "blue", "white"]).with_mixes()
    assert not data.rows("white").mixed.any()
    assert data.rows("yellow").mixed.all()


def test_the_summary_names_gaps_and_duplicates_and_keeps_text_as_text(write_rois):
    folder = write_rois(
        [f"{p}_{light}_{n}.png" for p in ("<b>", "c") for light in ("red", "nir") for n in (1, 2)]
    )
    (folder / "<b>_nir_2.png").unlink()
    shutil.copy(folder / "c_red_1.png", folder / "c_red_2.png")
    data = pl.load(folder, "{palm}_{light}_{sample}")
    assert data.gaps().to_numpy().tolist() == [["<b>", 1, "nir", 1, 2]]
    (copy,) = data.duplicates().itertuples()
    assert copy.image.endswith("c_red_2.png") and copy.copy_of.endswith("c_red_1.png")
    assert len(data.without_duplicates()) == 6
    assert "&lt;b&gt;" in data._repr_html_() and "<td><b>" not in data._repr_html_()


def test_the_fingerprint_follows_the_pictures_and_not_the_folder(write_rois, tmp_path):
    folder = write_rois(POLYU)
    moved = shutil.copytree(folder, tmp_path / "moved")
    assert pl.load(folder).fingerprint() == pl.load(moved).fingerprint()
    write_rois(POLYU[:1], "moved")
    assert pl.load(folder).fingerprint() != pl.load(moved).fingerprint()


@pytest.mark.parametrize("side", [150, 256])
def test_other_sizes_of_roi_are_resized(write_rois, side):
    assert pl.load(write_rois(["a/1.png", "b/1.png"], size=(side, side))).rois().shape == (2, 128, 128)


def test_a_whole_hand_among_rois_is_refused_by_name(write_rois):
    folder = write_rois([f"{palm}/{n}.png" for palm in "ab" for n in range(3)])
    cv2.imwrite(folder / "b/hand.png", pl.simulate(1).select(samples=[1]).frames("red")[0])
    with pytest.raises(pl.PalmError, match=r"hand\.png"):
        pl.load(folder).rois()


def test_load_takes_the_bit_depth(write_rois):
    folder = write_rois(["a/1.png", "b/1.png"])
    expected = pl.load(folder).rois()
    for path in folder.glob("*/1.png"):
        cv2.imwrite(path, np.round(cv2.imread(path, 0) / 255 * 4095).astype(np.uint16))
    np.testing.assert_allclose(pl.load(folder, bit_depth=12).rois(), expected, atol=0.05)
    with pytest.raises(pl.PalmError, match="bit_depth"):
        pl.load(folder).rois()


def test_frames_are_cropped_and_failures_counted(tmp_path):
    frames = pl.simulate(2, sessions=1, samples=2).frames("blue")
    for name, frame in zip(
        ["a_1", "a_2", "b_1", "b_2"], [*frames[:3], np.zeros_like(frames[0])], strict=True
    ):
        cv2.imwrite(tmp_path / f"{name}.png", frame)
    (tmp_path / "b_3.png").write_bytes(b"not a picture")
    with pytest.warns(UserWarning, match=r"2 frame.*b_2\.png.*b_3\.png"):
        data = pl.load(tmp_path, "{palm}_{sample}")
    np.testing.assert_array_equal(data.rois(), [pl.extract_roi(frame) for frame in frames[:3]])
    assert data.failures["sample"].tolist() == [2, 3]
    assert pl.evaluate(data, "compcode").failures_to_acquire.item() == 2


def test_bands_from_separate_placings_count_alone_and_are_never_mixed():
    shots = pl.simulate(1, sessions=1, samples=1)
    red, green = shots.frames("red")[0], np.rot90(shots.frames("green")[0], 2)
    data = pl.Dataset.from_arrays([red, green], "a", light=["red", "green"]).with_mixes()
    assert data.lights == ["green", "red"]
    np.testing.assert_array_equal(data.rois("green")[0], pl.extract_roi(green))


def test_arrays_keep_their_labels():
    rois = pl.simulate(2, sessions=1, samples=2).rois("nir")
    data = pl.Dataset.from_arrays(rois, palm=[10, 2, 10, 2], light="NIR")
    assert data.samples[["palm", "sample"]].to_numpy().tolist() == [["2", 1], ["2", 2], ["10", 1], ["10", 2]]
    np.testing.assert_array_equal(data.rois("nir"), rois[[1, 3, 0, 2]])
    with pytest.raises(pl.PalmError, match="4 images but 3 palm labels"):
        pl.Dataset.from_arrays(rois, palm=[1, 2, 3])


def test_a_simulated_palm_does_not_depend_on_the_rest_of_the_set():
    few, more = pl.simulate(2, samples=2, lights="red"), pl.simulate(3, samples=2)
    np.testing.assert_array_equal(few.rois(), more.half(1).rois("red"))
    assert not np.array_equal(few.rois(), pl.simulate(2, 1, samples=2).rois("red"))


def test_what_a_set_lacks_is_named():
    data = pl.simulate(2, samples=1, lights=["red", "green"])
    with pytest.raises(pl.PalmError, match="only green, red; with_mixes"):
        data.rois("yellow")
    with pytest.raises(pl.PalmError, match="no session 3"):
        data.select(sessions=[3])


def test_a_mix_goes_when_one_of_its_primaries_does():
    data = pl.simulate(3, sessions=1, samples=3, lights=["green", "red"])
    rois = data.read(data.samples)
    rois[1], rois[-1] = rois[0], 255  # a green copy, and a saturated red
    labels = data.samples
    yellow = (
        pl.Dataset.from_arrays(rois, labels.palm, light=labels.light).with_mixes().select(lights="yellow")
    )
    assert [len(yellow), len(yellow.without_duplicates()), len(yellow.accepted())] == [9, 8, 8]
    assert pl.evaluate(yellow.accepted().without_duplicates(), "compcode")["failures_to_acquire"].item() == 1


def test_a_picture_under_two_palms_is_left_out_of_both():
    rois = pl.simulate(2, sessions=1, samples=2, lights="red").rois()
    data = pl.Dataset.from_arrays([*rois, rois[3]], list("aabba"))
    assert data.without_duplicates().samples["palm"].tolist() == list("aab")


def test_a_set_of_nothing_but_disputed_pictures_is_refused_with_an_example():
    rois = pl.simulate(1, sessions=1, samples=2, lights="red").rois()
    data = pl.Dataset.from_arrays([*rois, *rois], list("aabb"))
    with pytest.raises(ProtocolError, match=r"filed under several palms: .+ repeats"):
        data.without_duplicates()


def test_without_sample_numbers_a_missing_band_prevents_mixing():
    rois = pl.simulate(1, samples=4, lights="red").rois()[:7]
    lights = ["red", "green", "red", "green", "red", "red", "green"]
    mixed = pl.Dataset.from_arrays(rois, list("aaaabbb"), light=lights).with_mixes()
    assert mixed.rows("yellow")["palm"].tolist() == ["a", "a"]
