import os
import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matching.textures import textures

import palmlib as pl
from palmlib.errors import InputError
from palmlib.matching import ElasticMatcher
from palmlib.matching.elastic import cascade, features, poses, template, tiles, warping
from palmlib.matching.elastic.cosine import cosine
from palmlib.matching.elastic.features import AMPLITUDE

MATCHER = ElasticMatcher()
ROIS = textures(range(8))
Y, X = np.mgrid[:128, :128] / 128 - 0.5
STRANGER = 0.75  # no two textures are nearer


@pytest.fixture(scope="module")
def gallery():
    return MATCHER.transform(ROIS)


def grey(picture):
    return np.rint(picture).clip(0, 255).astype(np.uint8)


def moved(roi, degrees=0.0, scale=1.0, right=0.0, down=0.0):
    matrix = cv2.getRotationMatrix2D((63.5, 63.5), degrees, scale) + np.array([[0, 0, right], [0, 0, down]])
    return cv2.warpAffine(roi, matrix, roi.shape)


def against(gallery, roi):
    return MATCHER.distances(MATCHER.transform(roi), gallery)[0]


def assert_finds_first(gallery, roi, within):
    distances = against(gallery, roi)
    assert distances[0] < within
    assert distances[1:].min() > STRANGER


def test_a_picture_is_nearest_to_itself_then_to_its_palm(gallery):
    assert np.diag(MATCHER.distances(gallery, gallery)).max() < 0.01
    distances = MATCHER.distances(MATCHER.transform(textures(range(8), sample=1)), gallery)
    assert distances.dtype == np.float32
    assert np.diag(distances).max() < 0.3
    assert distances[~np.eye(8, dtype=bool)].min() > STRANGER
    assert distances.max() <= 1


@given(st.floats(-12, 12), st.floats(0.88, 1.12), st.floats(-10, 10), st.floats(-10, 10))
def test_turned_scaled_and_shifted_probes_are_found(gallery, degrees, scale, right, down):
    assert_finds_first(gallery, moved(ROIS[0], degrees, scale, right, down), within=0.5)


def test_bent_probes_are_found(gallery):
    x, y = 128 * X + 64 + 20 * Y**2, 128 * Y + 64 + 16 * X * Y
    bent = cv2.remap(ROIS[0], x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)
    assert_finds_first(gallery, bent, within=0.3)


def test_light_and_contrast_hardly_matter(gallery):
    assert_finds_first(gallery, grey(0.2 * ROIS[0] * (1 + X) + 60 + 30 * Y), within=0.15)


@pytest.mark.parametrize("level", [0, 255])
def test_a_partly_covered_palm_is_found_from_either_side(gallery, level):
    covered = np.where(X > 0.1, level, ROIS[0]).astype(np.uint8)
    assert_finds_first(gallery, covered, within=0.45)
    assert MATCHER.distances(gallery[:1], MATCHER.transform(covered)).item() < 0.45


@pytest.mark.parametrize(
    "blank",
    [
        0 * X,
        0 * X + 255,
        128 + 100 * X,
        200 - 200 * (X**2 + Y**2),
        np.where(np.maximum(X, Y) < -0.15, ROIS[0], 0),
    ],
    ids=["black", "white", "slope", "vignette", "mostly covered"],
)
def test_nothing_to_see_is_far_from_everything(gallery, blank):
    both = np.concatenate([MATCHER.transform(grey(blank)), gallery])
    distances = MATCHER.distances(both, both)
    assert (distances[0] == 1).all()
    assert (distances[:, 0] == 1).all()


@pytest.mark.parametrize("shared", ["slope", "vignette", "outline", "cover"])
def test_shared_shading_or_cover_does_not_make_strangers_alike(shared):
    noise = np.random.default_rng(0).normal(0, 1.5, ROIS.shape)
    pictures = {
        "slope": 128 + 150 * X + noise,
        "vignette": 200 - 200 * (X**2 + Y**2) + noise,
        "outline": 60 + 120 * (X > 0) + noise,
        "cover": np.where(Y > 0, 0, ROIS),
    }
    templates = MATCHER.transform(grey(pictures[shared]))
    assert MATCHER.distances(templates, templates)[~np.eye(8, dtype=bool)].min() > STRANGER


def test_a_distance_does_not_depend_on_the_rest_of_the_call():
    rois = np.concatenate([textures(range(35)), textures(range(35), sample=1)])  # more than one task
    templates = MATCHER.transform(rois)
    whole = MATCHER.distances(templates, templates)
    np.testing.assert_array_equal(MATCHER.transform(rois[66]), templates[66:67])
    np.testing.assert_array_equal(MATCHER.distances(templates[::-9], templates[::-2]), whole[::-9, ::-2])
    for probe, enrolled in [(0, 35), (69, 34), (3, 68)]:
        assert MATCHER.distances(templates[[probe]], templates[[enrolled]]) == whole[probe, enrolled]


def test_gates_leave_genuine_distances_as_they_are(gallery):
    prepared = cascade.prepare(gallery)
    for row, probe in enumerate(MATCHER.transform(textures(range(8), sample=2))):
        gated, warps = cascade.compare(probe, prepared, cascade.Gates())
        assert len(warps) == 1
        assert gated[row] == cascade.compare(probe, prepared, cascade.NO_GATES)[0][row]


def test_align_undoes_a_known_motion():
    aligned = MATCHER.align(moved(ROIS[0], 9, 1.07, 5, -6), ROIS[0])
    middle = np.s_[24:-24, 24:-24]
    assert np.corrcoef(aligned[middle].ravel(), ROIS[0][middle].ravel())[0, 1] > 0.95


