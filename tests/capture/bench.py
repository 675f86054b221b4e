"""Build and steer the test camera in producer.c. The capture benchmarks use it too."""

import ctypes
import subprocess
from pathlib import Path

BITS = {"red": 1, "green": 2, "blue": 4, "nir": 8}
LIGHT_BITS = BITS | {"yellow": 3, "magenta": 5, "cyan": 6, "white": 7}
SILENT, INCOMPLETE, UNPLUGGED = 1, 2, 3

LINES = """
[leds]
controller = "camera"
channels = { red = "Line1", green = "Line2", blue = "Line3" }
"""

TRIGGER = ("TriggerSelector", "TriggerMode", "TriggerSource", "TriggerSoftware")
CLOCK = ("TimestampLatch", "TimestampLatchValue")

_OUTPUTS = [f"UserOutput{n}" for n in range(1, 5)]
_FORMATS = {"Mono8": 0x01080001, "Mono10": 0x01100003, "Mono12": 0x01100005, "Mono16": 0x01100007}
REGISTERS = {
    "Width": "Integer",
    "Height": "Integer",
    "PixelFormat": _FORMATS | {"Mono10p": 0x010A0046},
    "PayloadSize": "Integer",
    "AcquisitionStart": "Command",
    "AcquisitionStop": "Command",
    "ExposureTime": (20, 500_000),
    "Gain": (0, 24),
    "TriggerSelector": ["AcquisitionStart", "FrameStart"],
    "TriggerMode": ["Off", "On"],
    "TriggerSource": ["Line0", "Software"],
    "TriggerSoftware": "Command",
    "TimestampLatch": "Command",
    "TimestampLatchValue": "Integer",
    "LineSelector": [f"Line{n}" for n in range(1, 5)],
    "LineMode": ["Input", "Output"],
    "LineSource": ["Off", *_OUTPUTS],
    "LineInverter": "Boolean",
    "UserOutputSelector": _OUTPUTS,
    "UserOutputValue": "Boolean",
}
_DEFAULTS = {
    **dict.fromkeys(["leds", "dead", "ambient"], 0),
    "latency_us": 500,
    "period_us": 2000,
    **dict.fromkeys(["padding", "stale", "fault_after", "fault"], 0),
    **dict.fromkeys(["ignores_exposure", "ignores_trigger_mode", "host_timestamps"], 0),
    "width": 32,
    "height": 24,
}


class _State(ctypes.Structure):
    _fields_ = [*((name, ctypes.c_int64) for name in _DEFAULTS), ("xml", ctypes.c_char * 32768)]


def compile_producer(folder):
    """Compile producer.c into `folder`, and return the .cti file."""
    target = Path(folder) / "bench.cti"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-O1", "-o", target, Path(__file__).with_name("producer.c")], check=True
    )
    return target


class Bench:
    """The test camera in this process, in its default state but for `state` and the features in `without`."""

    def __init__(self, producer, without=(), **state):
        self.producer = producer
        self._library = ctypes.CDLL(str(producer))
        self.state = _State.in_dll(self._library, "bench")
        self.reset(without, **state)

    def reset(self, without=(), **state):
        for name, value in (_DEFAULTS | state).items():
            setattr(self.state, name, value)
        self.state.xml = _description(without).encode()

    def light(self, bits):
        """Switch the LEDs, as an outside controller does."""
        self._library.start_due_exposures()
        self.state.leds = bits

    def rig_file(self, folder, *, top="settle_ms = 0", camera="exposure_ms = 1", leds=LINES):
        path = Path(folder) / "rig.toml"
        camera += "" if "timeout_ms" in camera else "\ntimeout_ms = 30000"  # for busy computers
        path.write_text(f"{top}\n[camera]\nproducer = '{self.producer}'\n{camera}\n{leds}")
        return path


def mislabelled(cube):
    """Return the lights whose frame shows that other LEDs were on."""
    wrong = [light for light, frame in cube.frames.items() if frame.raw[0, 0] != LIGHT_BITS[light]]
    return wrong + ["dark" for dark in cube.darks if dark.raw[0, 0]]


def _description(without):
    nodes = "".join(
        _feature(name, kind, 8 * index)
        for index, (name, kind) in enumerate(REGISTERS.items())
        if name not in without
    )
    guid = "00000000-0000-0000-0000-000000000001"
    return (
        '<?xml version="1.0"?><RegisterDescription xmlns="http://www.genicam.org/GenApi/Version_1_1" '
        'ModelName="bench" VendorName="palmlib" StandardNameSpace="None" SchemaMajorVersion="1" '
        'SchemaMinorVersion="1" SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" '
        f'SubMinorVersion="0" ProductGuid="{guid}" VersionGuid="{guid}">'
        f'<Category Name="Root"/>{nodes}<Port Name="Device"/></RegisterDescription>'
    )


def _feature(name, kind, address):
    body = f"<pValue>{name}Register</pValue>"
    if isinstance(kind, tuple):
        kind, body = "Float", body + "<Min>{}</Min><Max>{}</Max>".format(*kind)
    elif kind == "Command":
        body += "<CommandValue>1</CommandValue>"
    elif not isinstance(kind, str):
        values = kind if isinstance(kind, dict) else {entry: n for n, entry in enumerate(kind)}
        entries = "".join(
            f'<EnumEntry Name="{entry}"><Value>{n}</Value></EnumEntry>' for entry, n in values.items()
        )
        kind, body = "Enumeration", entries + body
    # Cached as written, like many real registers: only a true read-back shows that a write was ignored.
    cache = "WriteThrough" if name == "ExposureTime" else "NoCache"
    return (
        f'<{kind} Name="{name}">{body}</{kind}><IntReg Name="{name}Register"><Address>{address}</Address>'
        f"<Length>8</Length><AccessMode>RW</AccessMode><pPort>Device</pPort><Cachable>{cache}</Cachable>"
        "<Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>"
    )
