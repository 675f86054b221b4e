"""Inspection, retakes and the command, on the simulated rig."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import palmlib as pl
from palmlib.capture import collect, inspect, open_rig
from palmlib.cli import app
from palmlib.errors import CaptureError, InputError
from palmlib.lights import LIGHTS, PAPER_LIGHTS
from palmlib.plots import capture as plots


@pytest.fixture
def rig():
    return open_rig("simulated")


@pytest.fixture(autouse=True)
def gate(monkeypatch):
    """Let every ROI pass but those whose positions are in the list returned; the gate has its own tests."""
    refused = []

    def assess(rois):
        poor = np.isin(range(len(rois)), refused)
        return pd.DataFrame({"utility": 50.0, "accept": ~poor, "reason": np.where(poor, "blurred", "")})

    monkeypatch.setattr("palmlib.quality.assess", assess)
    return refused


def palmlib(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)


def test_an_id_always_gives_the_same_palm_and_another_id_another(rig):
    def blue(rig, palm, sample):
        rig.expect(palm, 1, sample)
        return inspect(rig.take()).rois["blue"]

    first = blue(rig, "007", 1)
    assert np.array_equal(first, blue(open_rig("simulated"), "007", 1))
    others = [blue(rig, "007", 1), blue(rig, "007", 2), blue(rig, "7", 1)]
    matcher = pl.make_matcher("compcode").fit([first])
    retake, later, stranger = matcher.distances(matcher.transform(others), matcher.transform([first]))[:, 0]
    assert 0 < retake < stranger
    assert 0 < later < stranger


@pytest.mark.parametrize(
    ("fault", "value", "reason"),
    [
        ("dead", {"green"}, "the green LED did not light"),
        ("dead", {"red", "green", "blue", "nir"}, "nothing was lit"),
        ("drift", 1.5, "the hand moved"),
        ("drift", 6.0, "the hand moved"),
    ],
)
def test_a_fault_is_named(rig, fault, value, reason):
    setattr(rig.bench, fault, value)
    assert reason in inspect(rig.take()).reason


def test_an_led_that_fails_in_one_mix_only(rig):
    cube = rig.take()
    rig.bench.dead = {"blue"}
    flawed = replace(cube, frames=cube.frames | {"white": rig.take().frames["white"]})
    assert inspect(cube).accept
    assert inspect(flawed).reason.startswith("white is darker than its LEDs together")


def test_overexposure_is_rejected_even_without_the_quality_gate(rig):
    rig.settings.exposure_ms["white"] = 3 * rig.exposures["white"]
    assert "overexposed under white" in inspect(rig.take(), quality_gate=False).reason


def test_the_quality_gate_names_the_lights_and_can_be_lifted(rig, gate):
    gate += [0, 2]
    cube = rig.take()
    assert inspect(cube).reason == "the quality is too low under blue, green (blurred)"
    assert inspect(cube, quality_gate=False).accept


def test_the_real_gate_refuses_a_lens_far_out_of_focus(rig, monkeypatch):
    monkeypatch.undo()
    rig.bench.defocus = 5.0
    assert not inspect(rig.take()).accept


@pytest.mark.parametrize("dead", [set(), {"green"}])
def test_the_figures_show_the_verdict_and_every_light(rig, dead):
    assert plots.preview(rig.preview(), rig.source).axes[0].images
    rig.bench.dead = dead
    cube = rig.take()
    figure = plots.feedback(cube, inspect(cube))
    assert figure.get_suptitle().startswith("Retake: the green LED" if dead else "Accepted")
    assert [ax.get_title().partition(",")[0] for ax in figure.axes] == list(LIGHTS)


def test_a_preview_is_one_picture_on_the_grey_scale(rig):
    assert np.percentile(rig.preview("red"), 99) == pytest.approx(0.7 * 255, abs=8)
    with pytest.raises(InputError, match="no light 'uv'"):
        rig.preview("uv")


def test_a_rejected_cube_is_retaken_and_not_stored(rig, tmp_path):
    faults = iter([{"red"}, set(), set()])

    def ready(sample):
        rig.bench.dead = next(faults)

    attempts = []
    folders = collect(rig, tmp_path, palm="../x", session=2, samples=2, ready=ready, report=attempts.append)
    assert folders == [attempt.folder for attempt in attempts[1:]]
    assert [(a.sample, a.folder is not None) for a in attempts] == [(1, False), (1, True), (2, True)]
    dataset = pl.load(tmp_path)
    assert (dataset.palms, dataset.lights, dataset.source) == (["../x"], list(LIGHTS), "simulated")
    assert np.array_equal(dataset.frames("nir")[0], attempts[1].cube.pictures()["nir"])


def test_collecting_gives_up(rig, tmp_path):
    rig.bench.dead = {"nir"}
    with pytest.raises(CaptureError, match=r"after 2 rejected.*0 of 6 samples stored: the nir LED"):
        collect(rig, tmp_path, palm="a", session=1, attempts=2)
    assert not list(tmp_path.iterdir())


def test_a_second_run_adds_new_samples(tmp_path):
    for sample in (1, 2):
        arguments = ["--rig", "simulated", "--palm", "007", "--session", 1, "--samples", 1, "--out", tmp_path]
        printed = palmlib("capture", *arguments).output
        assert f"sample {sample}: stored 8 simulated frames" in printed
        assert ("already; adding to them" in printed) == (sample == 2)
    dataset = pl.load(tmp_path)
    assert dataset.palms == ["007"]
    assert not np.array_equal(*dataset.frames("red"))


def test_the_leds_are_named_as_they_are_shown():
    assert "Only the nir LED" in palmlib("capture", "--rig", "simulated", "--show-leds").output


def test_missing_options_are_named():
    with pytest.raises(InputError, match="needs --session, --out"):
        palmlib("capture", "--rig", "simulated", "--palm", "a")


def test_the_command_on_a_genicam_camera(bench, tmp_path):
    bench.reset(width=96, height=96)
    rig = ["capture", "--rig", bench.rig_file(tmp_path, top="settle_ms = 0\nlights = ['red']", camera="")]
    assert 'serial = "0042"' in palmlib(*rig, "--list-cameras").output
    with pytest.raises(CaptureError, match="--no-wait"):
        palmlib(*rig, "--calibrate")
    assert " ms" in palmlib(*rig, "--calibrate", "--measure-flat", input="\n\n").output
    with pytest.raises(CaptureError, match="no palm was found"):
        palmlib(*rig, "--palm", "a", "--session", 1, "--out", tmp_path / "out", "--no-wait")
    assert bench.state.leds == 0


def test_captured_palms_give_table_1_with_photographed_composites(rig, tmp_path):
    rig.settings.lights = list(PAPER_LIGHTS)
    for palm in ("1", "2", "3"):
        for session in (1, 2):
            collect(rig, tmp_path / "palms", palm=palm, session=session, samples=3)
    assert not pl.load(tmp_path / "palms").with_mixes().samples["mixed"].any()
    palmlib("reproduce", "--data", tmp_path / "palms", "--only", "illumination", "--out", tmp_path / "run")
    table = pd.read_csv(tmp_path / "run/tables/illumination.csv")
    assert list(table["light"]) == list(PAPER_LIGHTS)
    assert set(table["source"]) == {"simulated"}
    assert set(table["image"]) == {"photographed"}
