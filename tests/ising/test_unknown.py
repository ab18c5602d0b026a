"""Models with unknown parameters: the conditional sampler, its level and power, and `fit`."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special

from rareweak import InputError, ising
from rareweak.calibration.seeds import SeedSequence
from rareweak.compiled.streams import lane_stream
from rareweak.ising.calls import SpinCalls
from rareweak.ising.chains.moves import Moves
from rareweak.ising.exchangeable import Arms, Star
from rareweak.ising.spins import unpack
from rareweak.ising.unknown.conditional import ConditionalNull
from tests.ising import naive
from tests.ising.unknown_cases import BOTH, boxes, cases
from tests.support import assert_frequencies, assert_level, real_data

N = 8


def state_numbers(words):
    spins = np.empty((64, len(words)), dtype=np.int8)
    unpack(words, spins)
    return naive.state_numbers(spins)


def conditional_law(chains, g, terms):
    """Over every state. Only the scaling of the statistics is taken from `chains`, and it must be a
    linear function of the true sufficient statistics `terms`."""
    states = naive.states(len(g))
    scaled = np.array([chains.statistics(x > 0) for x in states])
    fitted = terms @ np.linalg.lstsq(terms, scaled)[0]
    np.testing.assert_allclose(scaled, fitted, atol=1e-4)
    assert np.linalg.matrix_rank(scaled, 1e-3) == terms.shape[1]
    field = chains.packed.field[np.argsort(chains.order)].astype(float)
    is_held = np.abs(field) > 1e9
    energy = chains.theta * ((states @ g) * states).sum(axis=1) / 2 + states @ (field * ~is_held)
    energy -= ((scaled - chains.target) ** 2).sum(axis=1) / 2
    return special.softmax(np.where((states * field >= 0)[:, is_held].all(axis=1), energy, -np.inf))


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize(
    ("unknown", "covariates", "convention", "missing"),
    [
        (["theta"], 0, "spin", []),
        (["theta"], 0, "zero_one", []),
        (["field"], 0, "spin", []),
        (BOTH, 0, "spin", []),
        (BOTH, 1, "spin", []),
        ([], 2, "spin", []),
        (BOTH, 0, "spin", [0]),
    ],
)
def test_sampler_against_enumeration(rng, unknown, covariates, convention, missing, backward):
    q, z = naive.random_couplings(rng, N, 0.5, width=2), rng.normal(size=(N, covariates))
    known = {} if "field" in unknown else {"field": rng.normal(0, 0.3, N)}
    model = ising.from_matrix(
        q, unknown=unknown, covariates=z if covariates else None, convention=convention, **known
    )
    x = np.array([1.0, 1, 0, 1, 0, 0, 1, 0])
    x[missing] = np.nan
    calls = SpinCalls.of(x, 1, model)
    null = ConditionalNull(calls)
    assert np.flatnonzero(~null.free[0]).tolist() == ([0, 1, 2] if missing else [])
    chains = null.chains(calls.up[0], null.free[0], rng)

    states, g = naive.states(N), q / 4 if convention == "zero_one" else q
    coded = states + (convention == "zero_one")
    pairs = ((coded @ g) * coded).sum(axis=1) - g.sum() * (convention == "zero_one")
    terms = [pairs] * ("theta" in unknown) + [states.sum(axis=1)] * ("field" in unknown)
    law = conditional_law(chains, g, np.column_stack([*terms, states @ z]))

    run, stream, counts = chains.start(calls.up[0]), lane_stream(rng), np.zeros(2**N)
    run.advance(stream, 2000, backward)
    for _ in range(150):
        run.advance(stream, 400, backward)
        np.add.at(counts, state_numbers(run.words), 1)
    assert_frequencies(counts, law)


class StateNumbers:
    width, watched = 1, (0,)

    def of_words(self, words):
        return state_numbers(words)[:, np.newaxis].astype(float)


@pytest.mark.parametrize("draws", [7, 200])
def test_the_rank_of_the_data_is_uniform_though_chains_hardly_move(rng, draws):
    q, field = 0.7 * (1 - np.eye(4)), np.array([0.3, -0.2, 0.1, 0.0])
    arms = Arms(Moves.of(ising.from_matrix(q, field=field)).start, "gibbs", 1, 1, r_hat=1.0)
    ranks = []
    for seed, state in enumerate(rng.choice(16, 1200, p=naive.probabilities(q, field))):
        star = Star(
            arms, naive.states(4)[state] > 0, draws, SeedSequence(seed), may_stop_early=False
        )
        (found,) = star.draws(StateNumbers(), [draws])
        assert len(found.values) == draws
        ties = np.sum(found.values == state)
        ranks.append(np.sum(found.values < state) + rng.integers(ties + 1))
    groups = np.arange(draws + 1) * 8 // (draws + 1)
    assert_frequencies(np.bincount(groups[ranks], minlength=8), np.bincount(groups) / (draws + 1))


def check_level(case, count, within, levels=(0.05, 0.2)):
    """The signal is a run of sites, or a neighbourhood's worth, that are all +1."""
    rows, model = case.data(count, seed=1), case.for_locate()
    options = {"draws": 199, **case.search}
    null = [ising.locate(x, model, seed=k, **options).combined.p_value for k, x in enumerate(rows)]
    # The test of level is passed by a p-value of 1, so beside it is a signal that must be found.
    strong = cases(is_large=True)["chain"]
    planted = strong.data(20, seed=2, signal=np.repeat([0, 3, 0], [1000, 60, 965]))
    signal = [
        ising.locate(x, strong.for_locate(), seed=1, draws=199, **strong.search).combined.p_value
        for x in planted
    ]
    assert_level(null, signal=signal, levels=levels, within=within, power=0.8)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nearest neighbours"])
