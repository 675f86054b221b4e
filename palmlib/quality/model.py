"""The statistics of good vein images, from which Qn and Qh measure their distances."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import DataError, InputError
from ..images import as_rois
from ..parallel import blocks, parallel_map
from .gaussian import Gaussian
from .haar import HAAR_FEATURES, haar_features
from .niqe import NIQE_FEATURES, sharp_patch_features

# The 16 Haar features need 17 images for any covariance at all, and well over twice that for one that
# holds for new images.
MIN_TRAINING_IMAGES = 40
BLOCK = 32
DEFAULT_MODEL = Path(__file__).with_name("default_model.json")
_FORMAT, _VERSION = "palmlib quality model", 1
_MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class QualityModel:
    """What good images look like to Qn and Qh. It holds pooled statistics, and nothing of any one palm.

    Attributes
    ----------
    niqe
        The Gaussian of the 36 NIQE features of sharp 16×16 patches.
    haar
        The Gaussian of the 16 AGGD parameters of the Haar-like features.
    images
        The number of training images.
    description
        Free text that says what they were.
    """

    niqe: Gaussian
    haar: Gaussian
    images: int
    description: str = ""

    def __repr__(self) -> str:
        return f"QualityModel(images={self.images}, description={self.description!r})"

    @classmethod
    def train(cls, rois: ArrayLike, *, description: str = "", names: Sequence[str] = ()) -> Self:
        """Learn from at least 40 different good ROIs as captured, shape (N, 128, 128).

        `names`, one an ROI, serve only to name a flat image in the error; they are not kept.
        """
        rois = as_rois(rois)
        if (different := len({hash(roi.tobytes()) for roi in rois})) < MIN_TRAINING_IMAGES:
            raise InputError(
                f"a quality model needs at least {MIN_TRAINING_IMAGES} different images, but got {different}"
            )
        parts = parallel_map(_training_features, [rois[block] for block in blocks(len(rois), BLOCK)])
        patches, haar = (np.concatenate(features) for features in zip(*parts, strict=True))
        if len(flat := np.flatnonzero(np.isnan(haar).any(axis=1))):
            name = names[flat[0]] if len(names) else f"rois[{flat[0]}]"
            raise InputError(f"{name} has no texture: train on good images only")
        if len(patches) <= NIQE_FEATURES:
            raise InputError(f"the training images hold only {len(patches)} sharp patches: add more images")
        # NIQE's release divides by n − 1; the paper takes the maximum-likelihood estimate for Eq. 6.
        niqe_model = Gaussian(patches.mean(axis=0), np.cov(patches.T))
        haar_model = Gaussian(haar.mean(axis=0), np.cov(haar.T, ddof=0))
        if not _can_score(niqe_model, haar_model):
            raise InputError("the training images are too much alike: use more palms")
        return cls(niqe_model, haar_model, len(rois), description)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, whole or not at all."""
        stored: dict[str, Any] = {"format": _FORMAT, "version": _VERSION}
        stored |= {"description": self.description, "images": self.images}
        for name, gaussian in {"niqe": self.niqe, "haar": self.haar}.items():
            stored[name] = {key: array.tolist() for key, array in gaussian._asdict().items()}
        path = Path(path)
        partial = path.parent / f".{path.name}.partial"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_text(json.dumps(stored) + "\n", encoding="utf-8")
            partial.replace(path)
        except OSError as error:
            if partial.exists():
                partial.unlink()
            raise DataError(f"cannot write {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` wrote."""
        try:
            with Path(path).open("rb") as file:
                stored = json.loads(file.read(_MAX_FILE_BYTES))
        except OSError as error:
            raise DataError(f"{path}: {error.strerror}") from error
        except ValueError, RecursionError:
            stored = None
        if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
            raise DataError(
                f"{path} is not a quality model, or is cut short; palmlib train-quality makes one"
            )
        if (version := stored.get("version")) != _VERSION:
            raise DataError(f"{path} has format version {version}, but this palmlib reads version {_VERSION}")
        try:
            niqe = _read_gaussian(stored["niqe"], NIQE_FEATURES)
            haar = _read_gaussian(stored["haar"], HAAR_FEATURES)
            model = cls(niqe, haar, int(stored["images"]), str(stored["description"]))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise DataError(f"{path} is damaged: an entry is missing or malformed ({error})") from error
        if not _can_score(niqe, haar):
            raise DataError(f"{path} is damaged: its statistics are not those of a Gaussian")
        return model

    @staticmethod
    @cache
    def default() -> QualityModel:
        """Return the shipped model, trained like the paper's on 120 good ROIs of PolyU's NIR band."""
        return QualityModel.load(DEFAULT_MODEL)


def _training_features(rois: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return sharp_patch_features(rois), haar_features(rois)


def _read_gaussian(stored: dict[str, Any], size: int) -> Gaussian:
    mean, covariance = np.array(stored["mean"], float), np.array(stored["covariance"], float)
    return Gaussian(mean.reshape(size), covariance.reshape(size, size))


def _can_score(niqe: Gaussian, haar: Gaussian) -> bool:
    """Say whether both distances are defined: Qn inverts its covariance, and Qh divides by its spreads."""
    if not all(np.isfinite(array).all() for array in (*niqe, *haar)):
        return False
    if not all(np.allclose(model.covariance, model.covariance.T) for model in (niqe, haar)):
        return False
    return bool(np.linalg.eigvalsh(niqe.covariance)[0] > 1e-14 and np.diag(haar.covariance).min() > 1e-14)
