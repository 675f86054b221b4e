"""Tell from a cube's frames whether each was lit as its label says."""

import cv2
import numpy as np

from .devices import Cube, Frame
from .radiometry import dark_at

_FAINTEST = 0.01
"""A lit frame exceeds the dark one by at least this share of full scale."""

_SAG = 0.15
"""The share by which a mix may fall short of the sum of its LEDs, as when they load one power supply."""

_MOST_STRAY = 0.2
"""The stray light that an uncorrected frame may hold, as a share of its LEDs' light."""

_BLACK_LEVEL = 0.05
"""The share of full scale that a camera may give with no light at all."""

_STEP = 4


def lighting_fault(cube: Cube) -> str:
    """Return what was wrong with the light, or "" if nothing was.

    Each frame must be brighter than the dark one, and as light adds up, a mix must be about as bright as
    its LEDs are alone.
    """
    named = list(cube.frames.items()) + [(next(iter(probe.levels)), probe) for probe in cube.probes]
    frames = [frame for _, frame in named]
    darks = np.stack([dark_at(cube.darks, frame.exposure_ms)[::_STEP, ::_STEP] for frame in frames])
    raws = np.stack([frame.raw[::_STEP, ::_STEP] for frame in frames])
    signals = raws - darks
    # The hand is what the lights brighten most; the blur keeps noise from choosing the pixels.
    overall = cv2.blur(signals.sum(axis=0), (5, 5))
    hand = overall >= np.percentile(overall, 85)
    lit, stray = (values[:, hand].mean(axis=1) / cube.full_scale for values in (signals, darks))

    if (stray > 0.9).any():
        return "the frames are white with the LEDs off; shield the rig, or see whether an LED stays on"
    unlit = [frame for frame, level in zip(frames, lit, strict=True) if level < _FAINTEST]
    if len(unlit) == len(named):
        return "nothing was lit; place the hand, and check the power of the LEDs"
    if unlit:
        dead = dict.fromkeys(channel for frame in unlit for channel in frame.levels)
        return f"the {' and '.join(dead)} LED did not light, or is too faint; check wiring and exposure"
    tainted = (stray > np.minimum(lit, _BLACK_LEVEL + _MOST_STRAY * lit))[: len(cube.frames)]
    if tainted.any() and not cube.device["dark_frame"]:
        return f"stray light spoils {named[tainted.argmax()][0]}; shield the rig, or set dark_frame = true"
    unclipped = hand & (raws < cube.full_scale).all(axis=0)
    if unclipped.sum() < hand.sum() / 2:  # sums do not hold where pixels saturate, which is reported later
        return ""
    return _missing_from_mix(named, signals[:, unclipped].mean(axis=1))


def _missing_from_mix(named: list[tuple[str, Frame]], signals: np.ndarray) -> str:
    rates = [signal / (frame.exposure_ms or 1) for (_, frame), signal in zip(named, signals, strict=True)]
    # Each LED is measured by its brightest frame alone, as a dimmed LED is only roughly linear.
    alone = sorted(
        (level, channel, rate)
        for (_, frame), rate in zip(named, rates, strict=True)
        for channel, level in frame.levels.items()
        if len(frame.levels) == 1
    )
    full = {channel: rate / level for level, channel, rate in alone}
    for (light, frame), rate in zip(named, rates, strict=True):
        shares = {channel: full[channel] * level for channel, level in frame.levels.items()}
        lacking = sum(shares.values()) - rate
        if len(shares) > 1 and lacking > max(_SAG * sum(shares.values()), min(shares.values()) / 2):
            suspect = min(shares, key=lambda channel: abs(shares[channel] - lacking))
            return f"{light} is darker than its LEDs together; the {suspect} LED may not have lit"
    return ""
