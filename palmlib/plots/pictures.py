"""Draw palm pictures side by side."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from .style import figure, plain


def image_grid(
    images: Sequence[np.ndarray] | np.ndarray,
    titles: Sequence[str] | None = None,
    *,
    columns: int | None = None,
    stretch: bool = False,
    width: float = 7.0,
) -> Figure:
    """Draw grey pictures in rows, on the 0-255 scale, or each on its own range if `stretch` is set."""
    columns = columns or min(len(images), 8)
    rows = -(-len(images) // columns)
    side = min(width / columns, 2.4)
    title_lines = (
        max((str(title).count("\n") + 1 for title in titles), default=0) if titles is not None else 0
    )
    row_height = side * images[0].shape[0] / images[0].shape[1] + 0.16 * title_lines
    fig, axes = figure(rows, columns, width=side * columns, height=rows * row_height + 0.2, squeeze=False)
    for ax in axes.flat:
        ax.set_axis_off()
    for index, (ax, image) in enumerate(zip(axes.flat, images, strict=False)):
        low, high = np.percentile(image, [0.2, 99.8]) if stretch else (0, 255)
        ax.imshow(image, vmin=low, vmax=high)
        if titles is not None:
            ax.set_title(plain(titles[index]), fontsize=8, pad=3)
    return fig
