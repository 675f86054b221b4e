import subprocess
import sys

import palmlib as pl


def test_the_command_starts_without_the_heavy_libraries():
    heavy = {"numba", "pandas", "cv2", "matplotlib", "scipy"}
    code = f"import sys, palmlib.cli; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_every_public_name_loads():
    assert all(getattr(pl, name) is not None for name in pl.__all__)
