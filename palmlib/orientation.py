"""Line filters, and their responses at the centre of each 4×4 cell of an ROI."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from .compiled import kernel
from .errors import InputError
from .geometry import ROI_SIZE
from .images import as_rois
from .lanes import aligned_zeros, load, splat, store

STEP = 4
CELLS = ROI_SIZE // STEP
RADIUS = 17
ORIENTATIONS = 6

# A padded row holds pixels -15 to 144 as four phases (every fourth pixel), so that the pixels
# under one tap of all 32 cells lie side by side.
_MARGIN = RADIUS - STEP // 2
_PHASE = 40
_ROW = STEP * _PHASE
_HALF_ROW = _ROW // 2
_TAPS = RADIUS + 1  # filters are split into even and odd parts, which need half their taps
_DOWN_AT_ONCE, _ACROSS_AT_ONCE = 4, 6


def turned_grid(angle: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the coordinates across and along a line at each tap of a 35×35 filter.

    At angle 0 the line is vertical, and it turns clockwise on screen as the angle (radians) grows.
    """
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def line_filters(sigma: float = 4.85, wavelength: float = 14.1, elongation: float = 1.92) -> np.ndarray:
    """Return six real Gabor filters, 30° apart, of zero sum and unit norm; shape (6, 35, 35).

    `sigma` and `wavelength` are in pixels across the line. A dark line gives a negative response.
    """
    filters = []
    for angle in np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS:
        across, along = turned_grid(angle)
        envelope = np.exp(-(across**2 + (along / elongation) ** 2) / (2 * sigma**2))
        wave = np.cos(2 * np.pi * across / wavelength)
        gabor = envelope * (wave - np.average(wave, weights=envelope))
        filters.append(gabor / np.linalg.norm(gabor))
    return np.array(filters)


