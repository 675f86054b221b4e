import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_set():
    """Return a function from a real set's name to its folder under $PALM_DATA."""
    root = Path(os.environ.get("PALM_DATA", "~/palm-data")).expanduser()

    def find(name):
        if not (root / name).is_dir():
            pytest.skip(f"{name} is not under $PALM_DATA")
        return root / name

    return find
