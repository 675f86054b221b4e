import pytest

import palmlib as pl
from palmlib.evaluation import sweep_cu

pytestmark = pytest.mark.real


def test_the_primaries_come_within_a_quarter_point_of_table_one(real_set):
    table = sweep_cu(pl.load(real_set("polyu-ms")), ["red", "green", "blue"]).table()
    beside = table.merge(pl.published.illumination_table())
    assert set(beside.total) == {9000}
    assert (beside.accuracy - beside.published).abs().max() < 0.25


@pytest.mark.parametrize(
    ("name", "palms", "images"), [("polyu-nir", 500, 6000), ("polyu-bmp", 10, 240), ("tongji", 600, 12000)]
)
def test_the_sets_load_whole(real_set, name, palms, images):
    data = pl.load(real_set(name))
    assert (len(data.palms), len(data), data.sessions) == (palms, images, [1, 2])
    assert data.gaps().empty and data.duplicates().empty
