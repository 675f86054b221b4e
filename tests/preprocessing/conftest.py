from functools import cache

import pytest

from palmlib.simulation import Palm


@pytest.fixture(scope="session")
def hand():
    """Return a function from a palm's index and a light to its frame and its true key points."""
    palm = cache(Palm)

    @cache
    def photograph(index=0, light="green", sample=1):
        shot = palm(index).shot(1, sample)
        frame = shot.frame(light)
        frame.flags.writeable = False
        return frame, shot.key_points

    return photograph
