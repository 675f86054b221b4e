"""The LEDs, and the lights that they make alone or together."""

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


def leds_of(light: str) -> tuple[str, ...]:
    """Return the LEDs that make one of `LIGHTS`."""
    return COMPOSITES.get(light, (light,))
