"""Smooth warps from a gallery ROI to a probe: improving them, and scoring a pair under one.

A warp is (2, TERMS) coefficients of Legendre polynomials, which give the probe's x and y for each
point of the gallery. Both run from -1 to 1 across the ROI. The first three terms are 1, x and y.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from ...compiled import kernel
from ...lanes import load, splat, store
from .correlation import BLOCK_CELLS, REACH, ROW, WINDOW, correlate
from .features import AMPLITUDE, CHANNELS, COARSE, FINE, MARGIN, Bands, turn
from .template import BLOCK_SIDE, COARSE_CELLS, FINE_CELLS, by_block

_DEGREE = 6
_POWERS = np.array([(total - y, y) for total in range(_DEGREE + 1) for y in range(total + 1)])
TERMS = len(_POWERS)

_FULL_BLOCK = BLOCK_CELLS * AMPLITUDE**2
_DOWN, _RIGHT = np.indices((ROW, ROW)).reshape(2, -1) - REACH
_RADIUS = np.where(np.maximum(_DOWN, _RIGHT) > REACH, 100, np.hypot(_DOWN, _RIGHT))
_MOVE_COST = (0.002 * _FULL_BLOCK * _RADIUS**2).astype(np.float32)  # keeps a block from sliding along a line
_RING = np.flatnonzero((_RADIUS > 2.5) & (_RADIUS < 3.7))
_CENTRE = REACH * ROW + REACH


class Level(NamedTuple):
    """What alignment needs to know about one grid of cells."""

    start: int  # of the cells in a template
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
    return Level(cells.start, *(np.ascontiguousarray(part, np.float32) for part in parts))


@cache
def levels() -> tuple[Level, Level]:
    """Return the coarse level, which bends little, and the fine one, which follows the skin."""
    return (
        _level(COARSE, COARSE_CELLS, degree=3, pooling=0.7, stiffness=0.02),
        _level(FINE, FINE_CELLS, degree=_DEGREE, pooling=0.7, stiffness=0.0005),
    )


@kernel(fastmath=True)
def _locate(warp: np.ndarray, terms: int, basis: np.ndarray, width: int, corners: np.ndarray) -> None:
    """Fill `corners` with the byte of a field at which each cell's window starts."""
    count = basis.shape[1]
    half = np.float32(width / 2 - MARGIN)
    origin, last = np.float32(width / 2 - REACH + 0.5), np.float32(width - ROW)
    points = np.empty((2, 64), np.float32)
    for first in range(0, count, 64):
        xs = ys = splat(origin, 64)
        for term in range(terms):
            values = load(basis, term * count + first, 64)
            xs = xs + values * splat(warp[0, term] * half, 64)
            ys = ys + values * splat(warp[1, term] * half, 64)
        store(points, 0, xs)
        store(points, 64, ys)
        part = corners[first:]
        for i in range(64):
            # A cell beyond the probe lands in the margin, where all features are zero.
            x = np.int32(min(max(points[0, i], np.float32(0)), last))
            y = np.int32(min(max(points[1, i], np.float32(0)), last))
            part[i] = (y * width + x) * CHANNELS


@kernel(inline="always")
def _add_windows(
    field: np.ndarray,
    features: np.ndarray,
    warp: np.ndarray,
    corners: np.ndarray,
    cells: np.ndarray,
    windows: np.ndarray,
) -> None:
    """Turn one band of a gallery's `features` into `cells`, and correlate every block with `field`."""
    turn(features[: len(cells)], np.arctan2(warp[1, 1] - warp[0, 2], warp[0, 1] + warp[1, 2]), cells)
    for block in range(len(windows)):
        correlate(field, corners, cells, windows, block)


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


