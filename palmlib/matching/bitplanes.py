"""The matching core that all texture codes share: masked, shifted Hamming distances of bit planes.

A code is (1 + planes, 32) words: the mask, then each plane; a word is a row, and its bit j is column j.
"""

# mypy: disable-error-code="call-arg, var-annotated"
# The checker counts the typing context among the arguments of the intrinsics in `lanes`.

from functools import cache
from typing import NamedTuple

import numpy as np

from ..compiled import kernel
from ..lanes import aligned_empty, load, popcount, splat, store
from ..parallel import blocks

SIDE = 32
BLOCK = 64
"""Gallery codes compared at once, one in each lane. A block of CompCodes fits the first-level cache."""

LEAST_OVERLAP = 0.25
"""Two codes that share a smaller part of their cells are at distance 1."""

AMPLE_OVERLAP = 0.75
"""Below this part a distance is drawn towards chance, 0.5, so that few cells cannot match by luck."""

_CACHED_PROBES = 32  # probes whose shifted copies fit the second-level cache
_ALL = 0xFFFFFFFF
_ALL_ROWS = np.arange(SIDE)
_FAINTEST_LINE = 1.0  # rounding to whole grey levels alone gives responses of about 0.3
# The filters see the rim of a flat part from this many cells away, and it looks the same on every palm.
_FLAT_MARGIN = 4
_MARGIN_BITS = 2 ** (2 * _FLAT_MARGIN + 1) - 1


