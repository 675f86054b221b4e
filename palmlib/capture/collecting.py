"""Collect a palm's samples: take, inspect, store, and ask again when a cube is not good."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..errors import CaptureError, InputError
from .devices import Cube
from .inspection import Verdict, inspect
from .rig import Rig
from .storage import check_folder, next_sample, save_cube, session_folder


class Attempt(NamedTuple):
    """One try at a sample. `folder` is where the cube was stored, or None if it was rejected."""

    sample: int
    cube: Cube
    verdict: Verdict
    folder: Path | None


def collect(
    rig: Rig,
    out: str | os.PathLike[str],
    *,
    palm: str,
    session: int,
    samples: int = 6,
    attempts: int = 5,
    ready: Callable[[int], object] | None = None,
    report: Callable[[Attempt], object] | None = None,
) -> list[Path]:
    """Add samples of one palm to a database, and return their folders.

    Parameters
    ----------
    rig
        From `open_rig`.
    out
        The database's folder. Samples are numbered on from those already there.
    palm, session
        The palm's ID, as text, and the session's number.
    samples
        How many cubes to store.
    attempts
        After this many rejections in a row, `CaptureError` is raised.
    ready
        Called with the sample's number before each attempt; it returns once the hand is in place.
    report
        Called with each `Attempt`, once its cube is stored or rejected.
    """
    if samples < 1 or attempts < 1:
        raise InputError(f"samples and attempts must be at least 1, not {samples} and {attempts}")
    home = session_folder(out, palm, session)
    rig.check_calibrated()
    check_folder(out, rig.source)
    stored: list[Path] = []
    while len(stored) < samples:
        for _ in range(attempts):
            sample = next_sample(home)
            if ready:
                ready(sample)
            rig.expect(palm, session, sample)
            cube = rig.take()
            verdict = inspect(cube, quality_gate=rig.settings.quality_gate)
            if verdict.accept:
                stored.append(save_cube(cube, out, palm=palm, session=session, checks=verdict.checks()))
            if report:
                report(Attempt(sample, cube, verdict, stored[-1] if verdict.accept else None))
            if verdict.accept:
                break
        else:
            raise CaptureError(
                f"gave up on palm '{palm}' after {attempts} rejected attempt(s), with {len(stored)} of "
                f"{samples} samples stored: {verdict.reason}"
            )
    return stored
