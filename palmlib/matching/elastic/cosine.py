"""The cosine of two runs of features, in 16-bit lanes."""

from typing import Any

import numpy as np

from ...compiled import kernel
from ...lanes import load, minimum, splat, total, view
from .features import CHANNELS

_CELLS = 16  # in a vector
_RUN = 16 * _CELLS  # so many products fit in a lane


@kernel()
def cosine(
    gallery: np.ndarray, first: int, theirs: np.ndarray, orders: tuple[int, int], angle: float
) -> tuple[float, float]:
    """Compare the features from byte `first` of `gallery`, turned by `angle`, with as many int32 ones.

    Returns their cosine over the cells that both see, and the share of such cells.
    """
    along1 = along2 = across1 = across2 = own_energy = their_energy = shared = 0
    for run in range(0, len(theirs), _RUN):
        along = across = own_squares = their_squares = splat(np.int16(0), 32)
        seen = splat(np.uint32(0), _CELLS)
        for cell in range(run, run + _RUN, _CELLS):
            own = view(load(gallery, first + cell * CHANNELS, 64), np.uint32)
            other = view(load(theirs, cell, _CELLS), np.uint32)
            both = minimum(minimum(own, other), splat(np.uint32(1), _CELLS))
            mask = splat(np.uint32(0), _CELLS) - both
            (a, b), (c, d) = _parts(own & mask), _parts(other & mask)
            along, across, seen = along + a * c + b * d, across + a * d - b * c, seen + both
            own_squares, their_squares = own_squares + a * a + b * b, their_squares + c * c + d * d
        along1, along2 = along1 + _first_sum(along), along2 + _second_sum(along)
        across1, across2 = across1 + _first_sum(across), across2 + _second_sum(across)
        own_energy += _first_sum(own_squares) + _second_sum(own_squares)
        their_energy += _first_sum(their_squares) + _second_sum(their_squares)
        shared += int(total(seen))
    turn1, turn2 = np.float32(orders[0] * angle), np.float32(orders[1] * angle)
    product = along1 * np.cos(turn1) + across1 * np.sin(turn1)
    product += along2 * np.cos(turn2) + across2 * np.sin(turn2)
    return product / max(np.sqrt(own_energy * their_energy), 1), shared / len(theirs)


@kernel(inline="always")
def _parts(features: Any) -> tuple[Any, Any]:
    """Return the real and the imaginary parts of features; their two responses alternate in the lanes."""
    responses, byte = view(features, np.int16), splat(np.int16(8), 32)
    return responses << byte >> byte, responses >> byte


@kernel(inline="always")
def _first_sum(responses: Any) -> int:
    return _second_sum(view(responses, np.int32) << splat(np.int32(16), _CELLS))


@kernel(inline="always")
def _second_sum(responses: Any) -> int:
    return total(view(responses, np.int32) >> splat(np.int32(16), _CELLS))
