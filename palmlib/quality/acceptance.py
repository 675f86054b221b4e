"""Decide whether an ROI is fit to keep, and if not, what the operator should change."""

import numpy as np
import pandas as pd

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

NO_PALM = 1 + list(REASONS).index("no palm texture")
"""That cause's column in `UtilityModel.chances`."""

# The rise in genuine distance that takes a typical palm most of the way to a stranger's.
_MOST_DAMAGE = 0.1
# For white noise, bands 2 and 3 hold this many stops less energy than band 0.
_NOISE_FALL = {2: 3.54, 3: 4.63}


def causes(reason: pd.Series) -> pd.Series:
    """Return the ``reason`` column of `assess` without its remedies, as for counting."""
    return reason.str.replace(r"(?s):.*", "", regex=True)


def reasons(features: np.ndarray, chances: np.ndarray, damage: np.ndarray) -> np.ndarray:
    """Return each ROI's reason for rejection, or "" if it is accepted.

    An ROI is rejected if it passes a fixed limit, if it is probably no palm, or if the model finds it too
    damaged. Exposure is blamed first, since it can cause all other faults; otherwise the likeliest cause.

    Parameters
    ----------
    features : shape (N, F)
        From `measure`.
    chances, damage
        From the methods of `UtilityModel` of those names.
    """
    m = dict(zip(FEATURES, features.T, strict=True))
    highlights = 2 ** (m["level"] + m["brightest"]) - LEVEL_OFFSET
    stops = m["brightest"] - m["darkest"]
    # Enhancing a picture's contrast widens its shading too, but then the texture is strong.
    uneven = (stops > 2.8) | ((stops > 1.9) & (m["energy2"] - m["level"] < -3.3))
    # Noise passes for fine detail, so blur is also judged with the noise taken away.
    fine, coarse = (4 ** m[f"energy{band}"] - 4 ** (m["energy0"] - _NOISE_FALL[band]) for band in (2, 3))
    hidden_blur = coarse > 4**1.3 * np.maximum(fine, 0.15 * 4 ** m["energy2"])
    # Faint veins blur away into the rounding of grey levels; only the coarsest band still stands above it.
    washed_out = (m["energy2"] < -0.5) & (m["energy4"] - m["energy2"] > 1.8)
    blurred = (m["energy3"] - m["energy2"] > 1.18) | hidden_blur | washed_out
    covered = (m["blank"] > 0.25) | (m["black"] > 0.3)
    poor = (m["energy3"] < 0) | (damage > _MOST_DAMAGE) | (chances[:, NO_PALM] > 0.5)
    dark = (highlights < 26) | (poor & (highlights < 36))
    saturated = m["white"] > 0.28
    texts = np.array([f"{cause}: {remedy}" for cause, remedy in REASONS.items()])
    blamed = np.select([dark, saturated & (m["black"] < 0.1)], [0, 1], chances[:, 1:].argmax(axis=1))
    return np.where(dark | saturated | covered | uneven | blurred | poor, texts[blamed], "")
