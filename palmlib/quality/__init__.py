"""Image quality: the vein-quality paper's indices, and a utility score that decides acceptance."""

from .assessment import assess

__all__ = ["assess"]
