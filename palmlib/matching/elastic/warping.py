"""Smooth warps from a gallery ROI to a probe: improving them, and scoring a pair under one.

A warp is (2, TERMS) coefficients of Legendre polynomials, which give the probe's x and y for each
point of the gallery. Both run from -1 to 1 across the ROI. The first three terms are 1, x and y.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from ...compiled import kernel
from ...lanes import least, load, maximum, minimum, prefetch, splat, store, truncate
from .correlation import BLOCK_CELLS, REACH, ROW, WINDOW, correlate
from .cosine import cosine
from .features import AMPLITUDE, CHANNELS, COARSE, FINE, MARGIN, Bands, turn
from .template import BLOCK_SIDE, COARSE_CELLS, FINE_CELLS, by_block

_DEGREE = 4
_POWERS = np.array([(total - y, y) for total in range(_DEGREE + 1) for y in range(total + 1)])
TERMS, AFFINE_TERMS = len(_POWERS), 3

_BATCH = 64  # cells that are located at once

_FULL_BLOCK = BLOCK_CELLS * AMPLITUDE**2
_DOWN, _RIGHT = np.indices((ROW, ROW)).reshape(2, -1) - REACH
_RADIUS = np.hypot(_DOWN, _RIGHT) + 100 * (np.maximum(_DOWN, _RIGHT) > REACH)


def window_costs(per_squared_pixel: float) -> np.ndarray:
    """Return the cost of each displacement in a window, which keeps a block from sliding along a line."""
    return (per_squared_pixel * np.rint(_RADIUS**2)).astype(np.float32)


_MOVE_COST = window_costs(0.002 * _FULL_BLOCK)
_NUMBERS = np.arange(WINDOW, dtype=np.int32)


class Level(NamedTuple):
    """What alignment needs to know about one grid of cells."""

    start: int  # of the cells in a template
    orders: tuple[int, int]
    basis: np.ndarray  # (TERMS, cells): each polynomial at each cell
    pooling: np.ndarray  # (blocks across, blocks across): how much a block listens to its neighbours
    fitting: np.ndarray  # (terms fitted, blocks): from the blocks' displacements to a change of warp


def polynomials(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each term's value at the points (x, y), along a new last axis."""
    return legvander(x, _DEGREE)[..., _POWERS[:, 0]] * legvander(y, _DEGREE)[..., _POWERS[:, 1]]