@kernel()
def textured_cells(responses: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """Return the mask, shape (N, 32): cells where a line filter responds, and no flat cell is near."""
    mask = np.empty((len(flat), SIDE), np.uint32)
    strongest = np.empty(SIDE**2, np.float32)
    for image in range(len(flat)):
        strongest[:] = 0
        for index in range(responses.shape[1]):
            response = responses[image, index].ravel()
            for cell in range(SIDE**2):
                strongest[cell] = max(strongest[cell], abs(response[cell]))
        mask[image] = _ALL
        if not (flat[image].any() or (strongest < _FAINTEST_LINE).any()):
            continue
        for row in range(SIDE):
            for column in range(SIDE):
                if strongest[row * SIDE + column] < _FAINTEST_LINE:
                    mask[image, row] &= ~(1 << column)
                if flat[image, row, column]:
                    for neighbour in range(max(row - _FLAT_MARGIN, 0), min(row + _FLAT_MARGIN + 1, SIDE)):
                        mask[image, neighbour] &= ~(_MARGIN_BITS << column >> _FLAT_MARGIN)
    return mask


class Packed(NamedTuple):
    """Gallery codes laid out for `compare`; those without a masked cell come first."""

    words: np.ndarray  # (blocks, rows, 1 + planes, BLOCK)
    order: np.ndarray  # the code in each lane
    unmasked: int  # how many codes have no masked cell
    rows: np.ndarray  # the rows kept


def pack(codes: np.ndarray, rows: np.ndarray = _ALL_ROWS) -> Packed:
    """Lay out the given rows of codes, shape (N, 1 + planes, 32), as a gallery."""
    words, order, unmasked = _interleave(np.ascontiguousarray(codes), rows)
    return Packed(words, order, unmasked, rows)


@kernel()
def _interleave(codes: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    shape = (len(codes) + BLOCK - 1) // BLOCK, len(rows), codes.shape[1], BLOCK
    words = aligned_empty(shape[0] * shape[1] * shape[2] * BLOCK, np.uint32).reshape(shape)
    words[-1:] = 0
    order = np.empty(len(codes), np.intp)
    unmasked, last = 0, len(codes)
    for code in range(len(codes)):
        common = _ALL
        for row in rows:
            common &= codes[code, 0, row]
        if common == _ALL:
            place = unmasked
            unmasked += 1
        else:
            place = last = last - 1
        order[place] = code
        for kept, row in enumerate(rows):
            for plane in range(codes.shape[1]):
                words[place // BLOCK, kept, plane, place % BLOCK] = codes[code, plane, row]
    return words, order, unmasked


@cache
def shifts_within(reach: int) -> np.ndarray:
    """Return every (down, right) of at most `reach` cells each way, the shortest first."""
    steps = range(-reach, reach + 1)
    return np.array(sorted(((y, x) for y in steps for x in steps), key=lambda shift: np.hypot(*shift)))


def compare(
    probes: np.ndarray, gallery: Packed, shifts: np.ndarray, *, probe_leads: bool | None = None
) -> np.ndarray:
    """Return the least share of differing bits over `shifts` of each probe, shape (probes, gallery).

    Given `probe_leads`, one side leads: the probes if True, the gallery if False. It has one set bit
    in each cell, and the cell differs if the other side lacks that bit.
    """
    planes = (0,) * (probes.shape[1] - 1)  # a tuple's length is a constant to the compiler
    result = np.empty((len(probes), len(gallery.order)), np.float32)
    for block in blocks(len(probes), _CACHED_PROBES):
        _compare(probes[block].copy(), *gallery, shifts, planes, probe_leads, result[block])
    return result


@kernel(inline="always")
def _distance(differing: int, cells: int, bits: int, total: int) -> np.float32:
    share = np.float32(differing) / np.float32(cells * bits)
    trust = np.sqrt(min(np.float32(cells) / np.float32(AMPLE_OVERLAP * total), np.float32(1)))
    drawn = share * trust + np.float32(0.5) * (np.float32(1) - trust)
    return drawn if cells >= LEAST_OVERLAP * total else np.float32(1)


@kernel()
def _shift(
    probe: np.ndarray, rows: np.ndarray, shifts: np.ndarray, moved: np.ndarray, cells: np.ndarray
) -> None:
    for shift in range(len(shifts)):
        down, right = shifts[shift, 0], shifts[shift, 1]
        cells[shift] = 0
        for kept in range(len(rows)):
            row = rows[kept] - down
            for plane in range(len(probe)):
                word = np.int64(probe[plane, row]) if 0 <= row < SIDE else 0
                moved[shift, kept, plane] = word << max(right, 0) >> max(-right, 0)
            cells[shift] += popcount(moved[shift, kept, 0])


@kernel()
def _compare(
    probes: np.ndarray,
    words: np.ndarray,
    order: np.ndarray,
    unmasked: int,
    rows: np.ndarray,
    shifts: np.ndarray,
    planes: tuple[int, ...],
    probe_leads: bool | None,
    result: np.ndarray,
) -> None:
    depth = len(planes) + 1
    bits = len(planes) if probe_leads is None else 1
    total = len(rows) * SIDE
    moved = np.empty((len(probes), len(shifts), len(rows), depth), np.uint32)
    own_cells = np.empty((len(probes), len(shifts)), np.int32)
    for probe in range(len(probes)):
        _shift(probes[probe], rows, shifts, moved[probe], own_cells[probe])
    flat = moved.ravel()
    counts = np.empty((2, BLOCK), np.int32)
    best = np.empty(BLOCK, np.float32)
    for block in range(len(words)):
        filled = min(BLOCK, len(order) - block * BLOCK)
        masked = block * BLOCK + filled > unmasked
        for probe in range(len(probes)):
            best[:] = 1
            for shift in range(len(shifts)):
                differing = cells = splat(np.uint32(0), BLOCK)
                for row in range(len(rows)):
                    ours = np.uintp(((probe * len(shifts) + shift) * len(rows) + row) * depth)
                    theirs = (block * len(rows) + row) * depth * BLOCK
                    shared = splat(flat[ours], BLOCK)
                    if masked:
                        shared = shared & load(words, theirs, BLOCK)
                        cells = cells + popcount(shared)
                    for plane in range(1, depth):
                        own = splat(flat[ours + np.uintp(plane)], BLOCK)
                        other = load(words, theirs + plane * BLOCK, BLOCK)
                        unlike = own ^ other
                        if probe_leads is not None:
                            unlike = unlike & (own if probe_leads else other)
                        differing = differing + popcount(unlike & shared)
                store(counts, 0, differing)
                store(counts, BLOCK, cells)
                if masked:
                    for lane in range(BLOCK):
                        distance = _distance(counts[0, lane], counts[1, lane], bits, total)
                        best[lane] = min(best[lane], distance)
                else:
                    overlap = own_cells[probe, shift]
                    for lane in range(BLOCK):
                        best[lane] = min(best[lane], _distance(counts[0, lane], overlap, bits, total))
            for lane in range(filled):
                result[probe, order[block * BLOCK + lane]] = best[lane]
