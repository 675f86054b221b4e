"""The camera, through the real harvesters library."""

import signal
from pathlib import Path

import numpy as np
import pytest
from capture.bench import CLOCK, TRIGGER, mislabelled

from palmlib.capture import find_cameras
from palmlib.capture.camera import GenICamCamera
from palmlib.capture.settings import CameraSettings
from palmlib.errors import CaptureError

RED = "settle_ms = 0\nlights = ['red']"
THREE = "settle_ms = 0\nlights = ['red', 'cyan', 'green']"


@pytest.fixture
def viky():
    producer = Path(pytest.importorskip("genicam").__file__).with_name("viky.cti")
    if not producer.exists():
        pytest.skip("genicam has no viky.cti on this system")
    yield str(producer)
    if GenICamCamera.current:
        GenICamCamera.current.close()


def test_viky_is_found_on_the_search_path(viky, monkeypatch):
    monkeypatch.setenv("GENICAM_GENTL64_PATH", str(Path(viky).parent))
    assert [camera["serial"] for camera in find_cameras()] == ["0", "1", "2"]


def test_viky_gives_frames_that_stay_as_they_were(viky):
    camera = GenICamCamera(CameraSettings(producer=viky, serial="1", timeout_ms=10_000))
    first = camera.grab()
    kept = first.copy()
    second = camera.grab()
    camera.close()
    assert (first.shape, first.dtype, camera.exposure_range) == ((400, 400), np.uint8, None)
    assert np.array_equal(first, kept)
    assert not np.array_equal(first, second)  # the ball has moved


def test_a_cell_can_run_twice(viky):
    handler = signal.getsignal(signal.SIGINT)
    first = GenICamCamera(CameraSettings(producer=viky, serial="0"))
    second = GenICamCamera(CameraSettings(producer=viky, serial="0", timeout_ms=10_000))
    assert len(find_cameras(Path(viky))) == 3
    assert second.grab().any()
    assert signal.getsignal(signal.SIGINT) is handler
    with pytest.raises(CaptureError, match="closed"):
        first.grab()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "camera.serial: there are several cameras.*'2'"),
        ({"serial": "9"}, "no camera has '9'"),
        ({"serial": "0", "trigger": True}, "camera.trigger"),
        ({"serial": "0", "gain_db": 3}, "no feature Gain"),
        ({"serial": "0", "pixel_format": "Mono12"}, "camera.pixel_format"),
    ],
)
def test_what_viky_lacks_is_named_and_leaves_it_free(viky, settings, message):
    with pytest.raises(CaptureError, match=message):
        GenICamCamera(CameraSettings(producer=viky, **settings))
    assert len(find_cameras(viky)) == 3


def test_a_missing_or_broken_producer_is_named(tmp_path):
    pytest.importorskip("harvesters")
    with pytest.raises(CaptureError, match="GENICAM_GENTL64_PATH, which is not set"):
        find_cameras()
    with pytest.raises(CaptureError, match=r"no GenTL producer.*nowhere\.cti"):
        find_cameras(tmp_path / "nowhere.cti")
    (tmp_path / "broken.cti").write_text("not a library")
    with pytest.raises(CaptureError, match=r"cannot load.*broken\.cti"):
        find_cameras(tmp_path)


def test_the_obvious_way_mislabels_on_the_test_camera(bench):
    """Without this, the tests of freshness below could pass on a camera that is never stale."""
    from harvesters.core import Harvester

    handler = signal.getsignal(signal.SIGINT)
    bench.reset(latency_us=20_000)
    with Harvester() as harvester:
        harvester.add_file(str(bench.producer))
        harvester.update()
        acquirer = harvester.create()
        signal.signal(signal.SIGINT, handler)
        acquirer.start()
        seen = []
        for bits in range(1, 8):
            bench.light(bits)
            with acquirer.fetch(timeout=60) as buffer:
                seen.append(buffer.payload.components[0].data[0])
    assert seen != list(range(1, 8))


@pytest.mark.parametrize(
    "without", [(), CLOCK, TRIGGER, TRIGGER + CLOCK], ids=["", "clock", "trigger", "both"]
)
def test_frames_carry_their_own_light_despite_stale_ones(bench, make_rig, without):
    bench.reset(without, latency_us=15_000)
    rig = make_rig(top=THREE)
    for stale in (5, 0, 12):
        bench.state.stale = stale
        assert mislabelled(rig.take()) == []
    assert rig.camera.description["triggered"] == (TRIGGER[0] not in without)


@pytest.mark.parametrize("camera", ["", "trigger = false"])
def test_many_cubes_have_no_wrong_light(make_rig, camera):
    rig = make_rig(camera=f"exposure_ms = 0.1\n{camera}")
    assert [light for _ in range(15) for light in mislabelled(rig.take())] == []


def test_the_clock_exposes_a_frame_that_outlasts_the_wait_for_silence(bench, make_rig):
    rig = make_rig(top=RED)
    rig.take()
    bench.state.latency_us, rig.camera._frames._timeout = 3_000_000, 0.1
    with pytest.raises(CaptureError, match="timeout"):
        rig.camera.grab()
    bench.state.latency_us = 500
    rig.camera._frames._timeout = 30
    bench.light(4)
    assert rig.camera.grab()[0, 0] == 4


def test_timestamps_by_another_clock_are_not_trusted(bench, make_rig):
    bench.reset(host_timestamps=1)
    assert mislabelled(make_rig(top=THREE).take()) == []


def test_a_camera_that_ignores_its_trigger_is_refused(bench, make_rig):
    bench.reset(ignores_trigger_mode=1)
    with pytest.raises(CaptureError, match="without being triggered"):
        make_rig().take()


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_counts_come_through_at_every_depth_without_row_padding(bench, make_rig, bits):
    bench.reset(padding=6)
    cube = make_rig(top=RED, camera=f"exposure_ms = 10\npixel_format = 'Mono{bits}'").take()
    full = 2**bits - 1
    row = [full // 50 + full * 400 * (64 - x) // 64_000 for x in range(32)]
    assert cube.bit_depth == bits
    assert cube.frames["red"].raw[1:].tolist() == [row] * 23


def test_settings_are_read_back(make_rig):
    rig = make_rig(top=RED, camera="exposure_ms = 1.234\ngain_db = 3\nfeatures = { Width = 16 }")
    frame = rig.take().frames["red"]
    assert (frame.exposure_ms, frame.raw.shape) == (1.23, (24, 16))
    assert (
        rig.camera.description.items() >= {"gain_db": 3, "pixel_format": "Mono12", "serial": "0042"}.items()
    )


def test_an_ignored_exposure_is_noticed(bench, make_rig):
    bench.reset(ignores_exposure=1)
    with pytest.raises(CaptureError, match="ignored ExposureTime = 5000: it reads back as 1000"):
        make_rig(camera="exposure_ms = 5").take()


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        ("exposure_ms = 900", "takes 0.02 to 500 ms"),
        ("gain_db = 30", "Gain goes from 0 to 24"),
        ("pixel_format = 'Mono10p'", "camera.pixel_format: .*not Mono10p"),
        ("features = { Widht = 16 }", "camera.features.Widht: the camera has no feature"),
        ("features = { Width = '16' }", "camera.features.Width: .*cannot take"),
        ("features = { TriggerSoftware = 'x' }", "cannot take"),
    ],
)
def test_impossible_settings_are_named(make_rig, camera, message):
    with pytest.raises(CaptureError, match=message):
        make_rig(camera=camera).take()
