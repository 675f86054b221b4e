"""Measure what decides whether an ROI will match: its lines, scale by scale, and its light.

No feature changes when an ROI is mirrored or turned by a right angle, since databases and the two hands
differ in both.
"""

import cv2
import numpy as np

from ..compiled import kernel
from .spectrum import SPECTRAL_MEASURES, measure_spectrum

BANDS = 5
"""Band 0 is the ROI itself; bands 1 to 4 are smoothed with σ of about 1, 1.7, 3.4 and 7 pixels."""

GRID = 8
"""Local measures are taken on GRID × GRID blocks."""

BLACK, WHITE = 5, 250
"""Grey levels at and beyond which a pixel counts as clipped."""

LEVEL_OFFSET = 4
"""Grey levels added to the light before its logarithm is taken."""

_BAND_MEASURES = (
    "energy",  # log2 of the mean absolute Laplacian
    "sparsity",  # its RMS over its mean magnitude: 1.25 for Gaussian noise, more where lines stand out
    "skew",  # positive where dark lines on a light ground dominate
    "dark_share",  # share of pixels darker than their surround
    "elongation",  # the oriented part of the curvature over the Laplacian
    "dark_lines",  # how much of the oriented curvature belongs to dark lines
    "coherence",  # agreement of the line direction with that two samples away
    "gridness",  # how much the curvature keeps to one pair of perpendicular axes
    "streakiness",  # how much the gradients keep to one direction
    "patchiness",  # spread of the blocks' log energy
    "weakest",  # the weakest tenth of the blocks, against the median block
    "strongest",  # the strongest block, against the median block
    "smear",  # how much the lines keep to one direction, as after motion
    "banding",  # the share of the Laplacian that whole rows, or whole columns, have in common
)
_LIGHT_MEASURES = (
    "level",  # log2 of the median block's light
    "shading",  # log2 of the spread of the blocks' log light
    "black",  # share of clipped pixels, as is the next
    "white",
    "darkest",  # the darkest tenth of the blocks, in stops from the median block
    "brightest",
    "centre",  # how much brighter the middle is than the whole
    "blank",  # share of blocks with far less texture than the rest
    "step",  # log2 of the steepest edge
)
_PER_BAND = len(_BAND_MEASURES)

FEATURES = (
    *(f"{name}{band}" for band in range(BANDS) for name in _BAND_MEASURES),
    *_LIGHT_MEASURES,
    *SPECTRAL_MEASURES,
)

_TINY = 0.01  # in grey levels; keeps every ratio finite on a flat picture


def measure(rois: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Measure checked ROIs of shape (N, 128, 128).

    Returns
    -------
    features : shape (N, F)
        The measures that `FEATURES` names.
    layouts : shape (N, 6, GRID, GRID)
        Each block's light, its relief, and the direction of its dark lines (cosine and sine of the doubled
        angle) in bands 2 and 3. These maps do turn with the ROI: see `orientations`.
    """
    features = np.empty((len(rois), len(FEATURES)))
    layouts = np.empty((len(rois), 6, GRID, GRID))
    for row, layout, roi in zip(features, layouts, rois, strict=True):
        bands = _scale_space(roi.astype(np.float32))
        energies = [_measure_band(band, row[i * _PER_BAND :]) for i, band in enumerate(bands)]
        layout[0] = _measure_light(bands[0], bands[2], energies[1], row[BANDS * _PER_BAND :])
        row[-len(SPECTRAL_MEASURES) :] = measure_spectrum(bands[2])
        layout[2:4] = _line_maps(bands[2])[1:]
        layout[[1, 4, 5]] = _line_maps(bands[3])
    return features, layouts


def orientations(layout: np.ndarray) -> np.ndarray:
    """Return the layouts of an ROI's eight turns and mirror images: (..., 6, G, G) to (8, ..., 6, G, G)."""
    mirrored = np.array([1, 1, 1, -1, 1, -1])[:, None, None]
    transposed = np.array([1, 1, -1, 1, -1, 1])[:, None, None]
    views = [layout, layout.swapaxes(-1, -2) * transposed]
    for axis in (-1, -2):
        views += [np.flip(view, axis) * mirrored for view in views]
    return np.array(views)


