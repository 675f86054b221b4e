import numpy as np
import pytest

from palmlib.errors import InputError
from palmlib.simulation import Sensor


def expose(radiance, exposure=1.0, **settings):
    return Sensor(**settings).expose(radiance, exposure=exposure, rng=np.random.default_rng(0))


@pytest.mark.parametrize("level", [0.02, 0.3, 0.8])
def test_noise_follows_the_photon_transfer_curve(level):
    frame = expose(np.full((200, 200), level / 2), exposure=2, bit_depth=16, full_well=10_000, read_noise=20)
    electrons = frame / 65535 * 10_000
    assert electrons.mean() == pytest.approx(level * 10_000, rel=0.005)
    assert electrons.var() == pytest.approx(level * 10_000 + 20**2, rel=0.03)


@pytest.mark.parametrize(("bits", "dtype"), [(8, np.uint8), (12, np.uint16), (16, np.uint16)])
def test_too_much_light_saturates_at_the_bit_depth(bits, dtype):
    frame = expose(np.ones((8, 8)), exposure=1e6, bit_depth=bits)
    assert frame.dtype == dtype
    assert (frame == 2**bits - 1).all()


def test_darkness_does_not_wrap_round():
    assert expose(np.zeros((100, 100))).max() <= 2


def test_a_line_spreads_by_the_blur():
    scene = np.zeros((9, 41))
    scene[:, 20] = 1
    profile = expose(scene, bit_depth=16, blur=2, full_well=1e12, read_noise=0)[4] / 65535
    assert profile.sum() == pytest.approx(1, abs=0.001)
    assert profile @ (np.arange(41) - 20) ** 2 == pytest.approx(4, rel=0.02)


def test_the_scene_is_left_untouched():
    scene = np.full((8, 8), 0.5, np.float32)
    expose(scene, blur=0)
    assert (scene == 0.5).all()


@pytest.mark.parametrize(
    "setting", [{"bit_depth": 7}, {"bit_depth": 17}, {"blur": -1}, {"full_well": 0}, {"exposure": np.inf}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        expose(np.ones((4, 4)), **setting)


@pytest.mark.parametrize("scene", [np.ones(4), np.ones((0, 4)), -np.ones((4, 4)), np.full((4, 4), np.nan)])
def test_impossible_scenes_are_refused(scene):
    with pytest.raises(InputError, match="radiance"):
        expose(scene)
