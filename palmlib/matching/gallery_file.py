"""A gallery on disk: a NumPy ``.npz`` of a JSON header, the templates and two witness templates."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from ..errors import DataError, InputError
from .base import Matcher
from .fusion import FusedMatcher
from .registry import MATCHERS, as_matcher

FORMAT, VERSION = "palmlib gallery", 1


class Stored(NamedTuple):
    """What a gallery file holds."""

    matcher: Matcher
    settings: dict[str, Any]
    palms: list[str]
    templates: np.ndarray


def _witnesses(matcher: Matcher) -> np.ndarray:
    """Return the templates of two fixed patterns, which show later whether a matcher is still the same."""
    y, x = np.mgrid[:128, :128]
    patterns = [
        np.sin(x * y / 150) + np.sin(x * x / 400 - y / 3),
        np.sin((x - 2 * y) ** 2 / 900) - np.cos(x / 4),
    ]
    rois = 128 + 20 * np.array(patterns, np.float32)
    cubes: Any = dict.fromkeys(matcher.matchers, rois) if isinstance(matcher, FusedMatcher) else rois
    return matcher.transform(cubes)


def write(path: str | os.PathLike[str], stored: Stored) -> None:
    """Write `stored` whole or not at all, readable by its owner only."""
    path = Path(path)
    if path.exists() and path.stat().st_size:
        with _opened(path):  # a mistyped path must not cost another file
            pass
    name = next((name for name, kind in MATCHERS.items() if kind is type(stored.matcher)), None)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "matcher": name or type(stored.matcher).__name__,
        "settings": stored.settings,
        "palms": stored.palms,
    }
    encoded = np.frombuffer(json.dumps(header).encode(), np.uint8)
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
            descriptor, partial = tempfile.mkstemp(dir=folder)  # owner-only from the start
            with os.fdopen(descriptor, "wb") as file:
                np.savez(
                    file, header=encoded, templates=stored.templates, witnesses=_witnesses(stored.matcher)
                )
                file.flush()
                os.fsync(descriptor)
            Path(partial).replace(path)
    except OSError as error:
        raise DataError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[tuple[dict[str, Any], Any]]:
    """Yield a gallery file's header and arrays; whatever is amiss in them becomes a DataError."""
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            if (header["format"], header["version"]) != (FORMAT, VERSION):
                raise DataError(f"{path} is version {header['version']}; this palmlib reads {VERSION}")
            yield header, arrays
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise DataError(f"{path} is damaged, or is not a gallery file") from error


def read(path: str | os.PathLike[str], matcher: str | Matcher | None) -> Stored:
    """Read a gallery file, and refuse a `matcher` other than the one that made its templates."""
    with _opened(path) as (header, arrays):
        templates, witnesses = arrays["templates"], arrays["witnesses"]
        name, palms = header["matcher"], header["palms"]
        settings = {key: header["settings"][key] for key in ("fpir", "threshold")}
        if len(palms) != len(templates):
            raise DataError(f"{path} holds {len(templates)} templates but {len(palms)} palm IDs")

    advice = (
        f"{path} was enrolled with the matcher {name!r}; pass that one, with the same settings and fit. "
        "If that matcher has changed since, as it may between releases, enrol the palms again"
    )
    try:
        matcher = as_matcher(name if matcher is None else matcher)
        now = _witnesses(matcher)
        expected = matcher.distances(now, now)
        drift = np.abs(matcher.distances(now, witnesses) - expected).max()
    except InputError as error:
        raise InputError(f"{advice} ({error})") from error
    if not drift <= 0.02 * expected.max():  # rounding differs a little between processors
        raise InputError(advice)
    return Stored(matcher, settings, palms, templates)
