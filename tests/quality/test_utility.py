import json

import cv2
import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import palmlib as pl
from palmlib.errors import DataError, InputError
from palmlib.evaluation.discard import error_versus_discard, genuine_pairs
from palmlib.evaluation.spoiling import TRAINED, spoil, spoil_some
from palmlib.quality import REASONS, causes, utility_scores
from palmlib.quality.challenges import JUNK, junk
from palmlib.quality.utility_features import FEATURES, measure
from palmlib.quality.utility_model import UTILITY_MODEL, UtilityModel


@pytest.fixture(scope="module")
def rois():
    data = pl.simulate(6, sessions=1, samples=1, lights=["nir", "red", "blue"])
    return data.read(data.samples)


def measures(picture):
    return dict(zip(FEATURES, measure(np.float32(picture)[None])[0][0], strict=True))


def test_sound_palms_are_accepted_under_every_light(rois):
    table = pl.assess(rois)
    assert list(table) == ["qm", "qn", "qh", "q", "utility", "accept", "reason"]
    assert table["accept"].dtype == bool and table["accept"].all()
    assert (table["reason"] == "").all() and table["utility"].between(50, 100).all()


def covered(roi):
    return np.where(np.arange(128) < 55, 20, roi)


@pytest.mark.parametrize(
    ("cause", "ruin"),
    [
        ("too dark", lambda roi: roi // 14),
        ("saturated", lambda roi: np.minimum(roi * (270 / roi.mean()), 255)),
        ("blurred", lambda roi: ndimage.gaussian_filter(roi, 5)),
        ("unevenly lit", lambda roi: roi * np.linspace(0.08, 1, 128)),
        ("covered", covered),
        ("no palm texture", lambda roi: np.random.default_rng(roi[0]).normal(128, 10, roi.shape)),
    ],
)
def test_a_ruined_picture_is_rejected_with_its_cause_and_remedy(rois, cause, ruin):
    table = utility_scores([np.uint8(ruin(roi)) for roi in rois])
    assert not table["accept"].any()
    assert (table["reason"] == f"{cause}: {REASONS[cause]}").mean() > 0.85
    assert table["utility"].max() <= 50


@pytest.mark.parametrize("kind", JUNK)
def test_junk_is_rejected(kind):
    table = utility_scores([junk(kind, seed) for seed in range(50)])
    assert table["accept"].sum() <= 1
    assert causes(table["reason"]).mode()[0] == "no palm texture"


def test_every_flat_picture_is_rejected_without_nan_or_a_good_score():
    table = pl.assess([np.full((128, 128), grey, np.uint8) for grey in range(256)])
    assert not table.isna().any(axis=None) and not table["accept"].any()
    assert table["utility"].max() < 5 and (table["q"] == np.inf).all()
    assert causes(table["reason"]).unique().tolist() == ["too dark", "no palm texture", "saturated"]


def test_a_saturated_corner_is_scored_from_the_rest(rois):
    cornered = rois.copy()
    cornered[:, :24, :24] = 255
    table = pl.assess(cornered)
    assert np.isfinite(table[["qm", "qn", "qh", "q", "utility"]]).all(axis=None)
    assert table["accept"].mean() > 0.8


@pytest.mark.parametrize("kind", ["blur", "noise", "overexposure", "occlusion", "motion blur"])
def test_utility_falls_as_a_fault_grows(rois, kind):
    none, some, severe = (
        utility_scores([spoil(roi, kind, level) for roi in rois])["utility"].median() for level in (0, 0.5, 1)
    )
    assert none > some > severe


def test_discarding_by_utility_removes_the_errors_of_spoilt_pictures():
    data = pl.simulate(12, samples=4, lights=["nir"])
    spoilt, _ = spoil_some(data.rois(), TRAINED)
    pairs = genuine_pairs(data.rows(), spoilt, pl.make_matcher("compcode"))
    assert error_versus_discard(pairs, utility_scores(spoilt)[["utility"]]).ratios["ratio"].item() < 0.6


def test_a_score_is_the_same_alone_in_a_batch_and_on_one_core(rois):
    batch = utility_scores(np.tile(rois, (16, 1, 1)))
    with joblib.parallel_config(n_jobs=1):
        alone = pd.concat([utility_scores(roi) for roi in rois], ignore_index=True)
    pd.testing.assert_frame_equal(batch.tail(len(rois)).reset_index(drop=True), alone, check_exact=True)
    assert pl.assess([]).shape == (0, 7)


def test_mirroring_and_right_angles_change_nothing(rois):
    views = [np.rot90(side, turns) for side in (rois[0], rois[0].T) for turns in range(4)]
    assert np.ptp(utility_scores(views)["utility"]) < 0.05


def test_other_sizes_and_types_score_like_their_twin(rois):
    roi = rois[0]
    twins = [roi.astype(float), roi.astype(np.uint16) * 257, np.dstack([roi] * 3), np.kron(roi, [[1, 1]] * 2)]
    np.testing.assert_allclose(utility_scores(twins)["utility"], utility_scores(roi)["utility"][0], atol=0.05)
    assert utility_scores([cv2.resize(roi, (150, 150)) for roi in rois])["accept"].all()


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (np.ones((15, 15), np.uint8), "at least 32"),
        (np.ones((480, 640), np.uint8), "extract_roi"),
        (np.random.default_rng(0).random((128, 128)), "0-1"),
        (np.full((128, 128), np.nan), "NaN"),
    ],
)
def test_what_is_no_roi_is_refused_by_name(picture, cause):
    with pytest.raises(InputError, match=cause):
        pl.assess(picture)


