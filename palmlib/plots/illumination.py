"""Figures about lights."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ..lights import PAPER_LIGHTS, WAVELENGTHS, leds_of, light_label
from .style import figure, light_style, plain


def colour_mixing() -> Figure:
    """Draw the three primaries as overlapping discs of light."""
    angles = {"red": 90, "green": 210, "blue": 330}
    centres = {led: 0.55 * np.exp(1j * np.radians(angle)) for led, angle in angles.items()}
    x, y = np.meshgrid(np.linspace(-1.7, 1.7, 900), np.linspace(-1.5, 1.75, 860))
    discs = [(150 * (1 - np.abs(x + 1j * y - centre)) + 0.5).clip(0, 1) for centre in centres.values()]
    fig, ax = figure(width=3.3, height=3.2)
    ax.imshow(np.dstack(discs), extent=(-1.7, 1.7, -1.5, 1.75), origin="lower")
    for light in PAPER_LIGHTS:
        leds = leds_of(light)
        place = sum(centres[led] for led in leds) * (1.85 if len(leds) == 1 else 1.25)
        label = f"{light}\n{WAVELENGTHS[light]} nm" if len(leds) == 1 else light
        colour = "white" if light in ("blue", "red") else "black"
        ax.text(place.real, place.imag, label, ha="center", va="center", color=colour, fontsize=8)
    ax.set_axis_off()
    return fig


def accuracy_against_cu(curves: pd.DataFrame, mixed: dict[str, bool]) -> Figure:
    """Draw each light's accuracy against Cu, whole and enlarged near the top."""
    fig, (whole, top) = figure(1, 2, height=3.3)
    for light in curves:
        for ax in (whole, top):
            ax.plot(
                curves.index,
                curves[light],
                label=plain(light_label(light, mixed[light])),
                **light_style(light),
            )
    best = curves.max()
    margin = max(best.max() - best.min(), 0.4)
    top.set_ylim(best.min() - margin, best.max() + 0.15 * margin)
    whole.set(xlabel="Cu", ylabel="Accuracy (%)", title="All values")
    top.set(xlabel="Cu", title="Near the best")
    whole.legend(loc="lower right")
    return fig


def _intervals(ax: Axes, table: pd.DataFrame, value: str, low: str, high: str) -> None:
    for row, entry in enumerate(table.to_dict("records")):
        style = light_style(entry["light"])
        ax.plot([entry[low], entry[high]], [row, row], color=style["color"])
        ax.plot(entry[value], row, color=style["color"], marker=style["marker"], markersize=6)
    labels = map(plain, map(light_label, table["light"], table["image"] == "mixed", strict=True))
    ax.set_yticks(range(len(table)), list(labels))
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.grid(axis="x")


def accuracy_and_differences(table: pd.DataFrame, differences: pd.DataFrame, reference: str) -> Figure:
    """Draw each light's accuracy with its interval, and its paired difference from the reference light."""
    fig, (left, right) = figure(1, 2, height=1.1 + 0.3 * len(table), sharey=True)
    paired = table[["light", "image"]].merge(differences, how="left")
    _intervals(left, table, "accuracy", "low", "high")
    _intervals(right, paired, "difference", "joint_low", "joint_high")
    right.axvline(0, color="0.3", linewidth=0.8)
    left.set(xlabel="Accuracy (%)", title="Each light, 95% interval")
    right.set(xlabel=f"Points above {plain(reference)}", title="Paired, 95% for all comparisons together")
    return fig


def eer_by_light(tables: dict[str, pd.DataFrame], lights: list[str]) -> Figure:
    """Draw a panel for each named table of lights' EERs with their intervals."""
    order = pd.DataFrame({"light": lights})
    fig, axes = figure(1, len(tables), height=1.1 + 0.28 * len(order), sharey=True, squeeze=False)
    for ax, (title, table) in zip(axes.flat, tables.items(), strict=True):
        _intervals(ax, order.merge(table), "eer", "low", "high")
        ax.set(xlabel="EER (%)", title=title)
        ax.locator_params(axis="x", nbins=3)
    return fig


def eer_grid(table: pd.DataFrame, lights: list[str]) -> Figure:
    """Draw a table's EERs in per cent, matchers by lights, as shaded cells with their values."""
    eers = table.pivot(index="matcher", columns="light", values="eer").loc[table["matcher"].unique(), lights]
    mixed = set(table["light"][table["image"] == "mixed"])
    fig, ax = figure(height=0.7 + 0.3 * len(eers))
    floor = max(eers[eers > 0].min().min(), 1e-4) if (eers > 0).any(axis=None) else 1e-3
    shade = LogNorm(floor / 2, max(eers.max().max(), 2 * floor))
    ax.pcolormesh(eers.clip(lower=floor / 2), norm=shade, cmap="Blues", edgecolors="white", linewidth=1)
    for (row, column), value in np.ndenumerate(eers.to_numpy()):
        colour = "white" if value > 0 and shade(value) > 0.6 else "black"
        ax.text(column + 0.5, row + 0.5, f"{value:.3f}", ha="center", va="center", color=colour, fontsize=8)
    ax.set_xticks(
        np.arange(eers.shape[1]) + 0.5,
        [plain(light_label(name, name in mixed)).replace(" (", "\n(") for name in lights],
    )
    ax.set_yticks(np.arange(len(eers)) + 0.5, map(plain, eers.index))
    ax.set(ylim=(len(eers), 0), title="EER (%), lighter is better")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return fig
