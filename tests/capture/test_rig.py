"""Calibration and correction, on the test camera."""

import io
import json
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from capture.bench import LINES
from hypothesis import given
from hypothesis import strategies as st

from palmlib.capture import save_cube
from palmlib.capture.calibration import Calibration
from palmlib.capture.lighting import lighting_fault
from palmlib.capture.radiometry import find_exposure
from palmlib.errors import CaptureError
from palmlib.images import read_image

TWO = "settle_ms = 0\nlights = ['blue', 'white']"


def test_calibration_evens_out_the_lights_and_is_kept(make_rig):
    rig = make_rig(top=TWO, camera="")
    with pytest.raises(CaptureError, match=r"no exposure is known for blue, white.*--calibrate"):
        rig.take()
    exposures = rig.calibrate()
    # The camera gives 2% in the dark, and 1.5% (blue) or 8% (white) more for each millisecond.
    assert exposures == pytest.approx({"blue": 68 / 1.5, "white": 68 / 8}, rel=0.04)
    cube = make_rig(top=TWO, camera="").take()
    assert {light: frame.exposure_ms for light, frame in cube.frames.items()} == exposures
    assert [frame.raw.max() / 4095 for frame in cube.frames.values()] == pytest.approx([0.7, 0.7], abs=0.02)


def test_calibration_lapses_when_the_rig_changes(make_rig):
    make_rig(top=TWO, camera="").calibrate()
    assert make_rig(top=TWO, camera="gain_db = 6").exposures == {"blue": None, "white": None}
    rewired = make_rig(top=TWO, camera="", leds=LINES.replace("Line1", "Line4")).exposures
    assert (rewired["blue"] is None, rewired["white"] is None) == (False, True)
    assert make_rig(top=TWO, camera="", leds=LINES + "[exposure_ms]\nblue = 3").exposures["blue"] == 3


@pytest.mark.parametrize(("ambient", "message"), [(0, "blue is too dark"), (20, "adds little to the stray")])
def test_calibration_notices_a_dead_led(bench, make_rig, ambient, message):
    bench.reset(dead=4, ambient=ambient)
    with pytest.raises(CaptureError, match=message):
        make_rig(top=TWO).calibrate()
    assert bench.state.leds == 0


@given(st.floats(0.004, 30), st.floats(0, 0.1), st.floats(0.45, 1))
def test_the_exposure_search_converges(slope, black, gamma):
    def brightness(exposure):
        return min(black + (slope * exposure) ** gamma, 1)

    assert brightness(find_exposure(brightness, (0.001, 1000), "red")) == pytest.approx(0.7, abs=0.02)


def test_dark_frame_correction_removes_stray_light_at_each_exposure(bench, make_rig):
    parts = {"leds": LINES + "[exposure_ms]\nred = 4\ngreen = 7\nblue = 12"}
    top = "settle_ms = 0\nlights = ['red', 'green', 'blue']"
    bench.reset(ambient=30)
    assert "stray light spoils red" in lighting_fault(make_rig(top=top, **parts).take())
    cube = make_rig(top=top + "\ndark_frame = true", **parts).take()
    assert lighting_fault(cube) == ""
    left_edge = [frame.pixels[5, 0] / 4095 for frame in cube.frames.values()]
    assert left_edge == pytest.approx([0.04 * 4, 0.025 * 7, 0.015 * 12], abs=0.001)


def test_flat_field_correction_evens_the_light_and_keeps_the_raw_frame(make_rig, tmp_path):
    parts = {"top": "settle_ms = 0\nlights = ['red']\nflat_field = true", "camera": "exposure_ms = 10"}
    rig = make_rig(**parts)
    with pytest.raises(CaptureError, match="--measure-flat"):
        rig.take()
    rig.measure_flat_field()
    folder = save_cube(make_rig(**parts).take(), tmp_path / "out", palm="a", session=1)
    even, raw = (read_image(folder / name, bit_depth=12)[1:] for name in ("red.png", "raw/red.png"))
    assert even.max() / even.min() < 1.01
    assert raw.max() / raw.min() > 1.8


def test_an_led_that_no_light_shows_alone_is_still_checked(bench, make_rig):
    rig = make_rig(top="settle_ms = 0\nlights = ['white']", camera="exposure_ms = 8")
    assert lighting_fault(rig.take()) == ""
    bench.state.dead = 4
    cube = rig.take()
    assert list(cube.frames) == ["white"]
    assert "the blue LED did not light" in lighting_fault(cube)


@pytest.mark.parametrize(("ambient", "fault"), [(2, ""), (20, "stray light spoils red")])
def test_stray_light_need_not_outshine_an_led_to_spoil_it(bench, make_rig, ambient, fault):
    bench.reset(ambient=ambient)  # red is 40
    cube = make_rig(top="settle_ms = 0\nlights = ['red']", camera="exposure_ms = 12").take()
    assert lighting_fault(cube).partition(";")[0] == fault


def test_the_leds_settle_before_each_frame(bench, make_rig, monkeypatch):
    rig, steps = make_rig(top="settle_ms = 5000\nlights = ['red', 'blue']"), []
    grab = rig.camera.grab

    def pause(seconds):
        if bench.state.leds:
            steps.append((bench.state.leds, seconds))

    monkeypatch.setattr("palmlib.capture.rig.time", SimpleNamespace(monotonic=lambda: 100.0))
    monkeypatch.setattr("palmlib.capture.rig.off_afterwards", lambda leds: nullcontext(pause))
    rig.camera.grab = lambda: steps.append("frame") or grab()
    rig.take()
    assert steps == ["frame", (1, 5.0), "frame", (4, 5.0), "frame"]


def calibration_file(tmp_path, version):
    header = {"version": version, "setups": {"red": "a", "blue": "b"}, "exposures": {"red": 4.5, "blue": 9}}
    content = io.BytesIO()
    np.savez(content, header=np.array(json.dumps(header)), flat_red=np.ones((2, 2), np.float32))
    (tmp_path / "rig.calibration.npz").write_bytes(content.getvalue())
    return tmp_path / "rig.calibration.npz"


def test_a_version_1_calibration_opens(tmp_path):
    calibration = Calibration.load(calibration_file(tmp_path, 1), {"red": "a", "blue": "changed"})
    assert (calibration.exposures, calibration.flats["red"].tolist()) == ({"red": 4.5}, [[1, 1], [1, 1]])


def test_a_newer_or_damaged_calibration_is_named(tmp_path):
    path = calibration_file(tmp_path, 2)
    with pytest.raises(CaptureError, match="newer palmlib"):
        Calibration.load(path, {})
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(CaptureError, match="damaged"):
        Calibration.load(path, {})
