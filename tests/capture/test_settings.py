import re
from pathlib import Path

import pytest

from palmlib.capture import read_settings
from palmlib.capture.settings import CameraSettings, LedSettings, RigSettings
from palmlib.errors import InputError
from palmlib.lights import LIGHTS, PAPER_LIGHTS

VERSION_1 = """version = 1
settle_ms = 50

[camera]
producer = "drivers/maker.cti"
serial = "007"

[leds]
controller = "firmata"
port = "COM3"
channels = { red = 9, green = 10, blue = 11, nir = 6 }

[mixes]
warm = { red = 1, green = 0.4 }

[exposure_ms]
blue = 12.5
"""


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "rig.toml").write_bytes(text.encode(encoding))
    return read_settings(tmp_path / "rig.toml")


def test_a_version_1_file(tmp_path):
    settings = read(tmp_path, VERSION_1)
    assert settings.lights == ["warm", *LIGHTS]
    assert settings.levels("yellow") == {"red": 1, "green": 1}
    assert settings.levels("warm") == {"red": 1, "green": 0.4}
    assert settings.dimmed_channels() == {"green"}
    assert (settings.settle_ms, settings.exposure_ms) == (50, {"blue": 12.5})
    assert (settings.camera.serial, settings.camera.producer) == ("007", str(tmp_path / "drivers/maker.cti"))


def test_the_manual_has_valid_examples_and_every_key(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/capture.md").read_text(encoding="utf-8")
    least, fuller = (read(tmp_path, text) for text in re.findall(r"```toml\n(.*?)```", manual, re.DOTALL))
    assert (least.lights, fuller.exposure_ms) == (list(PAPER_LIGHTS), {"850": 12.5})
    for prefix, table in {"": RigSettings, "camera.": CameraSettings, "leds.": LedSettings}.items():
        assert [key for key in table.model_fields if f"`{prefix}{key}" not in manual] == []


def test_as_notepad_saves_it_and_people_spell_it(tmp_path):
    respelt = (
        VERSION_1.replace("blue", "Blue")
        .replace("nir", "IR")
        .replace("firmata", "Firmata")
        .replace("\n", "\r\n")
    )
    assert read(tmp_path, respelt, "utf-8-sig") == read(tmp_path, VERSION_1)


def test_channels_may_be_wavelengths_or_a_white_led(tmp_path):
    text = '[leds]\ncontroller = "gardasoft"\nport = "COM3"\nchannels = { "850 nm" = 1, 940 = 2, white = 3 }'
    settings = read(tmp_path, text)
    assert settings.lights == ["850", "940", "white"]
    assert settings.levels("white") == {"white": 1}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("settle_ms", "setle_ms", r"setle_ms: unknown key \(did you mean settle_ms"),
        ('serial = "007"', "dark_frame = true", "camera.dark_frame: .* dark_frame, at the top level"),
        ("= 50", '= "50 ms"', "settle_ms: should be a valid number"),
        ("= 50", "= -1", "settle_ms: should be greater"),
        ("= 50", "= nan", "settle_ms: "),
        ("= 50", "= 0,5", "not valid TOML.*line 2.*settle_ms = 0,5"),
        ("drivers/maker", r"C:\Users\maker", "single quotes"),
        ('"007"', "7", "camera.serial: should be a valid string"),
        ("version = 1", "version = 2", "version: .*not 2"),
        ("version = 1", 'lights = ["red", "purple"]', "lights: .*'purple'; they make warm, blue"),
        ("version = 1", 'lights = ["red", "RED"]', "lights: .*once"),
        ("version = 1", "lights = []", "lights: "),
        ('"firmata"', '"arduino"', "leds.controller: should be 'firmata', 'gardasoft' or 'camera'"),
        ('"firmata"', '"gardasoft"', "leds.channels.red: .* 1 to 8"),
        ('"firmata"\nport = "COM3"', '"camera"', "leds.channels.red: should name an output line"),
        ('port = "COM3"', "", "leds.port: missing"),
        ("green = 10", "green = 9", "leds.channels.red: another channel"),
        ("green = 10", "green = true", "leds.channels.green: "),
        ("nir = 6", "RED = 6", "leds.channels.RED: 'red' is given twice"),
        ("green = 0.4", "green = 40", "mixes.warm.green: should be less than or equal to 1"),
        ("green = 0.4", "uv = 0.4", "mixes.warm.uv: .*no such channel"),
        ("warm", '"../warm"', r"mixes\.\.\./warm: a name"),
        ("warm", "cyan", r"mixes.cyan: cyan is green \+ blue"),
        ("blue = 12.5", "bleu = 12.5", "exposure_ms.bleu: "),
        ("blue = 12.5", "blue = 12500", "exposure_ms.blue: should be less"),
    ],
)
def test_a_mistake_is_named_with_its_key(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"rig.toml.*{message}"):
        read(tmp_path, VERSION_1.replace(old, new))


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("", "utf-8", "leds: missing"),
        (VERSION_1, "utf-16", "save it as UTF-8"),
        ("#" * 10**6, "utf-8", "limit"),
    ],
    ids=["empty", "utf-16", "huge"],
)
def test_a_file_that_is_no_rig_file(tmp_path, text, encoding, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, encoding)


def test_a_missing_file_is_never_replaced_by_the_simulator(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_settings(tmp_path / "simulated")
