import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from palmlib.errors import InputError
from palmlib.orientation import FilterBank, SmoothBank, line_bank, line_filters, winners


def correlated(roi, filters):
    return np.array([ndimage.correlate(roi.astype(float), f, mode="mirror")[2::4, 2::4] for f in filters])


@given(st.integers(1, 3) | st.just(7), st.integers(1, 35), st.integers(1, 35), st.booleans())
def test_banks_apply_their_filters_as_scipy_does(count, height, width, as_float):
    rng = np.random.default_rng([count, height, width])
    roi = rng.uniform(0, 255, (128, 128)).astype(np.float32 if as_float else np.uint8)
    filters = rng.normal(size=(count, height, width)) / (height * width)
    for bank in FilterBank(filters), SmoothBank(filters):
        assert np.allclose(bank.responses(roi)[0, -1], correlated(roi, bank.filters[-1:])[0], atol=1e-2)
        assert np.allclose(bank.filters.sum(axis=(1, 2)), filters.sum(axis=(1, 2)))


def test_the_fast_line_bank_picks_the_orientations_of_the_exact_filters():
    noise = np.random.default_rng(0).normal(size=(128, 128))
    roi = np.uint8(128 + 100 * cv2.GaussianBlur(noise, (0, 0), 1.5))
    exact = correlated(roi, line_filters()).argmin(axis=0)
    assert (winners(line_bank().responses(roi))[0] == exact).mean() > 0.98


@pytest.mark.parametrize("step", range(6))
def test_a_dark_line_wins_its_own_orientation(step):
    y, x = np.mgrid[:128, :128] - 66
    angle = np.radians(30 * step)
    roi = 200 - 60 * np.exp(-((x * np.cos(angle) + y * np.sin(angle)) ** 2) / 8)
    assert winners(line_bank().responses(roi))[0, 16, 16] == step


def test_winners_is_argmin_even_on_ties():
    responses = np.random.default_rng(0).integers(0, 3, (3, 6, 32, 32)).astype(np.float32)
    assert np.array_equal(winners(responses), responses.argmin(axis=1))
    assert np.array_equal(winners(responses[:, :4]), responses[:, :4].argmin(axis=1))


def test_winners_refuses_another_grid():
    with pytest.raises(InputError, match="32, 32"):
        winners(np.zeros((1, 6, 16, 16), np.float32))


@pytest.mark.parametrize(
    "filters", [np.ones((5, 5)), np.ones((1, 37, 3)), np.zeros((1, 3, 3)), [[[np.nan]]], [[[1j]]]]
)
def test_unusable_filters_are_refused(filters):
    with pytest.raises(InputError, match="filters"):
        SmoothBank(filters)
