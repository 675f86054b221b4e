"""The thresholds for "not enrolled", on palms that the reference tails were not fitted to."""

import pytest

import palmlib as pl
from palmlib.matching import Gallery
from palmlib.matching.calibration import REFERENCE_TAILS

pytestmark = pytest.mark.real


@pytest.mark.parametrize("name", REFERENCE_TAILS)
@pytest.mark.parametrize(("folder", "light"), [("tongji", None), ("polyu-ms", "blue")])
@pytest.mark.parametrize("size", [25, 100])
def test_strangers_are_turned_away_and_the_enrolled_are_not(real_set, folder, light, name, size):
    data = pl.load(real_set(folder)).half(2).select(samples=[1, 2, 3])
    enrolled, probing = data.select(palms=data.palms[:size], sessions=[1]), data.select(sessions=[2])
    gallery = Gallery(name).enroll(enrolled.rois(light), enrolled.rows(light)["palm"])
    named, truth = gallery.identify(probing.rois(light))["palm"], probing.rows(light)["palm"]
    known = truth.isin(enrolled.palms)
    assert named[~known].count() <= 3  # of 450 to 825, at a rate of 0.001
    assert (named == truth)[known].mean() >= (0.97 if name == "elastic" else 0.85)
