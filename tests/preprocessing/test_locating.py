import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

import palmlib as pl
from palmlib.evaluation.alignment import corner_error, rotate, steadiness
from palmlib.geometry import cut_roi, roi_corners, roi_transform
from palmlib.preprocessing import is_frame, locate_palm
from palmlib.preprocessing.sizing import palm_size
from palmlib.simulation import Palm


def silhouette(frame):
    return cv2.GaussianBlur((frame > 20).astype(np.float32), (0, 0), 0.7)


def test_the_roi_lies_where_a_hand_calculation_puts_it():
    corners = roi_corners(roi_transform(np.array([[50, 100], [50, 200]])))
    np.testing.assert_allclose(corners, [[65.5, 97.5], [170.5, 97.5], [170.5, 202.5], [65.5, 202.5]])


def test_cutting_reads_the_right_pixels_and_does_not_alias():
    transform = roi_transform(np.array([[100, 200], [100, 700]]))
    y, x = np.indices((900, 900), np.float32)
    np.testing.assert_allclose(
        cut_roi(x, transform)[0], 177.5 + (np.arange(128) + 0.5) * 525 / 128, atol=0.05
    )
    assert np.ptp(cut_roi((x + y) % 2 * 255, transform)) < 25


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("top", "bottom", "width"), [(55, 245, 1.9), (50, 260, 2.1), (80, 272, 2.05)])
def test_the_size_follows_a_drawn_palms_width(top, bottom, width, sign):
    picture = np.full((400, 300), 30, np.uint8)
    picture[top : bottom + 1] = 200
    picture[:30] = 255  # clutter beyond the hand
    size = palm_size(picture if sign > 0 else ~picture, np.array([100 + 100j, 100 + 200j]), sign)
    assert size == pytest.approx((width / 1.9) ** 0.7, abs=0.015)


def test_a_shift_of_the_key_points_is_the_same_shift_of_the_corners():
    points = np.array([[0.0, 0], [0, 100]])
    assert corner_error(points + np.array([3.15, 4.2]), points) == pytest.approx(5)


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("light", ["blue", "red", "nir"])
def test_key_points_are_near_the_true_valleys_of_either_hand(hand, index, light):
    frame, truth = hand(index, light)
    location = locate_palm(frame)
    assert np.hypot(*(location.key_points - truth).T).max() < 0.04 * np.hypot(*(truth[1] - truth[0]))
    assert cv2.contourArea(location.outline.astype(np.float32)) == pytest.approx((frame > 20).sum(), rel=0.15)


@given(st.floats(0, 360), st.floats(0.6, 2), st.floats(0.4, 1.4), st.integers(0, 1))
def test_the_roi_follows_the_hand(hand, degrees, zoom, gain, index):
    frame, _ = hand(index)
    moved, move = rotate(cv2.convertScaleAbs(frame, alpha=gain), degrees, zoom)
    expected = locate_palm(frame).baseline @ move[:, :2].T + move[:, 2]
    assert corner_error(locate_palm(moved).baseline, expected) < 2


def test_steadiness_counts_only_frames_that_were_located(hand):
    table = steadiness([hand()[0], np.zeros((99, 99), np.uint8)])
    assert table[["frames", "lost"]].to_numpy().tolist() == [[1, 0]] * 3
    assert table["p95"].between(0, 2).all()


@pytest.mark.parametrize("scene", ["leak", "sleeve", "slope", "white wall", "cut fingers"])
def test_other_rigs(hand, scene):
    frame, truth = hand()
    picture = frame.copy()
    if scene == "leak":
        picture[:, 440:][frame[:, 440:] < 20] = 255
    elif scene == "sleeve":
        picture[100:330, 430:] = 240
    elif scene == "slope":
        picture = (frame * np.linspace(0.3, 1.4, frame.shape[1])).astype(np.uint8)
    elif scene == "white wall":
        picture = (frame + 230 * (1 - silhouette(frame))).clip(0, 255).astype(np.uint8)
    else:
        picture, truth = frame[:, 160:], truth - (160, 0)
    assert corner_error(locate_palm(picture).key_points, truth) < 8


