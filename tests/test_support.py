"""The check of levels fails when it should."""

import numpy as np
import pytest

from tests.support import assert_level

UNIFORM = (np.arange(3200) + 0.5) / 3200
STRONG = UNIFORM / 100


@pytest.mark.parametrize(
    ("null", "signal", "at_least", "cause"),
    [
        (UNIFORM / 1.3, STRONG, 0, "level"),
        (UNIFORM * 1.4, STRONG, 1, "level"),
        (np.ones(3200), np.ones(3200), 0, "power"),
        (UNIFORM, UNIFORM, 0, "power"),
    ],
    ids=["liberal", "conservative", "always one", "blind"],
)
def test_a_faulty_test_fails(null, signal, at_least, cause):
    assert_level(UNIFORM, signal=STRONG, at_least=at_least)
    with pytest.raises(AssertionError, match=f"^{cause}"):
        assert_level(null, signal=signal, at_least=at_least)


@pytest.mark.parametrize(
    "changes",
    [
        {"p_values": UNIFORM[::8]},
        {"p_values": []},
        {"levels": [1e-3]},
        {"draws": 999},
        {"within": 2},
        {"signal": STRONG[:3]},
        {"power": 0.05},
    ],
)
def test_a_check_too_weak_to_tell_is_refused(changes):
    with pytest.raises(ValueError, match=r"too few|would pass"):
        assert_level(**{"p_values": UNIFORM, "signal": STRONG} | changes)
