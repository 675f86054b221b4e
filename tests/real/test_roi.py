import cv2
import numpy as np
import pytest

import palmlib as pl
from palmlib.evaluation.alignment import steadiness
from palmlib.preprocessing import is_frame, locate_palm

pytestmark = [pytest.mark.real, pytest.mark.filterwarnings("ignore:.*(gave no ROI|duplicate)")]


@pytest.mark.parametrize(
    ("name", "pattern", "least_located", "most_eer"),
    [
        ("polyu-nir-frames", None, 0.999, 0.15),
        ("tongji-frames", None, 1, 1),
        ("coep-frames", "{palm}_IMG__*({sample})", 0.99, 3),
    ],
)
def test_hands_are_located_and_their_crops_repeat(real_set, name, pattern, least_located, most_eer):
    data = pl.load(real_set(name), pattern)
    assert len(data) / (len(data) + len(data.failures)) >= least_located
    assert pl.evaluate(data, "compcode", protocol="all-pairs")["eer"][0] < most_eer
    paths = data.samples["path"].sample(60, random_state=0)
    assert steadiness(map(pl.read_image, paths))["p95"].max() < 2


@pytest.mark.parametrize("name", ["polyu-ms", "polyu-nir", "tongji"])
def test_enlarged_rois_are_not_frames(real_set, name):
    data = pl.load(real_set(name))
    rois = data.read(data.samples.sample(100, random_state=0))
    assert not any(is_frame(cv2.resize(roi, (side, side))) for roi in rois for side in (150, 256))


def test_a_thumb_is_not_taken_for_a_finger(real_set):
    video = cv2.VideoCapture(next(real_set("cup-videos").glob("*Clean*")))
    angles = []
    for index in range(900):
        frame = video.read()[1]
        if index % 10 == 0:
            try:
                first, second = locate_palm(frame[..., 1]).key_points
            except pl.RoiError:
                continue
            angles.append(np.angle(complex(*(first - second)) / 1j, deg=True))
    # The hand keeps its direction throughout; the line to the thumb's gap is at least 10° off.
    assert len(angles) > 25
    assert np.abs(angles - np.median(angles)).max() < 8


def test_pictures_of_other_things_are_refused(real_set):
    for name in ("image1.bmp", "image2.bmp"):
        with pytest.raises(pl.RoiError):
            pl.extract_roi(real_set("niqe-release") / name)
