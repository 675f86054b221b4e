"""A simulated palm, and the pictures taken of it."""

import zlib
from collections.abc import Callable, Mapping
from functools import cache, cached_property, lru_cache, partial
from numbers import Integral

import cv2
import numpy as np

from palmlib.errors import InputError
from palmlib.geometry import ROI_SIZE, roi_corners, roi_transform
from palmlib.lights import LIGHTS, WAVELENGTHS, leds_of
from palmlib.simulation.anatomy import Hand, bounded_normal
from palmlib.simulation.canvas import WHOLE_HAND, Canvas
from palmlib.simulation.optics import Band
from palmlib.simulation.pose import FRAME_SHAPE, Pose
from palmlib.simulation.sensor import Sensor, require_range
from palmlib.simulation.skin import SURFACE_REFLECTANCE, Skin

_SENSOR = Sensor()
_VISIBLE_LEVEL, _INFRARED_LEVEL = 0.51, 0.63
_BACKDROP = 0.015
"""Reflectance of the box behind the hand."""
_LOCALISATION_ERROR = 0.009
"""Standard deviation of an extractor's key points, as a share of the distance between them."""
_ROI_MARGIN = 9
"""Millimetres of skin drawn round the ROI, for stretch and blur to reach into."""
_MESH_STEP = 8
"""Pixels between the points at which a pose is computed exactly."""


class Palm:
    """One simulated palm. Its index and the seed decide everything about it.

    Parameters
    ----------
    index : int
        Which palm, from 0. Even ones have the thumb at the top of the frame, odd ones are the other hand.
    seed : int
        Which population of palms, from 0.

    Examples
    --------
    >>> Palm(3).shot(session=1, sample=2).roi("nir").shape
    (128, 128)
    """

    def __init__(self, index: int, seed: int = 0) -> None:
        self.index, self.seed = _whole("index", index, 0), _whole("seed", seed, 0)
        self._random = partial(_generator, self.seed, self.index)
        self._hand = Hand(self._random("hand"))
        size, slimness = bounded_normal(self._random("build"), 2) * (0.035, 0.015)
        self._build = np.array([1 + size + slimness, (1 + size - slimness) * (-1) ** self.index])
        self._renderer = cache(partial(_Renderer, self._hand, self._random))

    def __repr__(self) -> str:
        return f"Palm({self.index}, seed={self.seed})"

    def __reduce__(self) -> tuple[type, tuple[int, int]]:
        return Palm, (self.index, self.seed)

    def shot(self, session: int, sample: int) -> Shot:
        """Return one placing of the hand. Sessions and samples count from 1."""
        return Shot(self, _whole("session", session, 1), _whole("sample", sample, 1))

    @cached_property
    def _centre(self) -> Canvas:
        corners = roi_corners(roi_transform(self._hand.key_points))
        bounds = np.concatenate([corners.min(axis=0) - _ROI_MARGIN, corners.max(axis=0) + _ROI_MARGIN])
        return Canvas(*bounds.round().astype(int).tolist())


class Shot:
    """One placing of a hand, which all the lights of a cube share. `Palm.shot` makes it."""

    def __init__(self, palm: Palm, session: int, sample: int) -> None:
        self.palm, self.session, self.sample = palm, session, sample
        rng = palm._random("sample", session, sample)
        self._pose = Pose(palm._build, palm._random("session", session), rng)
        self._misplacement = _LOCALISATION_ERROR * rng.standard_normal((2, 2))

    @property
    def key_points(self) -> np.ndarray:
        """The true (x, y) of the two finger valleys in the frame, the upper one first, shape (2, 2)."""
        points = self._pose.to_frame(self.palm._hand.key_points)
        return points[np.argsort(points[:, 1])]

    def radiance(self, leds: Mapping[str, float]) -> np.ndarray:
        """Return the light that reaches the camera, for `Sensor.expose`.

        Parameters
        ----------
        leds : mapping
            Drive levels from 0 to 1 of any of "red", "green", "blue" and "nir". The rest are off.

        Returns
        -------
        float32 array of `FRAME_SHAPE`
            Linear and free of noise. A white card under one LED at full drive would give about 1.
        """
        for led, level in leds.items():
            if led not in WAVELENGTHS:
                raise InputError(f"there is no LED {led!r}; choose from {', '.join(WAVELENGTHS)}")
            require_range(f"the drive level of {led}", level, 0, 1)
        return self.palm._renderer(WHOLE_HAND).render(self, leds, _mesh(FRAME_SHAPE))

    def frame(self, light: str) -> np.ndarray:
        """Return the whole hand under one of `LIGHTS`, fingers to the left: uint8, of `FRAME_SHAPE`."""
        return self._photograph(self.radiance(_drive_levels(light)), light)

    def roi(self, light: str) -> np.ndarray:
        """Return the ROI under one of `LIGHTS`: uint8, (128, 128).

        It is rendered without the frame, at key points that are as slightly wrong as an extractor's.
        """
        points = self.key_points
        transform = roi_transform(points + self._misplacement * np.hypot(*(points[1] - points[0])))
        mesh = _mesh((ROI_SIZE, ROI_SIZE)) @ transform[:, :2].T + transform[:, 2]
        renderer = self.palm._renderer(self.palm._centre)
        return self._photograph(renderer.render(self, _drive_levels(light), mesh), light)

    def _photograph(self, radiance: np.ndarray, light: str) -> np.ndarray:
        rng = self.palm._random(light, self.session, self.sample)
        return _SENSOR.expose(radiance, exposure=_exposure(light), rng=rng)