@kernel(fastmath=True)
def _find_peaks(windows: np.ndarray, moves: np.ndarray) -> float:
    """Fill `moves` with each block's best displacement, and return the sum of the peaks."""
    total = 0
    for block in range(len(windows)):
        key = np.int32(np.iinfo(np.int32).min)
        for i in range(WINDOW):
            key = max(key, np.int32(np.int32(windows[block, i] - _MOVE_COST[i]) * WINDOW + i))
        at = key % WINDOW
        y, x, peak = at // ROW - REACH, at % ROW - REACH, windows[block, at]
        moves[0, block], moves[1, block] = x, y
        if abs(x) < REACH:
            moves[0, block] += _summit(windows[block, at - 1], peak, windows[block, at + 1])
        if abs(y) < REACH:
            moves[1, block] += _summit(windows[block, at - ROW], peak, windows[block, at + ROW])
        total += key // WINDOW
    return total


@kernel(fastmath=True)
def improve(
    level: Level, field: np.ndarray, gallery: np.ndarray, rows: np.ndarray, warps: np.ndarray
) -> np.ndarray:
    """Move each of `warps` one step towards where the blocks of ``gallery[rows]`` fit `field` best.

    Returns how well the blocks fit there, from about 0 to 1.
    """
    count, (terms, blocks) = level.basis.shape[1], level.fitting.shape
    corners, cells = np.empty(count, np.int32), np.empty(count * CHANNELS, np.int16)
    windows, spare = np.empty((blocks, WINDOW), np.float32), np.empty((blocks, WINDOW), np.float32)
    moves, fits = np.empty((2, blocks), np.float32), np.empty(len(rows), np.float32)
    for pair in range(len(rows)):
        warp = warps[pair]
        _locate(warp, terms, level.basis, field.shape[1], corners)
        windows.fill(0)
        for band in range(len(field)):
            features = gallery[rows[pair]][level.start + band * len(cells) :]
            _add_windows(field[band], features, warp, corners, cells, windows)
        _pool_and_transpose(windows, level.pooling, spare)
        _pool_and_transpose(spare, level.pooling, windows)
        fits[pair] = _find_peaks(windows, moves) / (_FULL_BLOCK * blocks * len(field))
        for axis in range(2):
            for term in range(terms):
                change = np.float32(0)
                for block in range(blocks):
                    change += level.fitting[term, block] * moves[axis, block]
                warp[axis, term] += change
    return fits


@kernel(fastmath=True)
def agreement(
    level: Level, field: np.ndarray, gallery: np.ndarray, rows: np.ndarray, warps: np.ndarray
) -> np.ndarray:
    """Compare ``gallery[rows]`` with `field` under `warps`, over the cells that both see.

    Returns, with shape (3, pairs, bands): the features' cosine; its mean a few pixels off, which is
    what like lines give without being the same lines; and the share of cells that both see.
    """
    count, blocks = level.basis.shape[1], level.fitting.shape[1]
    corners, cells = np.empty(count, np.int32), np.empty(count * CHANNELS, np.int16)
    windows, under = np.empty((blocks, WINDOW), np.float32), np.empty(count, np.int32)
    theirs = under.view(np.int8)
    result = np.empty((3, len(rows), len(field)), np.float32)
    for pair in range(len(rows)):
        _locate(warps[pair], TERMS, level.basis, field.shape[1], corners)
        for band in range(len(field)):
            windows.fill(0)
            features = gallery[rows[pair]][level.start + band * len(cells) :]
            _add_windows(field[band], features, warps[pair], corners, cells, windows)
            pixels = field[band].ravel().view(np.int32)[REACH * field.shape[1] + REACH :]
            for cell in range(count):
                under[cell] = pixels[np.uintp(corners[cell] // CHANNELS)]
            shared = own_energy = their_energy = 0
            for cell in range(count):
                own = their = 0
                for i in range(CHANNELS):
                    own += cells[CHANNELS * cell + i] ** 2
                    their += theirs[CHANNELS * cell + i] ** 2
                both = (own > 0) & (their > 0)
                shared += both
                own_energy += own * both
                their_energy += their * both
            aligned = beside = 0.0
            for block in range(blocks):
                aligned += windows[block, _CENTRE]
                for at in _RING:
                    beside += windows[block, at]
            length = max(np.sqrt(own_energy * their_energy), 1)
            result[:, pair, band] = aligned / length, beside / len(_RING) / length, shared / count
    return result
