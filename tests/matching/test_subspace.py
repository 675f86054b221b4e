import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matching.textures import textures
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances

import palmlib as pl
from palmlib.evaluation import sweep_cu
from palmlib.evaluation.neighbours import decide
from palmlib.evaluation.protocols import Fold
from palmlib.preprocessing.standardizing import standard_scaling


def naive_axes(gallery, cu):
    """Eqs. 1 and 2, as printed."""
    mean = sum(gallery) / len(gallery)
    g1 = sum((x - mean).T @ (x - mean) for x in gallery) / len(gallery)
    g2 = sum((x - mean) @ (x - mean).T for x in gallery) / len(gallery)
    for g in (g1, g2):
        values, vectors = np.linalg.eigh(g)
        values, vectors = values[::-1], vectors[:, ::-1]
        k = next(k for k in range(1, 129) if sum(values[:k]) / sum(values) >= cu)
        yield vectors[:, :k]


def naive_distances(probes, gallery, cu):
    """Eq. 3."""
    v1, v2 = naive_axes(gallery.astype(float), cu)
    enrolled = [v2.T @ x @ v1 for x in gallery]
    return np.array(
        [[np.linalg.norm(t - x, "fro") for x in enrolled] for t in (v2.T @ p @ v1 for p in probes)]
    )


@pytest.fixture(scope="module")
def rois():
    return pl.standardize(pl.simulate(6, samples=2).rois("green"))


def distances(name, probes, gallery, energy):
    matcher = pl.make_matcher(name, energy=energy).fit(gallery)
    return matcher.distances(matcher.transform(probes), matcher.transform(gallery))


@given(cu=st.floats(0.3, 0.99))
@settings(max_examples=8)
def test_two_directional_pca_follows_the_equations(rois, cu):
    np.testing.assert_allclose(
        distances("2dpca", rois[::2], rois[1::2], cu), naive_distances(rois[::2], rois[1::2], cu), rtol=1e-4
    )


def test_row_pca_sums_the_norms_of_yangs_feature_vectors(rois):
    v1, _ = naive_axes(rois[1::2].astype(float), 0.8)
    expected = [[np.linalg.norm((p - x) @ v1, axis=0).sum() for x in rois[1::2]] for p in rois[::2]]
    np.testing.assert_allclose(distances("2dpca-rows", rois[::2], rois[1::2], 0.8), expected, rtol=1e-4)


def test_pca_agrees_with_scikit_learn(rois):
    probes, gallery = (part.reshape(12, -1).astype(float) for part in (rois[::2], rois[1::2]))
    peer = PCA(0.9, svd_solver="full").fit(gallery)
    expected = pairwise_distances(peer.transform(probes), peer.transform(gallery))
    np.testing.assert_allclose(distances("pca", rois[::2], rois[1::2], 0.9), expected, rtol=1e-3)


def test_the_sweep_makes_the_decisions_of_equation_four():
    rng = np.random.default_rng(0)
    clean = pl.simulate(8, samples=4, lights="red")
    # Shifts make errors, and a missing sample tests the denominator.
    rois = np.array([np.roll(roi, rng.integers(-5, 6, 2), (0, 1)) for roi in clean.rois()])[:-1]
    rows = clean.rows()[:-1]
    sweep = sweep_cu(pl.Dataset.from_arrays(rois, rows.palm, session=rows.session), cu_values=[0.9, 0.5, 0.7])
    standard = np.array([128 + 20 * (roi - roi.mean()) / roi.std() for roi in rois])
    expected = pd.Series(0, index=[0.5, 0.7, 0.9])
    for session in (1, 2):
        enrolled = ((rows.session == session) & (rows["sample"] <= 3)).to_numpy()
        for cu in expected.index:
            nearest = naive_distances(standard[~enrolled], standard[enrolled], cu).argmin(axis=1)
            expected[cu] += (rows.palm[enrolled].to_numpy()[nearest] == rows.palm[~enrolled]).sum()
    assert sweep.correct["unknown"].sum(axis=0).tolist() == expected.tolist()
    assert expected.max() < sweep.table().total.item() == 2 * (63 - 24)


@given(st.integers(0, 99), st.lists(st.floats(0.05, 0.999), min_size=1, max_size=4, unique=True))
@settings(max_examples=10)
def test_the_sweeps_shortcuts_change_no_decision(seed, cu_values):
    rng = np.random.default_rng(seed)
    palm, energies = np.arange(300) % 75, np.sort(cu_values)
    shown = np.where(rng.random(300) < 0.2, rng.permutation(palm), palm)  # some show another palm
    rois = np.concatenate([textures([number], sample) for sample, number in enumerate(shown)])
    fold, standard = Fold(np.arange(140), np.arange(140, 300)), pl.standardize(rois)
    decisions = decide(rois, standard_scaling(rois), palm, fold, energies)
    for column, cu in enumerate(energies):
        nearest = distances("2dpca", standard[140:], standard[:140], cu).argmin(axis=1)
        assert np.array_equal(decisions[:, column], palm[nearest] == palm[140:])


@pytest.mark.parametrize("name", ["pca", "2dpca", "2dpca-rows"])
def test_a_scaling_stands_for_scaled_rois(name):
    raw = textures(range(20))
    scaling, standard = standard_scaling(raw), pl.standardize(raw)
    matcher = pl.make_matcher(name).fit(raw[:12], scaling[:12])
    templates = matcher.transform(raw, scaling)
    expected = distances(name, standard[12:], standard[:12], 0.8)
    np.testing.assert_allclose(matcher.distances(templates[12:], templates[:12]), expected, rtol=1e-4)
    assert matcher.transform(raw[:0]).shape == (0, *templates.shape[1:])
    with pytest.raises(pl.PalmError, match="gain and an offset for 20"):
        matcher.transform(raw, scaling[:3])


def test_misuse_is_explained(rois):
    with pytest.raises(pl.PalmError, match="call fit"):
        pl.make_matcher("2dpca").transform(rois)
    with pytest.raises(pl.PalmError, match="at most 1"):
        pl.make_matcher("2dpca", energy=80).fit(rois)
    with pytest.raises(pl.PalmError, match="two ROIs that differ"):
        pl.make_matcher("pca").fit(rois[[0, 0]])
