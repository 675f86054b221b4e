"""Line filters, and their responses at the centre of each 4×4 cell of an ROI."""

# mypy: disable-error-code="call-arg, var-annotated"
# The checker counts the typing context among the arguments of the intrinsics in `lanes`.

from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from .compiled import has_avx512, kernel
from .errors import InputError
from .geometry import ROI_SIZE
from .images import as_rois
from .lanes import aligned_empty, join, load, splat, store

STEP = 4
CELLS = ROI_SIZE // STEP
RADIUS = 17
ANGLES = np.arange(6) * np.pi / 6
LINE_SHAPE = 4.85, 14.1, 1.92
"""The default sigma, wavelength and elongation of `line_filters`."""


_SIZE = 2 * RADIUS + 1

# SmoothBank works at half resolution, on samples -7 to 72 of each row and column. Even and odd ones are
# kept apart in four planes of 40×40, so that the samples under one tap of all cells lie side by side.
_HALF = ROI_SIZE // 2
_REACH = RADIUS // 2
_MARGIN = _REACH - 1
_SIDE = 40
_PLANE = _SIDE**2
_STRIP = CELLS * _SIDE
# Filters and samples at once: their sums fill three quarters of the vector registers.
_GROUP, _LANES = 6, 64 if has_avx512() else 16
_RUN = _LANES // 2
_TOLERANCE = 0.015

_Pass = tuple[np.ndarray, ...]


def turned_grid(angle: float, radius: int = RADIUS) -> tuple[np.ndarray, np.ndarray]:
    """Return the coordinates across and along a line at each tap of a filter, 35×35 by default.

    At angle 0 the line is vertical, and it turns clockwise on screen as the angle (radians) grows.
    """
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def line_filters(
    sigma: float = LINE_SHAPE[0], wavelength: float = LINE_SHAPE[1], elongation: float = LINE_SHAPE[2]
) -> np.ndarray:
    """Return six real Gabor filters, 30° apart, of zero sum and unit norm; shape (6, 35, 35).

    `sigma` and `wavelength` are in pixels across the line. A dark line gives a negative response.
    """
    filters = []
    for angle in ANGLES:
        across, along = turned_grid(angle)
        envelope = np.exp(-(across**2 + (along / elongation) ** 2) / (2 * sigma**2))
        wave = np.cos(2 * np.pi * across / wavelength)
        gabor = envelope * (wave - np.average(wave, weights=envelope))
        filters.append(gabor / np.linalg.norm(gabor))
    return np.array(filters)


