import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from rareweak import InputError, cohorts
from tests.cohorts import naive
from tests.statistics.naive import statistics

QUICK = {"draws": 99, "smallest_p": 1}


@given(st.integers(0, 2**32), st.integers(1, 3))
def test_site_p_values_and_scores_are_those_of_enumeration(seed, stratum_count):
    rng = np.random.default_rng(seed)
    x = rng.binomial(2, rng.uniform(0.05, 0.95, 6), (11, 6))
    labels, strata = rng.integers(2, size=11), rng.integers(stratum_count, size=11)
    every = naive.labellings(labels, strata)
    counts, own = every @ x, (every == labels).all(axis=1).argmax()
    assume(counts.std(axis=0).any())
    found = cohorts.test(x, labels, strata=strata, **QUICK)
    assert [s.site for s in found.dropped_sites] == list(np.flatnonzero(counts.std(axis=0) == 0))
    assert len(found.top_sites) == 6 - len(found.dropped_sites)
    for site in found.top_sites:
        assert site.p_value == pytest.approx(naive.site_p_values(x, every)[own, site.site])
        assert site.z == pytest.approx(stats.zscore(counts[:, site.site])[own], abs=1e-9)


def test_p_values_are_those_of_every_permutation(rng):
    x, strata = rng.binomial(2, [0.1, 0.2, 0.3, 0.5, 0.8], (14, 5)), np.arange(14) % 2
    labels = (np.arange(14) < 6).astype(int)
    x[:5, 1] = 2
    every = naive.labellings(labels, strata)
    u, own = naive.site_p_values(x, every), (every == labels).all(axis=1).argmax()
    used = u.min(axis=0) < 1
    table = [statistics(row[used]) if row.min() < 1 else None for row in u]
    found = cohorts.test(x, labels, strata=strata, seed=1, draws=100_000, alternative="greater")

    def assert_tail(p_value, reached):
        p = np.mean(reached)
        assert abs(p_value - p) <= 4 * np.sqrt(p * (1 - p) / 100_000) + 1e-5

    for name in ("hc", "berk_jones", "cauchy"):
        assert found.statistics[name].value == pytest.approx(table[own][name])
        reached = [bool(row) and row[name] >= table[own][name] - 1e-9 for row in table]
        assert_tail(found.statistics[name].p_value, reached)
    burden = (every @ x).sum(axis=1)
    assert_tail(found.statistics["magnetization"].p_value, burden >= burden[own])
    assert len(found.top_sites) == 5
    for site in found.top_sites:
        assert_tail(site.adjusted_p_value, u.min(axis=1) <= site.p_value + 1e-9)


@pytest.mark.parametrize("in_cases", [520, 700, 900])
def test_a_site_far_in_its_tail_is_hypergeometric(in_cases):
    labels, law = np.arange(4000) < 2000, stats.hypergeom(4000, 1000, 2000)
    x = np.isin(np.arange(4000), np.r_[:in_cases, 2000 : 3000 - in_cases])[:, np.newaxis]
    (site,) = cohorts.test(x, labels, **QUICK).top_sites
    assert site.log10_p == pytest.approx(np.log10(2 * law.sf(in_cases - 1)), rel=1e-9)


def test_a_singleton_does_not_drown_a_real_site(rng):
    """Among 1% of cases its z is 10, yet it happens once in a hundred times."""
    labels, x = np.arange(3000) < 30, np.eye(3000, 201, dtype=int)[:, ::-1].copy()
    x[:, :-1] = np.roll(x[:, :-1], 100, axis=0)
    x[:, 0] = rng.binomial(2, np.where(labels, 0.55, 0.25))
    found = cohorts.test(x, labels, seed=1)
    real, singleton = found.top_sites[:2]
    assert (real.site, singleton.site) == (0, 200)
    assert singleton.z > real.z
    assert singleton.p_value == pytest.approx(0.01)
    assert found.combined.p_value < 1e-3


