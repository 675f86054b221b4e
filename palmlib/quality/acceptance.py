"""Decide whether an ROI is fit to keep, and if not, what the operator should change."""

import numpy as np

from .utility_features import FEATURES

REASONS = {
    "too dark": "add light or lengthen the exposure",
    "saturated": "dim the light or shorten the exposure",
    "no palm texture": "hold an open palm in view",
    "covered": "clear the view, and keep the whole palm inside the picture",
    "unevenly lit": "hold the palm flat, facing the light, and shade it from other lamps",
    "blurred": "refocus, and hold the hand still",
    "noisy": "add light and lower the gain",
    "low contrast": "clean the lens, shut out stray light and use more of the grey scale",
    "degraded": "check the camera for interference, and save without heavy compression",
}
"""Each cause of rejection with its remedy. A ``reason`` reads "cause: remedy"."""

# The rise in genuine distance that takes a typical palm most of the way to a stranger's.
_MOST_DAMAGE = 0.1
# For white noise, band 3 holds this many stops less energy than band 0.
_NOISE_FALL = 4.63


def reasons(features: np.ndarray, palm_odds: np.ndarray, damage: np.ndarray) -> np.ndarray:
    """Return each ROI's reason for rejection, or "" if it is accepted.

    Each cause has a limit past which it rejects by itself, and a milder one past which it takes the blame
    for a picture that the model finds too damaged.

    Parameters
    ----------
    features : shape (N, F)
        From `measure`.
    palm_odds, damage : shape (N,)
        The model's log-odds that the picture shows a palm, and its predicted rise in genuine distance.
    """
    m = dict(zip(FEATURES, features.T, strict=True))
    level = 2 ** m["level"] - 4
    stops = m["brightest"] - m["darkest"]
    softness = m["energy3"] - m["energy2"]
    above_noise = m["energy3"] - m["energy0"] + _NOISE_FALL
    edge = m["step"] - m["energy2"]
    faint, damaged = m["energy3"] < 0, damage > _MOST_DAMAGE
    poor = faint | damaged
    # The first that holds is named: exposure comes first, since it can cause all that follow.
    checks = [
        ("too dark", (level < 16) | (poor & (level < 45))),
        ("saturated", (m["white"] > 0.35) | (poor & (m["white"] > 0.1))),
        ("no palm texture", palm_odds < 0),
        ("covered", (m["blank"] > 0.25) | (m["black"] > 0.3) | (poor & (edge > 3))),
        ("unevenly lit", stops > 2.8),
        ("blurred", (softness > 1.15) | (poor & (softness > 0.9))),
        ("low contrast", faint),
        ("noisy", damaged & (above_noise < 1.5)),
        ("unevenly lit", damaged & (stops > 1.5)),
        ("degraded", damaged),
    ]
    return np.select([failed for _, failed in checks], [f"{c}: {REASONS[c]}" for c, _ in checks], "")
