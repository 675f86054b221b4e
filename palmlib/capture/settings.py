"""The rig file: what it may say, and a message with the key for each mistake in it."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ..errors import InputError
from ..lights import COMPOSITES, LIGHTS, leds_of, light_name, ordered

MAX_FILE_BYTES = 100_000

Exposure = Annotated[float, Field(gt=0, le=5000)]
Level = Annotated[float, Field(gt=0, le=1)]
Timeout = Annotated[float, Field(ge=10, le=60_000)]

# A light's name becomes a file's name.
_NAME = re.compile(r"[a-z0-9][a-z0-9_+-]{0,39}")
_CHANNEL_NUMBERS = {"firmata": range(128), "gardasoft": range(1, 9)}


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class CameraSettings(_Table):
    """The table ``[camera]``; docs/capture.md explains each key."""

    producer: str | None = None
    serial: str | None = None
    pixel_format: str | None = None
    exposure_ms: Exposure | None = None
    gain_db: float | None = None
    trigger: bool | None = None
    skip_frames: Annotated[int, Field(ge=1, le=100)] = 2
    timeout_ms: Timeout = 2000
    features: dict[str, Any] = {}


class LedSettings(_Table):
    """The table ``[leds]``."""

    controller: Annotated[
        Literal["firmata", "gardasoft", "camera"], BeforeValidator(lambda x: str(x).lower())
    ]
    channels: Annotated[dict[str, Any], Field(min_length=1)]
    port: str | None = None
    active_low: bool = False
    timeout_ms: Timeout = 1000

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.channels = _respelt(self.channels, "leds.channels")
        if self.controller == "camera" and self.port is not None:
            raise ValueError("leds.port: the camera's own lines need no port")
        if self.controller != "camera" and not self.port:
            raise ValueError('leds.port: missing; give the serial port, such as "/dev/ttyACM0" or "COM3"')
        if self.controller != "camera" and self.active_low:
            raise ValueError("leds.active_low: only the camera's own lines can be inverted")
        numbers = _CHANNEL_NUMBERS.get(self.controller)
        for name, output in self.channels.items():
            key = f"leds.channels.{name}"
            if numbers is None and not isinstance(output, str):
                raise ValueError(f'{key}: should name an output line, such as "Line2"')
            if numbers is not None and not (type(output) is int and output in numbers):
                raise ValueError(f"{key}: should be a whole number from {numbers[0]} to {numbers[-1]}")
            if list(self.channels.values()).count(output) > 1:
                raise ValueError(f"{key}: another channel is on the output {output} too")
        return self


class RigSettings(_Table):
    """A whole rig file. Once validated, `lights` is filled in and names are spelt as palmlib does."""

    version: Literal[1] = 1
    lights: list[str] = []
    settle_ms: Annotated[float, Field(ge=0, le=10_000)] = 100
    dark_frame: bool = False
    flat_field: bool = False
    quality_gate: bool = True
    camera: CameraSettings = CameraSettings()
    leds: LedSettings
    mixes: dict[str, Annotated[dict[str, Level], Field(min_length=1)]] = {}
    exposure_ms: dict[str, Exposure] = {}

    def levels(self, light: str) -> dict[str, float]:
        """Return the level, 0-1, of each channel that shines for `light`."""
        if light in self.mixes:
            return dict(self.mixes[light])
        return dict.fromkeys((light,) if light in self.leds.channels else leds_of(light), 1.0)

    def dimmed_channels(self) -> set[str]:
        """Return the channels that some light needs at less than full level."""
        return {channel for light in self.lights for channel, x in self.levels(light).items() if x < 1}

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.mixes = {
            light: _respelt(mix, f"mixes.{light}") for light, mix in _respelt(self.mixes, "mixes").items()
        }
        self.exposure_ms = _respelt(self.exposure_ms, "exposure_ms")
        for light, mix in self.mixes.items():
            self._check_mix(light, mix)
        channels = self.leds.channels
        composites = [light for light, leds in COMPOSITES.items() if set(leds) <= set(channels)]
        possible = ordered([*channels, *composites, *self.mixes])
        if "lights" not in self.model_fields_set:
            self.lights = possible
        self.lights = [light_name(light) for light in self.lights]
        if not self.lights or len(set(self.lights)) < len(self.lights):
            raise ValueError("lights: should list each light to take once")
        for key, lights in (("lights", self.lights), ("exposure_ms.{}", self.exposure_ms)):
            for light in lights:
                if light not in possible:
                    raise ValueError(
                        f"{key.format(light)}: the channels and mixes cannot make the light '{light}'; "
                        f"they make {', '.join(possible)}"
                    )
        return self

    def _check_mix(self, light: str, mix: dict[str, float]) -> None:
        for channel, level in mix.items():
            if channel not in self.leds.channels:
                raise ValueError(f"mixes.{light}.{channel}: leds.channels has no such channel")
            if level < 1 and self.leds.controller == "camera":
                raise ValueError(
                    f"mixes.{light}.{channel}: the camera's lines only switch, so this must be 1"
                )
        # Experiments trust a standard name to mean its standard LEDs.
        if light in LIGHTS and set(leds_of(light)) <= set(self.leds.channels):
            usual = leds_of(light)
            if set(mix) != set(usual):
                raise ValueError(f"mixes.{light}: {light} is {' + '.join(usual)}; give this mix another name")


def _respelt(table: dict[str, Any], key: str) -> dict[str, Any]:
    names: dict[str, Any] = {}
    for given, value in table.items():
        name = light_name(given)
        if not _NAME.fullmatch(name) or not given.strip():
            raise ValueError(f"{key}.{given}: a name should be up to 40 of a-z, 0-9, _, + and -")
        if name in names:
            raise ValueError(f"{key}.{given}: '{name}' is given twice")
        names[name] = value
    return names


def read_settings(path: str | os.PathLike[str]) -> RigSettings:
    """Read a rig file. A relative ``camera.producer`` starts from the file's folder."""
    path = Path(path).expanduser()
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is too large for a rig file: the limit is {MAX_FILE_BYTES} bytes")
        text = path.read_text(encoding="utf-8-sig")
        settings = RigSettings.model_validate(tomllib.loads(text))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a rig file, or 'simulated'") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be: save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}{_quote_line(text, str(error))}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {'; '.join(map(_explain, error.errors()))}") from error
    if settings.camera.producer:
        settings.camera.producer = str(path.absolute().parent / Path(settings.camera.producer).expanduser())
    return settings


