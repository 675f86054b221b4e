"""The learned part of the utility score: five small networks over an ROI's measures."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from ..errors import DataError
from .utility_features import FEATURES, orientations

UTILITY_MODEL = Path(__file__).with_name("utility_model.json")
FORMAT, VERSION = "palmlib utility model", 2

INPUTS = (*FEATURES, "layout")

TYPICAL_DISTANCE = 0.26
"""CompCode's distance between two good captures of one palm."""

# Guards against extrapolation: no undamaged picture is predicted further than this from the typical.
_CAPTURE_RANGE = 0.05
# Line strength says little of contactless prints, but unlike the layout it holds for any cropping rule.
_LINES_WHEN_POSED = 0.3
# The damage network's scatter on sound pictures, which would otherwise drown their real differences.
DAMAGE_FLOOR = 0.012

Network = list[tuple[np.ndarray, np.ndarray]]


def logistic(values: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + exp(-values)) without overflow."""
    return (1 + np.tanh(values / 2)) / 2


@dataclass(frozen=True, eq=False)
class UtilityModel:
    """Predicts an ROI's genuine distance. ``benchmarks/train_utility.py`` builds the shipped one.

    Attributes
    ----------
    usual_layout : shape (6, 8, 8)
        The mean layout of well-posed palms.
    networks
        Lists of (weights, biases) with ReLU between them: ``lines`` and ``pose`` predict the distance of a
        sound picture, ``posed`` says how far the second applies, ``damage`` is what spoiling adds, and
        ``cause`` gives the log-odds of a sound palm and then of each of `REASONS`.
    """

    usual_layout: np.ndarray
    networks: dict[str, Network]

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read a model in the format of ``utility_model.json``."""
        stored = json.loads(text)
        if (stored.get("format"), stored.get("version")) != (FORMAT, VERSION):
            raise DataError(f"this is not a {FORMAT} of version {VERSION}")
        if stored["inputs"] != list(INPUTS):
            raise DataError(f"this {FORMAT} was trained on other measures")
        networks = {
            name: [(np.array(weights), np.array(biases)) for weights, biases in layers]
            for name, layers in stored["networks"].items()
        }
        return cls(np.array(stored["usual_layout"]), networks)

    @staticmethod
    @cache
    def default() -> UtilityModel:
        """Return the shipped model."""
        return UtilityModel.from_json(UTILITY_MODEL.read_text(encoding="utf-8"))

    def inputs(self, features: np.ndarray, layouts: np.ndarray) -> np.ndarray:
        """Append to `measure`'s features each layout's cosine with the usual one, in its best orientation."""
        usual = orientations(self.usual_layout / np.linalg.norm(self.usual_layout))
        agreement = np.einsum("ncyx,ocyx->no", layouts, usual).max(axis=1)
        return np.column_stack([features, agreement / np.sqrt((layouts**2).sum(axis=(1, 2, 3)) + 1e-9)])

    def run(self, name: str, inputs: np.ndarray) -> np.ndarray:
        """Return one network's outputs, shape (N, outputs), for N rows of `inputs`."""
        for depth, (weights, biases) in enumerate(self.networks[name]):
            # Unlike BLAS, einsum adds in one order, so a score is the same alone and in any batch.
            inputs = np.einsum("ni,io->no", np.maximum(inputs, 0) if depth else inputs, weights) + biases
        return inputs

    def sound_distance(self, inputs: np.ndarray) -> np.ndarray:
        """Return the genuine distance to expect of the palms, were their pictures undamaged."""
        posed, lines, pose = (self.run(name, inputs)[:, 0] for name in ("posed", "lines", "pose"))
        excess = lines + logistic(posed) * (pose - (1 - _LINES_WHEN_POSED) * lines)
        return TYPICAL_DISTANCE + _CAPTURE_RANGE * np.tanh(excess / _CAPTURE_RANGE)

    def damage(self, inputs: np.ndarray) -> np.ndarray:
        """Return what the pictures' faults are expected to add to that distance."""
        return np.maximum(self.run("damage", inputs)[:, 0] - DAMAGE_FLOOR, 0)

    def chances(self, inputs: np.ndarray) -> np.ndarray:
        """Return the probability of a sound palm and then of each of `REASONS`, a row a picture."""
        logits = self.run("cause", inputs)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
