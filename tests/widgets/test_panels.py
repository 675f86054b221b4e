import base64
import re

import cv2
import numpy as np
import pytest

import palmlib as pl
from palmlib import widgets


@pytest.fixture(scope="module")
def data():
    return pl.simulate(4, samples=2, lights=["red", "green", "nir"]).with_mixes()


def move(panel, description, value):
    (control,) = (control for control in panel.children[0].children if control.description == description)
    control.value = value


def text(panel):
    return panel.children[1].value


def pictures(panel):
    found = re.findall(r'alt="([^"]*)".*?base64,([^"]*)"', text(panel))
    return {title: cv2.imdecode(np.frombuffer(base64.b64decode(png), np.uint8), 0) for title, png in found}


def test_browsing_shows_the_chosen_cube(data):
    panel = widgets.browse(data)
    move(panel, "Stretch the contrast", False)
    move(panel, "Palm", "0003")
    move(panel, "Placing", 3)
    assert "Palm 0003, session 2, sample 1. Simulated data." in text(panel)
    assert list(pictures(panel)) == ["green", "yellow (mixed)", "red", "nir"]
    np.testing.assert_array_equal(pictures(panel)["nir"], data.rois("nir")[2 * 4 + 2])


def test_ids_stay_text_and_a_missing_placing_is_named(data):
    panel = widgets.browse(pl.Dataset.from_arrays(data.rois("red")[:3], ["<b>", "z", "z"]))
    assert "Palm &lt;b&gt;, session 1" in text(panel)
    move(panel, "Placing", 2)
    assert "placed only 1 time" in text(panel)


def test_a_picture_that_went_missing_is_named_in_the_panel(write_rois):
    folder = write_rois(["a/1.png", "b/1.png"])
    panel = widgets.browse(pl.load(folder))
    (folder / "b" / "1.png").unlink()
    move(panel, "Palm", "b")
    assert re.search(r"Error: .*1\.png", text(panel))


def test_the_loss_shrinks_to_nothing_as_cu_grows(data):
    panel = widgets.reconstruction(data)
    losses = []
    for cu in (0.5, 0.8, 1):
        move(panel, "Cu", cu)
        losses.append(pictures(panel)["what is lost"].std())
    assert losses[0] > losses[1] > 1 > losses[2]


def test_spoiling_moves_the_scores_and_ends_in_rejection(data):
    panel = widgets.spoil(data)
    assert "accepted" in text(panel)
    move(panel, "Tilt (°)", 40)
    assert f"{pl.assess(pictures(panel)['spoilt'])['q'].item():.2f}" in text(panel)
    move(panel, "Distortion", "overexposure")
    move(panel, "Tilt (°)", 0)
    move(panel, "Level", 1)
    assert "rejected, saturated" in text(panel)


@pytest.mark.parametrize("matcher", [None, "compcode", "2dpca"])
def test_a_wrong_label_is_the_worst_error(data, matcher):
    palms = data.rows("green")["palm"].tolist()
    palms[-1] = "0001"
    panel = widgets.worst_errors(pl.Dataset.from_arrays(data.rois("green"), palms), matcher)
    assert "palm 0001, session 1, sample 5" in text(panel)
    differing = pictures(panel)["white where they differ"].mean()
    move(panel, "Pairs", "impostor")
    assert "palm 0001, session 1, sample 5" in text(panel)
    assert "palm 0004" in text(panel)
    assert pictures(panel)["white where they differ"].mean() < differing