@given(st.integers(0, 999), st.integers(-255, 255), st.integers(1, 255), st.sampled_from([1, 2, 8, 64]))
def test_any_picture_gets_a_bounded_score_and_a_consistent_decision(seed, low, span, block):
    coarse = np.random.default_rng(seed).integers(low, low + span, (128 // block,) * 2)
    (row,) = utility_scores(np.kron(coarse, np.ones((block, block), int))).itertuples()
    assert 0 <= row.utility <= (100 if row.accept else 50)
    assert row.accept == (row.reason == "")


def test_the_measures_equal_a_naive_reading(rois):
    picture = rois[0].astype(float)
    picture[:16], picture[-8:] = 0, 255
    second = np.outer([1, 2, 1], [1, -2, 1])
    laplacian = ndimage.correlate(picture, second + second.T)[1:-1, 1:-1]
    laplacian -= laplacian.mean()
    rms, found = laplacian.std(), measures(picture)
    expected = {
        "energy0": np.log2(np.abs(laplacian).mean()),
        "sparsity0": rms / np.abs(laplacian).mean(),
        "skew0": (laplacian**3).mean() / rms**3,
        "banding0": laplacian.mean(axis=1).std() / rms,
        "black": 1 / 8,
        "white": 1 / 16,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.01, abs=0.002)


def test_stripes_and_noise_have_their_textbook_measures():
    stripes = measures(128 + 50 * np.sin(2 * np.pi * np.indices((128, 128))[0] / 16))
    noise = measures(np.random.default_rng(0).normal(128, 20, (128, 128)))
    for name in ("streakiness1", "smear1", "banding1"):
        assert stripes[name] > 0.95 and noise[name] < 0.2
    assert noise["sparsity0"] == pytest.approx(np.sqrt(np.pi / 2), abs=0.02)
    assert stripes["fullest_coarse"] == pytest.approx(np.log2(8), abs=0.1) and noise["fullest_fine"] < 1


@pytest.mark.parametrize(("change", "cause"), [({"version": 99}, "version"), ({"inputs": []}, "measures")])
def test_a_model_of_another_make_is_refused(change, cause):
    with pytest.raises(DataError, match=cause):
        UtilityModel.from_json(json.dumps(json.loads(UTILITY_MODEL.read_text()) | change))
