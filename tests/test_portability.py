"""palmlib on other machines: without AVX-512, installed read-only, and spread over processes."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pytest

import palmlib as pl
from palmlib.compiled import has_avx512
from palmlib.evaluation import sweep_cu
from palmlib.parallel import parallel_map


def answers(rois, frame):
    """Return results that pass through the kernels of each part."""
    data = pl.Dataset.from_arrays(rois, np.arange(len(rois)) // 8, session=np.arange(len(rois)) // 4 % 2 + 1)
    spoilt = rois.copy()
    spoilt[0, :40] = 255  # takes the masked paths
    found = {"sweep": sweep_cu(data).correct["unknown"], "roi": pl.extract_roi(frame)}
    found["quality"] = pl.assess(rois[:4])[["qm", "qn", "qh", "utility"]].to_numpy()
    for name in "2dpca", "compcode", "elastic":
        matcher = pl.make_matcher(name).fit(rois)
        templates = matcher.transform(spoilt)
        found[name] = matcher.distances(templates[:9], templates)
    return found | {"avx512": has_avx512()}


@pytest.fixture(scope="module")
def data():
    return pl.simulate(9, samples=4, lights="nir")


def test_kernels_are_right_on_a_generic_processor(data, tmp_path):
    given = {"rois": data.rois(), "frame": pl.simulate(1, sessions=1, samples=1, lights="nir").frames()[0]}
    np.savez(tmp_path / "given.npz", **given)
    generic = os.environ | {"NUMBA_CPU_NAME": "generic"}
    with subprocess.Popen([sys.executable, __file__], cwd=tmp_path, env=generic) as child:
        ours = answers(**given)
    assert child.returncode == 0
    with np.load(tmp_path / "answers.npz") as theirs:
        assert not theirs["avx512"]
        # Without fused multiply-add, last digits differ, and a near tie may fall the other way.
        np.testing.assert_array_equal(theirs["sweep"], ours["sweep"])
        np.testing.assert_allclose(theirs["roi"], ours["roi"], atol=1)
        np.testing.assert_allclose(theirs["quality"], ours["quality"], rtol=0.01)
        np.testing.assert_allclose(theirs["2dpca"], ours["2dpca"], rtol=1e-4, atol=0.1)
        np.testing.assert_allclose(theirs["compcode"], ours["compcode"], atol=0.002)
        np.testing.assert_allclose(theirs["elastic"], ours["elastic"], atol=0.02)


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_a_read_only_install_works(tmp_path, home_is_writable):
    package = tmp_path / "site" / "palmlib"
    shutil.copytree(Path(pl.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root, but a file where the folder would be stops everyone.
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    home = tmp_path / "home"
    (home.mkdir if home_is_writable else home.touch)()
    variables = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    variables |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(home))
    script = (
        "import numpy, palmlib as pl; print(pl.__file__, round(pl.standardize(9 * numpy.eye(128)).std()))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=package.parent, env=variables, text=True
    )
    assert printed.strip() == f"{package / '__init__.py'} 20"
    assert sys.platform == "win32" or any(home.rglob("*.nbi")) == home_is_writable


class Gallery:
    """Counts how often it is sent to another process."""

    sent = 0

    def __reduce__(self):
        Gallery.sent += 1
        return int, (100,)


def test_a_cluster_is_sent_shared_data_once():
    from dask.distributed import Client

    cluster = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, joblib.parallel_config(backend="dask", n_jobs=2):
        sums = list(parallel_map(partial(np.add, Gallery()), range(20)))
    assert sums == list(range(100, 120))
    assert Gallery.sent <= 2


if __name__ == "__main__":
    np.savez("answers.npz", **answers(**np.load("given.npz")))
