import math

import numpy as np
import pytest
from hypothesis import settings

import rareweak
from rareweak import cache

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.support")


@pytest.fixture
def rng():
    return np.random.default_rng(2018)


@pytest.fixture
def configure():
    """`rareweak.configure`, undone afterwards."""
    yield rareweak.configure
    rareweak.configure(threads=2, cache_bytes=cache.DEFAULT_BYTES, max_seconds=math.inf)
