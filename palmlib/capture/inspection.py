"""Decide whether a cube is good, and if not, say what to change for the retake."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .. import preprocessing, quality
from ..errors import RoiError
from .devices import Cube
from .lighting import lighting_fault

MAX_MOTION = 2.0
"""How far the hand may move within a cube, in pixels of the ROI."""

MAX_SATURATED = 0.02
"""The share of an ROI that may be at full scale."""


@dataclass(frozen=True)
class Verdict:
    """What `inspect` found.

    Attributes
    ----------
    reason : str
        Why the cube should be taken again; empty if it is accepted.
    rois : dict
        The (128, 128) ROI of each light, if the check came that far.
    location : PalmLocation or None
        Where they were cut.
    scores : DataFrame
        A row for each ROI: light, motion, saturated, and the columns of `palmlib.assess`.
    """

    reason: str
    rois: dict[str, np.ndarray] = field(default_factory=dict)
    location: preprocessing.PalmLocation | None = None
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def accept(self) -> bool:
        """Whether the cube is good."""
        return not self.reason

    def checks(self) -> dict[str, Any]:
        """Return each light's motion and utility, for the cube's record."""
        measured = self.scores.set_index("light")[["motion", "utility"]].astype(float).round(3)
        return measured.dropna().to_dict()


def inspect(cube: Cube, *, quality_gate: bool = True) -> Verdict:
    """Check in turn that every LED lit, that there is a palm, that it kept still, and its quality."""
    if fault := lighting_fault(cube):
        return Verdict(fault)
    pictures = cube.pictures()
    try:
        cut = preprocessing.extract_cube(pictures)
    except RoiError as error:
        if error.step == "register":
            return Verdict(f"the hand moved too far, or a frame is too poor to follow it: {error.cause}")
        return Verdict(f"no palm was found: {error.cause}")
    rois = np.stack(list(cut.rois.values()))
    scores = quality.assess(rois)
    scores.insert(0, "light", list(cut.rois))
    scores.insert(1, "motion", [cut.motion[light] for light in cut.rois])
    scores.insert(2, "saturated", (rois > 254).mean(axis=(1, 2)))
    return Verdict(_objection(scores, quality_gate), cut.rois, cut.location, scores)


def _objection(scores: pd.DataFrame, quality_gate: bool) -> str:
    if (moved := scores["motion"].max()) > MAX_MOTION:
        return f"the hand moved by {moved:.1f} pixels between lights; keep it still until they go out"
    if bright := scores["light"][scores["saturated"] > MAX_SATURATED].tolist():
        return f"the palm is overexposed under {', '.join(bright)}; calibrate with this hand"
    poor = scores[~scores["accept"]]
    if quality_gate and len(poor):
        causes = poor.groupby("reason", sort=False)["light"].agg(", ".join)
        return "the quality is too low " + "; ".join(f"under {x} ({cause})" for cause, x in causes.items())
    return ""
