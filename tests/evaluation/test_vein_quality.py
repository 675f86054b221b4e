import numpy as np
import pandas as pd
import pytest

from palmlib.datasets import Dataset
from palmlib.errors import ProtocolError
from palmlib.evaluation.vein_quality import held_out, median_interval, percentages


def noise_set(palms, samples):
    images = np.random.default_rng(0).integers(100, 140, (palms * samples, 128, 128), np.uint8)
    return Dataset.from_arrays(images, np.repeat([f"{n:02}" for n in range(palms)], samples), light="nir")


def test_the_sample_is_spread_over_the_second_half_only():
    dataset = noise_set(10, 60)
    sample = held_out(dataset)
    assert pd.Series(sample.palms).value_counts().to_dict() == dict.fromkeys(dataset.palms[5:], 50)
    np.testing.assert_array_equal(sample.rois[50], dataset.rois()[360])
    with pytest.raises(ProtocolError, match="at least 4 palms"):
        held_out(noise_set(3, 1))


def test_a_flat_image_is_left_out_and_counted():
    images = noise_set(6, 1).rois()
    images[4] = 9
    sample = held_out(Dataset.from_arrays(images, list("abcdef"), light="nir"))
    assert list(sample.palms) == ["d", "f"]
    assert "1 flat image(s) left out, too few palms" in repr(sample)


def test_a_medians_interval_follows_order_statistics_and_counts_palms_not_images():
    values = np.arange(101.0)
    values[-10:] = np.inf
    median, low, high = median_interval(values, np.arange(101))
    assert median == 50
    assert (low, high) == pytest.approx((40, 60), abs=1)  # 50 ± 1.96 √101 / 2
    assert median_interval(np.repeat(values, 5), np.repeat(np.arange(101), 5)) == (median, low, high)
    assert median_interval([np.inf] * 4, list("abcd")) == (np.inf,) * 3


def test_percentages_by_hand():
    flags = pd.DataFrame({"qm": [True, False, False, False], "qn": True, "qh": False, "q": True})
    table = percentages(flags.assign(palm=list("abcd"), kind="blur"), "kind").set_index("measure")
    assert table["percent"].to_dict() == {"qm": 25, "qn": 100, "qh": 0, "q": 100}
