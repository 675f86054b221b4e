import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from palmlib.capture.pixels import choose_format, decode
from palmlib.errors import CaptureError


def test_packed_formats_by_hand():
    data = np.array([0x12, 0x34, 0x56, 0xFF], np.uint8)
    assert decode(data, "Mono12p", width=2, height=1, padding=1).tolist() == [[0x412, 0x563]]
    assert decode(data, "Mono12Packed", width=2, height=1).tolist() == [[0x124, 0x563]]


@given(st.binary(min_size=36, max_size=36), st.sampled_from(["Mono12p", "Mono12Packed", "Mono16", "Mono8"]))
def test_decoding_agrees_with_harvesters(content, pixel_format):
    data = np.frombuffer(content, np.uint8)
    formats = pytest.importorskip("harvesters.util.pfnc").Dictionary
    expected = formats.get_proxy(symbolic=pixel_format).expand(data).reshape(3, -1)
    assert np.array_equal(decode(data, pixel_format, width=expected.shape[1], height=3), expected)


@pytest.mark.parametrize(
    ("pixel_format", "width", "message"),
    [("Mono8", 9, "incomplete"), ("Mono12p", 3, "odd width"), ("Mono12", 2, "too large")],
)
def test_what_cannot_be_decoded_is_refused(pixel_format, width, message):
    with pytest.raises(CaptureError, match=message):
        decode(np.full(8, 255, np.uint8), pixel_format, width=width, height=1)


def test_unpacked_formats_are_preferred_and_colour_is_refused():
    assert choose_format(["Mono8", "Mono12p", "Mono10"], None) == "Mono10"
    with pytest.raises(CaptureError, match="BayerRG8"):
        choose_format(["BayerRG8"], None)
