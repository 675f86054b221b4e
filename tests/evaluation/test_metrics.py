import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import roc_curve, top_k_accuracy_score

import palmlib as pl
from palmlib.evaluation import (
    Roc,
    cmc,
    d_prime,
    det,
    fnmr_at_fmr,
    mean_interval,
    paired_differences,
    resample_palms,
)
from palmlib.evaluation.resampling import share_interval
from palmlib.evaluation.sweep import Sweep

pytestmark = pytest.mark.filterwarnings("ignore:genuine pairs are typically")
tied_scores = st.lists(st.integers(0, 12), min_size=1, max_size=30)


def peer_roc(genuine, impostor):
    labels = [1] * len(genuine) + [0] * len(impostor)
    fmr, hits, _ = roc_curve(labels, -np.array([*genuine, *impostor], float), drop_intermediate=False)
    return fmr, 1 - hits


@pytest.mark.parametrize(
    ("genuine", "impostor", "expected"),
    [
        ([1, 3], [2, 4, 5], 1 / 3),
        ([1, 1], [1, 1, 1], 0.5),
        ([1, 2], [3], 0),
        ([3], [1, 2], 1),
        ([1, np.inf], [2, np.inf], 0.5),
    ],
)
def test_eer_by_hand(genuine, impostor, expected):
    assert pl.eer(genuine, impostor) == pytest.approx(expected)


@given(tied_scores, tied_scores)
@settings(max_examples=200)
def test_eer_is_where_scikit_learns_curve_crosses(genuine, impostor):
    fmr, fnmr = peer_roc(genuine, impostor)
    expected = np.interp(0, fmr - fnmr, fmr)
    assert pl.eer(genuine, impostor) == pytest.approx(expected)
    assert Roc.of(genuine, impostor).eer == pytest.approx(expected)


@given(tied_scores, tied_scores, st.floats(0, 1))
def test_fnmr_at_fmr_and_det_lie_on_scikit_learns_curve(genuine, impostor, target):
    fmr, fnmr = peer_roc(genuine, impostor)
    point = fnmr_at_fmr(genuine, impostor, target)
    assert point.fnmr == pytest.approx(fnmr[fmr <= target].min())
    assert point.false_non_matches == sum(score > point.threshold for score in genuine)
    assert point.false_matches == sum(score <= point.threshold for score in impostor)
    corners = {tuple(corner) for corner in np.column_stack(det(genuine, impostor)).round(9)}
    assert corners <= {tuple(corner) for corner in np.column_stack([fmr, fnmr]).round(9)}


def test_similarities_get_a_warning_and_no_flip():
    with pytest.warns(UserWarning, match="similarities"):
        assert pl.eer([0.9, 0.8], [0.1, 0.2]) == 1


@pytest.mark.parametrize(("genuine", "cause"), [([], "no genuine"), ([1, np.nan], "NaN"), (["a"], "numbers")])
def test_bad_scores_are_refused(genuine, cause):
    with pytest.raises(pl.PalmError, match=cause):
        pl.eer(genuine, [1, 2])


def test_d_prime_by_hand():
    assert d_prime([0, 2], [3, 9]) == pytest.approx(5 / np.sqrt((1 + 9) / 2))
    assert d_prime([1, 1], [1, 1]) == 0


def test_cmc_ranks_palms_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    distances, probes = rng.random((40, 12)), rng.integers(6, size=40)
    nearest = distances.reshape(40, 6, 2).min(axis=2)
    expected = [top_k_accuracy_score(probes, -nearest, k=k, labels=range(6)) for k in range(1, 6)]
    np.testing.assert_allclose(cmc(distances, probes, np.repeat(range(6), 2)), [*expected, 1])
    assert cmc(np.ones((1, 2)), ["a"], ["a", "b"]).tolist() == [0, 1]


def test_an_interval_counts_palms_and_not_images():
    per_palm = np.random.default_rng(0).normal(size=100)
    mean, low, high = mean_interval(np.repeat(per_palm, 20), np.repeat(range(100), 20))
    assert mean == pytest.approx(per_palm.mean())
    assert high - low == pytest.approx(2 * 1.96 * per_palm.std() / 10, rel=0.1)


def test_the_paired_test_keeps_its_level_over_six_comparisons_and_sees_a_real_difference():
    rng, draws = np.random.default_rng(0), resample_palms(200, 2000) / 200

    def significant(shift):
        values = 10 * rng.normal(size=200) + rng.normal(size=(7, 200))
        values[1] += shift
        replicates = dict(zip("abcdefg", values @ draws.T, strict=True))
        return paired_differences(
            dict(zip("abcdefg", values.mean(axis=1), strict=True)), replicates, "a"
        ).significant

    assert np.mean([significant(0).any() for _ in range(100)]) <= 0.1
    assert significant(0.7)["b"]


def test_held_out_accuracy_takes_cu_from_the_other_half():
    sweep = Sweep(
        np.array([0.5, 0.9]),
        {"red": np.array([[9, 5], [6, 8]])},
        {"red": np.array([10, 10])},
        {"red": False},
        "",
    )
    assert sweep.table()[["correct", "cu"]].to_numpy().tolist() == [[15, 0.5]]
    assert sweep.held_out()[["correct", "optimism"]].to_numpy().tolist() == [[5 + 6, 20]]


@pytest.mark.parametrize(("count", "total"), [(16, 16), (9, 10), (0, 300)])
def test_an_interval_is_never_narrower_than_wilsons(count, total):
    wilson = binomtest(count, total).proportion_ci(method="wilson")
    ours = share_interval(np.full(100, 100 * count / total), count, total)
    assert ours == pytest.approx((100 * wilson.low, 100 * wilson.high))


@pytest.mark.parametrize("misleading", [False, True])
def test_the_eer_of_many_scores_does_not_depend_on_its_first_guess(misleading):
    rng = np.random.default_rng(0)
    genuine, impostor = rng.normal(0, 1, 3000).round(2), rng.normal(4, 1, 200_000).round(2)
    if misleading:
        impostor[::4][:20_000] = -9  # where the sample is taken
    assert pl.eer(genuine, impostor) == Roc.of(genuine, impostor).eer