def test_colour_finds_a_hand_as_bright_as_its_ground_in_arrays_files_and_sets(hand, tmp_path):
    frame, truth = hand()
    skin = silhouette(frame)[..., None]
    rgb = (skin * (170, 105, 85) + (1 - skin) * (70, 140, 170)).astype(np.uint8)
    assert corner_error(locate_palm(rgb).key_points, truth) < 8
    cv2.imwrite(tmp_path / "a_1.png", rgb[..., ::-1])
    np.testing.assert_array_equal(pl.extract_roi(tmp_path / "a_1.png"), pl.extract_roi(rgb))
    np.testing.assert_array_equal(pl.load(tmp_path, "{palm}_{sample}").rois()[0], pl.extract_roi(rgb))


def test_a_deep_frame_gives_the_same_roi(hand):
    frame, _ = hand()
    np.testing.assert_allclose(pl.extract_roi(frame.astype(np.uint16) * 257), pl.extract_roi(frame), atol=3)


@pytest.mark.parametrize(
    "name", ["astronaut", "brick", "camera", "chelsea", "coffee", "coins", "horse", "logo", "page", "rocket"]
)
def test_other_things_are_refused(name):
    with pytest.raises(pl.RoiError):
        pl.extract_roi(getattr(skimage.data, name)())


@pytest.mark.parametrize("grain", [0.3, 2, 6, 15])
def test_noise_is_refused(grain):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(288, 352)), (0, 0), grain)
    for picture in (cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), noise > 0):
        with pytest.raises(pl.RoiError):
            pl.extract_roi(picture)


@pytest.mark.parametrize("shape", [(288, 352), (1, 1), (15, 15), (40, 40_000)])
@pytest.mark.parametrize("grey", [0, 255])
def test_blank_pictures_are_refused(shape, grey):
    with pytest.raises(pl.RoiError, match="segment"):
        pl.extract_roi(np.full(shape, grey, np.uint8))


def test_closed_fingers_are_refused_by_file_and_step(hand, tmp_path):
    mitten = cv2.morphologyEx(hand()[0], cv2.MORPH_CLOSE, np.ones((45, 45), np.uint8))
    cv2.imwrite(tmp_path / "mitten.png", mitten)
    with pytest.raises(pl.RoiError, match=r"mitten\.png: no ROI at step 'valleys'"):
        pl.extract_roi(tmp_path / "mitten.png")


def test_a_palm_partly_out_of_view_is_refused(hand):
    with pytest.raises(pl.RoiError, match="partly out of view"):
        pl.extract_roi(hand()[0][:, :350])


@pytest.mark.parametrize("side", [128, 150, 256, 512])
def test_rois_are_not_frames_even_with_dark_corners(side):
    roi = cv2.resize(Palm(0).shot(1, 1).roi("blue"), (side, side))
    within = np.hypot(*(np.indices(roi.shape) - side / 2)) < side / 2
    assert not is_frame(roi)
    assert not is_frame(roi * within)


@pytest.mark.parametrize("side", [200, 256, 512])
def test_whole_hands_are_frames_even_if_square_or_closed(hand, side):
    frame, _ = hand()
    square = cv2.resize(frame[:, 30:446], (side, side), interpolation=cv2.INTER_AREA)
    closed = cv2.morphologyEx(square, cv2.MORPH_CLOSE, np.ones((side // 10,) * 2, np.uint8))
    assert all(map(is_frame, (frame, square, closed, 255 - square)))


def test_an_ink_mark_behind_a_valley_is_not_the_end_of_the_gap(hand):
    frame, truth = hand(0, "nir")
    marked = cv2.circle(frame.copy(), (truth[0] + (22, 4)).astype(int).tolist(), 3, 10, cv2.FILLED)
    assert corner_error(locate_palm(marked).key_points, locate_palm(frame).key_points) < 1
