import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, ndimage, special, stats

from palmlib import published
from palmlib.errors import InputError
from palmlib.quality.aggd import aggd_density, fit_aggd
from palmlib.quality.gaussian import Gaussian
from palmlib.quality.haar import haar_features, haar_responses, haar_windows
from palmlib.quality.indices import quality_indices
from palmlib.quality.model import QualityModel
from palmlib.quality.niqe import niqe_score, sharp_patch_features

SHAPES = np.arange(0.2, 10.0005, 0.001)
RATIOS = special.gamma(2 / SHAPES) ** 2 / special.gamma(1 / SHAPES) / special.gamma(3 / SHAPES)


def texture(seed, shape=(128, 128)):
    rng = np.random.default_rng(seed)
    smooth = ndimage.gaussian_filter(rng.normal(0, 60, shape), 3)
    return np.rint(140 + smooth + rng.normal(0, 1.5, shape)).astype(np.uint8)


def naive_aggd(x):
    if not (x < 0).any() or not (x > 0).any():
        return [np.nan] * 4
    left, right = np.sqrt(np.mean(x[x < 0] ** 2)), np.sqrt(np.mean(x[x > 0] ** 2))
    skew = left / right
    ratio = np.mean(abs(x)) ** 2 / np.mean(x**2) * (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    shape = SHAPES[np.argmin(abs(RATIOS - ratio))]
    left, right = np.array([left, right]) * np.sqrt(special.gamma(1 / shape) / special.gamma(3 / shape))
    return [shape, left, right, (right - left) * special.gamma(2 / shape) / special.gamma(1 / shape)]


def naive_half(image):
    x = abs(np.arange(-3.5, 4) / 2)
    cubic = np.where(x <= 1, 1.5 * x**3 - 2.5 * x**2 + 1, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2) / 2
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 3, "symmetric"), (8, 8))[::2, ::2]
    return np.einsum("yxij,i,j->yx", windows, cubic, cubic)


def naive_scale(image, side):
    def blur(values):
        return ndimage.gaussian_filter(values, 7 / 6, radius=3, mode="nearest")

    difference, deviation = image - blur(image), np.sqrt(abs(blur(image**2) - blur(image) ** 2))
    normalized = np.where(abs(difference) < 1e-9, 0, difference) / (deviation + 1)
    rows, sharpness = [], []
    for y in range(0, image.shape[0], side):
        for x in range(0, image.shape[1], side):
            patch = normalized[y : y + side, x : x + side]
            shape, left, right, _ = naive_aggd(patch)
            rows.append([shape, (left + right) / 2])
            for shift in [(0, 1), (1, 0), (1, 1), (1, -1)]:
                shape, left, right, eta = naive_aggd(patch * np.roll(patch, shift, (0, 1)))
                rows[-1] += [shape, eta, left, right]
            sharpness.append(deviation[y : y + side, x : x + side].mean())
    return np.array(rows), np.array(sharpness)


