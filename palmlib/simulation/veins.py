"""A palm's own veins: a tree that drains to the wrist, closed into loops here and there."""

from dataclasses import dataclass

import numpy as np

from palmlib.simulation.anatomy import Hand, bounded_normal
from palmlib.simulation.canvas import spline

# Distance between junctions, diameter of the twigs, and depth, in millimetres.
_LAYERS = [(15.0, 1.8, 3.0), (10.5, 0.62, 1.9), (7.0, 0.17, 1.05)]
_POINTS = 7


@dataclass(frozen=True)
class Veins:
    """Stretches of vein in millimetres: `path` (N, points, 2), `diameter` and `depth` (N, points)."""

    path: np.ndarray
    diameter: np.ndarray
    depth: np.ndarray


def grow_veins(hand: Hand, rng: np.random.Generator) -> list[Veins]:
    """Return three networks: broad deep vessels, the veins under the skin, and fine venules in it."""
    padding = rng.uniform(0.85, 1.2)
    return [
        _network(_junctions(hand, gap, rng), gap, twig, depth * padding, rng) for gap, twig, depth in _LAYERS
    ]


def _network(
    junctions: np.ndarray, spacing: float, twig: float, level: float, rng: np.random.Generator
) -> Veins:
    """Return veins that join scattered junctions, each to its nearest neighbour on the way to the wrist."""
    count = len(junctions)
    x, y = junctions.T
    cost = 0.7 * (x - x[:, None]) ** 2 + (y - y[:, None]) ** 2
    cost[x <= x[:, None] + 0.15 * spacing] = np.inf
    each, outlet = np.arange(count), cost.argmin(axis=1)
    drains = np.flatnonzero(cost[each, outlet] < (2.2 * spacing) ** 2)
    cost[each, outlet] = np.inf
    bypass = cost.argmin(axis=1)
    loops = np.flatnonzero((cost[each, bypass] < (1.5 * spacing) ** 2) & (rng.random(count) < 0.35))

    flow = np.ones(count)
    for junction in drains:
        flow[outlet[junction]] += flow[junction]
    # Murray's law: a vessel's flow goes as the cube of its diameter.
    calibre = twig * np.cbrt(np.minimum(flow, 12))
    # Veins run deeper under the aponeurosis in the middle of the palm.
    middle = np.exp(-(((junctions - (50, 0)) / (30, 20)) ** 2).sum(axis=1))
    depth = level * np.exp(0.3 * bounded_normal(rng, count) + 0.1 * middle)

    start, end = np.concatenate([drains, loops]), np.concatenate([outlet[drains], bypass[loops]])
    along = np.linspace(0, 1, _POINTS)
    onward = np.zeros((count, 2))
    onward[drains] = junctions[outlet[drains]] - junctions[drains]
    path = _meander(junctions[start], junctions[end], onward[start], onward[end], rng)
    widening = np.minimum(calibre[end], 1.25 * calibre[start]) - calibre[start]
    return Veins(
        path,
        calibre[start, None] + widening[:, None] * along,
        depth[start, None] + (depth[end] - depth[start])[:, None] * along,
    )


def _junctions(hand: Hand, spacing: float, rng: np.random.Generator) -> np.ndarray:
    """Return points over the palm and along the digits, sorted from the fingertips to the wrist."""
    grid = np.mgrid[4:140:spacing, -48:46:spacing].reshape(2, -1).T
    palm = grid + rng.uniform(-0.55, 0.55, grid.shape) * spacing + rng.uniform(-0.5, 0.5, 2) * spacing
    along = np.arange(0.05, 0.85, spacing / 70)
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
    return (
        start[:, None] + t * chord + 0.7 * bend + 0.05 * np.linalg.norm(chord, axis=-1, keepdims=True) * kinks
    )