def test_constant_and_uncalled_sites_are_listed_and_the_rest_used_where_called(rng):
    labels, calls = np.arange(300) % 2, rng.binomial(2, 0.3, 300).astype(float)
    calls[(labels == 0) & (rng.random(300) < 0.4)] = np.nan
    x = np.column_stack(
        [np.ones(300), calls, np.full(300, np.nan), np.where(calls >= 0, 2, np.nan)]
    )
    found = cohorts.test(x, labels, sites=list("abcd"), **QUICK)
    dropped = [(site.site, site.reason) for site in found.dropped_sites]
    assert dropped == [("a", "constant"), ("c", "missing"), ("d", "constant")]
    called = ~np.isnan(calls)
    (site,), (alone,) = found.top_sites, cohorts.test(x[called, 1:2], labels[called]).top_sites
    assert (site.site, site.called) == ("b", called.sum())
    assert site.z == pytest.approx(alone.z)
    assert site.p_value == pytest.approx(alone.p_value, rel=0.15)


def test_a_rare_sites_p_value_follows_the_cases_that_have_a_call():
    labels, x = np.arange(2000) < 1000, np.zeros((2000, 1))
    x[:9], x[1910:] = 1, np.nan
    (site,) = cohorts.test(x, labels, **QUICK).top_sites
    law = stats.hypergeom(1910, 9, 1000)
    assert site.p_value == pytest.approx(law.pmf(9) + law.pmf(0), rel=0.02)


def test_every_way_to_write_a_missing_call_agrees():
    x, labels = [[1, 0], [None, 2], [0, 1], [2, None], [0, 0]], [1, 1, 0, 1, 0]
    floats = np.array(x, dtype=float)
    masked = np.ma.MaskedArray(np.nan_to_num(floats, nan=-127).astype(np.int8), np.isnan(floats))
    first, *others = (cohorts.test(each, labels, seed=1) for each in (x, floats, masked))
    assert others == [first, first]


def test_counting_the_minor_allele_does_not_depend_on_the_coding(rng):
    x, labels = rng.binomial(2, rng.random(12), (80, 12)), np.arange(80) % 2
    x[:, 0] = np.arange(80) < 60  # most are heterozygous, and no one has two copies
    options = {"counted": "minor", "seed": 1, "statistics": ["hc", "magnetization", "centered"]}
    one, other = (cohorts.test(each, labels, **options) for each in (x, 2 - x))
    assert one == other
    given = [cohorts.test(each, labels).statistics["magnetization"].value for each in (x, 2 - x)]
    assert given[0] == pytest.approx(-given[1])


def test_threads_change_nothing(rng, configure):
    x, labels = rng.binomial(2, 0.2, (2000, 60)), np.arange(2000) % 2
    x[1:250:2, 0] = 2
    results = []
    for threads in (1, 2):
        configure(threads=threads)
        results.append(cohorts.test(x, labels, seed=3))
    assert results[0].combined.method == "splitting"
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x": [[0], [1], [2.5], [0]]}, r"x\[2\]\[0\] is 2.5"),
        ({"x": [[0], [1], [-9], [0]]}, r"x\[2\]\[0\] is -9"),
        ({"x": [[1]] * 4}, "no site that varies"),
        ({"labels": [1, 2, 1, 2]}, r"labels\[1\] is 2"),
        ({"labels": [1, 1, 1, 1]}, "both cases and controls"),
        ({"labels": [1, 0]}, "4 rows"),
        ({"strata": ["a", "a", "b", "b"]}, "at least one of the strata"),
        ({"sites": ["a", "b"]}, "2 names"),
        ({"statistics": ["ghc"]}, "magnetization"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(InputError, match=cause):
        cohorts.test(**{"x": [[0], [1], [2], [0]], "labels": [1, 1, 0, 0]} | arguments)


@pytest.mark.parametrize(
    ("in_ld", "missing_in_cases", "is_evened"),
    [(True, 0.01, True), (False, 0.01, False), (True, 0.3, False)],
)
def test_calls_are_left_out_only_where_that_is_needed(rng, in_ld, missing_in_cases, is_evened):
    labels = np.arange(1000) < 150
    x = rng.binomial(2, 0.3, (1000, 1 if in_ld else 20)) * np.ones(20)
    x[rng.random(x.shape) < np.where(labels, missing_in_cases, 0.3)[:, np.newaxis]] = np.nan
    found = cohorts.test(x, labels, **QUICK)
    top = found.top_sites[0]
    is_called = np.isfinite(x[:, top.site])
    (of_every_call,) = cohorts.test(
        x[is_called][:, [top.site]], labels[is_called], **QUICK
    ).top_sites
    assert top.called == is_called.sum()
    assert (found.note is not None) == is_evened
    assert (top.z != pytest.approx(of_every_call.z)) == is_evened
