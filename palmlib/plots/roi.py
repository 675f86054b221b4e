"""Figures of ROI extraction."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..preprocessing import PalmLocation
from .pictures import image_grid
from .style import PALETTE, figure, plain, series_style

_ORANGE, _SKY = PALETTE[4], PALETTE[5]


def _draw_roi(ax: Axes, location: PalmLocation) -> None:
    ax.fill(*location.corners.T, fill=False, color=_ORANGE, linewidth=1.2)
    ax.plot(*location.key_points.T, "o", color=_ORANGE, markersize=3)


def steps(frame: np.ndarray, location: PalmLocation, roi: np.ndarray) -> Figure:
    """Draw the outline, the key points, the coordinate system and the ROI of one frame."""
    titles = ["1. Outline", "2. Finger valleys", "3. Coordinates", "4. ROI"]
    fig = image_grid([frame, frame, frame, roi], titles, stretch=True, width=9)
    outline, valleys, coordinates, _ = fig.axes
    for ax in (outline, valleys, coordinates):
        ax.autoscale(False)
    outline.fill(*location.outline.T, fill=False, color=_SKY, linewidth=1.2)
    valleys.plot(*location.key_points.T, "o", color=_ORANGE)
    middle, centre = location.key_points.mean(axis=0), location.corners.mean(axis=0)
    coordinates.plot(*location.key_points.T, color=_SKY)
    coordinates.plot(*np.transpose([middle, centre]), color=_SKY)
    _draw_roi(coordinates, location)
    return fig


def overlays(
    frames: Sequence[np.ndarray], locations: Sequence[PalmLocation | None], titles: Sequence[str]
) -> Figure:
    """Draw each frame with its ROI, if it has one."""
    fig = image_grid(frames, titles, columns=min(len(frames), 4), width=9)
    for ax, location in zip(fig.axes, locations, strict=False):
        if location:
            ax.autoscale(False)
            _draw_roi(ax, location)
    return fig


def key_point_errors(offsets: np.ndarray) -> Figure:
    """Draw the offsets from the true key points, shape (N, 2, 2), in per cent of the span."""
    fig, ax = figure(width=4.2, height=3.6)
    for index, name in enumerate(("upper valley", "lower valley")):
        ax.plot(*offsets[:, index].T, **series_style(index) | {"linestyle": ""}, alpha=0.6, label=name)
    ax.plot(0, 0, "k+", markersize=10, label="truth")
    reach = 1.15 * np.abs(offsets).max()
    ax.set(xlim=(-reach, reach), ylim=(reach, -reach), aspect="equal")
    ax.set(xlabel="towards the wrist (% of the span)", ylabel="downwards (% of the span)")
    ax.legend(loc="center right")
    return fig


def misalignment(costs: pd.DataFrame) -> Figure:
    """Draw each matcher's EER and d′ against the corner error, from `cost_of_misalignment`."""
    fig, (eer, separation) = figure(1, 2, height=2.9)
    for index, (matcher, rows) in enumerate(costs.groupby("matcher", sort=False)):
        style = series_style(index)
        eer.plot(rows["corner_error"], rows["eer"], **style, label=plain(matcher))
        eer.fill_between(
            rows["corner_error"],
            rows["eer_low"],
            rows["eer_high"],
            color=style["color"],
            alpha=0.15,
            linewidth=0,
        )
        separation.plot(rows["corner_error"], rows["d_prime"], **style)
    for ax, label in ((eer, "EER (%)"), (separation, "d′")):
        ax.set(xlabel="added error at the worst corner (% of the side)", ylabel=label, ylim=(0, None))
    eer.legend()
    return fig
