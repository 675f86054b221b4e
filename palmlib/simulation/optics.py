"""How skin absorbs and scatters each LED's light. Lengths are millimetres.

References
----------
S. L. Jacques, "Optical properties of biological tissues: a review", Phys. Med. Biol. 58, R37, 2013.
S. L. Jacques, "Skin optics", Oregon Medical Laser Center News, January 1998.
S. Prahl, "Optical absorption of hemoglobin", https://omlc.org/spectra/hemoglobin/.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from palmlib.lights import WAVELENGTHS

# Prahl's molar extinction of oxy- and deoxyhaemoglobin in 1/(cm M); 525 nm is the mean of 524 and 526.
_HAEMOGLOBIN = {470: (33209.2, 16156.4), 525: (30882.8, 35170.8), 660: (319.6, 3226.56), 850: (1058, 691.32)}
_HAEMOGLOBIN_MOLARITY = 150 / 64500
_CAPILLARY_SATURATION = 0.75
_VENOUS_SATURATION = 0.7
_EPIDERMIS = 0.1

TYPICAL_MELANIN = 0.012
"""Share of the epidermis that melanosomes fill: palms hold few, whatever the skin's colour."""

TYPICAL_BLOOD = 0.006
"""Share of the dermis that blood fills."""


@dataclass(frozen=True)
class Band:
    """The optical coefficients of skin at one of the LEDs' wavelengths, per millimetre."""

    wavelength: int

    @classmethod
    def of(cls, led: str) -> Band:
        return cls(WAVELENGTHS[led])

    @property
    def scattering(self) -> float:
        """Reduced scattering of skin (Jacques 2013)."""
        return 4.6 * (self.wavelength / 500) ** -1.421

    @property
    def melanosome(self) -> float:
        """Absorption inside a melanosome (Jacques 1998)."""
        return 6.6e10 * self.wavelength**-3.33

    @property
    def baseline(self) -> float:
        """Absorption of skin without blood or melanin (Jacques 1998)."""
        return 0.0244 + 8.53 * math.exp(-(self.wavelength - 154) / 66.2)

    @property
    def penetration(self) -> float:
        """Depth at which diffuse light in typical dermis has fallen to 1/e."""
        absorption = self._dermis(TYPICAL_BLOOD)
        return 1 / math.sqrt(3 * absorption * (absorption + self.scattering))

    def blood(self, saturation: float) -> float:
        """Return the absorption of whole blood with a given oxygen saturation."""
        oxy, deoxy = _HAEMOGLOBIN[self.wavelength]
        return math.log(10) * _HAEMOGLOBIN_MOLARITY * (saturation * oxy + (1 - saturation) * deoxy) / 10

    def reflectance(self, melanin: Any = TYPICAL_MELANIN, blood: Any = TYPICAL_BLOOD) -> Any:
        """Return the diffuse reflectance for shares of melanosomes and blood (numbers or maps).

        Light crosses the epidermis twice, and travels about eight penetration depths in the dermis.
        """
        absorption = self._dermis(blood)
        dermis = 8 * np.sqrt(absorption / (3 * (absorption + self.scattering)))
        return np.exp(-dermis - 2 * _EPIDERMIS * self.melanosome * melanin)

    def vein_shadow(self, diameter: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the half-width of a vein's shadow on the surface, and the share of light that it takes."""
        half_width = np.hypot(diameter / 2, 0.6 * depth)
        absorbed = 1 - np.exp(-2 * self.blood(_VENOUS_SATURATION) * diameter)
        reaching = np.exp(-2 * depth / self.penetration)
        return half_width, 0.5 * absorbed * reaching * diameter / 2 / half_width

    def _dermis(self, blood: Any) -> Any:
        return self.baseline + blood * self.blood(_CAPILLARY_SATURATION)
