"""Draw what a rig saw, for whoever operates it."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from ..capture import Cube, Verdict
from .style import PALETTE, figure, plain


def preview(picture: np.ndarray, source: str) -> Figure:
    """Draw one picture beside its histogram, for aiming, focusing and judging the exposure.

    `source` is the rig's: "real" or "simulated".
    """
    fig, (view, histogram) = figure(1, 2, width=6.0, height=2.4)
    view.imshow(picture, vmin=0, vmax=255)
    view.set_axis_off()
    histogram.hist(picture.ravel(), bins=64, range=(0, 256), log=True)
    histogram.set(xlabel="Grey level (255 is saturated)", ylabel="Pixels", xlim=(0, 256))
    return _stamped(fig, source)


def feedback(cube: Cube, verdict: Verdict) -> Figure:
    """Draw each light's frame with its ROI and utility, under the verdict."""
    pictures = cube.pictures()
    columns = min(len(pictures), 4)
    rows = -(-len(pictures) // columns)
    fig, axes = figure(rows, columns, height=1.6 * rows + 0.3, squeeze=False)
    for ax in axes.flat:
        ax.set_axis_off()
    for index, (ax, (light, picture)) in enumerate(zip(axes.flat, pictures.items(), strict=False)):
        ax.imshow(picture, vmin=0, vmax=255)
        title = light
        if verdict.location is not None:
            ax.add_patch(Polygon(verdict.location.corners, fill=False, color=PALETTE[4], linewidth=1))
            title += f", utility {verdict.scores['utility'].iloc[index]:.0f}"
        ax.set_title(plain(title), fontsize=8, pad=3)
    fig.suptitle(plain("Accepted" if verdict.accept else f"Retake: {verdict.reason}"), fontsize=9, wrap=True)
    return _stamped(fig, cube.source)


def _stamped(fig: Figure, source: str) -> Figure:
    fig.text(1, 0, f"{source.capitalize()} rig.", ha="right", va="top", fontsize=6.5, color="0.35")
    return fig
