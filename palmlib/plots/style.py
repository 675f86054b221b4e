"""The look that every figure shares: legible in print, and without telling colours apart."""

import io
import zlib
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from ..lights import wavelength_of

# Okabe and Ito's colour-blind-safe palette, with grey for its yellow, and a purple.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#7F7F7F", "#5D3A9B")
_MARKERS = "osD^vP*Xh"
_DASHES = ("-", "--", "-.", ":")
_LIGHT_SERIES = {"blue": 0, "red": 1, "green": 2, "magenta": 3, "yellow": 4, "cyan": 5, "white": 6, "nir": 7}

RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "grid.color": "0.9",
    "axes.axisbelow": True,
    "image.cmap": "gray",
    "pdf.fonttype": 42,  # publishers refuse matplotlib's default Type 3 fonts
}


class _Figure(Figure):
    """A figure that Jupyter shows without pyplot."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=90, bbox_inches="tight")
        return buffer.getvalue()


def figure(
    rows: int = 1, columns: int = 1, *, width: float = 7.0, height: float = 3.4, **options: Any
) -> tuple[Figure, Any]:
    """Return a figure, sized in inches, and its axes as `Figure.subplots` gives them."""
    mpl.rcParams.update(RC)  # artists read these when they are made, which is after this call returns
    fig = _Figure(figsize=(width, height), layout="constrained")
    return fig, fig.subplots(rows, columns, **options)


def series_style(index: int) -> dict[str, Any]:
    """Return the colour, marker and dashes of a figure's `index`-th series, as keywords for ``plot``."""
    return {
        "color": PALETTE[index % len(PALETTE)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }


def light_style(light: str) -> dict[str, Any]:
    """Return the colour, marker and dashes that `light` has in every figure."""
    if light in _LIGHT_SERIES:
        return series_style(_LIGHT_SERIES[light])
    if wavelength := wavelength_of(light):
        bands = {495: 0, 570: 2, 600: 4, 680: 1, 800: 3, 900: 7}
        return series_style(next((series for edge, series in bands.items() if wavelength < edge), 5))
    return series_style(zlib.crc32(light.encode()))


def plain(text: object) -> str:
    """Return a user's text so that matplotlib prints it rather than reading it as mathematics."""
    return str(text).replace("$", r"\$")
