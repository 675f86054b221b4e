"""The LED controllers: serial ones byte for byte over a pseudo-terminal."""

import pytest
from capture.bench import LINES, mislabelled

from palmlib.capture.firmata import FirmataLeds
from palmlib.capture.gardasoft import GardasoftLeds
from palmlib.capture.serial_link import SerialLink
from palmlib.errors import CaptureError


def link_to(controller, timeout=30.0):
    return SerialLink(controller.port, 57600, device="controller", timeout=timeout)


def test_firmata_bytes(plug):
    board = plug("Arduino")
    leds = FirmataLeds(link_to(board), {"red": 7, "green": 9, "nir": 44}, dimmed={"green", "nir"})
    read_back = "f06d07f7 f06d09f7 f06d2cf7"
    assert board.take_received() == bytes.fromhex(
        f"f9 f06bf7 f40701 f40903 f42c03 f50700 e90000 f06f2c0000f7 {read_back}"
    )
    leds.shine({"red": 1, "green": 0.8, "nir": 0.2})
    assert board.take_received() == bytes.fromhex(f"f50701 e94c01 f06f2c3300f7 {read_back}")
    assert board.outputs == {7: 1, 9: 204, 44: 51}
    leds.shine({"green": 1})
    assert board.outputs == {7: 0, 9: 255, 44: 0}


def test_firmata_waits_for_the_board_to_boot(plug):
    board = plug("Arduino", asks_while_booting=1)
    assert FirmataLeds(link_to(board, 1.5), {"red": 7}, ()).description["version"] == "2.5"
    assert board.received.startswith(b"\xf9\xf9")


@pytest.mark.parametrize(
    ("board", "pins", "message"),
    [
        ({"version": (2, 3)}, {"red": 9}, "older than 2.5"),
        ({}, {"red": 7}, "leds.channels.red: pin 7 .* cannot dim; these can: 3, 5"),
        ({}, {"blue": 1}, "leds.channels.blue: pin 1 .* cannot be an output"),
    ],
)
def test_firmata_names_what_the_board_cannot_do(plug, board, pins, message):
    with pytest.raises(CaptureError, match=message):
        FirmataLeds(link_to(plug("Arduino", **board)), pins, {"red"})


def test_firmata_notices_a_board_without_firmata_and_an_ignored_write(plug):
    with pytest.raises(CaptureError, match="upload StandardFirmata"):
        FirmataLeds(link_to(plug("Arduino", asks_while_booting=9), 0.01), {"red": 7}, ())
    board = plug("Arduino")
    link = link_to(board)
    leds = FirmataLeds(link, {"red": 7}, ())
    board.stuck, link.timeout = True, 2.0
    with pytest.raises(CaptureError, match="did not confirm"):
        leds.shine({"red": 1})


def test_gardasoft_bytes(plug):
    controller = plug("Gardasoft")
    leds = GardasoftLeds(link_to(controller), {"red": 1, "blue": 3})
    leds.shine({"red": 1, "blue": 0.375})
    leds.shine({})
    assert controller.received == b"VR\rRS1,0;RS3,0\rRS1,100;RS3,37.5\rRS1,0;RS3,0\r"
    assert leds.description["version"] == "RT460-20 (HW02) V031"


def test_a_late_gardasoft_prompt_confirms_no_later_command(plug):
    controller = plug("Gardasoft")
    link = link_to(controller)
    leds = GardasoftLeds(link, {"red": 1})
    obey, replies = controller.obey, [b""]

    def answer_one_command_late(message):
        replies.append(obey(message))
        return replies.pop(0)

    controller.obey, link.timeout = answer_one_command_late, 0.3
    for levels in ({"red": 1}, {}):
        with pytest.raises(CaptureError, match="did not"):
            leds.shine(levels)
    controller.obey, link.timeout = obey, 30
    leds.shine({"red": 0.5})
    leds.shine({})
    assert controller.received.endswith(b"\rRS1,100\rRS1,0;VR\rRS1,50;VR\rRS1,0\r")


def test_gardasoft_errors_are_explained(plug):
    with pytest.raises(CaptureError, match="answered RS8,0 with Err 1: a parameter is invalid"):
        GardasoftLeds(link_to(plug("Gardasoft")), {"red": 8})


def test_a_missing_port_is_named(tmp_path):
    with pytest.raises(CaptureError, match=r"leds\.port: cannot open .*ttyNone"):
        SerialLink(str(tmp_path / "ttyNone"), 57600, device="controller", timeout=1)


@pytest.mark.parametrize(("kind", "baud"), [("Arduino", 57600), ("Gardasoft", 115200)])
def test_a_serial_rig_takes_cubes_and_can_be_opened_twice(bench, make_rig, wired, kind, baud):
    import termios

    controller, table = wired(kind)
    first, second = make_rig(leds=table), make_rig(leds=table)
    assert mislabelled(second.take()) == []
    assert bench.state.leds == 0
    _, _, flags, _, speed, _, _ = termios.tcgetattr(controller._slave)
    assert speed == getattr(termios, f"B{baud}")
    assert flags & (termios.CSIZE | termios.PARENB | termios.CSTOPB) == termios.CS8
    with pytest.raises(CaptureError, match="rig is closed"):
        first.take()


def test_camera_lines_switch_and_can_be_inverted(bench, make_rig):
    make_rig().leds.shine({"red": 1, "blue": 1})
    assert bench.state.leds == 0b101
    make_rig(leds=LINES + "active_low = true").leds.shine({"red": 1, "blue": 1})
    assert bench.state.leds == 0b010


def test_closing_switches_off_what_was_lit_by_hand(bench, make_rig):
    with make_rig() as rig:
        rig.leds.shine({"red": 1})
    assert bench.state.leds == 0


def test_one_led_is_shown_no_brighter_than_the_lights_use_it(make_rig, wired):
    controller, table = wired("Gardasoft")
    rig = make_rig(top="lights = ['dim']", leds=table + "\n[mixes]\ndim = { green = 0.3 }")
    controller.take_received()
    rig.show_led("green", seconds=0)
    assert controller.received == b"RS2,0;RS3,30;RS4,0\rRS2,0;RS3,0;RS4,0\r"


def test_a_line_that_the_camera_lacks_is_named(make_rig):
    with pytest.raises(CaptureError, match=r"leds\.channels\.blue: .*Line4, but not Line7"):
        make_rig(leds=LINES.replace("Line3", "Line7"))
