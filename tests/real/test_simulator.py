import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.real


@pytest.mark.parametrize(
    ("light", "name", "folder", "suffix"),
    [("green", "polyu-bmp", "Multispectral_G", "bmp"), ("nir", "polyu-nir", "NIR", "jpg")],
)
def test_simulated_rois_resemble_palms_that_they_were_not_fitted_to(real_set, light, name, folder, suffix):
    realism = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "simulator_realism.py"))
    palms = sorted((real_set(name) / folder).iterdir())
    real = realism["statistics"](realism["read_rois"](palms[len(palms) // 2 :][:30], suffix))
    simulated = realism["statistics"](realism["simulate_rois"](light, 30))
    assert simulated["mean grey"] == pytest.approx(real["mean grey"], rel=0.1)
    for statistic, value in real.items():
        if "%" in statistic or "misalignment" in statistic:
            assert 1 / 1.5 < simulated[statistic] / value < 1.5, statistic
        elif "correlation" in statistic:
            assert simulated[statistic] == pytest.approx(value, abs=0.25), statistic
