"""A palm's own creases, as strokes whose strength is the groove's depth (1 for a typical principal line)."""

import numpy as np

from palmlib.simulation.anatomy import Hand, bounded_normal
from palmlib.simulation.canvas import heading, spline, stroke

_PRINCIPAL_LINES = np.array(
    [
        [[33, 45], [31, 25], [27, 6], [20, -10], [11, -23]],  # heart: distal transverse crease
        [[27, -46], [32, -27], [39, -7], [48, 11], [57, 26]],  # head: proximal transverse crease
        [[29, -46], [38, -28], [53, -13], [75, -5], [100, -4]],  # life: thenar crease
        [[100, 2], [80, 3], [60, 2], [42, 0], [22, -3]],  # fate: longitudinal crease, often faint
    ]
)
_THUMB_BASE = np.array([70.0, -52.0])
_LINE_POINTS = 64


def creases(hand: Hand, rng: np.random.Generator) -> list[np.ndarray]:
    """Return groups of strokes: principal lines, their offshoots, wrinkles, and the joints' creases."""
    lines = _principal_lines(rng)
    return [lines, _strands(lines, rng), _offshoots(lines, rng), *_wrinkles(rng), _joint_creases(hand, rng)]


def _wander(rng: np.random.Generator, count: int, knots: int, points: int) -> np.ndarray:
    """Return smooth random values along strokes, shape (count, points)."""
    return spline(bounded_normal(rng, (count, knots, 1)), points)[..., 0]


def _principal_lines(rng: np.random.Generator) -> np.ndarray:
    count = len(_PRINCIPAL_LINES)
    loose_ends = np.array([1.0, 1.0, 1.3, 2.2, 3.5])[:, None]
    knots = _PRINCIPAL_LINES + bounded_normal(rng, (count, 5, 2)) * loose_ends * 0.8
    knots += bounded_normal(rng, (count, 1, 2)) * 1.5 + bounded_normal(rng, 2) * 2
    path = spline(knots, _LINE_POINTS) + 0.16 * spline(bounded_normal(rng, (count, 20, 2)), _LINE_POINTS)
    along = np.linspace(0, 1, _LINE_POINTS)
    fade = np.clip((rng.uniform(0.8, 1.1, (count, 1)) - along) / 0.35, 0, 1) ** 0.7
    depth = rng.uniform((0.85, 0.7, 0.7, 0), (1.3, 1.2, 1.2, 0.65))[:, None] * fade
    width = rng.uniform(0.38, 0.56, (count, 1)) * (0.6 + 0.4 * fade)
    uneven = np.exp(0.25 * _wander(rng, 2 * count, 24, _LINE_POINTS))
    return stroke(path, width * uneven[:count], depth * uneven[count:])


def _strands(lines: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the finer grooves that braid round each principal line."""
    strands = np.repeat(lines, 2, axis=0)
    strands[..., :2] += 0.8 * spline(bounded_normal(rng, (len(strands), 12, 2)), _LINE_POINTS)
    strands[..., 2] = 0.3
    strands[..., 3] *= np.clip(0.35 + 0.3 * _wander(rng, len(strands), 10, _LINE_POINTS), 0, 1)
    return strands


def _offshoots(lines: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return short grooves that leave the principal lines at sharp angles."""
    count = 36
    line, at = rng.integers(0, len(lines), count), rng.integers(2, _LINE_POINTS - 4, count)
    start, step = lines[line, at], lines[line, at + 3] - lines[line, at]
    angle = np.arctan2(step[:, 1], step[:, 0]) + rng.normal(0, 0.45, count)
    length = rng.uniform(5, 18, count)
    centre = start[:, :2] + 0.4 * length[:, None] * heading(angle)
    return _grooves(rng, centre, angle, length, 0.33, start[:, 3] * rng.uniform(0.15, 0.6, count))


def _wrinkles(rng: np.random.Generator) -> list[np.ndarray]:
    """Return a few long wrinkles, more short ones and a mesh of fine ones, along the skin's folds."""
    wear = rng.uniform(0.65, 1.3)
    families = rng.normal((0.1, 1.1, 2.2), 0.25)
    groups = []
    for count, length, width, depth in [(80, 24, 0.33, 0.36), (480, 11, 0.25, 0.24), (2000, 6, 0.22, 0.16)]:
        centre = rng.uniform((-5, -62), (112, 44), (count, 2))
        x, y = (centre - _THUMB_BASE).T
        # The ball of the thumb folds in rings and spokes; the rest of the palm in three directions.
        thenar = np.arctan2(y, x) + np.pi / 2 * (rng.random(count) < 0.6)
        palm = families[rng.integers(0, 3, count)]
        angle = np.where(np.hypot(x, y) < rng.normal(45, 5, count), thenar, palm) + rng.normal(0, 0.14, count)
        lengths, depths = np.exp(0.35 * bounded_normal(rng, (2, count)))
        groups.append(_grooves(rng, centre, angle, length * lengths, width, wear * depth * depths))
    return groups


def _grooves(
    rng: np.random.Generator,
    centre: np.ndarray,
    angle: np.ndarray,
    length: np.ndarray,
    half_width: float,
    depth: np.ndarray,
) -> np.ndarray:
    """Return slightly bent grooves that fade out at both ends."""
    along = np.linspace(-0.5, 0.5, 7)
    bend = rng.normal(0, 0.35, (len(angle), 1)) * along
    path = centre[:, None] + (length[:, None] * along)[..., None] * heading(angle[:, None] + bend / 2)
    uneven = rng.uniform(0.6, 1.3, path.shape[:2])
    return stroke(path, half_width, depth[:, None] * uneven * np.sqrt(1 - 4 * along**2))


def _joint_creases(hand: Hand, rng: np.random.Generator) -> np.ndarray:
    """Return the creases across the digits' joints and the wrist, and the folds of the thumb's web."""
    thumb, *fingers = hand.digits
    across = np.linspace(-1, 1, 5)
    # Share of the digit's length, and depth: the middle joint's crease is double.
    finger_creases = [(0.0, 0.8), (0.035, 0.6), (0.32, 0.9), (0.355, 0.8), (0.64, 0.85), (0.66, 0.3)]
    finger_creases += [(place, 0.2) for place in (0.1, 0.2, 0.27, 0.42, 0.55)]
    joints = [(thumb, 0.0, 0.8), (thumb, -0.07, 0.6), (thumb, 0.46, 0.9), (thumb, 0.5, 0.6)]
    joints += [(finger, *crease) for finger in fingers for crease in finger_creases]
    knots = [digit.at(place + 0.012 * across**2, 1.05 * across) for digit, place, _ in joints]
    knots += [np.column_stack([x - 2.5 * across**2, 2 + 31 * across]) for x in (105, 111, 118)]
    knots += [np.linspace((42, -47), end, 5) for end in ((50, -28), (58, -34), (64, -42))]
    depth = np.array([depth for *_, depth in joints] + [0.7, 0.4, 0.2, 0.5, 0.5, 0.5])[:, None]
    path = spline(np.array(knots) + 0.35 * bounded_normal(rng, (len(knots), 5, 2)), 13)
    taper = np.sqrt(1.05 - np.linspace(-1, 1, 13) ** 2)
    return stroke(path, 0.5, 1.25 * depth * taper * rng.uniform(0.7, 1.2, path.shape[:2]))
