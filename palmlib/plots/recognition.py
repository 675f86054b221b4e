"""Figures about a matcher's errors. Each takes `Comparisons` by the name that the legend should show."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..evaluation import Comparisons
from .style import figure, light_style, plain, series_style


def _styles(results: Mapping[str, Comparisons]) -> list[dict[str, Any]]:
    """Lights keep their own styles; anything else takes the next series'."""
    lights = [name == result.rows["light"].iloc[0] for name, result in results.items()]
    if not any(lights):
        return [series_style(index) for index in range(len(results))]
    fused = series_style(8) | {"linewidth": 2}
    return [light_style(name) if is_light else fused for name, is_light in zip(results, lights, strict=True)]


def _draw_det(ax: Axes, results: Mapping[str, Comparisons]) -> None:
    least_fmr = min(50 / result.roc.impostor for result in results.values())
    least_fnmr = min(50 / result.roc.genuine for result in results.values())
    for (name, result), style in zip(results.items(), _styles(results), strict=True):
        fmr = np.append(100 * result.roc.fmr, 100).clip(min=least_fmr)
        fnmr = np.append(100 * result.roc.fnmr, 0).clip(min=least_fnmr)
        ax.plot(fmr, fnmr, label=plain(name), markevery=0.15, **style)
    ax.axline((1, 1), (10, 10), color="0.7", linewidth=0.7)
    ax.set(xscale="log", yscale="log", xlim=(least_fmr / 1.5, 100), ylim=(least_fnmr / 1.3, 100))
    ax.set(xlabel="False match rate (%)", ylabel="False non-match rate (%)", title="Verification (DET)")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(
            FuncFormatter(lambda value, _: np.format_float_positional(value, 6, trim="-"))
        )
    ax.locator_params(axis="x", numticks=5)
    ax.grid()


def det_and_cmc(results: Mapping[str, Comparisons], *, ranks: int = 10) -> Figure:
    """Draw the DET and the CMC curves. No errors at all is drawn as half of one, on the DET's edges."""
    fig, (det, cmc) = figure(1, 2, height=3.6)
    _draw_det(det, results)
    for result, style in zip(results.values(), _styles(results), strict=True):
        shares = 100 * result.cmc[:ranks]
        cmc.plot(np.arange(1, len(shares) + 1), shares, **style)
    lowest = min(100 * min(result.cmc[0] for result in results.values()), 99.9)
    cmc.set_ylim(lowest - 0.05 * (100 - lowest), 100 + 0.05 * (100 - lowest))
    cmc.set(xlabel="Rank", ylabel="Probes identified (%)", title="Identification (CMC)")
    cmc.xaxis.set_major_locator(MaxNLocator(integer=True))
    cmc.ticklabel_format(axis="y", useOffset=False)
    cmc.grid()
    fig.legend(loc="outside upper center", ncols=min(len(results), 5))
    return fig


def distance_histograms(results: Mapping[str, Comparisons]) -> Figure:
    """Draw the genuine and the impostor distances, a panel for each result, with the tails in view."""
    columns = min(len(results), 3)
    rows = -(-len(results) // columns)
    fig, axes = figure(rows, columns, width=min(7, 4.5 * columns), height=0.7 + 1.9 * rows, squeeze=False)
    for ax, (name, result) in zip(axes.flat, results.items(), strict=False):
        edges = np.histogram_bin_edges(np.append(result.genuine, result.impostor_sample)["distance"], 50)
        for pairs, label, look in (
            (result.genuine, "genuine", {"histtype": "stepfilled", "color": "C0", "alpha": 0.6}),
            (result.impostor_sample, "impostor", {"histtype": "step", "color": "C1", "linewidth": 1.3}),
        ):
            ax.hist(pairs["distance"], edges, weights=pairs["weight"], log=True, label=label, **look)
        ax.set(title=plain(name), xlabel="Distance")
    for ax in axes.flat[len(results) :]:
        ax.set_axis_off()
    for ax in axes[:, 0]:
        ax.set_ylabel("Pairs")
    fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return fig
