"""The default matcher on palms that it was not tuned on. benchmarks/matcher_accuracy.py runs whole sets."""

import cv2
import numpy as np
import pytest

import palmlib as pl
from palmlib.matching import fuse

pytestmark = pytest.mark.real


def last_palms(folder, count=30):
    data = pl.load(folder)
    return data.select(palms=data.palms[-count:])


def scores(data, light=None, spoil=lambda roi: roi):
    """Return the genuine and the impostor distances of session 2 from session 1."""
    rows, rois, matcher = data.rows(light), data.rois(light), pl.make_matcher()
    enrolled, palms = (rows["session"] == 1).to_numpy(), rows["palm"].to_numpy()
    probes = matcher.transform(np.array([spoil(roi) for roi in rois[~enrolled]]))
    distances = matcher.distances(probes, matcher.transform(rois[enrolled]))
    same = palms[~enrolled, None] == palms[enrolled]
    return distances[same], distances[~same]


def test_tongji(real_set):
    assert pl.eer(*scores(last_palms(real_set("tongji")))) <= 0.00009


def test_tongji_with_moved_probes(real_set):
    rng = np.random.default_rng(0)

    def move(roi):
        matrix = cv2.getRotationMatrix2D((63.5, 63.5), rng.uniform(-10, 10), rng.uniform(0.9, 1.1))
        matrix[:, 2] += rng.uniform(-10, 10, 2)
        return cv2.warpAffine(roi, matrix, roi.shape)

    assert pl.eer(*scores(last_palms(real_set("tongji")), spoil=move)) <= 0.001


def test_polyu_bands_and_their_fusion(real_set):
    data = last_palms(real_set("polyu-ms"))
    genuine, impostor = zip(*(scores(data, light) for light in data.lights), strict=True)
    assert max(map(pl.eer, genuine, impostor, strict=True)) <= 0.0001
    assert fuse(genuine).max() < fuse(impostor).min()
