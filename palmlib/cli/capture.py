"""``palmlib capture``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import CaptureError, InputError

if TYPE_CHECKING:
    from ..capture import Attempt


def run(
    rig: Annotated[str | None, typer.Option(help="A TOML rig file, or 'simulated'.")] = None,
    palm: Annotated[str | None, typer.Option(help="The palm's ID, such as 007_left.")] = None,
    session: Annotated[int | None, typer.Option(min=1, help="The number of this visit, from 1.")] = None,
    samples: Annotated[int, typer.Option(min=1, help="How many cubes to add.")] = 6,
    out: Annotated[Path | None, typer.Option(help="The database's folder.")] = None,
    attempts: Annotated[int, typer.Option(min=1, help="Give up after this many rejections in a row.")] = 5,
    wait: Annotated[bool, typer.Option(help="On a real rig, wait for Enter before each step.")] = True,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="First find each light's exposure, with a hand in view.")
    ] = False,
    measure_flat: Annotated[
        bool, typer.Option("--measure-flat", help="First measure the flat field, with a white card in view.")
    ] = False,
    show_leds: Annotated[
        bool, typer.Option("--show-leds", help="First light each LED in turn, to check the wiring by eye.")
    ] = False,
    list_cameras: Annotated[
        bool, typer.Option("--list-cameras", help="Only list the cameras found.")
    ] = False,
) -> None:
    """Photograph a palm under every light of a rig, and add the good cubes to a database.

    For example: palmlib capture --rig simulated --palm 007 --session 1 --out palms
    """
    if list_cameras:
        return _list_cameras(rig)
    labels = {"--palm": palm, "--session": session, "--out": out}
    only_setting_up = (show_leds or calibrate or measure_flat) and all(
        value is None for value in labels.values()
    )
    needed = {"--rig": rig} | ({} if only_setting_up else labels)
    if missing := [option for option, value in needed.items() if value is None]:
        raise InputError(f"palmlib capture needs {', '.join(missing)}")

    from ..capture import collect, open_rig
    from ..capture.storage import next_sample, session_folder

    with open_rig(str(rig)) as opened:

        def prompt(request: str) -> None:
            if wait and opened.source == "real":
                _await_enter(request)

        if show_leds:
            for channel, output in opened.settings.leds.channels.items():
                print(f"Only the {channel} LED should light now (output {output}).", flush=True)
                opened.show_led(channel, seconds=2.0 if opened.source == "real" else 0.0)
        if measure_flat:
            prompt("Fill the view with a plain white card")
            opened.measure_flat_field()
            print("Measured the flat field; flat_field = true in the rig file applies it.")
        if calibrate:
            prompt("Place the palest hand that you expect")
            for light, exposure in opened.calibrate().items():
                print(f"{light:>10}  {exposure:7.2f} ms")
        if palm is None or session is None or out is None:
            return
        # An ID left over from the last person would put two hands under one name.
        if (last := next_sample(session_folder(out, palm, session)) - 1) > 0:
            print(f"Palm '{palm}' has samples up to {last} in session {session} already; adding to them.")
        collect(
            opened,
            out,
            palm=palm,
            session=session,
            samples=samples,
            attempts=attempts,
            ready=lambda sample: prompt(f"Lift and place the hand for sample {sample}"),
            report=_report,
        )


def _report(attempt: Attempt) -> None:
    stored = f"stored {len(attempt.cube.frames)} {attempt.cube.source} frames in {attempt.folder}"
    outcome = stored if attempt.folder else f"retake, as {attempt.verdict.reason}"
    print(f"sample {attempt.sample}: {outcome}", flush=True)


def _await_enter(request: str) -> None:
    try:
        input(f"{request}, then press Enter: ")
    except EOFError:
        raise CaptureError("there is no keyboard to wait for: use --no-wait") from None


def _list_cameras(rig: str | None) -> None:
    from ..capture import find_cameras, read_settings

    if rig == "simulated":
        raise InputError("the simulated rig has no cameras to list: give a rig file, or no --rig")
    cameras = find_cameras(read_settings(rig).camera.producer if rig else None)
    for camera in cameras:
        print('serial = "{serial}"  # {vendor} {model}, {interface}'.format(**camera))
    if not cameras:
        raise CaptureError(
            "found no camera. Check its cable and power, and that no other program has it open"
        )
