"""Every fault gives a clear error, with the LEDs off wherever the controller still answers."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import pytest
from capture.bench import INCOMPLETE, SILENT, TRIGGER, UNPLUGGED, mislabelled

from palmlib.capture import save_cube
from palmlib.capture.safety import off_afterwards
from palmlib.errors import CaptureError

IMPATIENT = "exposure_ms = 1\ntimeout_ms = 500"


@pytest.mark.parametrize("without", [(), TRIGGER], ids=["triggered", "free-running"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (SILENT, "timeout: the camera sent no frame"),
        (INCOMPLETE, "incomplete frame"),
        (UNPLUGGED, "unplugged"),
    ],
)
def test_a_camera_fault_in_mid_cube(bench, make_rig, wired, without, fault, message):
    bench.reset(without)
    controller, table = wired("Gardasoft")
    rig = make_rig(camera=IMPATIENT, leds=table)
    rig.take()
    controller.take_received()
    # Running free, up to 8 old frames come before the first light, and a cube takes at least 14.
    bench.state.fault, bench.state.fault_after = fault, 10 if without else 3
    with pytest.raises(CaptureError, match=message) as raised:
        rig.take()
    assert b",100" in controller.received
    assert bench.state.leds == 0
    assert "STILL BE ON" not in str(raised.value)

    if fault == UNPLUGGED:
        with pytest.raises(CaptureError, match="found no camera"):
            make_rig(leds=table)
    bench.state.fault = 0
    assert mislabelled((make_rig(leds=table) if fault == UNPLUGGED else rig).take()) == []


def test_leds_on_an_unplugged_camera_are_said_to_be_in_doubt(bench, make_rig):
    rig = make_rig()
    bench.state.fault, bench.state.fault_after = UNPLUGGED, 3
    with pytest.raises(CaptureError, match=r"unplugged.*THE LEDS MAY STILL BE ON"):
        rig.take()


@pytest.mark.parametrize("kind", ["Arduino", "Gardasoft"])
def test_a_silent_controller_is_still_told_to_switch_off(bench, make_rig, wired, kind):
    controller, table = wired(kind)
    rig = make_rig(leds=table)
    shine = rig.leds.shine

    def fall_silent_at_green(levels):
        if "green" in levels:
            controller.silent, rig.leds._link.timeout = True, 0.2
        shine(levels)

    rig.leds.shine = fall_silent_at_green
    with pytest.raises(CaptureError, match=rf"{controller.port} did not answer.*MAY STILL BE ON"):
        rig.take()
    controller.unplug()
    assert bench.state.leds == 0


def test_an_unplugged_controller(make_rig, wired):
    controller, table = wired("Arduino")
    rig = make_rig(leds=table)
    controller.unplug()
    with pytest.raises(CaptureError, match=r"lost the Arduino .* unplugged"):
        rig.take()


def test_leds_left_on_go_off_even_if_the_camera_is_missing(bench, make_rig, wired):
    controller, table = wired("Gardasoft")
    controller.outputs[2] = 100
    bench.state.fault = UNPLUGGED
    with pytest.raises(CaptureError, match="found no camera"):
        make_rig(leds=table)
    assert not any(controller.outputs.values())


@pytest.mark.parametrize("writes_left", [0, 4, 7])
def test_a_full_disk(bench, make_rig, tmp_path, monkeypatch, writes_left):
    rig, out = make_rig(), tmp_path / "out"
    save_cube(rig.take(), out, palm="a", session=1)
    before = sorted(out.rglob("*"))
    room = iter(range(writes_left))

    def sync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(CaptureError, match="the disk is full"):
        save_cube(rig.take(), out, palm="a", session=1)
    assert sorted(out.rglob("*")) == before
    assert bench.state.leds == 0


def test_ctrl_c_at_any_moment_leaves_the_leds_off_and_the_rig_usable(bench, make_rig):
    rig = make_rig()
    previous = signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        for moment in range(1, 9):
            rig.take()
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, moment * 0.0023)
                for _ in range(1000):
                    rig.take()
            assert bench.state.leds == 0
            assert mislabelled(rig.take()) == []
    finally:
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_stops_at_the_next_pause_and_a_second_at_once(presses):
    leds, steps = Mock(), []
    with pytest.raises(KeyboardInterrupt), off_afterwards(leds) as pause:
        for _ in range(presses):
            signal.raise_signal(signal.SIGINT)
        steps.append("message finished")
        pause(3600)
        steps.append("went on")
    assert steps == ["message finished"] * (presses == 1)
    leds.shine.assert_called_once_with({})


def test_ctrl_c_does_not_hide_that_the_leds_stayed_on(capsys):
    leds = Mock(shine=Mock(side_effect=CaptureError("no answer")))
    with pytest.raises(KeyboardInterrupt), off_afterwards(leds):
        signal.raise_signal(signal.SIGINT)
    assert "no answer. THE LEDS MAY STILL BE ON" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no Ctrl-Z")
def test_ctrl_z_suspends_only_once_the_leds_are_off():
    steps = []
    previous = signal.signal(signal.SIGTSTP, lambda *_: steps.append("suspended"))
    try:
        with off_afterwards(Mock(shine=steps.append)) as pause:
            signal.raise_signal(signal.SIGTSTP)
            pause(0)
            steps.append("finished")
    finally:
        signal.signal(signal.SIGTSTP, previous)
    assert steps == ["finished", {}, "suspended"]


def test_a_second_ctrl_c_cannot_cut_the_switching_off_short():
    class SlowLeds:
        off = False

        def shine(self, levels):
            signal.raise_signal(signal.SIGINT)
            self.off = not levels

    leds = SlowLeds()
    with pytest.raises(KeyboardInterrupt), off_afterwards(leds):
        signal.raise_signal(signal.SIGINT)
    assert leds.off


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_termination_switches_the_leds_off_first(bench, wired, tmp_path, name):
    controller, table = wired("Gardasoft")
    rig_file = bench.rig_file(tmp_path, top="settle_ms = 2000", leds=table)
    script = (
        "import sys; from capture.bench import Bench; from palmlib.capture import open_rig\n"
        "bench = Bench(sys.argv[1]); open_rig(sys.argv[2]).take()"
    )
    command = [sys.executable, "-c", script, bench.producer, rig_file]
    with subprocess.Popen(command, cwd=Path(__file__).parents[1]) as process:
        while process.poll() is None and not any(controller.outputs.values()):
            time.sleep(0.01)
        process.send_signal(getattr(signal, name))
    assert process.returncode == -getattr(signal, name)
    assert controller.received.endswith(b"RS2,0;RS3,0;RS4,0\r")
