"""What a hand's skin sends back to the camera under each LED, before the hand is posed."""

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


@dataclass(frozen=True)
class Condition:
    """The skin on one day: maps of its share of blood and its creases' depth, and its veins' fullness."""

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
            bounded_normal(rng, 5) * (0.35, 0.2, 0.2, 0.2, 0.15)
        ).tolist()
        self._grooves *= grooves
        speckle = canvas.noise(rng, 1.1)
        self._melanin = TYPICAL_MELANIN * melanin * (1 + 0.05 * speckle)
        self._mottling = mottling * (
            0.1 * canvas.noise(rng, 9) + 0.075 * canvas.noise(rng, 3.7) + 0.06 * canvas.noise(rng, 1.9)
        )
        self._mottling += 0.04 * speckle
        self._blood = TYPICAL_BLOOD * blood
        self._texture = 0.22 * roughness * canvas.noise(rng, 0.45)

        self._cover, height = hand.relief(canvas)
        self.slopes = _slopes(height - 0.1 * blur(self._grooves, 0.3))
        """The surface's slope along x and along y, each shaped like the canvas."""
        self._facing = 1 / np.sqrt(1 + self.slopes[0] ** 2 + self.slopes[1] ** 2)
        self._nearness = 1 + 0.012 * (height - 8)
        # Blood gathers in the mounds and leaves the hollow pale.
        self._mottling += 0.035 * np.maximum(height - 7, -2)

    def condition(self, session: int) -> Condition:
        """Return the skin's state in a session."""
        rng = self._random("condition", session)
        flush, folding, moisture, dilation = np.exp(bounded_normal(rng, 4) * (0.12, 0.1, 0.2, 0.08)).tolist()
        blotches = 0.06 * self.canvas.noise(rng, 12) + 0.04 * self.canvas.noise(rng, 3)
        blood = self._blood * flush * np.exp(self._mottling + blotches)
        sheen = SURFACE_REFLECTANCE * moisture * (1 + self._texture)
        return Condition(blood, self._grooves * folding, sheen, dilation)

    def appearance(self, band: Band, condition: Condition) -> np.ndarray:
        """Return the share of a ring light's light that each pixel returns, shaped like the canvas."""
        grooves = condition.grooves
        # Thin skin in a crease shows more blood; light that goes deeper blurs what it finds there.
        blood = blur(condition.blood * (1 + 0.9 * grooves), 0.3 * band.penetration)
        diffuse = band.reflectance(self._melanin, blood)

        half_width, shadow = band.vein_shadow(self._veins.diameter * condition.dilation, self._veins.depth)
        diffuse *= 1 - blur(self.canvas.draw(stroke(self._veins.path, half_width, shadow)), 0.4)

        # A groove's walls shade it, but light that travels far in the skin leaks out through them.
        translucency = band.penetration / (band.penetration + 1)
        diffuse *= 1 + (0.62 * translucency - 0.38) * grooves
        surface = condition.sheen * (1 - 0.4 * grooves) * self._facing**4
        shading = translucency / 3 + (1 - translucency / 3) * self._facing**2
        return (diffuse * shading + surface) * self._nearness * self._cover


def _slopes(height: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    along_x, along_y = (cv2.Sobel(height, -1, dx, 1 - dx, scale=RESOLUTION / 8) for dx in (1, 0))
    return along_x, along_y
