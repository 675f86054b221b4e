import numpy as np
import pytest
from scipy import ndimage

import palmlib as pl
from palmlib.evaluation.discard import error_versus_discard, genuine_pairs
from palmlib.evaluation.spoiling import HELD_OUT, TRAINED, spoil_some
from palmlib.quality import causes, utility_scores

pytestmark = pytest.mark.real


@pytest.fixture(scope="module", params=["polyu-nir", "tongji"])
def unseen(request, real_set):
    data = pl.load(real_set(request.param)).half(2)
    return data.rows(), data.rois()


def discard_ratio(rows, rois):
    pairs = genuine_pairs(rows, rois, pl.make_matcher("compcode"))
    return error_versus_discard(pairs, utility_scores(rois)[["utility"]]).ratios.loc["utility"]


def test_discarding_by_utility_lowers_the_errors_of_unseen_palms(unseen):
    assert discard_ratio(*unseen)["ratio"] < 0.95


def test_utility_finds_spoilt_pictures(unseen):
    rows, rois = unseen
    assert discard_ratio(rows, spoil_some(rois, TRAINED + HELD_OUT)[0])["ratio"] <= 0.4


@pytest.mark.parametrize("name", ["polyu-nir", "tongji", "polyu-ms", "polyu-bmp"])
def test_real_rois_are_accepted(real_set, name):
    data = pl.load(real_set(name)).half(2)
    for light in data.lights:
        assert utility_scores(data.read(data.rows(light)[::5]))["accept"].mean() >= 0.97


@pytest.mark.parametrize(
    ("cause", "ruin"),
    [
        ("blurred", lambda roi: ndimage.gaussian_filter(roi, 5)),
        ("saturated", lambda roi: np.minimum(roi * (300 / roi.mean()), 255)),
        ("too dark", lambda roi: roi // 12),
    ],
)
def test_ruined_rois_are_rejected_with_their_cause(unseen, cause, ruin):
    reasons = utility_scores([ruin(roi) for roi in unseen[1][::15]])["reason"]
    assert (causes(reasons) == cause).mean() >= 0.99
