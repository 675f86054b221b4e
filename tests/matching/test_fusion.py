import numpy as np
import pytest
from matching.textures import textures

import palmlib as pl
from palmlib.errors import InputError
from palmlib.matching import FusedMatcher, fuse


def cubes(palms, sample=0):
    return {"red": textures(palms, sample), "NIR": textures(palms, sample, light=1)}


def test_rules_by_hand():
    red, nir = np.float32([[1, 4]]), np.float32([[3, 2]])
    assert fuse([red, nir]).tolist() == [[2, 3]]
    assert fuse({"red": red, "nir": nir}, weights=[3, 1]).tolist() == [[1.5, 3.5]]
    assert fuse([red, nir], rule="min").tolist() == [[1, 2]]
    assert fuse([red, nir], rule="max").tolist() == [[3, 4]]
    assert fuse([red], weights=[2]).tolist() == red.tolist() == [[1, 4]]


@pytest.mark.parametrize(
    ("distances", "settings", "message"),
    [
        ([], {}, "at least one"),
        ([[1, 2], [1]], {}, "shape"),
        ([[1], [2]], {"rule": "sum"}, "mean, min, max"),
        ([[1], [2]], {"weights": [1]}, "2 finite weights"),
        ([[1], [2]], {"weights": [2, -1]}, "negative"),
        ([[1], [2]], {"weights": [0, 0]}, "zero"),
        ([[1], [2]], {"weights": [1, 1], "rule": "min"}, "mean"),
    ],
)
def test_bad_settings_are_refused(distances, settings, message):
    with pytest.raises(InputError, match=message):
        fuse(distances, **settings)


@pytest.mark.parametrize("name", ["compcode", "2dpca", "elastic"])
def test_a_fused_matcher_averages_its_lights(name):
    gallery, probes = cubes(range(4)), cubes(range(3), 1)
    each = []
    for light in gallery:
        single = pl.make_matcher(name).fit(gallery[light])
        each.append(single.distances(single.transform(probes[light]), single.transform(gallery[light])))
    fused = FusedMatcher(["red", "nir"], pl.make_matcher(name)).fit(gallery)
    asked, enrolled = fused.transform(probes | {"blue": None}), fused.transform(gallery)
    distances = fused.distances(asked, enrolled)
    assert np.allclose(distances, np.mean(each, axis=0))
    assert fused.distances(asked[1:2], enrolled[2:3]).item() == pytest.approx(distances[1, 2])


def test_incomplete_cubes_are_refused():
    fused, rois = FusedMatcher(["red", "nir"], "compcode"), textures([0, 1])
    for given, message in ({"red": rois}, "nir"), ({"red": rois, "nir": rois[:1]}, "counts"), (rois, "dict"):
        with pytest.raises(InputError, match=message):
            fused.transform(given)
    red = FusedMatcher("red", "compcode").transform({"red": rois})
    with pytest.raises(InputError, match="red, nir"):
        fused.distances(red, red)
    with pytest.raises(InputError, match="twice"):
        FusedMatcher(["nir", "IR"], "compcode")
