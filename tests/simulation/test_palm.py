import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palmlib.errors import InputError
from palmlib.geometry import cut_roi, roi_transform
from palmlib.lights import LIGHTS
from palmlib.simulation import FRAME_SHAPE, Palm, Sensor

shots = st.builds(
    lambda index, seed, session, sample: Palm(index, seed).shot(session, sample),
    st.integers(0, 10**6),
    st.integers(0, 2**70),
    st.integers(1, 1000),
    st.integers(1, 1000),
)


def detail(image):
    image = image.astype(np.float32)
    return cv2.GaussianBlur(image, (0, 0), 1.5) - cv2.GaussianBlur(image, (0, 0), 8)


def likeness(a, b, shift=8):
    inner = detail(a)[shift:-shift, shift:-shift]
    return cv2.matchTemplate(detail(b), inner, cv2.TM_CCOEFF_NORMED).max()


def silhouette(shot):
    radiance = shot.radiance({"nir": 1})
    return (radiance > 0.3 * radiance.max()).astype(np.uint8)


def test_every_light_gives_well_exposed_pictures():
    shot = Palm(0).shot(1, 1)
    for light in LIGHTS:
        roi, frame = shot.roi(light), shot.frame(light)
        assert (roi.shape, roi.dtype, frame.shape, frame.dtype) == ((128, 128), "uint8", FRAME_SHAPE, "uint8")
        assert 80 < roi.mean() < 170
        assert frame.max() < 255
        assert frame[:, :3].mean() < 15


def test_a_picture_does_not_depend_on_what_was_rendered_before():
    busy = Palm(4, seed=2)
    for session in (3, 1, 2):
        for light in reversed(LIGHTS):
            busy.shot(session, 2).roi(light)
    busy.shot(1, 1).frame("red")
    for kind in ("roi", "frame"):
        fresh, later = (getattr(palm.shot(3, 2), kind)("white") for palm in (Palm(4, seed=2), busy))
        np.testing.assert_array_equal(fresh, later)


def test_threads_and_other_processes_get_the_same_pictures():
    palm = Palm(1)
    jobs = [palm.shot(session, 1) for session in (1, 2, 3, 4)] * 2
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(lambda shot: shot.roi("cyan"), jobs))
    np.testing.assert_array_equal(threaded, [pickle.loads(pickle.dumps(shot)).roi("cyan") for shot in jobs])


@pytest.mark.parametrize("light", ["green", "nir"])
def test_a_palm_is_more_like_itself_than_like_any_other(light):
    palms = [Palm(index, seed) for index in range(4) for seed in (0, 1)]
    first, second = ([palm.shot(session, 1).roi(light) for palm in palms] for session in (1, 2))
    scores = np.array([[likeness(a, b) for b in second] for a in first])
    assert scores.diagonal().min() > scores[~np.eye(len(palms), dtype=bool)].max()


def test_sessions_differ_more_than_samples():
    within, between = [], []
    for palm in map(Palm, range(16)):
        first = palm.shot(1, 1)
        for found, shot in [(within, palm.shot(1, 2)), (between, palm.shot(2, 1))]:
            a, b = first.roi("green"), shot.roi("green")
            moved = np.abs(first.key_points - shot.key_points).mean()
            found.append([moved, abs(a.mean() - b.mean()), 1 - likeness(a, b)])
    assert (np.mean(between, axis=0) > 1.2 * np.mean(within, axis=0)).all()


@settings(max_examples=10)
@given(shots)
def test_the_key_points_lie_on_the_common_tangent_of_the_valleys(shot):
    upper, lower = shot.key_points
    down = (lower - upper) / np.linalg.norm(lower - upper)
    assert down[1] > 0.9
    gaps = np.argwhere(silhouette(shot) == 0)[:, ::-1]
    for point in (upper, lower):
        near = gaps[np.linalg.norm(gaps - point, axis=1) < 8] - point
        towards_wrist = near @ (down[1], -down[0])
        assert abs(towards_wrist.max()) < 1.2
        assert abs((near[towards_wrist > -2.5] @ down).mean()) < 1.5


@settings(max_examples=10)
@given(shots)
def test_four_separate_fingers_and_a_thumb_are_in_view(shot):
    mask = silhouette(shot)
    assert not mask[[0, -1]].any()
    assert not mask[:, 0].any()
    upper, lower = shot.key_points
    down = lower - upper
    across = upper - 0.5 * np.array([down[1], -down[0]]) + np.linspace(-0.85, 1.85, 400)[:, None] * down
    x, y = np.rint(across).astype(int).T
    assert (np.diff(mask[y, x].astype(int), prepend=0) == 1).sum() == 4
    rows = np.flatnonzero(mask.any(axis=1))
    thumb_on_top = upper[1] - rows[0] > rows[-1] - lower[1]
    assert thumb_on_top == (shot.palm.index % 2 == 0)


@settings(max_examples=8)
@given(shots, st.sampled_from(LIGHTS))
def test_the_direct_roi_shows_what_the_frame_shows(shot, light):
    roi, cut = shot.roi(light), cut_roi(shot.frame(light), roi_transform(shot.key_points))
    assert roi.mean() == pytest.approx(cut.mean(), abs=1.5)
    assert likeness(roi, cut) > 0.8


def test_light_adds_up_and_follows_the_drive_level():
    shot = Palm(2).shot(1, 1)
    red, blue = shot.radiance({"red": 1}), shot.radiance({"blue": 1})
    mixed = shot.radiance({"red": 0.5, "blue": 0.25, "nir": 0})
    assert mixed.dtype == np.float32
    np.testing.assert_allclose(mixed, 0.5 * red + 0.25 * blue, atol=1e-5)
    assert red.mean() > 1.5 * blue.mean()
    assert not shot.radiance({}).any()


def test_a_composite_has_noise_of_its_own():
    shot = Palm(0).shot(1, 1)
    corner = np.s_[:60, :60]
    yellow, red, green = (shot.frame(light)[corner].ravel() for light in ("yellow", "red", "green"))
    assert np.abs(np.corrcoef([yellow, red, green])[0, 1:]).max() < 0.3


def test_white_needs_a_shorter_exposure_than_blue():
    shot, rng = Palm(0).shot(1, 1), np.random.default_rng(0)
    blue, white = shot.radiance({"blue": 1}), shot.radiance({"red": 1, "green": 1, "blue": 1})
    exposure = 0.8 / blue.max()
    assert Sensor().expose(blue, exposure=exposure, rng=rng).max() < 255
    assert (Sensor().expose(white, exposure=exposure, rng=rng) == 255).mean() > 0.1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Palm(-1), "index"),
        (lambda: Palm(1.5), "index"),
        (lambda: Palm(0, seed=None), "seed"),
        (lambda: Palm(0).shot(0, 1), "session"),
        (lambda: Palm(0).shot(1, "1"), "sample"),
        (lambda: Palm(0).shot(1, 1).roi("purple"), "purple"),
        (lambda: Palm(0).shot(1, 1).frame("940"), "940"),
        (lambda: Palm(0).shot(1, 1).radiance({"white": 1}), "no LED 'white'"),
        (lambda: Palm(0).shot(1, 1).radiance({"red": 255}), "drive level of red"),
        (lambda: Palm(0).shot(1, 1).radiance({"red": np.nan}), "drive level of red"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