def _scale_space(image: np.ndarray) -> list[np.ndarray]:
    bands = [image, cv2.GaussianBlur(image, (5, 5), 0)]
    smooth = cv2.GaussianBlur(image, (3, 3), 0)
    for _ in range(BANDS - 2):
        # Averaging pairs, unlike pyrDown's dropping of odd pixels, is the same in a mirror.
        halved = cv2.resize(smooth, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        smooth = cv2.GaussianBlur(halved, (3, 3), 0)
        bands.append(smooth)
    return bands


@kernel(fastmath=True)
def _curvature(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """Return the Hessian's trace, its oriented part as a length and a unit vector, and the streakiness."""
    side = len(image) - 2
    trace, length = np.empty((side, side), np.float32), np.empty((side, side), np.float32)
    cosine, sine = np.empty_like(trace), np.empty_like(trace)
    two, tiny = np.float32(2), np.float32(_TINY)
    along = across = power = 0.0
    for y in range(side):
        up, mid, low = image[y], image[y + 1], image[y + 2]
        row_along = row_across = row_power = np.float32(0)
        for x in range(side):
            left, right = up[x] + two * mid[x] + low[x], up[x + 2] + two * mid[x + 2] + low[x + 2]
            top, bottom = up[x] + two * up[x + 1] + up[x + 2], low[x] + two * low[x + 1] + low[x + 2]
            xx = left + right - two * (up[x + 1] + two * mid[x + 1] + low[x + 1])
            yy = top + bottom - two * (mid[x] + two * mid[x + 1] + mid[x + 2])
            xy = two * (up[x] + low[x + 2] - up[x + 2] - low[x])
            size = np.sqrt((xx - yy) * (xx - yy) + xy * xy)
            trace[y, x], length[y, x] = xx + yy, size
            scale = np.float32(1) / (size + tiny)
            cosine[y, x], sine[y, x] = (xx - yy) * scale, xy * scale
            dx, dy = right - left, bottom - top
            row_along += dx * dx - dy * dy
            row_across += two * dx * dy
            row_power += dx * dx + dy * dy
        along, across, power = along + float(row_along), across + float(row_across), power + float(row_power)
    return trace, length, cosine, sine, np.hypot(along, across) / (power + _TINY * trace.size)


@kernel(fastmath=True)
def _mean_product(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total / len(first)


@kernel(fastmath=True)
def _mean(values: np.ndarray) -> float:
    """Stand in for ``values.mean()``, whose cached code makes numba import scipy.linalg at every start."""
    total = 0.0
    for value in values.flat:
        total += value
    return total / values.size


@kernel(fastmath=True)
def _block_means(values: np.ndarray, margin: int) -> np.ndarray:
    """Average a map over the grid's blocks; the map lacks `margin` pixels at every border."""
    side = len(values)
    block = (side + 2 * margin) // GRID
    means = np.empty((GRID, GRID))
    for row in range(GRID):
        top, bottom = max(row * block - margin, 0), min((row + 1) * block - margin, side)
        sums = np.zeros(side, np.float32)
        for y in range(top, bottom):
            for x in range(side):
                sums[x] += values[y, x]
        for column in range(GRID):
            left, right = max(column * block - margin, 0), min((column + 1) * block - margin, side)
            means[row, column] = _mean(sums[left:right]) / (bottom - top)
    return means


@kernel(fastmath=True)
def _coherence(cosine: np.ndarray, sine: np.ndarray) -> float:
    side, total = len(cosine), 0.0
    for field in (cosine, sine):
        total += _mean_product(field[2:].ravel(), field[:-2].ravel())
        for row in field:
            total += _mean_product(row[2:], row[:-2]) / side
    return total / 2


@kernel(fastmath=True)
def _banding(values: np.ndarray) -> float:
    """Return the RMS of the rows' means or of the columns' means, whichever is larger."""
    side = len(values)
    rows, columns = np.empty(side, np.float32), np.zeros(side, np.float32)
    for y in range(side):
        total = np.float32(0)
        for x in range(side):
            total += values[y, x]
            columns[x] += values[y, x]
        rows[y] = total
    return np.sqrt(max(_mean_product(rows, rows), _mean_product(columns, columns))) / side


@kernel(fastmath=True)
def _measure_band(image: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Write one band's measures to `out` and return its blocks' energies."""
    trace, length, cosine, sine, streakiness = _curvature(image)
    laplacian, size, c, s = trace.ravel(), length.ravel(), cosine.ravel(), sine.ravel()
    count = len(laplacian)
    total = np.float32(0)
    for i in range(count):
        total += laplacian[i]
    laplacian -= np.float32(total / count)  # the palm's overall curvature is not texture
    first = second = third = dark = oriented = lines = axial = diagonal = power = np.float32(0)
    smear_cosine = smear_sine = np.float32(0)
    for i in range(count):
        value, weight = laplacian[i], size[i] * size[i]
        first += abs(value)
        second += value * value
        third += value * value * value
        dark += value / (abs(value) + np.float32(_TINY))
        oriented += size[i]
        lines += value * size[i]
        axial += weight * (c[i] * c[i] - s[i] * s[i])
        diagonal += weight * c[i] * s[i]
        power += weight
        smear_cosine += value * size[i] * c[i]
        smear_sine += value * size[i] * s[i]
    magnitude, rms = first / count + _TINY, np.sqrt(second / count) + _TINY
    mean_size = oriented / count + _TINY
    energies = np.log2(_block_means(np.abs(trace), 1) + 0.2 * magnitude + _TINY)
    ranked = np.sort(energies.ravel())
    median = ranked[len(ranked) // 2]
    out[0] = np.log2(magnitude)
    out[1] = rms / magnitude
    out[2] = third / count / rms**3
    out[3] = (1 + dark / count) / 2
    out[4] = mean_size / magnitude
    out[5] = lines / count / (magnitude * mean_size)
    out[6] = _coherence(cosine, sine)
    out[7] = np.hypot(axial, 2 * diagonal) / (power + _TINY * count)
    out[8] = streakiness
    out[9] = np.sqrt(_mean((ranked - _mean(ranked)) ** 2))
    out[10] = _mean(ranked[: len(ranked) // 10]) - median
    out[11] = ranked[-1] - median
    out[12] = np.hypot(smear_cosine, smear_sine) / count / rms**2
    out[13] = _banding(trace) / rms
    return energies


@kernel(fastmath=True)
def _line_maps(image: np.ndarray) -> np.ndarray:
    """Return the blocks' relief and the direction of their dark lines, shape (3, GRID, GRID)."""
    trace, length, cosine, sine, _ = _curvature(image)
    curvature, size, c, s = trace.ravel(), length.ravel(), cosine.ravel(), sine.ravel()
    typical = np.float32(_mean_product(size, np.ones_like(size)) + _TINY)
    for i in range(len(size)):
        # Saturating weights let a faint crease count nearly as much as a deep one.
        curvature[i] /= abs(curvature[i]) + typical
        weight = size[i] / (size[i] + typical) * (curvature[i] > 0)
        c[i] *= weight
        s[i] *= weight
    return np.stack((4 * _block_means(trace, 1), 8 * _block_means(cosine, 1), 8 * _block_means(sine, 1)))


@kernel(fastmath=True)
def _measure_light(
    image: np.ndarray, halved: np.ndarray, energies: np.ndarray, out: np.ndarray
) -> np.ndarray:
    """Write the measures of light and coverage to `out` and return the blocks' standardised light."""
    pixels = image.ravel()
    black = white = 0
    for i in range(len(pixels)):
        black += pixels[i] <= BLACK
        white += pixels[i] >= WHITE
    levels = np.log2(np.maximum(_block_means(halved, 0), 0) + LEVEL_OFFSET)
    ranked = np.sort(levels.ravel())
    median = ranked[len(ranked) // 2]
    step = np.float32(0)
    for y in range(len(halved) - 2):
        for x in range(len(halved)):
            step = max(step, abs(halved[y + 2, x] - halved[y, x]), abs(halved[x, y + 2] - halved[x, y]))
    textured = np.sort(energies.ravel())[energies.size * 3 // 4]
    centred = levels - _mean(levels)
    spread = np.sqrt(_mean(centred**2)) + _TINY
    out[0] = median
    out[1] = np.log2(spread)
    out[2] = black / len(pixels)
    out[3] = white / len(pixels)
    out[4] = _mean(ranked[: len(ranked) // 10]) - median
    out[5] = _mean(ranked[-(len(ranked) // 10) :]) - median
    out[6] = _mean(centred[2:-2, 2:-2]) / spread
    out[7] = _mean(energies < textured - 1.9)
    out[8] = np.log2(step + _TINY)
    return 0.7 * centred / spread
