import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import palmlib as pl
from palmlib.images import as_rois, find_pictures

GREY = np.add.outer(np.arange(40) * 3, np.arange(60) * 2).astype(np.uint8)
COLOUR = np.dstack([GREY, GREY[::-1], 255 - GREY])


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [(mode, suffix) for mode in ("1", "L", "P", "RGB", "RGBA") for suffix in ("bmp", "png", "tiff")]
    + [("LA", "png"), ("LA", "tiff"), ("L", "jpg"), ("RGB", "jpg"), ("CMYK", "jpg"), ("CMYK", "tiff")],
)
def test_reads_the_grey_that_pillow_shows(tmp_path, mode, suffix):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(COLOUR).convert(mode).save(path)
    with Image.open(path) as shown:
        assert np.abs(pl.read_image(path).astype(int) - np.asarray(shown.convert("L"))).max() <= 2


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff"])
@pytest.mark.parametrize("orientation", [2, 3, 6, 8])
def test_follows_the_exif_orientation(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    picture = Image.fromarray(GREY)
    picture.save(tmp_path / f"a.{suffix}", exif=exif, **({"quality": 98} if suffix == "jpg" else {}))
    picture.info["exif"] = exif.tobytes()
    upright = np.asarray(ImageOps.exif_transpose(picture))
    assert np.abs(pl.read_image(tmp_path / f"a.{suffix}").astype(int) - upright).max() <= 3


def test_transparent_pixels_hide_their_colour(tmp_path):
    alpha = np.where(np.arange(60) < 30, 0, 255) * np.ones((40, 1))
    Image.fromarray(np.dstack([GREY, GREY, GREY, alpha]).astype(np.uint8)).save(tmp_path / "a.png")
    np.testing.assert_array_equal(pl.read_image(tmp_path / "a.png"), np.where(alpha, GREY, 0))


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bits_come_to_the_same_scale(tmp_path, suffix, channels):
    cv2.imwrite(tmp_path / f"a.{suffix}", np.dstack([GREY.astype(np.uint16) * 257] * channels))
    np.testing.assert_allclose(pl.read_image(tmp_path / f"a.{suffix}"), GREY, atol=1e-3)


@pytest.mark.parametrize("depth", [10, 12])
def test_camera_data_in_a_sixteen_bit_file_needs_its_depth(tmp_path, depth):
    cv2.imwrite(tmp_path / "a.png", np.round(GREY / 255 * (2**depth - 1)).astype(np.uint16))
    np.testing.assert_allclose(pl.read_image(tmp_path / "a.png", bit_depth=depth), GREY, atol=0.2)
    with pytest.raises(pl.PalmError, match=r"a\.png.*bit_depth"):
        pl.read_image(tmp_path / "a.png")
    with pytest.raises(pl.PalmError, match="too large for the stated bit depth"):
        pl.read_image(tmp_path / "a.png", bit_depth=depth - 1)


def test_a_float_file_on_zero_to_one_is_scaled(tmp_path):
    cv2.imwrite(tmp_path / "a.tiff", GREY.astype(np.float32) / 255)
    np.testing.assert_allclose(pl.read_image(tmp_path / "a.tiff"), GREY, atol=1e-3)


@pytest.mark.parametrize("suffix", [".bmp", ".png", ".jpg", ".tiff"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.9])
def test_a_truncated_file_is_named(tmp_path, suffix, kept):
    encoded = cv2.imencode(suffix, np.random.default_rng(0).integers(0, 255, (128, 128), np.uint8))[1]
    (tmp_path / f"cut{suffix}").write_bytes(encoded[: int(kept * len(encoded))].tobytes())
    with pytest.raises(pl.PalmError, match=f"cut{suffix}.*truncated"):
        pl.read_image(tmp_path / f"cut{suffix}")


@pytest.mark.parametrize("side", [12_500, 20_000, 100_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path, side):
    encoded = cv2.imencode(".png", GREY)[1].tobytes()
    header = b"IHDR" + struct.pack(">II", side, side) + encoded[24:29]
    (tmp_path / "a.png").write_bytes(
        encoded[:12] + header + struct.pack(">I", zlib.crc32(header)) + encoded[33:]
    )
    with pytest.raises(pl.PalmError, match="limit of 150 megapixels"):
        pl.read_image(tmp_path / "a.png")


def test_system_files_are_skipped_and_other_alphabets_read(write_rois):
    folder = write_rois(["掌纹/é 1.BMP", "__MACOSX/x/._1.bmp", "掌纹/._é 1.bmp", ".trash/1.png"])
    (folder / "Thumbs.db").touch()
    (folder / ".DS_Store").touch()
    (folder / "掌纹/loop").symlink_to(folder)
    assert find_pictures(folder) == ["掌纹/é 1.BMP"]
    assert pl.read_image(folder / "掌纹/é 1.BMP").shape == (128, 128)


@given(st.integers(32, 300))
def test_rois_of_any_size_are_resized(side):
    ramp = np.tile(np.linspace(0, 255, side), (side, 1))
    np.testing.assert_allclose(as_rois([ramp, ramp])[1, 5], np.linspace(0, 255, 128), atol=4.1)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.random.default_rng(0).random((2, 128, 128)), "range 0-1"),
        (np.full((128, 128), np.nan), "NaN"),
        (np.full((128, 128), 3000.0), "range 0-255"),
        (np.zeros((15, 15), np.uint8), "at least 32"),
        (np.zeros((288, 352), np.uint8), "extract_roi"),
        (np.zeros(5), "shape"),
    ],
)
def test_what_is_no_roi_is_refused_with_the_cause(array, cause):
    with pytest.raises(pl.PalmError, match=cause):
        as_rois(array)


@given(st.integers(0, 1000), st.floats(0.1, 1), st.floats(0, 50))
def test_standardizing_removes_brightness_and_contrast(seed, gain, offset):
    roi = np.random.default_rng(seed).integers(0, 200, (128, 128))
    expected = 128 + 20 * (roi - roi.mean()) / roi.std()
    np.testing.assert_allclose(pl.standardize(roi * gain + offset), expected, atol=1e-2)


def test_standardizing_a_flat_roi_gives_no_nan():
    assert (pl.standardize(np.full((2, 128, 128), 7, np.uint8)) == 128).all()
