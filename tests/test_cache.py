import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rareweak import cache


def test_the_least_recently_used_entries_go_once_the_bytes_run_out(configure):
    configure(cache_bytes=3_500_000)
    built = []

    def megabyte(key):
        # A view keeps its whole base alive.
        return cache.remember(key, lambda: built.append(key) or {"view": np.zeros(125_000)[:1]})

    for key in "abcadab":
        megabyte(key)
        assert cache.used_bytes() <= 3_500_000
    assert built == list("abcdb")


def test_a_value_larger_than_the_cache_is_returned_but_not_kept(configure):
    configure(cache_bytes=1000)
    assert len(cache.remember("large", lambda: np.zeros(1000))) == 1000
    assert cache.used_bytes() == 0


def test_concurrent_callers_build_once(configure):
    configure(cache_bytes=10_000)
    arrived, built = threading.Barrier(4), []

    def ask(_):
        arrived.wait()
        return cache.remember("shared", lambda: built.append(threading.Event().wait(0.05)) or 7)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [7] * 4
    assert len(built) == 1


def test_a_failed_build_is_tried_again():
    with pytest.raises(ZeroDivisionError):
        cache.remember("fails", lambda: 1 / 0)
    assert cache.remember("fails", lambda: 1) == 1


def test_hits_only_builds_nothing():
    key = object()
    with cache.hits_only(), pytest.raises(cache.MissError):
        cache.remember(key, lambda: 1)
    assert cache.remember(key, lambda: 2) == 2
    with cache.hits_only():
        assert cache.remember(key, lambda: 3) == 2
