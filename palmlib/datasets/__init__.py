"""The sample table and its images, from a folder or from the simulator."""

from .dataset import Dataset
from .loading import load
from .simulated import simulate

__all__ = ["Dataset", "load", "simulate"]
