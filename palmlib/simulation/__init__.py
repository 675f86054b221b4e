"""Simulated palms: anatomy, skin optics, pose and camera."""

from palmlib.simulation.palm import FRAME_SHAPE, Palm, Shot
from palmlib.simulation.sensor import Sensor

__all__ = ["FRAME_SHAPE", "Palm", "Sensor", "Shot"]