def naive_niqe(image, model, side=16):
    image = image.astype(float)
    features = np.hstack([naive_scale(image, side)[0], naive_scale(naive_half(image), side // 2)[0]])
    features = features[np.isfinite(features).all(axis=1)]
    difference = features.mean(axis=0) - model.mean
    return np.sqrt(difference @ np.linalg.pinv((np.cov(features.T) + model.covariance) / 2) @ difference)


def naive_haar(image):
    places = np.lib.stride_tricks.sliding_window_view(image.astype(float), (12, 12))
    return np.array([places[..., ~dark].mean(-1) - places[..., dark].mean(-1) for dark in haar_windows()])


@pytest.mark.parametrize("kind", ["8-bit", "float", "saturated corner"])
def test_the_indices_equal_a_naive_reading_of_the_paper(kind):
    roi, model = texture(0), QualityModel.default()
    if kind == "float":
        roi = (roi * 0.937).astype(np.float32)
    if kind == "saturated corner":
        roi[:48, :48] = 255
    means = [
        roi[y : y + 16, x : x + 16].mean(dtype=float) for y in range(0, 128, 16) for x in range(0, 128, 16)
    ]
    qm = min(np.ptp(means) / roi.mean(dtype=float), 1)
    qn = naive_niqe(roi, model.niqe)
    difference = np.ravel([naive_aggd(h) for h in naive_haar(roi)]) - model.haar.mean
    qh = np.sqrt(difference @ np.linalg.inv(model.haar.covariance) @ difference)
    scores = quality_indices(roi).iloc[0]
    assert np.isfinite(scores).all()
    np.testing.assert_allclose(scores, [qm, qn, qh, qm * (qn + qh) / 2], rtol=1e-6)


def test_niqe_crops_any_picture_to_whole_patches():
    picture, model = texture(1, (100, 170)), QualityModel.default().niqe
    assert niqe_score(picture, model, patch=32) == pytest.approx(naive_niqe(picture[:96, :160], model, 32))
    with pytest.raises(InputError, match="two 16×16 patches"):
        niqe_score(picture[:15, :15], model)
    with pytest.raises(InputError, match="even"):
        niqe_score(picture, model, patch=15)


def test_training_keeps_only_the_sharp_patches():
    roi = texture(2)
    roi[:, 64:] = ndimage.gaussian_filter(roi, 2)[:, 64:]
    features, sharpness = naive_scale(roi.astype(float), 16)
    kept = sharp_patch_features(roi[None])
    assert 0 < len(kept) <= 32
    np.testing.assert_allclose(kept[:, :18], features[sharpness > 0.75 * sharpness.max()], atol=1e-9)


def test_a_window_answers_with_the_depth_of_a_vein_along_it():
    roi = np.full((128, 128), 100)
    roi[60:66] = 90
    across, rising, upright, falling = haar_responses(roi)[0]
    assert across[57] == pytest.approx(10)
    assert not upright.any()
    np.testing.assert_allclose(rising, falling, atol=1e-9)
    assert haar_windows().sum(axis=(1, 2)).tolist() == [72, 88, 72, 88]
    assert haar_windows()[1, 11, 0], "45° rises to the right"


@pytest.mark.parametrize(("shape", "left", "right"), [(0.8, 1, 2), (2, 3, 3), (1.5, 2, 0.5)])
def test_the_aggd_fit_recovers_known_parameters(shape, left, right):
    rng = np.random.default_rng(0)
    size = abs(stats.gennorm.rvs(shape, size=200_000, random_state=rng))
    values = size * np.where(rng.random(len(size)) < left / (left + right), -left, right)
    fit = fit_aggd(values)
    np.testing.assert_allclose(fit, [shape, left, right, values.mean()], rtol=0.04, atol=0.02)
    assert integrate.quad(aggd_density, -200, 200, (fit,), points=[0])[0] == pytest.approx(1)


def test_an_aggd_needs_finite_values_on_both_sides():
    assert np.isnan(fit_aggd([[0, 0, 0], [0, 1, 2]])).all()
    with pytest.raises(InputError, match="NaN"):
        fit_aggd([1, -1, np.nan])


def test_mahalanobis_is_finite_for_a_singular_covariance_and_ignores_units():
    singular = Gaussian(np.zeros(2), np.array([[4, 2e-6], [2e-6, 1e-12]]))
    along, off = singular.mahalanobis(np.array([[2, 1e-6], [2, -1e-6]]))
    assert along == pytest.approx(1)
    assert 100 < off < np.inf


def test_qm_by_hand_and_its_cap():
    roi = np.full((128, 128), 100)
    roi[:16, :16], roi[:16, 16:32] = 120, 80
    assert quality_indices(roi)["qm"][0] == pytest.approx(0.4)
    roi[:16, :16] = 255
    assert quality_indices(roi)["qm"][0] == 1


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
@pytest.mark.parametrize("grey", [0, 90, 255, 90.3])
def test_a_flat_image_gets_the_worst_score_and_spares_its_neighbours(grey, alpha):
    scores = quality_indices([np.full((128, 128), grey), texture(0)], alpha=alpha)
    assert scores.loc[0, ["qn", "qh", "q"]].tolist() == [np.inf] * 3
    np.testing.assert_allclose(scores.loc[1], quality_indices(texture(0), alpha=alpha).loc[0])


def test_either_weight_sets_the_other():
    qm, qn, qh, q = quality_indices(texture(0), alpha=0.2).loc[0]
    assert q == pytest.approx(qm * (0.2 * qn + 0.8 * qh))
    assert quality_indices(texture(0), beta=0.8)["q"][0] == pytest.approx(q)


@pytest.mark.parametrize(
    "settings",
    [{"alpha": 0.5, "beta": 0.8}, {"alpha": 2}, {"beta": -1}, {"alpha": np.nan}, {"model": "a.json"}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        quality_indices(texture(0), **settings)


def test_a_batch_equals_its_images_one_by_one_and_may_be_empty():
    rois = np.array([texture(seed) for seed in range(40)])
    np.testing.assert_allclose(quality_indices(rois).loc[37], quality_indices(rois[37]).loc[0])
    assert quality_indices(rois[:0]).shape == (0, 4)
    assert haar_features(rois[:0]).shape == (0, 16)


@given(st.integers(0, 999), st.integers(0, 128), st.integers(0, 128), st.integers(0, 255))
def test_no_covering_gives_nan_or_a_negative_score(seed, height, width, grey):
    roi = texture(seed)
    roi[:height, :width] = grey
    assert (quality_indices(roi).loc[0] >= 0).all()


@given(st.integers(0, 999), st.integers(-50, 50))
def test_only_qm_sees_a_change_of_brightness(seed, offset):
    roi = texture(seed).astype(int)
    before, after = quality_indices([roi, roi + offset]).to_numpy()
    np.testing.assert_allclose(after[:3], before[:3] * [roi.mean() / (roi.mean() + offset), 1, 1], rtol=1e-4)


@pytest.mark.parametrize("table", [published.tilt_table(), published.distortion_table()])
def test_the_published_tables_satisfy_equation_8(table):
    q = table["published_qm"] * (table["published_qn"] + table["published_qh"]) / 2
    np.testing.assert_allclose(q, table["published_q"], atol=0.005)
