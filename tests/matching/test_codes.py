import itertools
import pickle

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matching.textures import textures
from scipy import ndimage

import palmlib as pl
from palmlib.errors import InputError
from palmlib.matching import MATCHERS, CompCode, ElasticMatcher, Index, TextureCode, bitplanes, texture

CODES = ["palmcode", "compcode", "ordinal", "rloc", "bocv"]
each_code = pytest.mark.parametrize("name", CODES)


def sampled(roi, weights):
    return ndimage.correlate(roi.astype(float), weights, mode="mirror")[2::4, 2::4]


def turned(degrees, radius=17):
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return x * cos + y * sin, -x * sin + y * cos


def gabor_responses(roi):
    """Kong and Zhang's filter in their own terms, with our elongation in place of their 2."""
    omega = 2 * np.pi / 14.1
    kappa = 4.85 * omega
    responses = []
    for x, y in map(turned, range(0, 180, 30)):
        envelope = np.exp(-(omega**2) / (2 * kappa**2) * (x**2 + (y / 1.92) ** 2))
        gabor = envelope * (np.cos(omega * x) - np.exp(-(kappa**2) / 2))
        responses.append(sampled(roi, (gabor - gabor.mean()) / np.linalg.norm(gabor)))
    return np.array(responses)


def naive_code(name, roi):
    if name == "palmcode":
        x, y = turned(45, 8)
        gabor = np.exp(-(x**2 + y**2) / (2 * 5.6179**2)) * np.exp(2j * np.pi * 0.0916 * x)
        gabor -= gabor.mean()
        return np.array([sampled(roi, gabor.real), sampled(roi, gabor.imag)]) >= 0
    if name == "ordinal":
        bars = {a: np.exp(-((turned(a)[0] / 3) ** 2) - (turned(a)[1] / 9) ** 2) for a in range(0, 180, 30)}
        return np.array([sampled(roi, bars[a]) > sampled(roi, bars[a + 90]) for a in (0, 30, 60)])
    if name == "bocv":
        return gabor_responses(roi) < 0
    if name == "compcode":
        table = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1], [0, 1, 1], [0, 0, 1]], bool)
        return table[gabor_responses(roi).argmin(axis=0)].transpose(2, 0, 1)
    bars = np.zeros((6, 16, 16))
    for k, row in itertools.product(range(6), range(16)):
        steep = k in (0, 1, 5)
        slope = -np.tan(k * np.pi / 6 if steep else np.pi / 2 - k * np.pi / 6)
        first = round(6 + slope * (row - 7.5))
        (bars[k] if steep else bars[k].T)[row, first : first + 4] = 1
    return np.argmin([sampled(roi, bar) for bar in bars], axis=0) == np.arange(6)[:, None, None]


def moved(array, down, right):
    return ndimage.shift(array.astype(int), [0] * (array.ndim - 2) + [down, right], order=0)


def naive_distance(code, probe, enrolled):
    (a, a_valid), (b, b_valid) = code.planes(probe), code.planes(enrolled)
    cross = ndimage.generate_binary_structure(2, 1)[None]
    a_area, b_area = ndimage.binary_dilation(a & a_valid, cross), ndimage.binary_dilation(b & b_valid, cross)
    best = 1
    for shift in itertools.product(range(-code.reach, code.reach + 1), repeat=2):
        both = (moved(a_valid, *shift) & b_valid) == 1
        if both.mean() < 0.25:
            continue
        if isinstance(code, MATCHERS["rloc"]):
            hits = moved(a, *shift) & b_area, moved(a_area, *shift) & b
            share = 1 - max(hit.sum(axis=0)[both].mean() for hit in hits)
        elif isinstance(code, CompCode):
            steps = np.abs(code.picture(probe, shift) - code.picture(enrolled))[both] * 6
            share = np.minimum(steps, 6 - steps).mean() / 3
        else:
            share = (moved(a, *shift) != b)[:, both].mean()
        best = min(best, 0.5 + (share - 0.5) * np.sqrt(min(1, both.mean() / 0.75)))
    return best


@each_code
def test_bits_follow_the_paper(name):
    code, roi = pl.make_matcher(name), textures([0])[0]
    bits, valid = code.planes(code.transform(roi)[0])
    assert valid.all()
    assert (bits == naive_code(name, roi)).mean() >= (1 if name == "rloc" else 0.97)


@given(st.sampled_from(CODES), st.integers(0, 3), st.integers(0, 110), st.integers(0, 110))
def test_distances_equal_a_naive_count(name, reach, covered_rows, covered_columns):
    code = pl.make_matcher(name, reach=reach)
    probe, gallery = textures([0], 1), textures([0, 1])
    probe[:, :covered_rows] = 255
    gallery[0, :, :covered_columns] = 0
    probes, gallery = code.transform(probe), code.transform(gallery)
    expected = [naive_distance(code, probes[0], enrolled) for enrolled in gallery]
    assert code.distances(probes, gallery)[0] == pytest.approx(expected, abs=1e-6)


@each_code
def test_a_pair_does_not_depend_on_the_call(name, monkeypatch):
    code, rois = pl.make_matcher(name), textures(range(150))
    rois[::13, :50] = 255
    templates = code.transform(rois)
    whole = code.distances(templates, templates)
    assert whole.dtype == np.float32
    assert np.array_equal(whole, whole.T)
    for p, g in (0, 1), (1, 2), (13, 149), (149, 26):
        assert code.distances(code.transform(rois[p]), code.transform(rois[g])).item() == whole[p, g]
    monkeypatch.setattr(texture, "_TILE", (40, 70))
    monkeypatch.setattr(texture, "_ROIS_A_TASK", 50)
    with joblib.parallel_config(n_jobs=2):
        assert np.array_equal(code.distances(code.transform(rois), templates), whole)


