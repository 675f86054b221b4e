"""A palm's own veins: a tree that drains to the wrist, closed into loops here and there."""

from dataclasses import dataclass

import numpy as np

from palmlib.simulation.anatomy import Hand, bounded_normal
from palmlib.simulation.canvas import spline

_SPACING = 10.5
_POINTS = 9


@dataclass(frozen=True)
class Veins:
    """Stretches of vein in millimetres: `path` (N, points, 2), `diameter` and `depth` (N, points)."""

    path: np.ndarray
    diameter: np.ndarray
    depth: np.ndarray


def grow_veins(hand: Hand, rng: np.random.Generator) -> Veins:
    """Return veins that join scattered junctions, each to its nearest neighbour on the way to the wrist."""
    junctions = _junctions(hand, rng)
    count = len(junctions)
    step = junctions[None] - junctions[:, None]
    cost = np.hypot(0.7 * step[..., 0], step[..., 1]) * rng.uniform(0.8, 1.25, (count, count))
    cost[step[..., 0] <= 1] = np.inf
    outlet, bypass = np.argsort(cost, axis=1, kind="stable")[:, :2].T
    drains = np.flatnonzero(cost[np.arange(count), outlet] < 25)
    loops = np.flatnonzero((cost[np.arange(count), bypass] < 16) & (rng.random(count) < 0.4))

    flow = np.ones(count)
    for junction in drains:
        flow[outlet[junction]] += flow[junction]
    # Murray's law: a vessel's flow goes as the cube of its diameter.
    calibre = np.minimum(rng.uniform(0.6, 0.8) * np.cbrt(flow), 2.4)
    # Veins run deeper under the aponeurosis in the middle of the palm.
    middle = np.exp(-(((junctions - (50, 0)) / (30, 20)) ** 2).sum(axis=1))
    depth = rng.uniform(1.2, 2.0) * np.exp(0.3 * bounded_normal(rng, count)) + 0.4 * middle

    start, end = np.concatenate([drains, loops]), np.concatenate([outlet[drains], bypass[loops]])
    along = np.linspace(0, 1, _POINTS)
    onward = np.zeros((count, 2))
    onward[drains] = step[drains, outlet[drains]]
    path = _meander(junctions[start], junctions[end], onward[start], onward[end], rng)
    widening = np.minimum(calibre[end], 1.25 * calibre[start]) - calibre[start]
    return Veins(
        path,
        calibre[start, None] + widening[:, None] * along,
        depth[start, None] + (depth[end] - depth[start])[:, None] * along,
    )


def _junctions(hand: Hand, rng: np.random.Generator) -> np.ndarray:
    """Return points over the palm and along the digits, sorted from the fingertips to the wrist."""
    grid = np.mgrid[4:150:_SPACING, -48:46:_SPACING].reshape(2, -1).T
    palm = grid + rng.uniform(-0.55, 0.55, grid.shape) * _SPACING + rng.uniform(-0.5, 0.5, 2) * _SPACING
    along = np.linspace(0.05, 0.85, 10)
    digits = [digit.at(along, rng.uniform(-0.7, 0.7, len(along))) for digit in hand.digits]
    points = np.vstack([palm[rng.random(len(palm)) < 0.85], *digits])
    return points[np.argsort(points[:, 0])]


def _meander(
    start: np.ndarray, end: np.ndarray, leaving: np.ndarray, arriving: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return crooked paths that bend into the vein which they join."""
    t = np.linspace(0, 1, _POINTS)[:, None]
    chord = (end - start)[:, None]
    bend = t * (1 - t) * ((1 - t) * (leaving[:, None] - chord) - t * (arriving[:, None] - chord))
    kinks = spline(bounded_normal(rng, (len(start), 5, 2)), _POINTS) * np.sin(np.pi * t)
    return start[:, None] + t * chord + 0.8 * bend + 0.6 * kinks