class FilterBank:
    """Correlates ROIs with any filters, at pixels 2, 6, ... 126 only, mirroring the border as OpenCV does.

    The filters are factored into a few vertical ones that all share, followed by horizontal ones.

    Parameters
    ----------
    filters : shape (F, height, width)
        At most 35×35; the tap at (height // 2, width // 2) lies on the pixel.
    tolerance
        The relative error (Frobenius norm) that the factoring may make. Each filter keeps its sum.

    Attributes
    ----------
    filters : shape (F, 35, 35)
        The filters as they are applied.
    """

    def __init__(self, filters: ArrayLike, *, tolerance: float = 1e-6) -> None:
        filters = np.asarray(filters, float)
        size = 2 * RADIUS + 1
        if filters.ndim != 3 or max(filters.shape[1:]) > size:
            raise InputError(f"expected a stack of filters of at most 35×35, but got shape {filters.shape}")
        if not (np.isfinite(filters).all() and filters.any()):
            raise InputError("the filters must be finite, and not all zero")
        margins = [(RADIUS - side // 2, size - side - RADIUS + side // 2) for side in filters.shape[1:]]
        filters = np.pad(filters, [(0, 0), *margins])
        basis, signs = _vertical_basis(filters, tolerance)
        across = basis @ filters  # (F, basis, 35)
        gains = basis.sum(axis=1)
        if (power := gains @ gains) > 1e-12:
            lost = filters.sum(axis=(1, 2)) - across.sum(axis=2) @ gains
            across += lost[:, None, None] * gains[:, None] / (size * power)
        self.filters = basis.T @ across
        self._down = _folded(basis.reshape(-1, _DOWN_AT_ONCE, size), signs[:, None, None]), signs
        across = np.pad(across, [(0, -len(filters) % _ACROSS_AT_ONCE), (0, 0), (0, 0)])
        across = across.reshape(-1, _ACROSS_AT_ONCE, len(basis), size).swapaxes(1, 2)
        parts = np.stack([_folded(across, 1), _folded(across, -1)], axis=2)
        used = np.abs(parts).max(axis=(0, 3, 4)) > 1e-9 * np.abs(parts).max()
        sources, odd = np.nonzero(used)
        self._across = np.ascontiguousarray(parts[:, used]), sources, np.float32(1 - 2 * odd)

    def responses(self, rois: ArrayLike) -> np.ndarray:
        """Return each filter's response in each cell, shape (N, F, 32, 32), float32."""
        return self.responses_and_flatness(rois)[0]

    def responses_and_flatness(self, rois: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return `responses`, and whether a cell and its neighbours' centres are all one grey, (N, 32, 32)."""
        rois = as_rois(rois)
        responses = np.empty((len(rois), len(self._across[0]) * _ACROSS_AT_ONCE, CELLS, CELLS), np.float32)
        flat = np.empty((len(rois), CELLS, CELLS), bool)
        scratch = aligned_zeros((_ROW + len(self._down[0]) * _DOWN_AT_ONCE, _ROW), np.float32)
        _filter(rois, *self._down, *self._across, scratch[:_ROW], scratch[_ROW:], responses, flat)
        return responses[:, : len(self.filters)], flat


@cache
def line_bank(*shape: float) -> FilterBank:
    """Return the bank of ``line_filters(*shape)``, factored to within 1%."""
    return FilterBank(line_filters(*shape), tolerance=0.01)


def _vertical_basis(filters: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Return vertical filters in zero-padded groups, each even or odd, and each group's sign."""
    columns = np.hstack(list(filters))
    parts = [np.linalg.svd((columns + sign * columns[::-1]) / 2, full_matrices=False) for sign in (1, -1)]
    ascending = np.sort(np.concatenate([part.S for part in parts]))
    least = ascending[np.searchsorted(np.cumsum(ascending**2), (tolerance * np.linalg.norm(columns)) ** 2)]
    kept = [part.U.T[least <= part.S] for part in parts]
    groups = [np.pad(vectors, [(0, -len(vectors) % _DOWN_AT_ONCE), (0, 0)]) for vectors in kept]
    return np.vstack(groups), np.repeat(np.float32([1, -1]), [len(g) // _DOWN_AT_ONCE for g in groups])


def _folded(filters: np.ndarray, sign: ArrayLike) -> np.ndarray:
    """Return the weights of ``x[tap] + sign * x[-tap]``, with the tap before the filter in the shape."""
    weights = (filters[..., RADIUS:] + np.multiply(sign, filters[..., RADIUS::-1])) / 2
    weights[..., 0] /= 2
    return np.ascontiguousarray(weights.swapaxes(-1, -2), np.float32)


@kernel(inline="always")
def _place(column: int) -> int:
    return column % STEP * _PHASE + column // STEP


@kernel()
def _pad(roi: np.ndarray, padded: np.ndarray) -> None:
    last = ROI_SIZE - 1
    for y in range(ROI_SIZE):
        row, pixels = padded[y + _MARGIN], roi[y]
        for cell in range(CELLS):
            for phase in range(STEP):
                row[_place(phase + _MARGIN) + cell] = pixels[STEP * cell + phase]
        for step in range(1, _MARGIN + 1):
            row[_place(_MARGIN - step)] = pixels[step]
        for step in range(1, _MARGIN + 2):
            row[_place(_MARGIN + last + step)] = pixels[last - step]
    for step in range(1, _MARGIN + 1):
        store(padded, (_MARGIN - step) * _ROW, load(padded, (_MARGIN + step) * _ROW, _ROW))
    for step in range(1, _MARGIN + 2):
        store(padded, (_MARGIN + last + step) * _ROW, load(padded, (_MARGIN + last - step) * _ROW, _ROW))


@kernel()
def _filter_down(padded: np.ndarray, y: int, weights: np.ndarray, signs: np.ndarray, out: np.ndarray) -> None:
    for group in range(len(weights)):
        sign = splat(signs[group], _HALF_ROW)
        for start in range(0, _ROW, _HALF_ROW):
            a = b = c = d = splat(np.float32(0), _HALF_ROW)
            for tap in range(_TAPS):
                below = load(padded, (y + tap) * _ROW + start, _HALF_ROW)
                pair = below + sign * load(padded, (y - tap) * _ROW + start, _HALF_ROW)
                a = a + pair * splat(weights[group, tap, 0], _HALF_ROW)
                b = b + pair * splat(weights[group, tap, 1], _HALF_ROW)
                c = c + pair * splat(weights[group, tap, 2], _HALF_ROW)
                d = d + pair * splat(weights[group, tap, 3], _HALF_ROW)
            first = group * _DOWN_AT_ONCE * _ROW + start
            store(out, first, a)
            store(out, first + _ROW, b)
            store(out, first + 2 * _ROW, c)
            store(out, first + 3 * _ROW, d)


@kernel()
def _filter_across(
    rows: np.ndarray, weights: np.ndarray, sources: np.ndarray, signs: np.ndarray, out: np.ndarray, at: int
) -> None:
    for group in range(len(weights)):
        a = b = c = d = e = f = splat(np.float32(0), CELLS)
        for part in range(len(sources)):
            start, sign = sources[part] * _ROW, splat(signs[part], CELLS)
            for tap in range(_TAPS):
                right = load(rows, start + _place(RADIUS + tap), CELLS)
                pair = right + sign * load(rows, start + _place(RADIUS - tap), CELLS)
                a = a + pair * splat(weights[group, part, tap, 0], CELLS)
                b = b + pair * splat(weights[group, part, tap, 1], CELLS)
                c = c + pair * splat(weights[group, part, tap, 2], CELLS)
                d = d + pair * splat(weights[group, part, tap, 3], CELLS)
                e = e + pair * splat(weights[group, part, tap, 4], CELLS)
                f = f + pair * splat(weights[group, part, tap, 5], CELLS)
        first = at + group * _ACROSS_AT_ONCE * CELLS**2
        store(out, first, a)
        store(out, first + CELLS**2, b)
        store(out, first + 2 * CELLS**2, c)
        store(out, first + 3 * CELLS**2, d)
        store(out, first + 4 * CELLS**2, e)
        store(out, first + 5 * CELLS**2, f)


@kernel()
def _variation(padded: np.ndarray, y: int, out: np.ndarray) -> None:
    centre = load(padded, y * _ROW + _place(RADIUS), CELLS)
    total = splat(np.float32(0), CELLS)
    for down in range(-STEP // 2, STEP // 2):
        for right in range(-STEP // 2, STEP // 2):
            change = load(padded, (y + down) * _ROW + _place(RADIUS + right), CELLS) - centre
            total = total + change * change
    for down in range(-STEP, STEP + 1, STEP):
        for right in range(-STEP, STEP + 1, STEP):
            change = load(padded, (y + down) * _ROW + _place(RADIUS + right), CELLS) - centre
            total = total + change * change
    store(out, 0, total)


@kernel()
def _filter(
    rois: np.ndarray,
    down: np.ndarray,
    down_signs: np.ndarray,
    across: np.ndarray,
    sources: np.ndarray,
    across_signs: np.ndarray,
    padded: np.ndarray,
    rows: np.ndarray,
    responses: np.ndarray,
    flat: np.ndarray,
) -> None:
    variation = np.empty(CELLS, np.float32)
    for image in range(len(rois)):
        _pad(rois[image], padded)
        out = responses[image]
        for row in range(CELLS):
            y = RADIUS + STEP * row
            _filter_down(padded, y, down, down_signs, rows)
            _filter_across(rows, across, sources, across_signs, out, row * CELLS)
            _variation(padded, y, variation)
            for cell in range(CELLS):
                flat[image, row, cell] = variation[cell] == 0


@kernel()
def winners(responses: np.ndarray) -> np.ndarray:
    """Return ``responses.argmin(axis=1)`` of an (N, F, 32, 32) array as uint8, many times faster."""
    result = np.zeros((len(responses), CELLS**2), np.uint8)
    least = np.empty(CELLS**2, np.float32)
    for image in range(len(responses)):
        least[:] = np.inf
        winner = result[image]
        for index in range(responses.shape[1]):
            response = responses[image, index].ravel()
            for cell in range(CELLS**2):
                winner[cell] = index if response[cell] < least[cell] else winner[cell]
                least[cell] = min(least[cell], response[cell])
    return result.reshape(len(responses), CELLS, CELLS)