class FilterBank:
    """Correlates ROIs with any filters, at pixels 2, 6, ... 126 only, mirroring the border as OpenCV does.

    Parameters
    ----------
    filters : shape (F, height, width)
        At most 35×35; the tap at (height // 2, width // 2) lies on the pixel.
    """

    def __init__(self, filters: ArrayLike) -> None:
        if np.iscomplexobj(filters):
            raise InputError("filters must be real: give the real and the imaginary part as two")
        self.filters = np.asarray(filters, float)
        if self.filters.ndim != 3 or max(self.filters.shape[1:]) > _SIZE:
            raise InputError(f"expected a stack of filters of at most 35×35, not shape {self.filters.shape}")
        if not (np.isfinite(self.filters).all() and self.filters.any()):
            raise InputError("the filters must be finite, and not all zero")

    def responses(self, rois: ArrayLike) -> np.ndarray:
        """Return each filter's response in each cell, shape (N, F, 32, 32), float32."""
        rois = as_rois(rois)
        count, height, width = self.filters.shape
        weights = self.filters.reshape(count, -1).astype(np.float32)
        result = np.empty((len(rois), count, CELLS**2), np.float32)
        for roi, out in zip(rois, result, strict=True):
            margins = height // 2, height // 2, width // 2, width // 2
            padded = cv2.copyMakeBorder(roi.astype(np.float32), *margins, cv2.BORDER_REFLECT_101)
            windows = sliding_window_view(padded, (height, width))[STEP // 2 :: STEP, STEP // 2 :: STEP]
            np.matmul(weights, windows.reshape(CELLS**2, -1).T, out=out)
        return result.reshape(len(rois), count, CELLS, CELLS)


class SmoothBank(FilterBank):
    """A far faster `FilterBank` for filters without detail finer than about four pixels.

    Each filter is replaced by the nearest one of the same sum that is linear between every second tap
    and factors into a few vertical filters, which all share, and horizontal ones. `filters` holds these.
    """

    def __init__(self, filters: ArrayLike) -> None:
        super().__init__(filters)
        margins = [(RADIUS - n // 2, RADIUS + 1 - n + n // 2) for n in self.filters.shape[1:]]
        wanted = np.pad(self.filters, [(0, 0), *margins])
        taps = np.arange(-_REACH, _REACH + 1)
        tents = (2 - np.abs(np.arange(-RADIUS, RADIUS + 1)[:, None] - 2 * taps)).clip(min=0)
        fitted = np.linalg.pinv(tents) @ wanted @ np.linalg.pinv(tents).T
        down, signs = _vertical_filters(fitted)
        across = down @ fitted  # (F, vertical filters, taps)
        gains = down.sum(axis=1)
        if (power := gains @ gains) > 1e-12:
            lost = wanted.sum(axis=(1, 2)) / tents[:, 0].sum() ** 2 - across.sum(axis=2) @ gains
            across += lost[:, None, None] * gains[:, None] / (len(taps) * power)
        self.filters = tents @ down.T @ across @ tents.T
        self._passes = _down_pass(down, signs), _across_pass(across)

    def responses(self, rois: ArrayLike) -> np.ndarray:
        return self.responses_and_flatness(rois)[0]

    def responses_and_flatness(self, rois: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return `responses`, and whether each cell and its eight neighbours are one grey, (N, 32, 32)."""
        responses, flat = _filter(as_rois(rois), *self._passes)
        return responses[:, : len(self.filters)], flat


@cache
def line_bank(*shape: float) -> SmoothBank:
    """Return the bank of ``line_filters(*shape)``."""
    return SmoothBank(line_filters(*shape))


def _vertical_filters(filters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return even, then odd orthonormal filters in zero-padded groups, and each group's sign."""
    columns = np.hstack(list(filters))
    parts = [np.linalg.svd((columns + sign * columns[::-1]) / 2, full_matrices=False) for sign in (1, -1)]
    ascending = np.sort(np.concatenate([part.S for part in parts]))
    least = ascending[np.searchsorted(np.cumsum(ascending**2), (_TOLERANCE * np.linalg.norm(columns)) ** 2)]
    even, odd = (_in_groups(part.U.T[least <= part.S]) for part in parts)
    return np.concatenate([*even, *odd]), np.repeat([1, -1], [len(even), len(odd)])


def _in_groups(filters: np.ndarray) -> np.ndarray:
    spare = np.zeros((-len(filters) % _GROUP, *filters.shape[1:]))
    return np.concatenate([filters, spare]).reshape(-1, _GROUP, *filters.shape[1:])


def _folded(filters: np.ndarray, sign: ArrayLike) -> np.ndarray:
    """Return the weights of ``x[tap] + sign * x[-tap]``: an even or odd part needs half the products."""
    weights = (filters[..., _REACH:] + np.multiply(sign, filters[..., _REACH::-1])) / 2
    weights[..., 0] /= 2
    return weights


def _make_pass(weights: np.ndarray, first: np.ndarray, second: np.ndarray, signs: np.ndarray) -> _Pass:
    """Lay out the weights, (groups, _GROUP, terms), of terms ``source[first] + sign * source[second]``."""
    tables = (np.broadcast_to(table, weights[:, 0].shape).copy() for table in (first, second, signs))
    return np.ascontiguousarray(weights.swapaxes(1, 2), np.float32), *tables


def _down_pass(filters: np.ndarray, signs: np.ndarray) -> _Pass:
    taps = np.arange(_REACH + 1)
    below, above = (_row.py_func(_REACH + side * taps) for side in (1, -1))
    return _make_pass(_folded(_in_groups(filters), signs[:, None, None]), below, above, signs[:, None])


def _across_pass(filters: np.ndarray) -> _Pass:
    weights = np.stack([_folded(_in_groups(filters), sign) for sign in (1, -1)], axis=2)
    odd, source, taps = np.nonzero(np.abs(weights).max(axis=(0, 1)) > 1e-9 * np.abs(weights).max())
    right, left = (source * 2 * _STRIP + _column.py_func(_REACH + side * taps, _STRIP) for side in (1, -1))
    return _make_pass(weights[:, :, odd, source, taps], right, left, 1 - 2 * odd)


@kernel(inline="always")
def _row(sample: int) -> int:
    return sample % 2 * _PLANE + sample // 2 * _SIDE


@kernel(inline="always")
def _column(sample: int, stride: int = 2 * _PLANE) -> int:
    return sample % 2 * stride + sample // 2


@kernel()
def _halve(roi: np.ndarray, planes: np.ndarray) -> None:
    """Fill `planes` with every second pixel, blurred by [1, 2, 1] each way and mirrored at the border."""
    line = np.empty(ROI_SIZE + STEP, np.float32)
    for y in range(_HALF):
        above, centre, below = roi[abs(2 * y - 1)], roi[2 * y], roi[2 * y + 1]
        for x in range(ROI_SIZE):
            line[x + 1] = np.float32(above[x]) + np.float32(2) * np.float32(centre[x]) + np.float32(below[x])
        line[0] = line[2]
        row = planes[_row(y + _MARGIN) :]
        for cell in range(CELLS):
            x = STEP * cell
            row[_column(_MARGIN) + cell] = line[x] + np.float32(2) * line[x + 1] + line[x + 2]
            row[_column(_MARGIN + 1) + cell] = line[x + 2] + np.float32(2) * line[x + 3] + line[x + 4]
        for step in range(1, _REACH):
            row[_column(_MARGIN - step)] = row[_column(_MARGIN + step)]
        for step in range(_REACH):
            row[_column(_MARGIN + _HALF + step)] = row[_column(_MARGIN + _HALF - 1 - step)]
    for step in range(_REACH):
        for target, source in (
            (-min(step + 1, _MARGIN), min(step + 1, _MARGIN)),
            (_HALF + step, _HALF - 1 - step),
        ):
            for start in range(0, 4 * _PLANE, 2 * _PLANE):
                for x in range(start, start + _SIDE, 8):
                    store(planes, _row(_MARGIN + target) + x, load(planes, _row(_MARGIN + source) + x, 8))


@kernel(inline="always")
def _start(run: int, pitch: int) -> int:
    return run * _RUN // CELLS * pitch + run * _RUN % CELLS


@kernel()
def _correlate(source: np.ndarray, terms: _Pass, pitch: int, out: np.ndarray, stride: int) -> None:
    """Filter a strip in rows of 32 samples, `pitch` apart; the filters' results go `stride` apart."""
    weights, first, second, signs = terms
    for group in range(len(weights)):
        for chunk in range(_STRIP // pitch * CELLS // _LANES):
            low, high = _start(2 * chunk, pitch), _start(2 * chunk + 1, pitch)
            a = b = c = d = e = f = splat(np.float32(0), _LANES)
            for term in range(weights.shape[1]):
                i, j = first[group, term], second[group, term]
                one = join(load(source, low + i, _RUN), load(source, high + i, _RUN))
                other = join(load(source, low + j, _RUN), load(source, high + j, _RUN))
                pair = one + other if signs[group, term] > 0 else one - other
                a = a + pair * splat(weights[group, term, 0], _LANES)
                b = b + pair * splat(weights[group, term, 1], _LANES)
                c = c + pair * splat(weights[group, term, 2], _LANES)
                d = d + pair * splat(weights[group, term, 3], _LANES)
                e = e + pair * splat(weights[group, term, 4], _LANES)
                f = f + pair * splat(weights[group, term, 5], _LANES)
            at = chunk * _LANES + group * _GROUP * stride
            store(out, at, a)
            store(out, at + stride, b)
            store(out, at + 2 * stride, c)
            store(out, at + 3 * stride, d)
            store(out, at + 4 * stride, e)
            store(out, at + 5 * stride, f)


@kernel()
def _find_flat(planes: np.ndarray, flat: np.ndarray) -> None:
    variation = np.empty(CELLS, np.float32)
    for row in range(CELLS):
        centre = load(planes, row * _SIDE + _row(_REACH) + _column(_REACH), CELLS)
        total = splat(np.float32(0), CELLS)
        for y in range(_REACH - 2, _REACH + 3, 2):
            for x in range(_REACH - 2, _REACH + 3, 2):
                change = load(planes, row * _SIDE + _row(y) + _column(x), CELLS) - centre
                total = total + change * change
        store(variation, 0, total)
        for cell in range(CELLS):
            flat[row, cell] = variation[cell] == 0


@kernel()
def _filter(rois: np.ndarray, down: _Pass, across: _Pass) -> tuple[np.ndarray, np.ndarray]:
    shape = len(rois), len(across[0]) * _GROUP, CELLS, CELLS
    responses = aligned_empty(shape[0] * shape[1] * CELLS**2, np.float32).reshape(shape)
    flat = np.empty((len(rois), CELLS, CELLS), np.bool_)
    planes = aligned_empty(4 * _PLANE, np.float32)
    planes[:] = 0
    columns = aligned_empty(len(down[0]) * _GROUP * 2 * _STRIP, np.float32)
    for image in range(len(rois)):
        _halve(rois[image], planes)
        _find_flat(planes, flat[image])
        for phase in range(2):
            _correlate(planes[phase * 2 * _PLANE :], down, CELLS, columns[phase * _STRIP :], 2 * _STRIP)
        _correlate(columns, across, _SIDE, responses[image].ravel(), CELLS**2)
    return responses, flat


def winners(responses: np.ndarray) -> np.ndarray:
    """Return ``responses.argmin(axis=1)`` of an (N, F, 32, 32) array as uint8, many times faster."""
    if responses.shape[2:] != (CELLS, CELLS) or responses.shape[1] > 256:
        raise InputError(f"expected responses of shape (N, at most 256, 32, 32), not {responses.shape}")
    return _winners(np.ascontiguousarray(responses, np.float32))


@kernel()
def _winners(responses: np.ndarray) -> np.ndarray:
    result = np.empty((len(responses), CELLS**2), np.uint8)
    least, winner = np.empty(CELLS**2, np.float32), np.empty(CELLS**2, np.int32)
    for image in range(len(responses)):
        least[:], winner[:] = np.inf, 0
        for index in range(responses.shape[1]):
            response = responses[image, index].ravel()
            for cell in range(CELLS**2):
                # A choice would become a masked store, which is slow without AVX-512.
                winner[cell] = max(winner[cell], np.int32(index * (response[cell] < least[cell])))
                least[cell] = min(least[cell], response[cell])
        for cell in range(CELLS**2):
            result[image, cell] = winner[cell]
    return result.reshape(len(responses), CELLS, CELLS)
