from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from palmlib.errors import InputError
from palmlib.simulation.distortions import DISTORTIONS, distort
from palmlib.simulation.tilt import tilt

_rng = np.random.default_rng(0)
ROI = np.rint(130 + cv2.GaussianBlur(_rng.normal(0, 90, (128, 128)), (0, 0), 2)).astype(np.uint8)
FLAT = np.full((128, 128), 120, np.uint8)


@pytest.mark.parametrize("kind", DISTORTIONS)
def test_damage_starts_from_nothing_and_grows_with_the_level(kind):
    copies = [distort(ROI, kind, level) for level in (0, 0.1, 0.4, 0.7, 1)]
    damage = [np.abs(copy - ROI.astype(float)).mean() for copy in copies]
    assert damage[0] == 0
    assert all(less < more for less, more in pairwise(damage))
    assert not np.shares_memory(copies[0], ROI)


def test_severe_levels_are_as_documented():
    assert distort(FLAT, "noise", 1).std() == pytest.approx(30, rel=0.02)
    assert distort(ROI, "low contrast", 1).std() == pytest.approx(ROI.std() / 10, rel=0.05)
    assert distort(FLAT, "underexposure", 1).mean() == pytest.approx(120 / 16, rel=0.01)
    uneven = distort(FLAT, "uneven light", 1)
    assert (uneven.min(), uneven.max()) == (12, 120)
    for level in (0.5, 1):
        assert (distort(ROI, "overexposure", level) == 255).mean() == pytest.approx(0.95 * level, abs=0.04)


@given(st.sampled_from(DISTORTIONS), st.floats(1e-9, 1), st.integers(0, 99), st.sampled_from([0, 1, 1.9]))
def test_any_distortion_is_a_repeatable_8_bit_roi(kind, level, seed, gain):
    roi = (ROI * gain).clip(0, 255)
    spoilt = distort(roi, kind, level, seed)
    assert (spoilt.shape, spoilt.dtype) == ((128, 128), np.uint8)
    np.testing.assert_array_equal(spoilt, distort(roi, kind, level, rng=np.random.default_rng(seed)))


@pytest.mark.parametrize(("degrees", "distance"), [(20, 3), (60, 3), (45, 1.5)])
def test_tilt_agrees_with_a_scene_built_in_three_dimensions(degrees, distance):
    def place(u, v, angle):
        return np.array([u * np.cos(angle), v, distance + u * np.sin(angle)])

    def irradiance(u, v, angle):
        point, normal = place(u, v, angle), np.array([-np.sin(angle), 0, np.cos(angle)])
        return point @ normal / np.linalg.norm(point) ** 3

    def project(u, v):
        point = place(u, v, angle)
        return point[:2] / point[2]

    angle, rows, columns = np.radians(degrees), *np.indices((128, 128))
    near, far = project(-0.5, 0.5), project(0.5, 0.5)
    side = min(far[0] - near[0], 2 * far[1])
    shading = tilt(FLAT, degrees, distance=distance)
    for column, row in [(30, 45), (64, 64), (100, 80)]:
        u, v = column / 127 - 0.5, row / 127 - 0.5
        expected = ((project(u, v) - [(near[0] + far[0]) / 2, 0]) / side + 0.5) * 127
        spot = FLAT - 100 * np.exp(-((columns - column) ** 2 + (rows - row) ** 2) / 8)
        seen = tilt(spot, degrees, distance=distance) / shading
        y, x = np.unravel_index(seen.argmin(), seen.shape)
        np.testing.assert_allclose([x, y], expected, atol=1.5)
        assert shading[y, x] == pytest.approx(120 * irradiance(u, v, angle) / irradiance(u, v, 0), abs=2)


@given(st.floats(-60, 60))
def test_opposite_tilts_mirror_each_other_and_axes_transpose(degrees):
    np.testing.assert_allclose(tilt(ROI, degrees).astype(int), tilt(ROI[:, ::-1], -degrees)[:, ::-1], atol=1)
    np.testing.assert_array_equal(tilt(ROI, degrees, axis="horizontal"), tilt(ROI.T, degrees).T)


def test_a_vanishing_tilt_changes_nothing():
    np.testing.assert_array_equal(tilt(ROI, 0), ROI)
    np.testing.assert_array_equal(tilt(ROI, 1e-6), ROI)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: distort(ROI, "fog", 0.5), "choose from blur"),
        (lambda: distort(ROI, "blur", 3), "level"),
        (lambda: distort(ROI, "blur", np.nan), "level"),
        (lambda: distort([ROI, ROI], "blur", 0.5), "one ROI"),
        (lambda: tilt(ROI, 61), "60°"),
        (lambda: tilt(ROI, 10, distance=0.2), "distance"),
        (lambda: tilt(ROI, 10, axis="x"), "axis"),
    ],
)
def test_bad_settings_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
