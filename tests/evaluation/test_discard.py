import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import palmlib as pl
from palmlib.errors import InputError, ProtocolError
from palmlib.evaluation.discard import DISCARDED, error_versus_discard, genuine_pairs
from palmlib.evaluation.spoiling import HELD_OUT, TRAINED, spoil, spoil_some
from palmlib.plots.discard import discard_curves


def pairs_of(distances):
    """Return pairs that share no picture: pair i holds pictures 2i and 2i + 1."""
    number = np.arange(len(distances))
    ends = {"enrolled": 2 * number, "probe": 2 * number + 1}
    return pd.DataFrame({"palm": number // 10, **ends, "distance": distances})


@pytest.fixture(scope="module")
def data():
    return pl.simulate(3, samples=2, lights=["nir"])


def test_perfect_useless_and_perverse_scores_by_hand():
    distances = np.random.default_rng(0).permutation(1000) / 1000
    scores = pd.DataFrame({"perfect": -distances.repeat(2), "constant": 7.0, "perverse": distances.repeat(2)})
    result = error_versus_discard(pairs_of(distances), scores)
    np.testing.assert_allclose(
        result.curves["perfect"], (0.05 - DISCARDED).clip(0) / (1 - DISCARDED), atol=1e-12
    )
    np.testing.assert_allclose(result.curves["perverse"], 0.05 / (1 - DISCARDED))
    np.testing.assert_allclose(result.ratios["ratio"], [0.129, 1, 1.116], atol=0.001)
    assert result.ratios.at["perfect", "low"] < 0.129 < result.ratios.at["perfect", "high"] < 0.25


@given(st.integers(0, 1000))
def test_the_curve_equals_dropping_pairs_by_their_worse_picture(seed):
    rng = np.random.default_rng(seed)
    pairs, score = pairs_of(rng.random(100)), rng.random(200)
    worst_first = np.argsort([min(score[a], score[b]) for a, b in pairs[["enrolled", "probe"]].to_numpy()])
    failed = (pairs["distance"].rank() > 95).to_numpy()[worst_first]
    curve = error_versus_discard(pairs, pd.DataFrame({"s": score})).curves["s"]
    np.testing.assert_allclose(curve.iloc[::10], [failed[count:].mean() for count in range(21)], atol=1e-12)


def test_the_infinite_index_of_a_flat_picture_goes_first():
    scores = pd.DataFrame({"q": np.r_[np.zeros(190), [-np.inf] * 10]})
    assert error_versus_discard(pairs_of(np.arange(100.0)), scores).curves["q"].iloc[50] == 0


@pytest.mark.parametrize(
    ("distances", "scores", "error", "cause"),
    [
        ([1, 2], [1, 2, np.nan, 4], InputError, "NaN"),
        ([1, 2], [1, 2, 3], InputError, "only 3 scores"),
        ([1, 1], [1, 2, 3, 4], ProtocolError, "distances differ"),
        ([], [], ProtocolError, "genuine pairs"),
    ],
)
def test_unusable_input_is_named(distances, scores, error, cause):
    with pytest.raises(error, match=cause):
        error_versus_discard(pairs_of(distances), pd.DataFrame({"s": scores}))


@pytest.mark.parametrize(("protocol", "count"), [(None, 3 * 2 * 2), ("all-pairs", 3 * 6)])
def test_genuine_pairs_are_each_counted_once_with_the_matchers_distance(data, protocol, count):
    rows, rois, matcher = data.rows(), data.rois(), pl.make_matcher("compcode")
    pairs = genuine_pairs(rows, rois, matcher, protocol=protocol)
    assert len(pairs) == len(set(map(frozenset, pairs[["enrolled", "probe"]].to_numpy()))) == count
    assert list(rows["palm"][pairs["enrolled"]]) == list(rows["palm"][pairs["probe"]]) == list(pairs["palm"])
    templates = matcher.transform(rois)
    expected = matcher.distances(templates, templates)[pairs["probe"], pairs["enrolled"]]
    np.testing.assert_array_equal(pairs["distance"], expected)


@pytest.mark.parametrize("kind", [*TRAINED, *HELD_OUT])
def test_a_fault_grows_with_its_level_and_repeats_with_its_seed(data, kind):
    roi = data.rois()[0]
    none, mild, severe = (
        np.abs(spoil(roi, kind, level, 1) - roi.astype(float)).mean() for level in (0, 0.3, 1)
    )
    assert none == 0 < mild < severe
    np.testing.assert_array_equal(spoil(roi, kind, 1, 1), spoil(roi, kind, 1, 1))


def test_only_the_listed_share_is_spoilt_and_in_a_copy(data):
    rois = data.rois()
    spoilt, faults = spoil_some(rois, ["noise", "blur"], share=0.25)
    assert np.flatnonzero((spoilt != rois).any(axis=(1, 2))).tolist() == faults.index.tolist()
    assert len(faults) == 3
    with pytest.raises(InputError, match="share"):
        spoil_some(rois, ["noise"], share=10)
    with pytest.raises(InputError, match=r"choose from blur.*tearing"):
        spoil_some(rois, ["blurr"])


def test_the_plot_draws_each_curve_in_per_cent():
    result = error_versus_discard(pairs_of(np.arange(100.0)), pd.DataFrame({"a": range(200), "b": 0}))
    axes = discard_curves({"clean": result, "spoilt": result}).axes
    assert [ax.get_title() for ax in axes] == ["clean", "spoilt"]
    np.testing.assert_allclose(axes[0].lines[1].get_xydata()[[0, -1]], [(0, 5), (20, 5)])
