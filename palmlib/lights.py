"""The LEDs, and the lights that they make alone or together."""

import re
import unicodedata
from collections.abc import Iterable

WAVELENGTHS = {"blue": 470, "green": 525, "red": 660, "nir": 850}
"""Peak wavelength of each LED in nanometres."""

COMPOSITES = {
    "cyan": ("green", "blue"),
    "magenta": ("red", "blue"),
    "yellow": ("red", "green"),
    "white": ("red", "green", "blue"),
}
"""The LEDs that shine together for each composite light."""

PAPER_LIGHTS = ("blue", "cyan", "green", "magenta", "yellow", "red", "white")
"""The illumination paper's seven lights, in the order of its Table 1."""

LIGHTS = (*PAPER_LIGHTS, "nir")

UNKNOWN = "unknown"
"""The light of pictures whose files do not name one."""

_SYNONYMS = {"wht": "white", "ir": "nir", "infrared": "nir"}


def leds_of(light: str) -> tuple[str, ...]:
    """Return the LEDs that make one of `LIGHTS`."""
    return COMPOSITES.get(light, (light,))


def light_name(text: object) -> str:
    """Return a light's name as palmlib spells it: "White" and "WHT" give "white", "850 nm" gives "850"."""
    name = unicodedata.normalize("NFKC", str(text)).strip().rstrip(".").lower()
    if wavelength := re.fullmatch(r"(\d{3,4})(?:\.0+)?\s*(?:nm)?", name):
        return wavelength[1]
    return _SYNONYMS.get(name, name) or UNKNOWN


def light_label(light: str, mixed: bool) -> str:
    """Return a light's name for a table or figure, which must say if it was mixed and not photographed."""
    return f"{light} (mixed)" if mixed else light


def wavelength_of(light: str) -> int | None:
    """Return the peak wavelength in nanometres of a single LED, or None for any other light."""
    return int(light) if light.isdecimal() and 350 <= int(light) <= 1100 else WAVELENGTHS.get(light)


def ordered(lights: Iterable[str]) -> list[str]:
    """Return the distinct lights: others by wavelength and name, then those of `LIGHTS` in that order."""
    present = set(lights)
    others = sorted(present - set(LIGHTS), key=lambda light: (wavelength_of(light) or 9999, light))
    return others + [light for light in LIGHTS if light in present]


def locating_light(lights: Iterable[str]) -> str:
    """Return the light in which to find the hand: blue as in the paper, or the nearest to it."""
    return min(ordered(lights), key=lambda light: abs((wavelength_of(light) or 600) - WAVELENGTHS["blue"]))


def vein_light(lights: Iterable[str]) -> str:
    """Return the light that shows veins best: the nearest to 850 nm."""
    return min(ordered(lights), key=lambda light: abs((wavelength_of(light) or 600) - WAVELENGTHS["nir"]))
