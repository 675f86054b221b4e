"""Compare one probe with a gallery, spending more on a pair only while it may still be one palm.

Each stage estimates the same similarity, from 0 to 1, and overwrites the last one's estimate.
Every gate is a fixed threshold on the pair's own estimate, so no pair depends on another.
"""

from typing import NamedTuple

import numpy as np

from . import poses, tiles
from .template import CRISPNESS, probe_fields, share_seen
from .warping import AFFINE_TERMS, TERMS, agreement, improve, levels


class Gates(NamedTuple):
    """The similarity that a pair needs to enter each step after the search of poses."""

    tiles: tuple[float, float] = (0.108, 0.147)
    warps: tuple[float, float, float] = (0.162, 0.217, 0.265)


NO_GATES = Gates((-np.inf,) * 2, (-np.inf,) * 3)


class _WarpStep(NamedTuple):
    level: int  # of `levels`
    bands: int  # of that level that steer the warp
    weights: tuple[float, ...]  # of the coarse band and the fine ones in the similarity


# Until the finest band is compared, it counts as agreeing half as well as the middle one.
_WARP_STEPS = (
    _WarpStep(level=0, bands=1, weights=(1 / 3, 1 / 2)),
    _WarpStep(level=1, bands=1, weights=(1 / 3, 1 / 2)),
    _WarpStep(level=1, bands=2, weights=(1 / 3, 1 / 3, 1 / 3)),
)

# These bring the early stages' scores a little below what the later ones find for different palms.
_POSE_SCALE = 0.034
_TILE_SCALE, _POSE_WITH_TILES = 0.47, 0.0085

# Gates are lowered for a pair with a murky ROI; the first two numbers are crispness in per cent.
_MURKY, _CRISP, _MOST_LENIENCY = 74, 76.5, 0.025

_TILE_SHARE = 0.2  # of a warp's similarity: signs bear noise and blur better than the fine bands do
_AMPLE_OVERLAP = 0.9


class Prepared(NamedTuple):
    """Gallery templates, with their signs laid out for the first two stages."""

    templates: np.ndarray
    pose_signs: np.ndarray
    block_words: np.ndarray
    seen: np.ndarray
    leniency: np.ndarray


def prepare(gallery: np.ndarray) -> Prepared:
    """Lay out templates for `compare`."""
    signs = poses.pack(gallery), tiles.gallery_words(gallery)
    return Prepared(gallery, *signs, share_seen(gallery), _leniency(gallery))


def _leniency(templates: np.ndarray) -> np.ndarray:
    """Return how much to lower the gates: noise and blur lower the scores of one palm and of two alike."""
    return np.interp(templates[..., CRISPNESS.start], (_MURKY, _CRISP), (_MOST_LENIENCY, 0))


def compare(probe: np.ndarray, gallery: Prepared, gates: Gates) -> tuple[np.ndarray, np.ndarray]:
    """Return a template's distances from a gallery, and the warps of the pairs that passed every gate.

    A pair with a mostly covered ROI passes no gate, and has the distance 1.
    """
    fields = probe_fields(probe)
    lattice = poses.lattice()
    signs = poses.turned_signs(fields[0], lattice.angles)
    scores, chosen = poses.best_poses(signs, gallery.pose_signs, len(gallery.seen))

    # Scores shrink with the area that is seen, so a partly covered pair would stop at the gates.
    seen = np.minimum(share_seen(probe), gallery.seen)
    boost = np.divide(1, np.sqrt(seen), out=np.zeros_like(seen), where=seen > 0)
    scores *= boost
    similarity = _POSE_SCALE * scores

    # Pairs at one angle share a table of words, which then stays in the processor's cache.
    turns = lattice.turns[chosen]
    rows = np.argsort(turns, kind="stable")
    rows = rows[seen[rows] > 0]
    words, affines = tiles.probe_words(signs, lattice.angles), lattice.affines.take(chosen[rows], axis=0)
    fits, leniency = np.zeros_like(similarity), np.maximum(_leniency(probe), gallery.leniency)
    for gate in gates.tiles:
        rows, affines = _passing(similarity[rows] + leniency[rows] > gate, rows, affines)
        fits[rows] = tiles.settle(tiles.tiling(), words, turns[rows], gallery.block_words, rows, affines)
        similarity[rows] = _TILE_SCALE * fits[rows] * boost[rows] + _POSE_WITH_TILES * scores[rows]

    warps = np.zeros((len(rows), 2, TERMS), np.float32)
    warps[..., :AFFINE_TERMS] = affines
    for gate, step in zip(gates.warps, _WARP_STEPS, strict=True):
        rows, warps = _passing(similarity[rows] + leniency[rows] > gate, rows, warps)
        improve(levels()[step.level], fields[step.level][: step.bands], gallery.templates, rows, warps)
        cosines = _cosines(fields, step, gallery.templates, rows, warps)
        similarity[rows] = (1 - _TILE_SHARE) * cosines + _TILE_SHARE * fits[rows] * boost[rows]
    return 1 - similarity.clip(0, 1), warps


def _passing(passed: np.ndarray, rows: np.ndarray, warps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kept = np.flatnonzero(passed)
    return rows[kept], warps.take(kept, axis=0)


def _cosines(
    fields: tuple[np.ndarray, np.ndarray],
    step: _WarpStep,
    gallery: np.ndarray,
    rows: np.ndarray,
    warps: np.ndarray,
) -> np.ndarray:
    """Return the weighted sum of the bands' cosines, less trusted where the two ROIs share little."""
    terms = len(levels()[step.level].fitting)
    coarse, _ = agreement(levels()[0], fields[0], gallery, rows, warps, terms)
    fine, overlap = agreement(levels()[1], fields[1][: len(step.weights) - 1], gallery, rows, warps, terms)
    bands = zip(step.weights, [*coarse.T, *fine.T], strict=True)
    return np.sqrt(np.minimum(overlap / _AMPLE_OVERLAP, 1)) * sum(weight * band for weight, band in bands)
