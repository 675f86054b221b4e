import json

import cv2
import numpy as np
import pytest
from typer import Typer
from typer.testing import CliRunner

from palmlib.cli import train_quality
from palmlib.errors import DataError, InputError
from palmlib.quality.haar import haar_features
from palmlib.quality.indices import quality_indices
from palmlib.quality.model import QualityModel
from palmlib.quality.selection import choose_good

VERSION_1 = {
    "format": "palmlib quality model",
    "version": 1,
    "description": "unit Gaussians",
    "images": 120,
    "niqe": {"mean": [0] * 36, "covariance": np.eye(36).tolist()},
    "haar": {"mean": [0] * 16, "covariance": np.eye(16).tolist()},
}


@pytest.fixture(scope="module")
def rois():
    rng = np.random.default_rng(0)
    smooth = np.array([cv2.GaussianBlur(field, (0, 0), 3) for field in rng.normal(0, 60, (100, 128, 128))])
    return np.rint(140 + smooth + rng.normal(0, 1.5, smooth.shape)).astype(np.uint8)


@pytest.fixture(scope="module")
def model(rois):
    return QualityModel.train(rois[:60], description="掌纹")


def test_training_images_have_a_mean_squared_qh_of_16(rois, model):
    # This holds exactly for the maximum-likelihood estimate of any full-rank covariance.
    assert (quality_indices(rois[:60], model=model)["qh"] ** 2).mean() == pytest.approx(16)


def test_a_model_finds_its_own_kind_closer_than_the_default_does(rois, model):
    own, default = quality_indices(rois[60:], model=model).mean(), quality_indices(rois[60:]).mean()
    assert own["qn"] < default["qn"] / 2
    assert own["qh"] < default["qh"]


def test_a_saved_model_scores_the_same(rois, model, tmp_path):
    model.save(tmp_path / "new" / "model.json")
    loaded = QualityModel.load(tmp_path / "new" / "model.json")
    assert (loaded.images, loaded.description) == (60, "掌纹")
    assert quality_indices(rois[:3], model=loaded).equals(quality_indices(rois[:3], model=model))
    with pytest.raises(DataError, match="cannot write"):
        model.save(tmp_path / "new")
    assert [path.name for path in tmp_path.iterdir()] == ["new"]


def test_version_1_opens(rois, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(VERSION_1))
    qh = quality_indices(rois[0], model=QualityModel.load(tmp_path / "model.json"))["qh"][0]
    assert qh == pytest.approx(np.linalg.norm(haar_features(rois[0])))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(VERSION_1)[:500], "cut short"),
        ("[1]", "not a quality model"),
        ("[" * 100_000, "not a quality model"),
        (json.dumps(VERSION_1 | {"version": 2}), "version 2"),
        (json.dumps(VERSION_1 | {"haar": VERSION_1["niqe"]}), "malformed"),
        (json.dumps(VERSION_1 | {"haar": None}), "malformed"),
        (json.dumps(VERSION_1).replace("1.0", "NaN"), "not those of a Gaussian"),
        (json.dumps(VERSION_1).replace("1.0", "0.0"), "not those of a Gaussian"),
    ],
    ids=range(8),
)
def test_a_damaged_file_is_named(tmp_path, text, cause):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(DataError, match=f"model.json.*{cause}"):
        QualityModel.load(tmp_path / "model.json")


def test_unfit_training_sets_are_refused(rois):
    with pytest.raises(InputError, match="at least 40 different images, but got 5"):
        QualityModel.train(rois[:5])
    with pytest.raises(InputError, match="but got 5"):
        QualityModel.train(np.tile(rois[:5], (20, 1, 1)))
    with pytest.raises(InputError, match=r"rois\[50\] has no texture"):
        QualityModel.train([*rois[:50], np.full((128, 128), 7)])
    with pytest.raises(InputError, match="too much alike"):
        QualityModel.train([rois[0].astype(int) + offset for offset in range(40)])


def test_good_images_are_even_unclipped_clear_and_of_different_palms(rois):
    stripes = np.tile([1.0] * 4 + [-1.0] * 4, 16)  # two periods a patch, so that Qm is 0
    clear = [np.tile(140 + depth * stripes, (128, 1)) for depth in (30, 20, 10)]
    clipped = np.tile(127.5 + 127.5 * stripes, (128, 1))
    uneven = [(140 + 60 * stripes) * np.linspace(0.4, 1, 128)[:, None]] * 3
    images, palms = [*clear, clipped, *uneven], list("aabcdef")
    assert choose_good(images, palms, 2).tolist() == [0, 2]
    assert choose_good(images, palms, 3).tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="only 3 of 7"):
        choose_good(images, palms, 4)


def train_command(*arguments):
    app = Typer()
    app.command()(train_quality.run)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_command_trains_on_a_plain_folder_and_names_a_flat_picture(rois, model, tmp_path):
    for number, roi in enumerate(rois[:60]):
        cv2.imwrite(tmp_path / f"IMG_{number:04}.png", roi)
    assert "60 real ROIs" in train_command(tmp_path, "--out", tmp_path / "model.json").output
    np.testing.assert_allclose(QualityModel.load(tmp_path / "model.json").haar.mean, model.haar.mean)
    with pytest.raises(InputError, match="json"):
        train_command(tmp_path, "--out", tmp_path / "IMG_0000.png")
    cv2.imwrite(tmp_path / "lens cap.png", np.zeros((128, 128), np.uint8))
    with pytest.raises(InputError, match=r"lens cap\.png has no texture"):
        train_command(tmp_path, "--out", tmp_path / "model.json")


def test_the_command_takes_the_vein_light_of_the_named_half(rois, tmp_path):
    for number, roi in enumerate(rois):
        for light, image in {"nir": roi, "blue": roi // 2}.items():
            cv2.imwrite(tmp_path / f"{number:03}_{light}.png", image)
    out = tmp_path / "model.json"
    train_command(tmp_path, "--pattern", "{palm}_{light}", "--half", 2, "--out", out)
    np.testing.assert_allclose(QualityModel.load(out).haar.mean, haar_features(rois[50:]).mean(axis=0))
    train_command(tmp_path, "--pattern", "{palm}_{light}", "--choose", 45, "--out", out)
    assert QualityModel.load(out).images == 45
