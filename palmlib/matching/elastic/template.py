"""What a template holds, and where: one row of bytes that serves as probe or as gallery."""

from itertools import accumulate, pairwise

import numpy as np

from .features import CHANNELS, COARSE, DETAIL_SIDE, FINE, MARGIN, Bands, detail, fields

BLOCK_SIDE = 4
"""Cells across a block, the unit that looks for its own displacement."""

SIGN_STRIDE = 2
"""Coarse pixels between the cells whose signs make up the words of blocks."""

_LEAST_SEEN = 0.2

_ENDS = accumulate(
    [
        0,
        COARSE.cells**2 * 2 // 8,
        (COARSE.side // SIGN_STRIDE) ** 2 * CHANNELS // 8,
        1,
        1,
        *(len(bands.wavelengths) * bands.cells**2 * CHANNELS for bands in (COARSE, FINE)),
        DETAIL_SIDE**2,
    ]
)
# A gallery needs signs for the first two stages, its per cent of seen cells and of crispness, and the
# cells themselves. A probe needs features at every pixel; those are filtered afresh from the picture.
POSE_SIGNS, BLOCK_SIGNS, SEEN, CRISPNESS, COARSE_CELLS, FINE_CELLS, PICTURE = (
    slice(*ends) for ends in pairwise(_ENDS)
)
SIZE = PICTURE.stop


def by_block(grid: np.ndarray) -> np.ndarray:
    """Reorder (n, side, side, k) as (n, side², k), with the cells of each block together."""
    count, side, _, depth = grid.shape
    split = grid.reshape(count, side // BLOCK_SIDE, BLOCK_SIDE, side // BLOCK_SIDE, BLOCK_SIDE, depth)
    return split.swapaxes(2, 3).reshape(count, side * side, depth)


def _cells(field: np.ndarray, bands: Bands) -> np.ndarray:
    centres = slice(MARGIN + bands.stride // 2, -MARGIN, bands.stride)
    return field.view(np.int32)[:, centres, centres].copy()  # a feature moves as one word


def _signs(features: np.ndarray) -> np.ndarray:
    return np.packbits(features > 0, bitorder="little").view(np.int8)


def _crispness(fine: np.ndarray) -> float:
    """Return how well the two fine bands agree on the lines' directions, which noise and blur spoil."""
    middle, finest = fine.view(np.int8).reshape(2, -1, CHANNELS)[..., :2].astype(np.int32)
    return float(
        np.vdot(middle, finest) / max(np.sqrt(float(np.vdot(middle, middle)) * np.vdot(finest, finest)), 1)
    )


def encode(rois: np.ndarray) -> np.ndarray:
    """Return the templates of (N, 128, 128) ROIs: int8, shape (N, SIZE)."""
    templates = np.empty((len(rois), SIZE), np.int8)
    for roi, template in zip(rois, templates, strict=True):
        picture = detail(roi)
        dense = fields(picture)
        coarse, fine = map(_cells, dense, (COARSE, FINE), strict=True)
        template[POSE_SIGNS] = _signs(coarse.view(np.int8)[..., :2])
        halves = _cells(dense[0], COARSE._replace(stride=SIGN_STRIDE))
        template[BLOCK_SIGNS] = _signs(by_block(halves).view(np.int8))
        template[SEEN] = 100 * np.count_nonzero(coarse) // coarse.size
        template[CRISPNESS] = round(100 * _crispness(fine))
        template[COARSE_CELLS] = by_block(coarse).ravel().view(np.int8)
        template[FINE_CELLS] = by_block(fine).ravel().view(np.int8)
        template[PICTURE] = picture.ravel()
    return templates


def probe_fields(template: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the coarse and fine features of a template at every pixel."""
    return fields(template[PICTURE].reshape(DETAIL_SIDE, DETAIL_SIDE))


def share_seen(templates: np.ndarray) -> np.ndarray:
    """Return the share of each ROI that is not covered, or 0 where that is too little to match."""
    share = templates[..., SEEN.start] / np.float32(100)
    return share * (share >= _LEAST_SEEN)
