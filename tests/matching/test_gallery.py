import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matching.textures import textures

import palmlib as pl
from palmlib.errors import DataError, InputError, ProtocolError
from palmlib.matching import CompCode, FusedMatcher, Gallery, Index, Matcher
from palmlib.matching.calibration import REFERENCE_TAILS, open_set_threshold

IDS = ["007", "7", "=1+1", "../x", "掌纹", *map(str, range(105, 130))]
FLAT = np.full((1, 128, 128), 128, np.uint8)


def enrolled(matcher="compcode", **settings):
    return Gallery(matcher, **settings).enroll(textures(range(30)), IDS)


class Points(Matcher):
    """Templates are points in space."""

    def transform(self, rois):
        return rois

    def distances(self, probes, gallery):
        return np.float32(np.linalg.norm(probes[:, None] - gallery, axis=2))


@given(st.lists(st.integers(0, 5), min_size=3, max_size=20), st.integers(1, 3))
def test_nearest_is_a_stable_sort(places, k):
    rows, distances = Index(Points(), np.array(places)[:, None]).nearest(np.array([[2]]), k)
    expected = sorted((abs(place - 2), row) for row, place in enumerate(places))[:k]
    assert list(zip(distances[0], rows[0], strict=True)) == expected


@pytest.mark.parametrize("palms", [30, 400])
def test_the_calibrated_threshold_keeps_its_rate(palms):
    rng = np.random.default_rng(0)
    points, strangers = rng.normal(size=(palms, 40)), rng.normal(size=(2000, 40))
    threshold = open_set_threshold(Points(), points, np.arange(palms), 0.02)
    nearest = np.concatenate(
        [Points().distances(part, points).min(axis=1) for part in np.split(strangers, 20)]
    )
    assert (nearest < threshold).mean() <= 0.02
    assert threshold > 0.6 * np.quantile(nearest, 0.02)


@pytest.mark.parametrize("name", ["compcode", None])
def test_enrolled_palms_are_named_and_strangers_are_not(name):
    found = enrolled(name).identify(np.concatenate([textures(range(60), 1), FLAT]))
    assert found["palm"][:30].tolist() == IDS
    assert found["palm"][30:].isna().all()
    assert found["status"].tolist() == ["identified"] * 30 + ["not enrolled"] * 30 + ["no texture"]


def test_a_flat_picture_is_nobody_even_to_a_subspace_matcher():
    gallery = enrolled(pl.make_matcher("2dpca").fit(textures(range(30))), threshold=np.inf)
    assert gallery.identify(FLAT)["status"].tolist() == ["no texture"]


def test_candidates_are_distinct_palms_at_their_nearest_sample():
    gallery, code = enrolled(), CompCode()
    extra = np.concatenate([textures([0], sample) for sample in range(2, 8)])
    table = gallery.enroll(extra, "007").candidates(textures([0, 1], 1), k=3)
    templates = code.transform(np.concatenate([textures(range(30)), extra]))
    distances = code.distances(code.transform(textures([0, 1], 1)), templates)
    distances[:, 0] = distances[:, [0, *range(30, 36)]].min(axis=1)
    order = distances[:, :30].argsort(axis=1, kind="stable")[:, :3]
    assert table["palm"].tolist() == [IDS[row] for row in order.flat]
    assert table["distance"].tolist() == np.take_along_axis(distances, order, 1).ravel().tolist()
    assert table["rank"].tolist() == [1, 2, 3] * 2
    assert len(gallery.candidates(textures([0]), k=99)) == 30
    assert gallery.identify([]).empty and gallery.candidates([]).empty


def test_searches_follow_enrolment_and_removal():
    gallery, probe = enrolled(), textures([40], 1)
    before = gallery.threshold
    assert gallery.identify(probe)["status"].item() == "not enrolled"
    assert gallery.enroll(textures([40])[0], "new").identify(probe)["palm"].item() == "new"
    assert gallery.threshold != before
    assert gallery.remove("new").identify(probe)["status"].item() == "not enrolled"
    assert (gallery.palms, len(gallery), gallery.threshold) == (IDS, 30, before)


@pytest.mark.parametrize("name", REFERENCE_TAILS)
@pytest.mark.parametrize("palms", [1, 8])
def test_a_small_gallery_tells_its_palms_from_strangers(name, palms):
    found = Gallery(name).enroll(textures(range(palms)), IDS[:palms]).identify(textures(range(40), 1))
    assert found["palm"].fillna("").tolist() == IDS[:palms] + [""] * (40 - palms)


def test_one_palm_under_two_ids_is_named_and_spoils_no_threshold():
    twice = enrolled().enroll(textures([1], 2), "again")
    with pytest.warns(UserWarning, match="'7' and 'again' look like one palm"):
        assert twice.threshold == pytest.approx(enrolled().threshold, abs=0.01)