def test_level_of_locate(name):
    check_level(cases(is_large=False)[name], 800, within=1.7)


@pytest.mark.long
@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("name", cases(is_large=False))
def test_level_of_locate_closely(name, is_large):
    check_level(cases(is_large)[name], 6000, within=1.8, levels=(0.005, 0.05))


@pytest.mark.slow
def test_level_and_power_of_the_global_test():
    truth, model = (
        ising.cycle(0.8, n=300, field=-0.2),
        ising.cycle(n=300, field=-0.2, unknown=["theta"]),
    )
    null, signal = (
        [row.combined.p_value for row in ising.batch(x.samples, model, seed=3, draws=255).rows]
        for x in (ising.sample(truth, 1500, seed=1), ising.sample(truth, 40, signal=0.3, seed=2))
    )
    assert_level(null, signal=signal, at_least=0.7, within=1.5, power=0.8)


def power(rows, model, **search):
    found = (ising.locate(x, model, seed=k, draws=199, **search) for k, x in enumerate(rows))
    return np.mean([each.combined.reject for each in found])


@pytest.mark.slow
def test_power_is_near_that_with_the_true_parameters():
    truth, signal = ising.lattice(1.0, [30, 30]), np.zeros((30, 30))
    signal[11:17, 8:14] = 0.7
    rows, sets = ising.sample(truth, 150, signal=signal.ravel(), seed=1).samples, boxes(30, 6, 1)
    known = power(rows, truth, sets=sets)
    assert 0.5 < known < 0.95
    assert power(rows, ising.lattice(shape=[30, 30], unknown=BOTH), sets=sets) >= 0.75 * known


def test_power_where_ones_are_rare():
    """2% of the sites are +1, and a fifth of those in the segment. Single sites must not win."""
    truth, signal = ising.cycle(0.2, n=1500, field=-1.75), np.repeat([0, 1.2, 0], [700, 80, 720])
    rows = ising.sample(truth, 25, signal=signal, seed=1).samples
    assert np.mean(rows[:, :700] > 0) < 0.025
    assert power(rows, ising.cycle(n=1500, unknown=BOTH), segments={"min": 1, "max": 100}) >= 0.8


@pytest.mark.parametrize(
    "model",
    [
        ising.cycle(n=12, unknown=BOTH),
        ising.cycle(0.3, n=12, unknown=["field"]),
        ising.independent(n=12, unknown=["field"]),
        ising.curie_weiss(n=12, unknown=["theta"]),
        ising.from_matrix(1 - np.eye(12), unknown=["theta"]),
        ising.cycle(0.3, n=12, covariates=np.full(12, 2.0)),
        ising.cycle(0.3, n=12, unknown=["field"], covariates=[0, 1] * 6),
    ],
)
def test_nothing_left_to_test_points_to_locate(model):
    x = [1, 1, 1, 0] * 3
    with pytest.raises(InputError, match=r"nothing is left.*locate"):
        ising.test(x, model)
    assert ising.locate(x, model, segments={"max": 3}, draws=99).regions


