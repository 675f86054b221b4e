"""Pictures with which to test a quality score: junk that shows no palm, and faults of capture."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from ..errors import InputError
from ..geometry import ROI_SIZE
from ..images import as_rois

_SHAPE = (ROI_SIZE, ROI_SIZE)


def _ramp(rng: Generator) -> np.ndarray:
    """Return each pixel's signed distance from a line through the centre, which is upright half the time."""
    angle = rng.choice([rng.uniform(0, 2 * np.pi), rng.integers(4) * np.pi / 2])
    y, x = np.indices(_SHAPE) - (ROI_SIZE - 1) / 2
    return x * np.cos(angle) + y * np.sin(angle)


def _spot(rng: Generator, spread: float) -> np.ndarray:
    """Return each pixel's distance from a random point within `spread` pixels of the centre."""
    return np.hypot(*(np.indices(_SHAPE) - ROI_SIZE / 2 - rng.uniform(-spread, spread, (2, 1, 1))))


def _smooth(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)


def _unit(pattern: np.ndarray) -> np.ndarray:
    return (pattern - pattern.mean()) / (pattern.std() + 1e-9)


def _fractal(rng: Generator) -> np.ndarray:
    frequency = np.hypot(np.fft.fftfreq(ROI_SIZE)[:, None], np.fft.rfftfreq(ROI_SIZE)).clip(1 / ROI_SIZE)
    return np.fft.irfft2(np.fft.rfft2(rng.normal(size=_SHAPE)) / frequency ** rng.uniform(0.5, 2))


def _wave(position: np.ndarray, rng: Generator) -> np.ndarray:
    wave = np.sin(2 * np.pi * (position / 2 ** rng.uniform(1.5, 5.5) + rng.random()))
    return wave if rng.random() < 0.5 else wave > rng.uniform(-0.7, 0.7)


def _checks(rng: Generator) -> np.ndarray:
    wave = _wave(np.arange(ROI_SIZE), rng) - 0.5
    return np.outer(wave, wave) if rng.random() < 0.5 else np.add.outer(wave, wave)


def _shapes(rng: Generator) -> np.ndarray:
    canvas = np.zeros(_SHAPE, np.float32)
    for _ in range(int(2 ** rng.uniform(1, 6))):
        x, y, width, height = map(int, (*rng.integers(ROI_SIZE, size=2), *rng.integers(4, 50, 2)))
        if rng.random() < 0.5:
            cv2.ellipse(canvas, (x, y), (width, height), rng.uniform(0, 180), 0, 360, rng.random(), -1)
        else:
            cv2.rectangle(canvas, (x - width, y - height), (x + width, y + height), rng.random(), -1)
    return _smooth(canvas, rng.uniform(0.3, 1.5))


_JUNK: dict[str, Callable[[Generator], np.ndarray]] = {
    "white noise": lambda rng: rng.choice(np.array([rng.normal(size=_SHAPE), rng.random(_SHAPE)])),
    "smoothed noise": lambda rng: _smooth(rng.normal(size=_SHAPE), 2 ** rng.uniform(-1, 3)),
    "fractal noise": _fractal,
    "flat": lambda rng: np.zeros(_SHAPE),
    "gradient": lambda rng: rng.choice([_ramp(rng), -(_spot(rng, 40) ** 2)]),
    "stripes": lambda rng: _wave(_ramp(rng), rng),
    "rings": lambda rng: _wave(_spot(rng, 64), rng),
    "checks": _checks,
    "shapes": _shapes,
}
JUNK = tuple(_JUNK)


def junk(kind: str, rng: Generator | int = 0) -> np.ndarray:
    """Return a (128, 128) uint8 picture of one of `JUNK`, of random brightness, contrast and noise."""
    if kind not in _JUNK:
        raise InputError(f"unknown junk {kind!r}: choose from {', '.join(JUNK)}")
    rng = np.random.default_rng(rng)
    pattern = _JUNK[kind](rng)
    pattern = _unit(pattern) * 2 ** rng.uniform(1.5, 6)
    light = rng.uniform(45, 225) * (1 + (kind != "flat") * rng.choice([0, 0.003]) * _ramp(rng))
    return _digitize(light + pattern + rng.normal(0, rng.choice([0, rng.uniform(0, 3)]), _SHAPE))