def test_turning_features_equals_filtering_the_turned_picture():
    picture = features.detail(ROIS[0])
    fine, expected = features.fields(picture)[1], features.fields(np.rot90(picture, -1))[1]
    turned = np.empty(fine.size, np.int8)
    features.turn(fine.ravel().view(np.int32), features.FINE.orders, np.pi / 2, turned)
    assert abs(np.rot90(turned.reshape(fine.shape), -1, (1, 2)).astype(int) - expected).mean() < 0.5


def test_the_search_of_poses_equals_a_naive_one(gallery):
    lattice = poses.lattice()
    signs = poses.turned_signs(template.probe_fields(gallery[0])[0], lattice.angles)
    theirs = np.unpackbits(gallery[:, template.POSE_SIGNS].view(np.uint8), axis=1, bitorder="little")
    expected = []
    for (view, top, left), turn, prior in zip(lattice.corners, lattice.turns, lattice.priors, strict=True):
        cells = signs[turn, lattice.samples[view].T[top : top + 32 : 2, left : left + 32 : 2]]
        bits = np.unpackbits(cells.reshape(-1, 1), axis=1, bitorder="little").astype(int)
        own, trusted = bits[:, :2].ravel(), bits[:, 4:6].ravel()
        expected.append(np.where(theirs == own, 1, -1) @ trusted / np.sqrt(trusted.sum() + 64) - prior)
    scores, chosen = poses.best_poses(signs, poses.pack(gallery), len(gallery))
    np.testing.assert_allclose(scores, np.max(expected, axis=0), rtol=0.01, atol=0.02)
    np.testing.assert_allclose(lattice.affines[chosen[0]], [[0, 1, 0], [0, 0, 1]], atol=1e-6)


def test_tiles_and_blocks_recover_a_shift(gallery):
    fields = template.probe_fields(MATCHER.transform(moved(ROIS[0], right=4, down=-2))[0])
    identity, first = np.array([[[0, 1, 0], [0, 0, 1]]], np.float32), np.zeros(1, np.intp)
    expected = identity + np.array([[4, 0, 0], [-2, 0, 0]]) / 64
    words = tiles.probe_words(poses.turned_signs(fields[0], np.zeros(1)), np.zeros(1))
    affine = identity.copy()
    tiles.settle(tiles.tiling(), words, np.zeros(1, np.uint8), tiles.gallery_words(gallery), first, affine)
    np.testing.assert_allclose(affine, expected, atol=0.3 / 64)
    for level, field in zip(warping.levels(), fields, strict=True):
        warp = np.pad(identity, ((0, 0), (0, 0), (0, warping.TERMS - 3)))
        warping.improve(level, field, gallery, first, warp)
        np.testing.assert_allclose(warp[..., :3], expected, atol=0.5 / 64)


def test_empty_calls_and_pickling(gallery):
    nothing = MATCHER.transform(ROIS[:0])
    assert MATCHER.distances(nothing, gallery).shape == (0, 8)
    assert pickle.loads(pickle.dumps(MATCHER)).distances(gallery, nothing).shape == (8, 0)


def test_bad_input_is_named(gallery):
    for wrong in (ROIS, gallery[0], gallery[:, :-1], pl.make_matcher("compcode").transform(ROIS)):
        with pytest.raises(InputError, match="elastic matcher's transform"):
            MATCHER.distances(gallery, wrong)
    with pytest.raises(InputError, match="one probe"):
        MATCHER.align(ROIS, ROIS[0])
    with pytest.raises(InputError, match="flat or mostly covered"):
        MATCHER.align(0 * ROIS[0], ROIS[0])


def test_damaged_templates_give_distances_in_range(gallery):
    junk = np.random.default_rng(0).integers(-128, 128, gallery.shape, np.int8)
    both = np.concatenate([junk, gallery])
    distances = MATCHER.distances(both, both)
    assert ((distances >= 0) & (distances <= 1)).all()


def test_a_plain_processor_gives_the_same_distances(tmp_path):
    rois = np.concatenate([ROIS, [moved(roi, 8, 1.05, 3, -4) for roi in ROIS]])
    np.save(tmp_path / "rois.npy", rois)
    script = (
        "import numpy as np, palmlib as pl; m = pl.make_matcher(); t = m.transform(np.load('rois.npy'));"
        "np.save('distances.npy', m.distances(t, t))"
    )
    plain = {**os.environ, "NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=plain, check=True)
    templates = MATCHER.transform(rois)
    np.testing.assert_allclose(
        np.load(tmp_path / "distances.npy"), MATCHER.distances(templates, templates), atol=0.01
    )


@given(st.integers(0, 2**32 - 1), st.floats(-0.4, 0.4), st.booleans())
def test_the_cosine_is_that_of_complex_numbers(seed, angle, strongest):
    rng = np.random.default_rng(seed)
    responses = np.exp(2j * np.pi * rng.random((2, 512, 2))) * AMPLITUDE / np.sqrt(2)
    if strongest:  # the most that a 16-bit lane must hold
        responses[:] = AMPLITUDE * np.exp(0.25j * np.pi), 0
    else:
        responses[rng.random((2, 512)) < 0.2] = 0
    own, theirs = responses = responses.round()
    both = own.any(axis=1) & theirs.any(axis=1)
    own, theirs = own[both] * np.exp(1j * angle * np.array([2, 4])), theirs[both]
    expected = np.vdot(own, theirs).real / np.linalg.norm(own) / np.linalg.norm(theirs)
    features = responses.view(float).astype(np.int8)
    found = cosine(features[0], 0, features[1].ravel().view(np.int32), (2, 4), angle)
    assert found == pytest.approx((expected, both.mean()), abs=1e-5)
