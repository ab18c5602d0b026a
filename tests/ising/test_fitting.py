import numpy as np
import pytest
from scipy import sparse

from rareweak import InputError, ising, power
from rareweak.ising.fit_kernels import most_correlated
from rareweak.ising.spins import pack
from tests.support import assert_level, assert_levels, european_haplotypes


@pytest.fixture(scope="module")
def chain():
    q = sparse.diags_array([np.tile([0.5, -0.3], 10)[:19]], offsets=[1], shape=(20, 20))
    return ising.from_matrix(q + q.T, field=np.linspace(-0.6, 0.4, 20))


def test_a_fit_recovers_the_model(chain):
    fitted = ising.fit(ising.sample(chain, 20_000, seed=1).samples)
    error = 5 * 1.7 / np.sqrt(20_000)  # 1.7 bounds the spread of an estimate from one row
    assert np.abs((fitted.couplings - chain.couplings).toarray()).max() < error
    assert np.abs(fitted.field - chain.field).max() < error


def test_constant_and_copied_sites_stay_finite(rng):
    coins = rng.integers(2, size=(50, 1))
    fitted = ising.fit(np.hstack([coins, coins, coins * 0, coins * 0 + 1]))
    assert fitted.couplings[0, 1] > 1
    assert np.tanh(fitted.field[2:]) == pytest.approx([-50 / 51, 50 / 51], abs=1e-3)


def test_no_null_is_simulated_from_an_estimate(chain):
    rows = ising.sample(chain, 50, seed=1).samples
    fitted = ising.fit(rows)
    for use in (
        lambda: ising.test(rows[0], fitted),
        lambda: ising.batch(rows, fitted),
        lambda: power.of_ising(fitted, signals=[1], strengths=[1]),
    ):
        with pytest.raises(InputError, match="reference"):
            use()
    assert ising.describe(fitted).critical_values is None
    assert ising.sample(fitted, 2, seed=1).samples.shape == (2, 20)


def test_reference_rows_set_the_floor_and_find_signal(chain):
    panel = ising.sample(chain, 398, seed=1).samples
    found = ising.test(np.ones(20), reference=panel)
    centered = found.statistics["magnetization"]
    assert (centered.method, centered.p_value, centered.at_floor) == ("held_out", 1 / 200, True)
    assert "reference" in found.calibration.assumes


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "required"),
        ({"reference": [[1, 0]] * 3}, "4 rows"),
        ({"reference": [[1]] * 9}, "1 sites"),
    ],
)
def test_bad_references(arguments, cause):
    with pytest.raises(InputError, match=cause):
        ising.test([1, 0], **arguments)


@pytest.mark.parametrize(
    ("splits", "within"), [(10, 1.5), pytest.param(100, 1.15, marks=pytest.mark.long)]
)
def test_reference_rows_hold_the_level_on_real_haplotypes(rng, splits, within):
    haplotypes = european_haplotypes()
    haplotypes = haplotypes[:, haplotypes.mean(axis=0) > 0.002][:, ::5]
    null, signal = [], []
    for _ in range(splits):
        tested, panel = np.split(rng.permutation(haplotypes), [200])
        planted = tested[:5] | (rng.random(tested[:5].shape) < 0.3)
        rows = ising.batch(np.vstack([tested, planted]), reference=panel, alternative="two_sided")
        null += rows.rows[:200]
        signal += rows.rows[200:]
    options = {"draws": 400 * splits, "within": within}
    assert_levels(null, signal=signal, **options)
    # Most haplotypes are copies of a few, so one statistic's tail can be a single large tie.
    null, signal = ([row.combined.p_value for row in rows] for rows in (null, signal))
    assert_level(null, signal=signal, at_least=0.5, **options)


def test_screening_finds_the_most_correlated_sites(rng):
    x = ising.sample(ising.cycle(1.2, n=600, field=rng.normal(0, 0.5, 600)), 150, seed=1).samples
    x = x[:, x.std(axis=0) > 0]
    sizes = np.abs(np.corrcoef(x.T)) - np.eye(x.shape[1])
    sites, ups = np.arange(x.shape[1]), (x > 0).sum(axis=0).astype(float)
    best = most_correlated(pack(x > 0), ups, 150, sites, 0.2501, 3)
    found, expected = np.take_along_axis(sizes, best, 1), -np.sort(-sizes)[:, :3]
    np.testing.assert_allclose(found * (best >= 0), expected * (expected > 0.2501), atol=1e-6)


def test_the_fit_is_where_the_penalized_pseudo_likelihood_is_flat(rng):
    x = ising.sample(ising.cycle(0.8, n=20, field=rng.normal(0, 0.3, 20)), 333, seed=1).samples
    model, means = ising.fit(x), x.mean(axis=0)
    q = model.couplings.toarray()
    errors = np.tanh(x @ q + model.field) - x
    products = errors.T @ (x - means)
    assert np.abs(errors.sum(axis=0) + np.tanh(model.field + q @ means)).max() < 0.1
    assert np.abs(products + products.T + 4 * q)[q != 0].max() < 0.1