def test_a_small_gallery_of_an_unmeasured_matcher_needs_a_threshold():
    with pytest.raises(ProtocolError, match="empty"):
        Gallery("compcode").identify(textures([0]))
    with pytest.raises(ProtocolError, match="threshold="):
        Gallery(CompCode(reach=5)).enroll(textures([0]), "a").identify(textures([0]))
    fixed = Gallery("compcode", threshold=0.3).enroll(textures([0]), "a")
    assert fixed.identify(textures([0, 1], 1))["status"].tolist() == ["identified", "not enrolled"]


def test_bad_enrolments_add_nothing():
    gallery, rois = enrolled(), textures([50, 51])
    for given_rois, ids, message in [
        (rois, ["a"], "as many"),
        (rois, [1, 2], "text"),
        (rois, 7, "text"),
        (rois, ["a", " "], "empty"),
        ([rois[0], FLAT[0]], ["a", "b"], "ROI 1 .palm 'b'. is flat"),
    ]:
        with pytest.raises(InputError, match=message):
            gallery.enroll(given_rois, ids)
    with pytest.raises(InputError, match="'nobody' is not enrolled"):
        gallery.remove(["007", "nobody"])
    assert gallery.palms == IDS
    for setting in {"fpir": 0}, {"fpir": 1}, {"threshold": np.nan}:
        with pytest.raises(InputError, match=next(iter(setting))):
            Gallery("compcode", **setting)


@pytest.mark.parametrize("name", ["compcode", "rloc", None])
def test_a_saved_gallery_answers_the_same(name, tmp_path):
    gallery, probes = enrolled(name, fpir=0.01), textures(range(25, 35), 1)
    gallery.save(tmp_path / "staff.gallery")
    loaded = Gallery.load(tmp_path / "staff.gallery")
    assert loaded.identify(probes).equals(gallery.identify(probes))
    assert (loaded.palms, loaded.threshold) == (IDS, gallery.threshold)
    assert [path.name for path in tmp_path.iterdir()] == ["staff.gallery"]
    assert os.name == "nt" or (tmp_path / "staff.gallery").stat().st_mode & 0o777 == 0o600


def test_a_file_is_refused_to_another_matcher(tmp_path):
    rois, path = textures(range(30)), tmp_path / "g.npz"
    fitted = pl.make_matcher("pca", energy=1).fit(rois[:8])
    enrolled(fitted, threshold=5).save(path)
    assert Gallery.load(path, fitted).threshold == 5
    for other in None, "compcode", pl.make_matcher("pca", energy=1).fit(rois[8:16]):
        with pytest.raises(InputError, match="enrolled with the matcher 'pca'"):
            Gallery.load(path, other)


def test_a_gallery_of_cubes(tmp_path):
    def cubes(palms, sample):
        return {"red": textures(palms, sample), "nir": textures(palms, sample, light=1)}

    fused = FusedMatcher(["red", "nir"], "compcode")
    Gallery(fused).enroll(cubes(range(30), 0), IDS).save(tmp_path / "g.npz")
    found = Gallery.load(tmp_path / "g.npz", fused).identify(cubes([4, 44], 1))
    assert found["palm"].fillna("").tolist() == ["掌纹", ""]


def test_version_1_opens():
    """The sample holds the textures numbered 0 to 2, and no real palm."""
    gallery = Gallery.load(Path(__file__).with_name("gallery_v1.npz"))
    assert gallery.identify(textures([2, 0, 9], 1))["palm"].fillna("").tolist() == ["=1+1", "007", ""]


def test_unreadable_files_are_named(tmp_path):
    path = tmp_path / "g.npz"
    enrolled().save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    header = json.loads(arrays["header"].tobytes()) | {"version": 2}
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(DataError, match="version 2"):
        Gallery.load(path)
    for content in b"", b"text", whole[: len(whole) // 2]:
        path.write_bytes(content)
        with pytest.raises(DataError, match=r"g\.npz is damaged"):
            Gallery.load(path)
    with pytest.raises(DataError, match="missing"):
        Gallery.load(tmp_path / "missing.npz")
    with pytest.raises(DataError, match="cannot write"):
        enrolled().save(tmp_path / "missing" / "g.npz")


def test_saving_replaces_a_gallery_but_no_other_file(tmp_path):
    enrolled().save(tmp_path / "g.npz")
    enrolled().remove("007").save(tmp_path / "g.npz")
    assert len(Gallery.load(tmp_path / "g.npz")) == 29
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(DataError, match="not a gallery"):
        enrolled().save(tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"
