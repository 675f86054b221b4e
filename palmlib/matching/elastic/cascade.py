"""Compare one probe with a gallery, spending more on a pair only while it may still be one palm."""

import numpy as np

from .poses import best_poses, lattice
from .template import SEEN, probe_fields
from .warping import TERMS, agreement, improve, levels

# Every gate is a fixed threshold on the pair's own score, so no pair depends on another.
_POSE_GATE = 4.7
_FIT_GATES = (0.155, 0.19)

# Refined pairs lie below the first of these distances, pairs that stopped after their coarse
# alignment below the second, and pairs that stopped after the search of poses below 1.
_REFINED, _ALIGNED = 0.84, 0.9

_LEAST_SEEN = 0.2
_AMPLE_OVERLAP = 0.9
_CHANCE_WEIGHT = 0.6
_FINE_STEPS = 2


def compare(probe: np.ndarray, gallery: np.ndarray, packed: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Return the distances of one template from a gallery, given its `pack` and its `share_seen`."""
    distances = np.ones(len(gallery), np.float32)
    own_seen = share_seen(probe)
    if own_seen == 0:
        return distances
    coarse, fine = probe_fields(probe)
    scores, poses = best_poses(coarse, packed, len(gallery))
    # By chance, a score varies with the root of the area that is seen.
    scores = np.divide(scores, np.sqrt(seen), out=np.zeros_like(scores), where=seen > 0)
    distances -= (1 - _ALIGNED) * (scores / _POSE_GATE).clip(0, 1)
    rows = np.flatnonzero(scores > _POSE_GATE)
    warps = _rigid(poses[rows])
    for gate in _FIT_GATES:
        fits = improve(levels()[0], coarse, gallery, rows, warps) / np.sqrt(own_seen * seen[rows])
        distances[rows] = _ALIGNED - (_ALIGNED - _REFINED) * (fits / _FIT_GATES[-1]).clip(0, 1)
        rows, warps = rows[fits > gate], warps[fits > gate]
    distances[rows] = _refine(coarse, fine, gallery, rows, warps)
    return distances


def find_warp(probe: np.ndarray, gallery: np.ndarray, packed: np.ndarray) -> np.ndarray:
    """Return the warp from a gallery of one template to `probe`, whether or not they would pass the gates."""
    coarse, fine = probe_fields(probe)
    rows, warps = np.zeros(1, np.intp), _rigid(best_poses(coarse, packed, 1)[1])
    for _ in _FIT_GATES:
        improve(levels()[0], coarse, gallery, rows, warps)
    _refine(coarse, fine, gallery, rows, warps)
    return warps[0]


def share_seen(templates: np.ndarray) -> np.ndarray:
    """Return the share of each ROI that is not covered, or 0 where that is too little to match."""
    share = templates[..., SEEN.start] / np.float32(100)
    return share * (share >= _LEAST_SEEN)


def _rigid(poses: np.ndarray) -> np.ndarray:
    warps = np.zeros((len(poses), 2, TERMS), np.float32)
    warps[..., :3] = lattice().affines[poses]
    return warps


def _refine(
    coarse: np.ndarray, fine: np.ndarray, gallery: np.ndarray, rows: np.ndarray, warps: np.ndarray
) -> np.ndarray:
    """Finish `warps` in place on the fine bands, and return the distances under them."""
    for _ in range(_FINE_STEPS):
        improve(levels()[1], fine, gallery, rows, warps)
    bands = [
        agreement(level, field, gallery, rows, warps)
        for level, field in zip(levels(), (coarse, fine), strict=True)
    ]
    aligned, beside, overlap = np.concatenate(bands, axis=2).mean(axis=2)
    trust = np.sqrt(np.minimum(overlap / _AMPLE_OVERLAP, 1))
    distances = (1 - trust * aligned) / (1 - _CHANCE_WEIGHT * trust * beside)
    # Poor fits are squeezed rather than cut off, so that they keep their order.
    return np.minimum(distances, _REFINED - 0.1 * (1 - distances)).clip(0, _REFINED)
