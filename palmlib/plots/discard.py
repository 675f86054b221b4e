"""Draw error-versus-discard curves."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from ..evaluation.discard import Discard
from .style import figure, plain, series_style


def discard_curves(panels: Mapping[str, Discard]) -> Figure:
    """Draw a titled panel for each result of `error_versus_discard`; all must hold the same scores."""
    fig, axes = figure(1, len(panels), width=1.2 + 2.9 * len(panels), height=3.0, squeeze=False, sharey=True)
    for ax, (title, result) in zip(axes.flat, panels.items(), strict=True):
        for index, (name, curve) in enumerate(result.curves.items()):
            # Staggered markers stay visible where curves coincide.
            marks = (5 * index + 5, len(curve) // 5)
            ax.plot(100 * curve.index, 100 * curve, label=plain(name), markevery=marks, **series_style(index))
        ax.set(title=plain(title), xlabel="Genuine pairs discarded (%)", xticks=range(0, 21, 5))
        ax.margins(x=0)
        ax.grid(axis="y")
    axes[0, 0].set(ylabel="False non-match rate (%)", ylim=(0, None))
    fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center", handlelength=3)
    return fig
