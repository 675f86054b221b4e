"""Decide whether an ROI is fit to keep, and if not, what the operator should change."""

import numpy as np

from .utility_features import FEATURES, LEVEL_OFFSET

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
# For white noise, bands 2 and 3 hold this many stops less energy than band 0.
_NOISE_FALL = {2: 3.54, 3: 4.63}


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
    highlights = 2 ** (m["level"] + m["brightest"]) - LEVEL_OFFSET
    stops = m["brightest"] - m["darkest"]
    # Enhancing a picture's contrast widens its shading too, but then the texture is strong.
    uneven = (stops > 2.8) | ((stops > 1.9) & (m["energy2"] - m["level"] < -3.3))
    softness = m["energy3"] - m["energy2"]
    # Noise passes for fine detail, so blur is also judged with the noise taken away.
    fine, coarse = (4 ** m[f"energy{band}"] - 4 ** (m["energy0"] - _NOISE_FALL[band]) for band in (2, 3))
    hidden_blur = coarse > 4**1.3 * np.maximum(fine, 0.15 * 4 ** m["energy2"])
    grainy = m["energy3"] < m["energy0"] - _NOISE_FALL[3] + 1.5
    edge = m["step"] - m["energy2"]
    faint, damaged = m["energy3"] < 0, damage > _MOST_DAMAGE
    poor = faint | damaged
    foreign = (m["blank"] > 0.08) | (m["black"] > 0.08) | ((edge > 2.4) & (m["darkest"] < -1.7))
    # The first that holds is named: exposure comes first, since it can cause all that follow.
    checks = [
        ("too dark", (highlights < 18) | (poor & (highlights < 50))),
        ("saturated", (m["white"] > 0.28) | (poor & (m["white"] > 0.1))),
        ("covered", (m["blank"] > 0.25) | (m["black"] > 0.3)),
        ("no palm texture", palm_odds < 0),
        ("covered", (poor | uneven) & foreign),
        ("unevenly lit", uneven),
        ("blurred", (softness > 1.18) | hidden_blur | (poor & (softness > 0.9))),
        ("low contrast", faint),
        ("noisy", damaged & grainy),
        ("covered", damaged & (edge > 2.4)),
        ("degraded", damaged),
    ]
    return np.select([failed for _, failed in checks], [f"{c}: {REASONS[c]}" for c, _ in checks], "")
