import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba.typed import List

from rareweak.compiled import piecewise
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, load, store


@kernel
def evaluated(functions, index, x):
    found = np.empty_like(x)
    store(found, 0, piecewise.evaluate(functions, index, load(x, 0, LANES)))
    return found


@given(st.integers(0, 2**32), st.integers(1, 40), st.sampled_from([0, 0.3]))
def test_functions_agree_with_numpy(seed, count, tolerance):
    rng = np.random.default_rng(seed)
    knots = np.cumsum(rng.uniform(0.1, 1, count)) - rng.uniform(0, count)
    values, x = np.cumsum(rng.random(count)), rng.uniform(-25, 25, LANES).astype(np.float32)
    both = [
        piecewise.steps(knots, values),
        piecewise.interpolation(knots, values, float(tolerance)),
    ]
    functions = piecewise.joined(List(both))
    below = np.maximum(np.searchsorted(knots, x) - 1, 0)
    np.testing.assert_allclose(evaluated(functions, 0, x), values[below], rtol=1e-6)
    assert np.abs(evaluated(functions, 1, x) - np.interp(x, knots, values)).max() < tolerance + 1e-4


def test_points_on_a_line_make_one_piece():
    knots = np.arange(30.0)
    assert len(piecewise.interpolation(knots, 2 * knots + 0.01 * (knots % 2), 0.05)) == 3
