"""The base of the texture codes: ROIs to masked bit planes, and their distances in blocks."""

import zlib
from abc import abstractmethod
from functools import cached_property, partial
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..images import as_rois
from ..orientation import FilterBank, line_bank
from ..parallel import blocks, parallel_map
from . import bitplanes
from .base import Index, Matcher, smallest
from .bitplanes import SIDE

MAX_REACH = 8

_CACHED_ROIS = 32  # ROIs whose responses fit a core's cache
_ROIS_A_TASK = 1024
_TILE = 512, 4096  # probes and gallery templates a task
_PROBES_A_SEARCH = 32

# Neighbouring rows are much alike, so every second one ranks a gallery nearly as well as all.
_COARSE_ROWS = np.arange(3, SIDE - 2, 2)
_LEAST_SHORTLIST = 256
_SHORTLIST_SHARE = 0.01


def has_texture(rois: np.ndarray) -> np.ndarray:
    """Return whether enough of each of (N, 128, 128) ROIs is left, once masked, to be matched at all."""
    cells = np.empty(len(rois))
    for block in blocks(len(rois), _CACHED_ROIS):
        mask = bitplanes.textured_cells(*line_bank().responses_and_flatness(rois[block]))
        cells[block] = np.bitwise_count(mask).sum(axis=1)
    return cells >= bitplanes.LEAST_OVERLAP * SIDE**2


