import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from palmlib.simulation.anatomy import Hand
from palmlib.simulation.canvas import RESOLUTION, WHOLE_HAND, Canvas, spline, stroke
from palmlib.simulation.optics import Band
from palmlib.simulation.pose import Pose
from palmlib.simulation.skin import Skin
from palmlib.simulation.veins import grow_veins

BLUE, GREEN, RED, NIR = map(Band.of, ["blue", "green", "red", "nir"])
seeds = st.integers(0, 2**32)


def test_coefficients_match_hand_calculations_from_the_sources():
    # Per centimetre, as the sources give them.
    assert 10 * NIR.blood(1) == pytest.approx(2.303 * 1058 * 150 / 64500, rel=1e-3)
    assert 10 * RED.blood(0) == pytest.approx(17.28, rel=1e-3)
    assert 10 * Band(500).scattering == pytest.approx(46)
    assert 10 * Band(694).melanosome == pytest.approx(228, rel=0.01)
    assert 10 * Band(500).baseline == pytest.approx(0.702, rel=0.01)


@pytest.mark.parametrize("band", [BLUE, GREEN, RED, NIR])
def test_reflectance_is_close_to_diffusion_theory(band):
    absorption = band.baseline + 0.006 * band.blood(0.75)
    albedo = band.scattering / (band.scattering + absorption)
    root, boundary = np.sqrt(3 * (1 - albedo)), 3.25  # for a refractive index of 1.4
    dipole = albedo / 2 * (1 + np.exp(-4 / 3 * boundary * root)) * np.exp(-root)
    assert band.reflectance(melanin=0, blood=0.006) == pytest.approx(dipole, abs=0.05)


def test_blood_darkens_green_and_melanin_darkens_blue_most():
    bands = [BLUE, GREEN, RED, NIR]
    assert min(bands, key=lambda band: band.reflectance(blood=0.012) / band.reflectance()) == GREEN
    assert min(bands, key=lambda band: band.reflectance(melanin=0.03) / band.reflectance()) == BLUE


def test_veins_fade_and_spread_with_depth_and_only_long_waves_reach_them():
    depth = np.array([1.0, 2.0, 3.0])
    width, shadow = NIR.vein_shadow(np.ones(3), depth)
    assert (np.diff(width) > 0).all()
    assert (np.diff(shadow) < 0).all()
    assert GREEN.vein_shadow(np.ones(3), depth)[1][1] < shadow[1] / 20


@given(seeds)
def test_veins_branch_and_widen_towards_the_wrist(seed):
    rng = np.random.default_rng(seed)
    for veins in grow_veins(Hand(rng), rng):
        start, end = veins.path[:, 0], veins.path[:, -1]
        assert (end[:, 0] > start[:, 0]).all()
        assert len(np.unique(end.round(6), axis=0)) < 0.9 * len(end)
        assert veins.diameter[start[:, 0] > 60].mean() > veins.diameter[start[:, 0] < -30].mean()


def test_a_small_canvas_shows_the_same_skin_as_the_whole_hand():
    hand, small = Hand(np.random.default_rng(0)), Canvas(1, -38, 71, 29)
    skins = [Skin(hand, canvas, lambda *_: np.random.default_rng(1)) for canvas in (WHOLE_HAND, small)]
    whole, part = (skin.appearance(RED, skin.condition(1)) for skin in skins)
    x, y = WHOLE_HAND.pixels(np.array([small.left, small.top]))
    inner = np.s_[10 * RESOLUTION : -10 * RESOLUTION, 10 * RESOLUTION : -10 * RESOLUTION]
    np.testing.assert_allclose(whole[y:, x:][: len(part), : part.shape[1]][inner], part[inner], atol=1e-3)


def test_a_stroke_has_its_strength_and_half_width_and_may_leave_the_canvas():
    picture = Canvas(0, -10, 10, 10).draw(stroke(np.array([[[-50.0, 0], [50, 0]]]), 2, 0.8))
    section = picture[10 * RESOLUTION :: RESOLUTION, 5]
    assert section[[0, 2, 5]] == pytest.approx([0.8, 0.4, 0], abs=0.005)


def test_a_spline_passes_through_its_knots():
    knots = np.random.default_rng(0).random((5, 2))
    np.testing.assert_allclose(spline(knots, 17)[::4], knots)


@given(seeds, st.sampled_from([1, -1]))
def test_posing_and_unposing_cancel(seed, side):
    rng = np.random.default_rng(seed)
    pose, points = Pose(np.array([1.05, side]), rng, rng), rng.uniform(-60, 60, (20, 2))
    np.testing.assert_allclose(pose.to_hand(pose.to_frame(points)), points, atol=0.01)
