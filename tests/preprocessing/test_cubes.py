import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import palmlib as pl
from palmlib.geometry import cut_roi
from palmlib.preprocessing import extract_cube


def test_a_still_hand_is_cut_in_every_band_where_the_blue_band_says(hand):
    frames = {light: hand(0, light)[0] for light in ("nir", "red", "blue")}
    cube = extract_cube(frames)
    np.testing.assert_array_equal(cube.rois["blue"], pl.extract_roi(frames["blue"]))
    for light, frame in frames.items():
        np.testing.assert_array_equal(cube.rois[light], cut_roi(frame, cube.location.transform))
    assert cube.motion == dict.fromkeys(frames, 0)


@given(st.floats(-11, 11), st.floats(-11, 11), st.floats(-2, 2), st.sampled_from(["green", "nir"]))
def test_a_band_that_moved_gives_the_same_skin(hand, right, down, degrees, light):
    blue, band = hand(1, "blue")[0], hand(1, light)[0]
    move = cv2.getRotationMatrix2D((300, 200), degrees, 1) + np.array([[0, 0, right], [0, 0, down]])
    cube = extract_cube({"blue": blue, light: cv2.warpAffine(band, move, band.shape[::-1])})
    corners, pixel = cube.location.corners, np.hypot(*cube.location.transform[:, 0])
    true_motion = np.hypot(*(corners @ move[:, :2].T + move[:, 2] - corners).T).max() / pixel
    assert cube.motion[light] == pytest.approx(true_motion, abs=1.2)
    still, moved = (
        cv2.blur(roi, (3, 3)).ravel() for roi in (cut_roi(band, cube.location.transform), cube.rois[light])
    )
    assert np.corrcoef(still, moved)[0, 1] > 0.97


@pytest.mark.parametrize("fault", ["blank", "upside down", "other hand", "tiny"])
def test_a_band_that_does_not_line_up_is_named(hand, fault):
    nir = hand(0, "nir")[0]
    band = {
        "blank": 0 * nir,
        "upside down": np.rot90(nir, 2),
        "other hand": hand(1, "nir")[0],
        "tiny": nir[:5, :5],
    }
    with pytest.raises(pl.RoiError, match="'register': the nir band"):
        extract_cube({"blue": hand(0, "blue")[0], "nir": band[fault]})


def test_a_dead_band_costs_only_itself(hand):
    frames = [0 * hand()[0], hand(0, "green")[0], hand(0, "red")[0]]
    data = pl.Dataset.from_arrays(frames, "a", light=["blue", "green", "red"]).with_mixes()
    assert data.failures["light"].tolist() == ["blue"]
    assert "yellow" in data.lights


def test_a_band_copied_into_another_cube_is_still_a_duplicate(hand):
    blue, red = hand(0, "blue")[0], hand(0, "red")[0]
    other_blue = cv2.warpAffine(blue, cv2.getRotationMatrix2D((0, 0), 0.5, 1), blue.shape[::-1])
    data = pl.Dataset.from_arrays([blue, red, other_blue, red], "a", light=["blue", "red"] * 2)
    assert data.duplicates()["light"].tolist() == ["red"]
