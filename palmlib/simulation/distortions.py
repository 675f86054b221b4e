"""Spoil an ROI, real or simulated, in graded ways."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..images import as_rois


def one_roi(roi: ArrayLike) -> np.ndarray:
    """Return `roi` as one (128, 128) array, refusing a stack of several."""
    rois = as_rois(roi)
    if len(rois) != 1:
        raise InputError(f"expected one ROI, but got {len(rois)}: call this once for each")
    return rois[0]


def digitize(image: np.ndarray) -> np.ndarray:
    """Round and clip to 8 bits, as a camera does."""
    return np.rint(image).clip(0, 255).astype(np.uint8)


def _blur(image: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), 6 * level, borderType=cv2.BORDER_REFLECT)


def _noise(image: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
    return image + rng.normal(0, 30 * level, image.shape)


def _low_contrast(image: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
    return image.mean() + (image - image.mean()) * 0.1**level


def _overexposure(image: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
    # Gain alone loses nothing, so the level sets the share that clips, alike for dim and bright cameras.
    # The gain is eased in over the first quarter of the scale.
    gain = 255 / np.quantile(image, 1 - 0.95 * level).clip(1, 255)
    return image * gain ** min(4 * level, 1)


def _underexposure(image: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
    return image / 16**level + rng.normal(0, level, image.shape)


def _uneven_light(image: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
    direction = rng.uniform(0, 2 * np.pi)
    rows, columns = np.indices(image.shape)
    ramp = rows * np.sin(direction) + columns * np.cos(direction)
    return image * 0.1 ** (level * (ramp - ramp.min()) / np.ptp(ramp))


def _compression(image: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
    _, encoded = cv2.imencode(".jpg", digitize(image), [cv2.IMWRITE_JPEG_QUALITY, round(100 * 0.03**level)])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))


_DISTORTIONS: dict[str, Callable[[np.ndarray, float, np.random.Generator], np.ndarray]] = {
    "blur": _blur,
    "noise": _noise,
    "low contrast": _low_contrast,
    "overexposure": _overexposure,
    "underexposure": _underexposure,
    "uneven light": _uneven_light,
    "compression": _compression,
}
DISTORTIONS = tuple(_DISTORTIONS)


def distort(roi: ArrayLike, kind: str, level: float, rng: np.random.Generator | int = 0) -> np.ndarray:
    """Return a spoilt copy of one ROI.

    Parameters
    ----------
    roi : array, shape (128, 128)
    kind
        One of `DISTORTIONS`. At level 1, "blur" is a Gaussian of σ = 6 pixels; "noise" has σ = 30 grey
        levels; "low contrast" keeps a tenth of the contrast; "overexposure" clips 95% of the pixels to
        white; "underexposure" keeps a sixteenth of the light, with one grey level of read noise; "uneven
        light" falls to a tenth across the ROI, in a random direction; "compression" is JPEG of quality 3.
    level
        From 0 (untouched) to 1 (severe). A σ or a share grows in proportion, a factor geometrically.
    rng
        A random generator, or a seed.

    Returns
    -------
    ndarray, shape (128, 128)
        uint8, unless level 0 returns a float ROI untouched.
    """
    if kind not in _DISTORTIONS:
        raise InputError(f"unknown distortion {kind!r}: choose from {', '.join(DISTORTIONS)}")
    if not 0 <= level <= 1:
        raise InputError(f"level must be from 0 (untouched) to 1 (severe), not {level}")
    image = one_roi(roi)
    if level == 0:
        return image.copy()
    return digitize(_DISTORTIONS[kind](image.astype(np.float64), float(level), np.random.default_rng(rng)))
