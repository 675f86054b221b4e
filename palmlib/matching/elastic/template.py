"""What a template holds, and where: one row of bytes that serves as probe or as gallery."""

from itertools import accumulate, pairwise

import numpy as np

from .features import CHANNELS, COARSE, DETAIL_SIDE, FINE, MARGIN, Bands, detail, fields

BLOCK_SIDE = 4
"""Cells across a block, the unit that looks for its own displacement."""

_ENDS = accumulate(
    [
        0,
        COARSE.cells**2 * CHANNELS // 8,
        1,
        *(len(bands.wavelengths) * bands.cells**2 * CHANNELS for bands in (COARSE, FINE)),
        DETAIL_SIDE**2,
    ]
)
# A gallery needs the signs of its coarse cells, the per cent of them that are seen, and the cells
# themselves. A probe needs features at every pixel; those are filtered afresh from the picture.
SIGNS, SEEN, COARSE_CELLS, FINE_CELLS, PICTURE = (slice(*ends) for ends in pairwise(_ENDS))
SIZE = PICTURE.stop


def by_block(grid: np.ndarray) -> np.ndarray:
    """Reorder (n, side, side, k) as (n, side², k), with the cells of each block together."""
    count, side, _, depth = grid.shape
    split = grid.reshape(count, side // BLOCK_SIDE, BLOCK_SIDE, side // BLOCK_SIDE, BLOCK_SIDE, depth)
    return split.swapaxes(2, 3).reshape(count, side * side, depth)


def _cells(field: np.ndarray, bands: Bands) -> np.ndarray:
    centres = slice(MARGIN + bands.stride // 2, -MARGIN, bands.stride)
    return field.view(np.int32)[:, centres, centres].copy()  # a feature moves as one word


def encode(rois: np.ndarray) -> np.ndarray:
    """Return the templates of (N, 128, 128) ROIs: int8, shape (N, SIZE)."""
    templates = np.empty((len(rois), SIZE), np.int8)
    for roi, template in zip(rois, templates, strict=True):
        picture = detail(roi)
        coarse, fine = map(_cells, fields(picture), (COARSE, FINE))
        template[SIGNS] = np.packbits(coarse.view(np.int8) > 0, bitorder="little").view(np.int8)
        template[SEEN] = 100 * np.count_nonzero(coarse) // coarse.size
        template[COARSE_CELLS] = by_block(coarse).ravel().view(np.int8)
        template[FINE_CELLS] = by_block(fine).ravel().view(np.int8)
        template[PICTURE] = picture.ravel()
    return templates


def probe_fields(template: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the coarse and fine features of a template at every pixel."""
    return fields(template[PICTURE].reshape(DETAIL_SIDE, DETAIL_SIDE))
