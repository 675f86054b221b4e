"""Controls above one piece of HTML. Pictures go as PNG, as matplotlib takes too long to follow a slider."""

import base64
import html
from collections.abc import Callable, Iterable

import cv2
import ipywidgets
import numpy as np

from ..errors import PalmError

_NO_CODE = (0, 94, 213)  # vermilion, in OpenCV's order


def picture(image: np.ndarray, title: str, *, stretch: bool = False) -> str:
    """Return the HTML of a picture on the 0-255 scale, or on its own range. NaN is drawn in colour."""
    low, high = np.percentile(image, [0.2, 99.8]) if stretch else (0, 255)
    grey = (255 * (np.nan_to_num(image) - float(low)) / max(high - low, 1)).clip(0, 255).round()
    pixels = np.where(np.isnan(image)[..., None], _NO_CODE, grey[..., None]).astype(np.uint8)
    png = base64.b64encode(cv2.imencode(".png", pixels)[1].tobytes()).decode()
    rendering = "pixelated" if len(image) < 128 else "auto"
    return (
        '<figure style="margin:4px; width:176px; text-align:center; line-height:1.3; overflow-wrap:anywhere">'
        f'<img alt="{html.escape(title)}" width="176" style="image-rendering:{rendering}" '
        f'src="data:image/png;base64,{png}"><figcaption>{html.escape(title)}</figcaption></figure>'
    )


def side_by_side(parts: Iterable[str]) -> str:
    """Return pieces of HTML in a row that wraps."""
    return f'<div style="display:flex; flex-wrap:wrap; align-items:flex-start">{"".join(parts)}</div>'


def sentence(text: str) -> str:
    """Return text as a paragraph."""
    return f'<p style="line-height:1.4">{html.escape(text)}</p>'


def panel(name: str, render: Callable[..., str], **controls: ipywidgets.ValueWidget) -> ipywidgets.VBox:
    """Return the controls above the HTML that `render` makes of their values, redrawn at each change."""
    view = ipywidgets.HTML()

    def redraw(_: object = None) -> None:
        try:
            view.value = render(**{key: control.value for key, control in controls.items()})
        except PalmError as error:  # Jupyter would hide it in a log, and leave the last picture standing
            view.value = sentence(f"Error: {error}")

    for control in controls.values():
        control.observe(redraw, "value")
    redraw()
    row = ipywidgets.HBox(list(controls.values()), layout={"flex_flow": "row wrap"})
    return ipywidgets.VBox([row, view]).add_class(f"palmlib-{name}")