@each_code
def test_the_same_palm_is_nearest_at_any_brightness(name):
    code = pl.make_matcher(name)
    gallery = code.transform(textures(range(8)))
    distances = code.distances(code.transform(textures(range(8), 1) * 0.3 + 40), gallery)
    assert distances.diagonal().max() < distances[~np.eye(8, dtype=bool)].min()
    assert not code.distances(gallery, gallery).diagonal().any()


@each_code
def test_pictures_without_texture_match_nothing(name):
    code, ramp = pl.make_matcher(name), np.tile(np.arange(128), (128, 1))
    speck = np.full((128, 128), 255)
    speck[50:70, 50:70] = textures([0])[0, 50:70, 50:70]
    junk = code.transform([ramp * 0, ramp * 0 + 255, ramp * 0 + 77.3, ramp, ramp * 0.7 + 20, ramp.T, speck])
    assert (code.distances(junk, np.concatenate([junk, code.transform(textures([0]))])) == 1).all()


@each_code
def test_a_shared_saturated_part_does_not_bring_strangers_close(name):
    code, rois = pl.make_matcher(name), textures(range(12))
    strangers = ~np.eye(12, dtype=bool)
    clean = code.distances(code.transform(rois), code.transform(rois))[strangers]
    rois[:, :64] = 255
    spoilt = code.distances(code.transform(rois), code.transform(rois))[strangers]
    assert spoilt.min() > clean.min() - 0.02


@each_code
def test_best_shift_aligns_the_pictures(name):
    code, roi = pl.make_matcher(name), textures([3])[0]
    probe, enrolled = code.transform([roi, np.roll(roi, (4, -8), axis=(0, 1))])
    assert code.best_shift(probe, enrolled) == (1, -2)
    aligned = code.picture(probe, (1, -2))
    assert np.isnan(aligned[0]).all() and np.isnan(aligned[:, -2:]).all()
    assert np.array_equal(aligned[7:-7, 7:-7], code.picture(enrolled)[7:-7, 7:-7])


def test_templates_of_another_matcher_are_refused():
    code, rois = pl.make_matcher("compcode"), textures([0, 1])
    own = code.transform(rois)
    others = [pl.make_matcher("ordinal"), CompCode(sigma=4), pl.make_matcher("2dpca").fit(rois)]
    for foreign in [*(other.transform(rois) for other in others), rois, own[0]]:
        for pair in (own, foreign), (foreign, own):
            with pytest.raises(InputError, match="templates"):
                code.distances(*pair)
    assert CompCode(reach=3).distances(own, own)[0, 0] == 0


@each_code
def test_no_rois_give_no_rows(name):
    code = pl.make_matcher(name)
    none, one = code.transform(np.empty((0, 128, 128), np.uint8)), code.transform(textures([0]))
    assert (code.distances(none, one).shape, code.distances(one, none).shape) == ((0, 1), (1, 0))


def test_names_and_settings_are_checked():
    assert isinstance(pl.make_matcher(), ElasticMatcher)
    assert pl.make_matcher(" CompCode", reach=1).reach == 1
    with pytest.raises(InputError, match="palmcode, compcode"):
        pl.make_matcher("compcod")
    with pytest.raises(InputError, match=r"shifts.*reach, sigma"):
        pl.make_matcher("compcode", shifts=3)
    for setting in {"reach": -1}, {"reach": 1.5}, {"reach": 99}, {"sigma": np.nan}, {"wavelength": "14"}:
        with pytest.raises(InputError, match=next(iter(setting))):
            pl.make_matcher("compcode", **setting)


class Upright(TextureCode):
    def bits(self, responses):
        return responses[:, :1] < responses[:, 3:4]


def test_a_new_code_needs_only_its_bits(monkeypatch):
    monkeypatch.setitem(MATCHERS, "Upright", Upright)
    code = pl.make_matcher("upright")
    probe, enrolled = code.transform(textures([0, 1]))
    copied = pickle.loads(pickle.dumps(code))
    expected = naive_distance(code, probe, enrolled)
    assert copied.distances(probe[None], enrolled[None]).item() == pytest.approx(expected)
    monkeypatch.setattr(Upright, "bits", lambda self, responses: responses)
    with pytest.raises(InputError, match="booleans"):
        Upright().transform(textures([0]))


def test_coarse_to_fine_search_finds_what_exhaustive_search_finds(monkeypatch):
    code = pl.make_matcher("compcode")
    rois = textures(range(700))
    turns = [rois, rois[:, ::-1], rois[:, :, ::-1], rois[:, ::-1, ::-1]]
    gallery = code.transform(np.concatenate(turns + [turn.swapaxes(1, 2) for turn in turns]))
    asked = textures(range(0, 700, 17), 1)
    asked[0], asked[1, :60] = 0, 255
    probes = code.transform(asked)
    expected = Index(code, gallery).nearest(probes, 3)
    index, seen, compare = code.index(gallery), [], bitplanes.compare

    def counting(probes, packed, shifts):
        seen.append(len(probes) * len(packed.order) * len(packed.rows))
        return compare(probes, packed, shifts)

    monkeypatch.setattr(bitplanes, "compare", counting)
    rows, distances = index.nearest(probes, 3)
    assert np.array_equal(rows[:, 0], expected[0][:, 0])
    assert np.array_equal(distances[:, 0], expected[1][:, 0])
    assert (np.diff(distances) >= 0).all()
    assert sum(seen) < 0.6 * len(probes) * len(gallery) * 32
