"""Figures of the vein-quality paper: the Haar statistics, its tables with their ROIs, and trends."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ..quality.aggd import aggd_density
from ..quality.haar import HAAR_ANGLES
from ..quality.indices import INDICES
from .style import PALETTE, figure, plain, series_style

_TILT_LABEL = "Synthetic tilt (degrees)"


def flow(roi: np.ndarray, patch_means: np.ndarray, normalized: np.ndarray, response: np.ndarray) -> Figure:
    """Draw an ROI, what each index looks at, and beneath each the steps that lead to the index."""
    panels = [
        ("ROI", roi, "Q = Qm (α Qn + β Qh)"),
        ("Patch means", patch_means, "↓\nrange over mean\n↓\nQm"),
        ("Normalised pixels", normalized, "↓\nAGGD fits in each patch\n↓\ndistance to good patches: Qn"),
        ("Haar responses, 0°", response, "↓\nAGGD fit for each window\n↓\ndistance to good images: Qh"),
    ]
    fig, axes = figure(1, 4, height=2.7)
    for ax, (title, image, steps) in zip(axes, panels, strict=True):
        ax.imshow(image)
        ax.set(title=title, xticks=[], yticks=[], frame_on=False)
        ax.set_xlabel(steps, fontsize=8)
    return fig


def haar_histograms(windows: np.ndarray, responses: np.ndarray, fits: np.ndarray) -> Figure:
    """Draw each window above the histogram of its responses, with the fitted AGGD."""
    fig, axes = figure(2, 4, height=3.2, height_ratios=[1, 2.6], sharey="row")
    x = np.linspace(-1, 1, 301) * np.quantile(np.abs(responses), 0.998)
    for (top, ax), angle, window, values, fit in zip(
        axes.T, HAAR_ANGLES, windows, responses, fits, strict=True
    ):
        top.imshow(~window)
        top.set(title=f"{angle}°", xticks=[], yticks=[])
        top.spines[:].set_visible(True)
        ax.hist(values.ravel(), np.linspace(x[0], x[-1], 42), density=True, color="0.75", label="responses")
        ax.plot(x, aggd_density(x, fit), color=PALETTE[0], label="AGGD")
        ax.set(xlabel="h (grey levels)", title="γ {:.2f}, βl {:.2f}, βr {:.2f}".format(*fit[:3]))
    axes[1, 0].set_ylabel("Density")
    fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return fig


def roi_table(rois: Sequence[np.ndarray], headings: Sequence[str], table: pd.DataFrame) -> Figure:
    """Draw ROIs above their indices, as the paper's tables do, with any published values in brackets."""
    fig, axes = figure(1, len(rois), width=7.4, height=2.4)
    for ax, roi, heading, (_, row) in zip(axes, rois, headings, table.iterrows(), strict=True):
        ax.imshow(roi, vmin=0, vmax=255)
        ax.set(xticks=[], yticks=[], frame_on=False)
        ax.set_title(plain(heading), fontsize=8)
        lines = [
            f"{name.capitalize():2} {row[name]:5.2f}"
            + (f" ({row[f'published_{name}']:5.2f})" if f"published_{name}" in row else "")
            for name in INDICES
        ]
        ax.set_xlabel("\n".join(lines), family="monospace", fontsize=7.5)
    return fig


def unevenness_by_tilt(degrees: np.ndarray, curves: dict[str, np.ndarray], published: pd.DataFrame) -> Figure:
    """Draw the paper's Fig. 1, Qm of one palm against tilt, for each labelled curve."""
    fig, ax = figure(width=5.2, height=3.1)
    for series, (label, qm) in enumerate(curves.items()):
        ax.plot(degrees, qm, label=label, markersize=3, **series_style(series))
    ax.plot(published["tilt"], published["published_qm"], "kx", markersize=6, label="published (Table 1)")
    ax.set(xlabel=_TILT_LABEL, ylabel="Qm", ylim=(0, 1.03))
    fig.legend(loc="outside right upper")
    return fig


def _draw_median(ax: Axes, x: pd.Series, rows: pd.DataFrame, series: int, label: str) -> None:
    style = series_style(series)
    ax.plot(x, rows["median"], label=label, markersize=3.5, **style)
    ax.fill_between(x, rows["low"], rows["high"], color=style["color"], alpha=0.2, linewidth=0)


def tilt_trend(trend: pd.DataFrame, published: pd.DataFrame) -> Figure:
    """Draw each index's median and interval against tilt, beside the published values."""
    fig, axes = figure(1, 4, height=2.5)
    for ax, name in zip(axes, INDICES, strict=True):
        rows = trend[trend["measure"] == name]
        _draw_median(ax, rows["tilt"], rows, 0, "median and 95% interval")
        ax.plot(published["tilt"], published[f"published_{name}"], "kx", label="published (one palm)")
        ax.set(title=name.capitalize(), ylim=(0, None), xticks=range(0, 61, 20))
    fig.supxlabel(_TILT_LABEL, fontsize=9)
    fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return fig


def distortion_trend(trend: pd.DataFrame) -> Figure:
    """Draw each index's median and interval against the level of each distortion."""
    fig, axes = figure(2, 2, height=4.8, sharex=True)
    for ax, name in zip(axes.flat, INDICES, strict=True):
        kinds = trend[trend["measure"] == name].groupby("distortion", sort=False)
        for series, (kind, rows) in enumerate(kinds):
            _draw_median(ax, rows["level"], rows, series, str(kind))
        ax.set(ylabel=f"{name.capitalize()} (lower is rated better)", yscale="log")
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.yaxis.set_minor_formatter(NullFormatter())
    for ax in axes[1]:
        ax.set_xlabel("Level of distortion")
    fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return fig


def percentages(table: pd.DataFrame, label: str, chance: float) -> Figure:
    """Draw each index's percentage and interval for each distortion, with a line at `chance`."""
    fig, axes = figure(1, 4, height=2.7, sharex=True, sharey=True)
    for ax, name in zip(axes, INDICES, strict=True):
        rows = table[table["measure"] == name]
        ax.barh(rows["distortion"], rows["percent"], color=PALETTE[5], height=0.6)
        ax.hlines(rows["distortion"], rows["low"], rows["high"], color="black")
        ax.axvline(chance, color="0.4", linestyle=":", linewidth=1)
        ax.set(title=name.capitalize(), xlim=(0, 100), xticks=[0, 50, 100])
    ax.invert_yaxis()
    fig.supxlabel(label, fontsize=9)
    return fig