def test_with_covariates_the_answer_says_that_the_sum_is_fixed():
    slope = np.linspace(-1, 1, 2000)
    truth = ising.cycle(0.5, n=2000, field=0.5 * slope - 0.3)
    x = ising.sample(truth, signal=1.0 * (slope < -0.95), seed=1).samples[0]
    result = ising.test(x, ising.cycle(n=2000, unknown=BOTH, covariates=slope), seed=1, draws=999)
    assert "fix sum(x)" in result.calibration.assumes
    assert result.statistics["magnetization"].p_value == 1
    assert result.combined.p_value < 0.01


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: ising.cycle(n=5), "theta is required"),
        (lambda: ising.cycle(1, n=5, unknown=["theta"]), "theta is given"),
        (lambda: ising.cycle(1, n=5, field=0, unknown=["field"]), "field is given"),
        (lambda: ising.cycle(n=5, unknown=["beta"]), r"unknown\[0\] must be"),
        (lambda: ising.independent(n=5, unknown=["theta"]), "couples no sites"),
        (lambda: ising.sample(ising.cycle(n=5, unknown=["theta"])), "needs their values"),
        (lambda: ising.fit([1, 0, 1], ising.cycle(1, n=3)), "what there is to estimate"),
        (lambda: ising.fit([1, 0, 1], ising.cycle(1, n=3, covariates=[1, 2])), "has 2 rows"),
        (lambda: ising.fit([1, 0, 1], ising.cycle(1, n=3, covariates=[1, np.nan, 2])), "lacks a"),
        (
            lambda: ising.fit([1, 0] * 3, ising.cycle(n=6, unknown=BOTH, covariates=[0.1] * 6)),
            "constant or follows",
        ),
    ],
)
def test_refusals(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


def test_endive():
    plants = pl.read_csv(real_data("endive/endive.tsv"), separator="\t").sort("row", "col")
    model = ising.lattice(shape=[14, 179], periodic=False, unknown=BOTH)
    found = ising.fit(plants["disease"] == "Y", model)
    assert found.coupling.value == pytest.approx(0.19956, abs=5e-6)
    assert found.estimates["field"].value == pytest.approx(-0.39126, abs=5e-6)
    assert found.estimates["theta"].value == pytest.approx(found.coupling.value * 2 * 4819 / 2506)


@pytest.mark.parametrize("convention", ["spin", "zero_one"])
def test_estimates_maximize_the_pseudo_likelihood(rng, convention):
    g, z = np.abs(naive.random_couplings(rng, 60, 1.0, width=2)), rng.normal(5, 3, 60)
    x = ising.sample(ising.from_matrix(0.2 * g, field=0.1 * z - 0.6), 5, seed=1).samples
    coded, factor = (x, 2) if convention == "spin" else (x > 0, 1)

    def loss(eta):
        return np.logaddexp(0, -x * factor * (eta[0] * coded @ g + eta[1] + eta[2] * z)).sum()

    model = ising.from_matrix(g, unknown=BOTH, covariates=z, convention=convention)
    found = ising.fit(x, model).estimates
    assert list(found) == ["theta", "field", "covariate_1"]
    expected = optimize.minimize(loss, np.zeros(3), method="Nelder-Mead", tol=1e-10).x
    assert [each.value for each in found.values()] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("build", "theta", "rows"),
    [
        (lambda **given: ising.lattice(shape=[30, 30], **given), 1.3, 1),
        (lambda **given: ising.cycle(n=100, **given), 1.2, 6),
        (lambda **given: ising.curie_weiss(n=50, **given), 0.8, 60),
    ],
)
def test_standard_errors_match_the_spread_of_the_estimates(build, theta, rows):
    count, model = 400, build(unknown=BOTH)
    samples = ising.sample(build(theta=theta, field=-0.05), count * rows, seed=1).samples
    found = [ising.fit(x, model).estimates for x in samples.reshape(count, rows, -1)]
    for name in BOTH:
        values, errors = np.transpose([(e[name].value, e[name].standard_error) for e in found])
        assert np.sqrt(np.mean(errors**2)) == pytest.approx(
            values.std(), rel=4 / np.sqrt(2 * count)
        )


def test_data_without_a_finite_estimate_get_the_penalty():
    found = ising.fit([0] * 30, ising.cycle(n=30, unknown=BOTH))
    assert found.penalty == 4
    assert -3 < found.estimates["field"].value < -1
    assert found.estimates["field"].standard_error > 0.3