class _Renderer:
    """Poses and lights a piece of skin, keeping the last two sessions' layers."""

    def __init__(self, hand: Hand, random: Callable[..., np.random.Generator], canvas: Canvas) -> None:
        self._skin = skin = Skin(hand, canvas, random)
        condition = lru_cache(2)(skin.condition)
        self._appearance: Callable[[str, int], np.ndarray] = lru_cache(2 * len(WAVELENGTHS))(
            lambda led, session: skin.appearance(Band.of(led), condition(session))
        )

    def render(self, shot: Shot, leds: Mapping[str, float], mesh: np.ndarray) -> np.ndarray:
        """Return the radiance over a mesh of frame pixels."""
        pose, skin = shot._pose, self._skin
        lit = np.zeros(skin.canvas.shape, np.float32)
        for led in sorted(leds):
            if leds[led]:
                lit += float(leds[led]) * self._appearance(led, shot.session)
        lean_x, lean_y = pose.lean
        lit *= cv2.addWeighted(skin.slopes[0], lean_x, skin.slopes[1], lean_y, 1)

        pixels = mesh.reshape(-1, 2)
        exact = [*skin.canvas.pixels(pose.to_hand(pixels)).T, pose.illumination(pixels)]
        x, y, illumination = (_refine(values.reshape(mesh.shape[:2])) for values in exact)
        seen = cv2.remap(lit, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return (np.maximum(seen, 0) + _BACKDROP * float(sum(leds.values()))) * illumination


@cache
def _mesh(shape: tuple[int, int]) -> np.ndarray:
    """Return the (x, y) of the centres of square cells that cover a picture and one cell round it."""
    y, x = ((np.arange(-1, n // _MESH_STEP + 1) + 0.5) * _MESH_STEP - 0.5 for n in shape)
    return np.stack(np.meshgrid(x, y), axis=-1)


def _refine(values: np.ndarray) -> np.ndarray:
    """Interpolate values on a mesh to every pixel."""
    fine = cv2.resize(values.astype(np.float32), None, fx=_MESH_STEP, fy=_MESH_STEP)
    return fine[_MESH_STEP:-_MESH_STEP, _MESH_STEP:-_MESH_STEP]


def _drive_levels(light: str) -> dict[str, float]:
    if light not in LIGHTS:
        raise InputError(f"the simulator has no light {light!r}; choose from {', '.join(LIGHTS)}")
    return dict.fromkeys(leds_of(light), 1.0)


@cache
def _exposure(light: str) -> float:
    """Return the exposure that makes a typical palm mid-grey. Like a rig's, it is the same for everyone."""
    returned = (Band.of(led).reflectance() + SURFACE_REFLECTANCE + _BACKDROP for led in leds_of(light))
    return (_INFRARED_LEVEL if light == "nir" else _VISIBLE_LEVEL) / float(sum(returned))


def _generator(seed: int, index: int, purpose: str, *numbers: int) -> np.random.Generator:
    """Return a generator of its own for each purpose, so that nothing depends on the order of calls."""
    key = (index, zlib.crc32(purpose.encode()), *numbers)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def _whole(name: str, value: int, least: int) -> int:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)
