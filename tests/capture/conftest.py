import shutil
import sys

import pytest
from capture.bench import Bench, compile_producer

from palmlib.capture import open_rig


@pytest.fixture(scope="session")
def producer(tmp_path_factory):
    pytest.importorskip("harvesters")
    if not shutil.which("cc") or sys.platform == "win32":
        pytest.skip("no POSIX C compiler (cc) to build the test GenTL producer")
    return compile_producer(tmp_path_factory.mktemp("producer"))


@pytest.fixture(autouse=True)
def no_installed_producers(monkeypatch):
    """A maker's GigE producer would broadcast on the network."""
    monkeypatch.delenv("GENICAM_GENTL64_PATH", raising=False)


@pytest.fixture
def bench(producer):
    return Bench(producer)


@pytest.fixture
def make_rig(bench, tmp_path):
    """Return a function that opens a rig on the test camera, from the parts of a rig file."""
    opened = []

    def make(**parts):
        opened.append(open_rig(bench.rig_file(tmp_path, **parts)))
        return opened[-1]

    yield make
    for rig in opened:
        rig.close()


@pytest.fixture
def plug():
    """Return a function that starts a played controller, named by its class in controllers.py."""
    pytest.importorskip("pty")
    from capture import controllers

    started = []

    def start(kind, *args, **options):
        started.append(getattr(controllers, kind)(*args, **options))
        return started[-1]

    yield start
    for controller in started:
        controller.unplug()


@pytest.fixture
def wired(bench, plug):
    """Return a function that wires a played controller to the test camera's LEDs, and gives its table."""

    def wire(kind):
        def switch(outputs):
            bench.light(sum(bit for bit, output in ((1, 2), (2, 3), (4, 4)) if outputs.get(output)))

        controller = plug(kind, switch)
        table = f"""[leds]
            controller = "{"firmata" if kind == "Arduino" else "gardasoft"}"
            port = "{controller.port}"
            timeout_ms = 30000
            channels = {{ red = 2, green = 3, blue = 4 }}"""
        return controller, table

    return wire