def _occlusion(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    distance = rng.choice([_ramp(rng), _spot(rng, 50), np.maximum(abs(_ramp(rng)), abs(_ramp(rng)))])
    mask = _smooth(distance < np.quantile(distance, 0.7 * level), rng.uniform(0.3, 2))
    cover = rng.choice([0, image.mean(), rng.uniform(0, 255)])
    return image + mask * (cover + rng.normal(0, rng.choice([0, 1, 3]), _SHAPE) - image)


def _mottle(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    stains = _smooth(rng.normal(size=_SHAPE), 2 ** rng.uniform(-0.5, 2.5))
    return image + _unit(stains) * level * image.std()


def _motion_blur(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    reach = 15 * level * np.exp(1j * rng.uniform(0, np.pi)) * np.linspace(-1, 1, 61)
    path = np.histogram2d(reach.real, reach.imag, 31, [(-15.5, 15.5)] * 2)[0]
    return cv2.filter2D(image, -1, path / path.sum())


def _glare(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    return image + 400 * level * np.exp(-0.5 * (_spot(rng, 40) / (10 + 25 * level)) ** 2)


def _banding(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    return image * (1 + 0.25 * level**2 * _unit(_wave(_ramp(rng), rng)))


def _line_noise(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    shape = rng.permutation([1, ROI_SIZE])
    if rng.random() < 0.5:
        return image + rng.normal(0, 25 * level**2, shape)
    return np.where(rng.random(shape) < 0.2 * level**2, 255 * rng.integers(2), image)


def _shadow(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    distance = rng.choice([_ramp(rng), _spot(rng, 60)])
    shaded = _smooth(distance < np.quantile(distance, rng.uniform(0.25, 0.7)), 2 ** rng.uniform(0, 4))
    return image * (1 - 0.9 * level * shaded)


def _posterisation(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    step, offset = 48**level, rng.random()
    return (np.rint(image / step + offset) - offset) * step


def _misplacement(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    warp = cv2.getRotationMatrix2D((63.5, 63.5), rng.uniform(-30, 30) * level, 1)
    warp[:, 2] = warp[:, 2] + rng.uniform(-35, 35, 2) * level
    return cv2.warpAffine(image, warp, _SHAPE)


def _pixelation(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    side = round(ROI_SIZE / (1 + 11 * level))
    coarse = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    return cv2.resize(coarse, _SHAPE, interpolation=cv2.INTER_NEAREST_EXACT)


def _impulse_noise(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    return np.where(rng.random(_SHAPE) < 0.1 * level**2, 255 * rng.integers(2, size=_SHAPE), image)


def _double_image(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    shift = 16 * level * np.exp(2j * np.pi * rng.random())
    warp = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
    return (image + cv2.warpAffine(image, warp, _SHAPE, borderMode=cv2.BORDER_REFLECT)) / 2


def _scratches(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    marks = np.zeros(_SHAPE, np.float32)
    for start, end in rng.integers(ROI_SIZE, size=(round(16 * level), 2, 2)).tolist():
        cv2.line(marks, start, end, rng.uniform(-0.4, 0.4), int(rng.integers(1, 4)))
    return image * (1 + _smooth(marks, 0.7))


def _tearing(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    strips = np.split(image, 8)
    return np.vstack([np.roll(strip, round(rng.normal(0, 16 * level)), axis=1) for strip in strips])


def _speckle(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    return image * (1 + 0.3 * level * _unit(_smooth(rng.exponential(size=_SHAPE), 0.7)))


def _droplets(image: np.ndarray, level: float, rng: Generator) -> np.ndarray:
    for _ in range(round(20 * level)):
        drop = np.exp(-((_spot(rng, 64) / rng.uniform(4, 10)) ** 4))
        image = image * (1 + rng.uniform(-0.3, 0.3) * drop)
    return image


_FAULTS: dict[str, Callable[[np.ndarray, float, Generator], np.ndarray]] = {
    "occlusion": _occlusion,
    "mottle": _mottle,
    "motion blur": _motion_blur,
    "glare": _glare,
    "banding": _banding,
    "pixelation": _pixelation,
    "impulse noise": _impulse_noise,
    "line noise": _line_noise,
    "shadow": _shadow,
    "posterisation": _posterisation,
    "misplacement": _misplacement,
    "double image": _double_image,
    "scratches": _scratches,
    "tearing": _tearing,
    "speckle": _speckle,
    "droplets": _droplets,
}
FAULTS = tuple(_FAULTS)

HELD_OUT_FAULTS = ("double image", "scratches", "tearing", "speckle", "droplets")
"""The faults on which the shipped utility model was not trained."""


def add_fault(roi: ArrayLike, kind: str, level: float, rng: Generator | int = 0) -> np.ndarray:
    """Return one ROI with one of `FAULTS`, as (128, 128) uint8; `level` runs from 0 (none) to 1 (severe).

    At level 1, occlusion covers 70% of the ROI; mottle is as strong as the ROI's own contrast; motion blur
    is 30 pixels long; glare has σ = 35 pixels; banding has σ = 25% of the light; pixelation leaves 11×11
    pixels; impulse noise hits a tenth of the pixels, and line noise a fifth of the lines or all by σ = 25; a
    shadow keeps a tenth of the light; posterisation has steps of 48 grey levels; misplacement reaches 30°
    and 35 pixels, with black outside; a double image is 16 pixels apart; there are 16 scratches or 20
    droplets; tearing shifts eight strips by σ = 16 pixels; and speckle has σ = 30% of the light.
    """
    if kind not in _FAULTS:
        raise InputError(f"unknown fault {kind!r}: choose from {', '.join(FAULTS)}")
    if not 0 <= level <= 1:
        raise InputError(f"level must be from 0 (none) to 1 (severe), not {level}")
    if len(rois := as_rois(roi)) != 1:
        raise InputError(f"expected one ROI, but got {len(rois)}")
    return _digitize(_FAULTS[kind](rois[0].astype(np.float32), level, np.random.default_rng(rng)))


def _digitize(image: np.ndarray) -> np.ndarray:
    return np.rint(image).clip(0, 255).astype(np.uint8)
