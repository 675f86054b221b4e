import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat

import palmlib as pl
from palmlib.evaluation.vein_quality import held_out
from palmlib.quality.gaussian import Gaussian
from palmlib.quality.model import QualityModel
from palmlib.quality.niqe import niqe_score
from palmlib.simulation.tilt import tilt

pytestmark = pytest.mark.real

MATLAB_GREY = [0.298936021293775, 0.587043074451121, 0.114020904255103]


@pytest.mark.parametrize(("name", "reference"), [("image1.bmp", 5.0289823), ("image2.bmp", 17.8658632)])
def test_niqe_matches_its_authors_release(real_set, name, reference):
    folder = real_set("niqe-release")
    released = loadmat(folder / "modelparameters.mat")
    model = Gaussian(released["mu_prisparam"].ravel(), released["cov_prisparam"])
    grey = np.floor(np.asarray(Image.open(folder / name).convert("RGB")) @ MATLAB_GREY + 0.5)
    assert niqe_score(grey, model, patch=96) == pytest.approx(reference, abs=1e-5)


def test_the_documented_command_rebuilds_the_shipped_model(real_set, tmp_path):
    options = ["--half", "1", "--choose", "120", "--out", tmp_path / "model.json"]
    subprocess.run(
        [sys.executable, "-m", "palmlib", "train-quality", real_set("polyu-nir"), *options], check=True
    )
    rebuilt, shipped = QualityModel.load(tmp_path / "model.json"), QualityModel.default()
    for ours, theirs in zip([*rebuilt.niqe, *rebuilt.haar], [*shipped.niqe, *shipped.haar], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_unseen_palms_fit_the_shipped_model_and_score_worse_when_tilted(real_set):
    sample = held_out(pl.load(real_set("polyu-nir")))
    level, tilted = sample.score(), sample.score(lambda roi: tilt(roi, 30))
    assert 3 < level["qh"].median() < 5  # near √16
    assert (tilted["q"] > level["q"]).mean() > 0.95
