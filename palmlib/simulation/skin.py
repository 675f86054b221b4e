"""What a hand's skin sends back to the camera under each LED, before the hand is posed."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from palmlib.simulation.anatomy import Hand, bounded_normal
from palmlib.simulation.canvas import RESOLUTION, Canvas, blur, stroke
from palmlib.simulation.creases import creases
from palmlib.simulation.optics import TYPICAL_BLOOD, TYPICAL_MELANIN, Band
from palmlib.simulation.veins import grow_veins

SURFACE_REFLECTANCE = 0.03
"""Share of the light that the surface returns, at any wavelength."""

_FAT_DEPTH = 2.0


@dataclass(frozen=True)
class Condition:
    """The skin on one day: maps of its share of blood, creases' depth and gloss, and its veins' fullness."""

    blood: np.ndarray
    grooves: np.ndarray
    sheen: np.ndarray
    dilation: float


class Skin:
    """The layers of one hand's skin on a canvas.

    `random(name, *numbers)` gives the palm's generator for a purpose, in the same state every time.
    """

    def __init__(self, hand: Hand, canvas: Canvas, random: Callable[..., np.random.Generator]) -> None:
        self.canvas, self._random = canvas, random
        self._veins = grow_veins(hand, random("veins"))
        self._grooves = canvas.draw(*creases(hand, random("creases")))

        rng = random("skin")
        melanin, blood, mottling, roughness, grooves = np.exp(
            bounded_normal(rng, 5) * (0.25, 0.1, 0.2, 0.2, 0.15)
        ).tolist()
        self._grooves *= grooves
        speckle = canvas.noise(rng, 1.1)
        self._melanin = TYPICAL_MELANIN * melanin * (1 + 0.05 * speckle)
        self._mottling = mottling * (
            0.125 * canvas.noise(rng, 11) + 0.11 * canvas.noise(rng, 4.3) + 0.04 * canvas.noise(rng, 1.9)
        )
        self._mottling += 0.035 * speckle
        self._blood = TYPICAL_BLOOD * blood
        self._lobes = 0.028 * canvas.noise(rng, 8.3)
        self._texture = roughness * (0.058 * canvas.noise(rng, 0.3) + 0.058 * _ridges(canvas, rng))
        # No ring light is even: the wall of a groove that faces the wrist is the brighter.
        self._embossing = -0.022 * _slopes(self._grooves)[0]

        self._cover, height = hand.relief(canvas)
        # Skin swells between its creases, most of all in the fingers' pads.
        folds = blur(self._grooves, 1.3)
        self.slopes = _slopes(height - 1.5 * folds)
        """The surface's slope along x and along y, each shaped like the canvas."""
        self._facing = 1 / np.sqrt(1 + self.slopes[0] ** 2 + self.slopes[1] ** 2)
        self._nearness = 1 + 0.007 * (height - 8)
        # Blood gathers in the mounds and leaves the hollow pale.
        self._mottling += 0.012 * np.maximum(height - 7, -2) + 0.2 * folds

    def condition(self, session: int) -> Condition:
        """Return the skin's state in a session."""
        rng = self._random("condition", session)
        flush, folding, moisture, dilation = np.exp(bounded_normal(rng, 4) * (0.17, 0.12, 0.2, 0.1)).tolist()
        blotches = 0.06 * self.canvas.noise(rng, 12) + 0.04 * self.canvas.noise(rng, 2.6)
        blood = self._blood * flush * np.exp(self._mottling + blotches)
        sheen = SURFACE_REFLECTANCE * moisture * (1 + 2 * self._texture)
        return Condition(blood, self._grooves * folding, sheen, dilation)

    def appearance(self, band: Band, condition: Condition) -> np.ndarray:
        """Return the share of a ring light's light that each pixel returns, shaped like the canvas."""
        grooves = condition.grooves
        # Thin skin in a crease shows more blood; light that goes deeper blurs what it finds there.
        blood = blur(condition.blood * (1 + 0.6 * grooves), 0.3 * band.penetration)
        diffuse = band.reflectance(self._melanin, blood)

        for veins in self._veins:
            half_width, shadow = band.vein_shadow(veins.diameter * condition.dilation, veins.depth)
            diffuse *= 1 - self.canvas.draw(stroke(veins.path, half_width, shadow))
        # Lobes of fat and muscle show only in light that reaches them.
        diffuse *= 1 + math.exp(-_FAT_DEPTH / band.penetration) * self._lobes

        # A groove's walls shade it, but light that travels far in the skin leaks out through them.
        translucency = band.penetration / (band.penetration + 1)
        diffuse *= 1 + grooves * (0.24 * translucency**2 * np.minimum(grooves, 1) - 0.23 * (1 - translucency))
        diffuse *= 1 + (1 - translucency) ** 1.7 * self._texture + self._embossing
        # Squaring is exact on every processor; NumPy's general power is not.
        surface = condition.sheen * (1 - 0.4 * grooves) * (self._facing**2) ** 2
        shading = 1 - (1 - 0.75 * translucency) * (1 - self._facing)
        return (diffuse * shading + surface) * self._nearness * self._cover


def _ridges(canvas: Canvas, rng: np.random.Generator) -> np.ndarray:
    """Return the grain of the friction ridges, which sweep round the ball of the thumb.

    Single ridges, half a millimetre apart, are finer than a pixel: this is the coarser beat that they leave.
    """
    x, y = canvas.axes()
    centre_x, centre_y = rng.normal((80, -50), 8).tolist()
    across = np.sqrt((x - centre_x) ** 2 + (y - centre_y) ** 2) + 1.6 * canvas.noise(rng, 17)
    patches = canvas.noise(rng, 2.3)
    return np.sin(2 * math.pi / 0.86 * across + 1.1 * patches) * (1 + 0.4 * canvas.noise(rng, 11))


def _slopes(height: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    along_x, along_y = (cv2.Sobel(height, -1, dx, 1 - dx, scale=RESOLUTION / 8) for dx in (1, 0))
    return along_x, along_y