def _level(bands: Bands, cells: slice, *, degree: int, pooling: float, stiffness: float) -> Level:
    centres = np.arange(bands.stride // 2, bands.side, bands.stride) / (bands.side / 2) - 1
    basis = by_block(polynomials(*np.meshgrid(centres, centres))[None])[0].T
    across = np.arange(bands.cells // BLOCK_SIDE)
    weights = np.exp(-0.5 * ((across[:, None] - across) / pooling) ** 2)
    weights[weights < 0.05] = 0
    degrees = _POWERS.sum(axis=1)[_POWERS.sum(axis=1) <= degree]
    at_blocks = basis[: len(degrees)].reshape(len(degrees), -1, BLOCK_CELLS).mean(axis=2)
    bending = stiffness * len(across) ** 2 * (degrees * (degrees - 1) / 2) ** 2  # affine terms are free
    fitting = np.linalg.solve(at_blocks @ at_blocks.T + np.diag(bending), at_blocks) / (bands.side / 2)
    parts = basis, weights / weights.sum(axis=1, keepdims=True), fitting
    return Level(cells.start, bands.orders, *(np.ascontiguousarray(part, np.float32) for part in parts))


@cache
def levels() -> tuple[Level, Level]:
    """Return the coarse level, which bends little, and the fine one, which follows the skin."""
    return (
        _level(COARSE, COARSE_CELLS, degree=3, pooling=0.7, stiffness=0.02),
        _level(FINE, FINE_CELLS, degree=_DEGREE, pooling=1, stiffness=0.003),
    )


@kernel(inline="always")
def locate(
    warps: np.ndarray, pair: int, terms: int, basis: np.ndarray, width: int, corners: np.ndarray
) -> None:
    """Fill `corners` with the pixel of a field at which each cell's window starts."""
    count = basis.shape[1]
    half, origin = np.float32(width / 2 - MARGIN), np.float32(width / 2 - REACH + 0.5)
    zero, last = splat(np.int32(0), _BATCH), splat(np.int32(width - ROW), _BATCH)
    for first in range(0, count, _BATCH):
        xs = ys = splat(origin, _BATCH)
        for term in range(terms):
            values = load(basis, term * count + first, _BATCH)
            xs = xs + values * splat(warps[pair, 0, term] * half, _BATCH)
            ys = ys + values * splat(warps[pair, 1, term] * half, _BATCH)
        # A cell beyond the probe lands in the margin, where all features are zero.
        x, y = minimum(maximum(truncate(xs), zero), last), minimum(maximum(truncate(ys), zero), last)
        store(corners, first, y * splat(np.int32(width), _BATCH) + x)


@kernel(inline="always")
def _angle(warps: np.ndarray, pair: int) -> float:
    return np.arctan2(warps[pair, 1, 1] - warps[pair, 0, 2], warps[pair, 0, 1] + warps[pair, 1, 2])


@kernel(inline="always")
def _prefetch_next(gallery: np.ndarray, rows: np.ndarray, pair: int, start: int, size: int) -> None:
    """The pairs that pass a gate lie scattered in the gallery, and would each wait on memory."""
    prefetch(gallery, rows[min(pair + 1, len(rows) - 1)] * gallery.shape[1] + start, size)


@kernel()
def _pool_and_transpose(windows: np.ndarray, weights: np.ndarray, pooled: np.ndarray) -> None:
    across = len(weights)
    for row in range(across):
        for column in range(across):
            total = splat(np.float32(0), WINDOW)
            for other in range(max(column - 1, 0), min(column + 2, across)):
                window = load(windows, (row * across + other) * WINDOW, WINDOW)
                total = total + window * splat(weights[column, other], WINDOW)
            store(pooled, (column * across + row) * WINDOW, total)


@kernel(inline="always")
def _summit(before: float, peak: float, after: float) -> float:
    """Return how far the top of the parabola through three samples lies from the middle one."""
    return min(max((after - before) / max(4 * peak - 2 * (before + after), 1), -0.5), 0.5)


@kernel()
def _find_peaks(windows: np.ndarray, moves: np.ndarray) -> float:
    """Fill `moves` with each block's best displacement, and return the sum of the peaks."""
    total = 0
    for block in range(len(windows)):
        losses = truncate(load(_MOVE_COST, 0, WINDOW) - load(windows, block * WINDOW, WINDOW))
        key = least(losses * splat(np.int32(WINDOW), WINDOW) + load(_NUMBERS, 0, WINDOW))
        at = key % WINDOW
        y, x, peak = at // ROW - REACH, at % ROW - REACH, windows[block, at]
        moves[0, block], moves[1, block] = x, y
        if abs(x) < REACH:
            moves[0, block] += _summit(windows[block, at - 1], peak, windows[block, at + 1])
        if abs(y) < REACH:
            moves[1, block] += _summit(windows[block, at - ROW], peak, windows[block, at + ROW])
        total -= key // WINDOW
    return total


@kernel()
def improve(
    level: Level, field: np.ndarray, gallery: np.ndarray, rows: np.ndarray, warps: np.ndarray
) -> np.ndarray:
    """Move each of `warps` one step towards where the blocks of ``gallery[rows]`` fit `field` best.

    Returns how well the blocks fit there, from about 0 to 1.
    """
    count, (terms, blocks) = level.basis.shape[1], level.fitting.shape
    corners, cells = np.empty(count, np.int32), np.empty(count * CHANNELS, np.int8)
    windows, spare = np.empty((blocks, WINDOW), np.float32), np.empty((blocks, WINDOW), np.float32)
    moves, fits = np.empty((2, blocks), np.float32), np.empty(len(rows), np.float32)
    for pair in range(len(rows)):
        locate(warps, pair, terms, level.basis, field.shape[1], corners)
        windows.fill(0)
        for band in range(len(field)):
            first = level.start + band * len(cells)
            _prefetch_next(gallery, rows, pair, first, len(cells))
            features = gallery[rows[pair]][first : first + len(cells)].view(np.int32)
            turn(features, level.orders, _angle(warps, pair), cells)
            pixels = field[band]
            for block in range(blocks):
                correlate(pixels, corners, cells, windows, block)
        _pool_and_transpose(windows, level.pooling, spare)
        _pool_and_transpose(spare, level.pooling, windows)
        fits[pair] = _find_peaks(windows, moves) / (_FULL_BLOCK * blocks * len(field))
        for term in range(terms):
            right = down = np.float32(0)
            for block in range(blocks):
                right += level.fitting[term, block] * moves[0, block]
                down += level.fitting[term, block] * moves[1, block]
            warps[pair, 0, term] += right
            warps[pair, 1, term] += down
    return fits


@kernel()
def agreement(
    level: Level, field: np.ndarray, gallery: np.ndarray, rows: np.ndarray, warps: np.ndarray, terms: int
) -> tuple[np.ndarray, np.ndarray]:
    """Compare ``gallery[rows]`` with `field` under the first `terms` of `warps`, where both are seen.

    Returns the features' cosine in each band, shape (pairs, bands), and the share of cells that both see.
    """
    count, width = level.basis.shape[1], field.shape[1]
    corners, under = np.empty(count, np.int32), np.empty(count, np.int32)
    pixels = field.ravel().view(np.int32)  # a feature moves as one word
    cosines, shares = np.empty((len(rows), len(field)), np.float32), np.empty(len(rows), np.float32)
    for pair in range(len(rows)):
        locate(warps, pair, terms, level.basis, width, corners)
        angle = _angle(warps, pair)
        for band in range(len(field)):
            start, first = (band * width + REACH) * width + REACH, level.start + band * count * CHANNELS
            _prefetch_next(gallery, rows, pair, first, count * CHANNELS)
            for cell in range(count):
                under[cell] = pixels[np.uintp(start + corners[cell])]
            first += rows[pair] * gallery.shape[1]
            cosines[pair, band], shares[pair] = cosine(gallery, first, under, level.orders, angle)
    return cosines, shares
