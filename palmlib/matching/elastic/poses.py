"""The first stage: try some 750 rigid poses of a probe's 512 coarsest signs on a whole gallery."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...compiled import kernel
from ...geometry import ROI_SIZE
from ...lanes import aligned_empty, load, minimum, popcount, splat, store
from .features import CHANNELS, COARSE, MARGIN, turn
from .template import POSE_SIGNS

# The poses fill an ellipsoid with these half-axes, counted in steps.
_ANGLE_STEP, _ANGLE_REACH = np.radians(7), 3.7
_LOG_SCALE_STEP, _SCALE_REACH = 0.115, 2.35
_SHIFT_STEP, _SHIFT_REACH = 4, 6  # ROI pixels: half a cell

_PRIOR = 0.045  # taken from a pose's score for each ROI pixel by which it moves a typical cell
_WEAK = 9  # a probe's channel no larger than this has no trustworthy sign
_LANES = 64
_WORDS = COARSE.cells  # a word is a row of cells
_ORDERS = COARSE.orders
_SAMPLES = 2 * COARSE.cells - 1 + 2 * _SHIFT_REACH
_UNIT = 4096  # scores are fixed-point numbers, with the pose's number in the bits below them
_POSE_BITS = 12


class Lattice(NamedTuple):
    """The poses that are tried. A view is the probe at one angle and scale, sampled every half cell."""

    angles: np.ndarray  # each once, in radians
    views: np.ndarray  # (views,): which of the angles each has
    turns: np.ndarray  # (poses,): the same for each pose
    samples: np.ndarray  # (views, columns, rows): the pixel of the coarse field under each sample
    corners: np.ndarray  # (poses, 3): the view, and the row and column of the pose's first cell in it
    priors: np.ndarray  # (poses,)
    affines: np.ndarray  # (poses, 2, 3): from the gallery's (1, x, y) to the probe's (x, y), on -1 to 1


@cache
def lattice() -> Lattice:
    """Return the poses. Like a chessboard's black squares, every other one leaves no wider gap than all."""
    reach = np.array([_ANGLE_REACH, _SCALE_REACH, _SHIFT_REACH, _SHIFT_REACH])
    steps = np.mgrid[tuple(slice(-int(r), int(r) + 1) for r in reach)].reshape(4, -1).T
    steps = steps[(steps.sum(axis=1) % 2 == 0) & (((steps / reach) ** 2).sum(axis=1) <= 1)]
    views, view = np.unique(steps[:, :2], axis=0, return_inverse=True)
    # Points are complex numbers here, so that one product turns and scales them.
    logs = views[:, 1] * _LOG_SCALE_STEP + 1j * views[:, 0] * _ANGLE_STEP
    factors = np.exp(logs)
    step = _SHIFT_STEP / (ROI_SIZE / 2)
    shifts = (steps[:, 3] + 1j * steps[:, 2]) * step
    line = (np.arange(_SAMPLES) - _SAMPLES // 2) * step
    width = COARSE.side + 2 * MARGIN
    points = factors[:, None, None] * (line + 1j * line[:, None]) * COARSE.side / 2 + (1 + 1j) * width / 2
    x, y = (np.rint(part).clip(0, width - 1).astype(np.uint16) for part in (points.real, points.imag))
    columns = factors[view, None] * np.column_stack(np.broadcast_arrays(shifts, 1, 1j))
    moved = np.hypot(abs(logs[view]) * np.sqrt(2 / 3), abs(shifts)) * ROI_SIZE / 2
    angles, turns = np.unique(logs.imag, return_inverse=True)
    return Lattice(
        angles,
        turns,
        turns[view].astype(np.uint8),
        (y * width + x).swapaxes(1, 2).copy(),
        np.column_stack([view, steps[:, 2:] + _SHIFT_REACH]),
        _PRIOR * moved,
        np.stack([columns.real, columns.imag], axis=1).astype(np.float32),
    )


def pack(gallery: np.ndarray) -> np.ndarray:
    """Lay out the signs of templates for `best_poses`, one template in each lane."""
    signs = np.zeros((-(-len(gallery) // _LANES) * _LANES, _WORDS), np.uint32)
    signs[: len(gallery)] = gallery[:, POSE_SIGNS].copy().view(np.uint32)
    packed = aligned_empty(signs.size, np.uint32).reshape(-1, _WORDS, _LANES)
    packed[:] = signs.reshape(-1, _LANES, _WORDS).swapaxes(1, 2)
    return packed


def best_poses(signs: np.ndarray, packed: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the best pose's score and number for each of the `count` templates in `packed`.

    The score is agreeing minus differing signs, over the root of their number, less the prior.
    """
    poses = lattice()
    codes = _posed_codes(signs, poses.views, poses.samples, poses.corners)
    keys = _scan(codes, poses.priors, packed)[:count]
    return (keys >> _POSE_BITS).astype(np.float32) / -_UNIT, keys & (2**_POSE_BITS - 1)


@kernel()
def turned_signs(field: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return a byte for each angle and pixel of the coarse `field`: four signs, then which are strong."""
    signs = np.empty((len(angles), field.size // CHANNELS), np.uint8)
    turned = np.empty(field.size, np.int8)
    for number, angle in enumerate(angles):
        turn(field.ravel().view(np.int32), _ORDERS, -angle, turned)
        for pixel in range(signs.shape[1]):
            byte = 0
            for channel in range(CHANNELS):
                value = turned[CHANNELS * pixel + channel]
                byte |= ((value > 0) | (abs(value) > _WEAK) << CHANNELS) << channel
            signs[number, pixel] = byte
    return signs


@kernel()
def _posed_codes(
    signs: np.ndarray, turns: np.ndarray, samples: np.ndarray, corners: np.ndarray
) -> np.ndarray:
    """Return each pose's rows, shape (poses, _WORDS): signs in the low half, which to trust in the high."""
    codes = np.empty((len(corners), _WORDS), np.uint64)
    # runs[x + 2, y] holds the row of cells that ends at sample (y, x), two bits each.
    runs = np.zeros((_SAMPLES + 2, _SAMPLES), np.uint64)
    for pose in range(len(corners)):
        view, top, left = corners[pose, 0], corners[pose, 1], corners[pose, 2]
        if pose == 0 or view != corners[pose - 1, 0]:
            pixels = signs[turns[view]]
            for x in range(_SAMPLES):
                for y in range(_SAMPLES):
                    byte = pixels[samples[view, x, y]]
                    newest = np.uint64((byte & 0x03) << 30 | (byte & 0x30) << 58)
                    runs[x + 2, y] = runs[x, y] >> np.uint64(2) & np.uint64(0x3FFFFFFF3FFFFFFF) | newest
        for row in range(_WORDS):
            codes[pose, row] = runs[np.uintp(left + 2 * _WORDS), np.uintp(top + 2 * row)]
    return codes


@kernel()
def _scan(codes: np.ndarray, priors: np.ndarray, packed: np.ndarray) -> np.ndarray:
    """Return each template's least key: minus its best score, with the pose in the low bits."""
    halves = codes.view(np.int32)
    perfect, cost = np.empty(len(codes), np.int32), np.empty(len(codes), np.int32)
    for pose in range(len(codes)):
        trusted = np.int64(0)
        for word in range(_WORDS):
            trusted += np.int64(popcount(codes[pose, word] >> np.uint64(32)))
        gain = int(_UNIT / np.sqrt(trusted + 64))
        perfect[pose] = (int(priors[pose] * _UNIT) - trusted * gain << _POSE_BITS) + pose
        cost[pose] = 2 * gain << _POSE_BITS
    words = packed.view(np.int32)
    best = np.empty(len(packed) * _LANES, np.int32)
    for block in range(len(packed)):
        least = splat(np.int32(np.iinfo(np.int32).max), _LANES)
        for pose in range(len(codes)):
            differing = splat(np.int32(0), _LANES)
            for word in range(_WORDS):
                theirs = load(words, (block * _WORDS + word) * _LANES, _LANES)
                unlike = theirs ^ splat(halves[pose, 2 * word], _LANES)
                differing = differing + popcount(unlike & splat(halves[pose, 2 * word + 1], _LANES))
            keys = splat(perfect[pose], _LANES) + differing * splat(cost[pose], _LANES)
            least = minimum(least, keys)
        store(best, block * _LANES, least)
    return best
