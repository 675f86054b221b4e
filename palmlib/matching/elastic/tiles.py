"""The second stage: let 16 tiles of signs each find their own place, and fit an affine warp to them.

A tile is 2×2 blocks, and a block is one 64-bit word: the four signs of each of its 4×4 coarse cells.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...compiled import kernel
from ...lanes import least, load, minimum, popcount, prefetch, splat
from .correlation import BLOCK_CELLS, REACH, ROW, WINDOW
from .features import CHANNELS, COARSE, MARGIN
from .template import BLOCK_SIDE, BLOCK_SIGNS, SIGN_STRIDE
from .warping import AFFINE_TERMS, locate, polynomials, window_costs

_WIDTH = COARSE.side + 2 * MARGIN
_ACROSS = COARSE.side // SIGN_STRIDE // BLOCK_SIDE  # blocks
_TILES, _MEMBERS = 16, 4
_CHANCE = _MEMBERS * 64 // 2  # differing signs of a tile

_UNSEEN = 0b0101  # differs in half its bits from a gallery's unseen cell, which is 0
_MOVE_COST = 0.5  # differing signs for each squared pixel of a tile's displacement
_SIGN = 4 * WINDOW  # a key counts quarters of a sign, above the displacement's number
_INERTIA = 500  # of the warp, against tiles that weigh the square of their lead over chance


class Tiling(NamedTuple):
    """Where the blocks and tiles lie."""

    basis: np.ndarray  # (3, blocks): 1, x and y of each block
    members: np.ndarray  # (tiles, 4): the blocks of each tile
    centres: np.ndarray  # (2, tiles): x and y of each tile
    keys: np.ndarray  # (WINDOW,): the key of each displacement if no sign differs


@cache
def tiling() -> Tiling:
    """Return the tiling."""
    line = (2 * np.arange(_ACROSS) + 1) / _ACROSS - 1
    basis = polynomials(*np.meshgrid(line, line))[..., :AFFINE_TERMS].reshape(_ACROSS**2, -1).T
    members = np.arange(_ACROSS**2).reshape(4, 2, 4, 2).swapaxes(1, 2).reshape(_TILES, _MEMBERS)
    return Tiling(
        basis.astype(np.float32, order="C"),
        members.astype(np.uint8),
        basis[1:, members].mean(axis=2).astype(np.float32, order="C"),
        window_costs(_MOVE_COST * _SIGN).astype(np.int64) + np.arange(WINDOW),
    )


def gallery_words(gallery: np.ndarray) -> np.ndarray:
    """Return the word of each block of each template: int64, shape (N, blocks)."""
    return gallery[:, BLOCK_SIGNS].copy().view(np.int64)


@kernel()
def probe_words(signs: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return, for each angle and pixel of a probe's `turned_signs`, the word of the block centred there."""
    words = np.empty(signs.shape, np.int64)
    rim = MARGIN * _WIDTH
    padded = np.full(signs.shape[1] + 2 * rim, _UNSEEN, np.uint8)
    inner, pairs = padded[rim:], np.empty((BLOCK_CELLS // 2, signs.shape[1]), np.uint8)
    for number, angle in enumerate(angles):
        for pixel in range(signs.shape[1]):
            byte = signs[number, pixel]
            inner[pixel] = byte & 0x0F if byte else _UNSEEN
        for byte in range(len(pairs)):
            low, high = padded[rim + _offset(2 * byte, angle) :], padded[rim + _offset(2 * byte + 1, angle) :]
            for pixel in range(signs.shape[1]):
                pairs[byte, pixel] = low[pixel] | high[pixel] << CHANNELS
        for pixel in range(signs.shape[1]):
            word = np.int64(0)
            for byte in range(BLOCK_CELLS // 2):
                word |= np.int64(pairs[byte, pixel]) << 8 * byte
            words[number, pixel] = word
    return words


@kernel(inline="always")
def _offset(cell: int, angle: float) -> int:
    """Return how many pixels of a flattened field lie from the centre of a turned block to its `cell`."""
    middle = (BLOCK_SIDE - 1) / 2
    point = (
        complex(cell % BLOCK_SIDE - middle, cell // BLOCK_SIDE - middle) * SIGN_STRIDE * np.exp(1j * angle)
    )
    return round(point.imag) * _WIDTH + round(point.real)


@kernel()
def settle(
    tiles: Tiling,
    probe: np.ndarray,
    turns: np.ndarray,
    gallery: np.ndarray,
    rows: np.ndarray,
    warps: np.ndarray,
) -> np.ndarray:
    """Move each of the affine `warps` to where the tiles of ``gallery[rows]`` fit the `probe` best.

    Both are given as words, and `turns` says which of the probe's angles each pair takes.
    Returns the share of signs that agree there, less the share that differ.
    """
    basis, members, centres, empty_keys = tiles
    fits, keys = np.empty(len(rows), np.float32), np.empty(_TILES, np.int32)
    corners = np.empty(_ACROSS**2, np.int32)
    for pair in range(len(rows)):
        prefetch(gallery, rows[min(pair + 1, len(rows) - 1)] * _ACROSS**2, _ACROSS**2)
        locate(warps, pair, AFFINE_TERMS, basis, _WIDTH, corners)
        start, row = turns[pair] * _WIDTH**2, np.uintp(rows[pair])
        for tile in range(_TILES):
            best = splat(np.int64(2**30), ROW)
            for y in range(2 * REACH + 1):
                differing = splat(np.int64(0), ROW)
                for member in range(_MEMBERS):
                    block = members[tile, member]
                    under = load(probe, start + corners[block] + y * _WIDTH, ROW)
                    differing = differing + popcount(under ^ splat(gallery[row, block], ROW))
                best = minimum(best, differing * splat(np.int64(_SIGN), ROW) + load(empty_keys, y * ROW, ROW))
            keys[tile] = least(best)
        fits[pair] = _follow(keys, centres, warps, pair)
    return fits


@kernel(inline="always")
def _follow(keys: np.ndarray, centres: np.ndarray, warps: np.ndarray, pair: int) -> np.float32:
    """Add to a warp the weighted least-squares plane through its tiles' displacements; return their fit."""
    mass = xx = yy = np.float32(_INERTIA)
    fit = x_sum = y_sum = xy = np.float32(0)
    for tile in range(_TILES):
        lead, weight = _lead(keys[tile])
        x, y = centres[0, tile], centres[1, tile]
        fit, mass, x_sum, y_sum = fit + lead, mass + weight, x_sum + weight * x, y_sum + weight * y
        xx, xy, yy = xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
    x_mean, y_mean = x_sum / mass, y_sum / mass
    xx, xy, yy = xx - x_sum * x_mean, xy - x_sum * y_mean, yy - y_sum * y_mean
    for axis in range(2):
        moved = by_x = by_y = np.float32(0)
        for tile in range(_TILES):
            # A key ends in 3 bits of y and 3 of x.
            pixels = np.int32((keys[tile] >> 3 * axis & ROW - 1) - REACH)
            move = _lead(keys[tile])[1] * np.float32(pixels) / np.float32(_WIDTH / 2 - MARGIN)
            moved += move
            by_x += move * (centres[0, tile] - x_mean)
            by_y += move * (centres[1, tile] - y_mean)
        x_slope = (by_x * yy - by_y * xy) / (xx * yy - xy * xy)
        y_slope = (by_y * xx - by_x * xy) / (xx * yy - xy * xy)
        warps[pair, axis, 0] += moved / mass - x_slope * x_mean - y_slope * y_mean
        warps[pair, axis, 1] += x_slope
        warps[pair, axis, 2] += y_slope
    return fit / (_TILES * _CHANCE)


@kernel(inline="always")
def _lead(key: int) -> tuple[np.float32, np.float32]:
    """Return by how many signs a tile beats chance, and the weight that this earns it."""
    lead = np.float32(_CHANCE) - np.float32(key) / np.float32(_SIGN)
    return lead, max(lead, np.float32(0)) * lead
