"""Panels for exploring a data set in JupyterLab. Each function returns a widget to show."""

from .panels import browse, reconstruction, spoil, worst_errors

__all__ = ["browse", "reconstruction", "spoil", "worst_errors"]
