"""Draw results; compute nothing. Each topic is a module, as in ``from palmlib.plots import illumination``."""

from .pictures import image_grid

__all__ = ["image_grid"]