class TextureCode(Matcher):
    """Keeps a few bits of filter responses in each of 32×32 cells; the distance is the share that differ.

    A new code defines `bits`, and `bank` if the six line filters do not suit it. Cells that are flat,
    such as saturated ones, are masked. A template is a row of uint32: a tag that names the code and
    its settings, then 32 words for the mask and for each plane.

    Parameters
    ----------
    reach
        The largest shift tried each way, in cells of 4 pixels. The default 2 gives 25 shifts.
    """

    def __init__(self, reach: int = 2) -> None:
        if not (isinstance(reach, int | np.integer) and 0 <= reach <= MAX_REACH):
            raise InputError(f"reach must be a whole number of cells from 0 to {MAX_REACH}, not {reach!r}")
        self.reach = reach

    def bank(self) -> FilterBank:
        """Return the filters whose responses `bits` receives."""
        return line_bank()

    @abstractmethod
    def bits(self, responses: np.ndarray) -> np.ndarray:
        """Return bit planes, shape (N, planes, 32, 32), from responses of shape (N, filters, 32, 32)."""

    def transform(self, rois: ArrayLike) -> np.ndarray:
        rois = as_rois(rois)
        tasks = [rois[block] for block in blocks(len(rois), _ROIS_A_TASK)] or [rois]
        return np.concatenate(list(parallel_map(self._encode, tasks)))

    def distances(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        probes, gallery = self._codes(probes), self._codes(gallery)
        if len(probes) <= _TILE[0] and len(gallery) <= _TILE[1]:
            return self._compare((probes, gallery))
        result = np.empty((len(probes), len(gallery)), np.float32)
        tiles = [(p, g) for p in blocks(len(probes), _TILE[0]) for g in blocks(len(gallery), _TILE[1])]
        parts = parallel_map(self._compare, [(probes[p], gallery[g]) for p, g in tiles])
        for tile, part in zip(tiles, parts, strict=True):
            result[tile] = part
        return result

    def index(self, gallery: np.ndarray) -> Index:
        return CoarseToFineIndex(self, gallery)

    def planes(self, template: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return one template's bits, shape (planes, 32, 32), and which cells are valid, shape (32, 32)."""
        words = self._codes(np.asarray(template)[None])[0]
        bits = (words[..., None] >> np.arange(SIDE) & 1).astype(bool)
        return bits[1:], bits[0]

    def picture(self, template: np.ndarray, shift: tuple[int, int] = (0, 0)) -> np.ndarray:
        """Return one template as a (32, 32) picture on 0-1, moved by `shift`; NaN where it has no code."""
        bits, valid = self.planes(template)
        levels = np.pad(np.where(valid, self._levels(bits), np.nan), SIDE, constant_values=np.nan)
        return np.roll(levels, shift, axis=(0, 1))[SIDE:-SIDE, SIDE:-SIDE]

    def best_shift(self, probe: np.ndarray, enrolled: np.ndarray) -> tuple[int, int]:
        """Return the (down, right) in cells at which two templates differ least, the probe being moved."""
        pair = self._codes(np.asarray(probe)[None]), self._codes(np.asarray(enrolled)[None])
        shifts, gallery = bitplanes.shifts_within(self.reach), bitplanes.pack(pair[1])
        down, right = min(shifts, key=lambda shift: bitplanes.compare(pair[0], gallery, shift[None]).item())
        return int(down), int(right)

    def _levels(self, bits: np.ndarray) -> np.ndarray:
        return np.tensordot(2.0 ** np.arange(len(bits)), bits, 1) / (2.0 ** len(bits) - 1)

    @cached_property
    def _bank(self) -> FilterBank:
        return self.bank()

    @cached_property
    def _format(self) -> tuple[int, int]:
        """The tag and the number of planes. The tag comes from names, as filters' last digits may vary."""
        settings = sorted(
            (name, value if isinstance(value, str) else float(value))
            for name, value in vars(self).items()
            if isinstance(value, Real | str) and name != "reach"
        )
        bits = self.bits(np.zeros((1, len(self._bank.filters), SIDE, SIDE), np.float32))
        if bits.ndim != 4 or bits.shape[2:] != (SIDE, SIDE) or bits.dtype != bool:
            raise InputError(f"bits must return booleans of shape (N, planes, 32, 32), not {bits.shape}")
        return zlib.crc32(f"{type(self).__name__}{settings}".encode()), bits.shape[1]

    def _encode(self, rois: np.ndarray) -> np.ndarray:
        tag, planes = self._format
        templates = np.full((len(rois), 1 + (1 + planes) * SIDE), tag, np.uint32)
        codes = self._codes(templates)
        for block in blocks(len(rois), _CACHED_ROIS):
            responses, flat = line_bank().responses_and_flatness(rois[block])
            codes[block, 0] = bitplanes.textured_cells(responses, flat)
            if self._bank is not line_bank():
                responses = self._bank.responses(rois[block])
            words = np.packbits(self.bits(responses), bitorder="little").view("<u4")
            codes[block, 1:] = words.reshape(-1, planes, SIDE) & codes[block, :1]
        return templates

    def _codes(self, templates: np.ndarray) -> np.ndarray:
        """Check that `templates` are this code's, and return them as (N, 1 + planes, 32) words."""
        tag, planes = self._format
        templates = np.asarray(templates)
        fits = templates.dtype == np.uint32 and templates.shape[1:] == (1 + (1 + planes) * SIDE,)
        if not (fits and (templates[:, 0] == tag).all()):
            raise InputError(
                f"expected rows of templates from transform of a {type(self).__name__} with these settings, "
                f"but got other {templates.dtype} data of shape {templates.shape}"
            )
        return templates[:, 1:].reshape(len(templates), 1 + planes, SIDE)

    def _compare(self, pair: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        probes, gallery = pair
        return bitplanes.compare(probes, bitplanes.pack(gallery), bitplanes.shifts_within(self.reach))


class CoarseToFineIndex(Index):
    """Ranks a gallery of codes on 14 of their rows, then compares the nearest 1% (256 or more) in full."""

    matcher: TextureCode

    def __init__(self, matcher: TextureCode, gallery: np.ndarray) -> None:
        super().__init__(matcher, gallery)
        self._codes = matcher._codes(gallery)
        self._coarse = bitplanes.pack(self._codes, _COARSE_ROWS)

    def _nearest(self, probes: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        length = max(_LEAST_SHORTLIST, int(_SHORTLIST_SHARE * len(self.gallery)), 8 * k)
        if len(self.gallery) < 16 * length:  # the two stages would save nothing
            return super()._nearest(probes, k)
        codes = self.matcher._codes(probes)
        tasks = [codes[block] for block in blocks(len(codes), _PROBES_A_SEARCH)]
        rows, distances = zip(*parallel_map(partial(self._search, length, k), tasks), strict=True)
        return np.concatenate(rows), np.concatenate(distances)

    def _search(self, length: int, k: int, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shifts = bitplanes.shifts_within(self.matcher.reach)
        rough = bitplanes.compare(probes, self._coarse, shifts)
        # Not argpartition: its choice among ties is arbitrary, and it is several times slower.
        limits = np.partition(rough, length, axis=1)[:, length]
        rows, distances = np.empty((len(probes), k), np.intp), np.empty((len(probes), k), np.float32)
        for number, limit in enumerate(limits):
            shortlist = np.flatnonzero(rough[number] <= limit)
            exact = self.matcher._compare((probes[number, None], self._codes[shortlist]))
            places, distances[number] = smallest(exact, k)
            rows[number] = shortlist[places]
        return rows, distances