def _quote_line(text: str, message: str) -> str:
    if not (number := re.search(r"at line (\d+)", message)):
        return ""
    line = text.split("\n")[int(number[1]) - 1].strip()[:120]
    return f": {line}" + (" (put a Windows path in 'single quotes')" if "\\" in line else "")


def _explain(mistake: Any) -> str:
    key = ".".join(map(str, mistake["loc"]))
    if mistake["type"] == "value_error":  # ours, which begin with their key
        return str(mistake["ctx"]["error"])
    if mistake["type"] == "missing":
        return f"{key}: missing"
    if mistake["type"] == "extra_forbidden":
        tables: dict[str, type[_Table]] = {"": RigSettings, "camera.": CameraSettings, "leds.": LedSettings}
        known = {prefix + name: name for prefix, table in tables.items() for name in table.model_fields}
        # In TOML, a key written below a [table] line belongs to that table: a common slip.
        meant = [full for full, name in known.items() if name == str(mistake["loc"][-1]).lower()]
        meant = meant or difflib.get_close_matches(key.lower(), known, n=1)
        if not meant:
            return f"{key}: unknown key"
        return (
            f"{key}: unknown key (did you mean {meant[0]}{'' if '.' in meant[0] else ', at the top level'}?)"
        )
    if key == "version" and isinstance(mistake["input"], int):
        return f"version: this palmlib reads rig files of version 1, not {mistake['input']!r}"
    expected = "should be a table" if mistake["type"] in ("model_type", "dict_type") else mistake["msg"]
    return f"{key}: {expected.removeprefix('Input ')} (found {mistake['input']!r})"
