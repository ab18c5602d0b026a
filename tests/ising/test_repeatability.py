import numpy as np
import pytest

from rareweak import WorkLimitError, cache, ising
from tests.support import peak_bytes

FIELD = np.sin(np.arange(196)) / 3
MODELS = {
    "auxiliary": ising.curie_weiss(1.2, n=196, field=FIELD),
    "band": ising.cycle(1.0, n=196, field=FIELD),
    "gibbs": ising.lattice(0.8, [14, 14], field=FIELD),
    "clusters": ising.lattice(2.0, [14, 14]),
    "exchangeable": ising.curie_weiss(-3, n=196, field=FIELD),
}
X = np.random.default_rng(1).integers(2, size=(3, 196))


@pytest.mark.parametrize("name", MODELS)
def test_a_seed_gives_one_answer_whatever_the_threads_and_the_cache(configure, name):
    model = MODELS[name]

    def answers(seed=5):
        return (
            ising.test(X[0], model, seed=seed, draws=2000),
            ising.batch(X, model, seed=seed, draws=2000),
            ising.sample(model, 2000, seed=seed).samples.tobytes(),
        )

    configure(threads=1, cache_bytes=0)
    expected = answers()
    configure(threads=3, cache_bytes=10**8)
    ising.test(X[1], model, draws=2000)
    ising.test(X[1], model, seed=5, draws=2000, alternative="less")
    ising.describe(model, seed=5, draws=2000)
    assert answers() == answers() == expected
    assert answers(seed=6)[2] != expected[2]


@pytest.mark.parametrize("name", MODELS)
def test_the_reported_seed_repeats_an_unseeded_answer(configure, name):
    configure(cache_bytes=10**8)
    first, second = (ising.test(x, MODELS[name], draws=500) for x in X[:2])
    assert (first.seed == second.seed) == (name != "exchangeable")
    configure(cache_bytes=0)
    assert ising.test(X[1], MODELS[name], draws=500, seed=second.seed) == second


def test_a_row_of_a_batch_is_the_test_of_that_row():
    rows = ising.batch(X, MODELS["gibbs"], seed=1).rows
    for x, row in zip(X, rows, strict=True):
        alone = ising.test(x, MODELS["gibbs"], seed=1)
        assert (alone.statistics, alone.combined) == (row.statistics, row.combined)


def test_nulls_stay_within_the_caches_bound(configure):
    configure(cache_bytes=3_000_000)
    for seed in range(12):
        ising.test(X[0], MODELS["band"], seed=seed)
        assert 0 < cache.used_bytes() <= 3_000_000


@pytest.mark.parametrize("name", ["gibbs", "exchangeable"])
def test_work_past_the_limit_is_refused(configure, name):
    configure(max_seconds=1)
    with pytest.raises(WorkLimitError, match="Lower draws"):
        ising.test(X[0], MODELS[name], draws=10**7)


@pytest.mark.parametrize(
    ("model", "draws"),
    [
        ("ising.curie_weiss(1.0, n=n)", 9999),
        ("ising.lattice(0.2, [1000, 1000])", 1200),  # 1.2 GB, at a byte for each spin drawn
        pytest.param(
            "ising.regular(0.3, 10, n=n, field=rng.normal(size=n))", 9999, marks=pytest.mark.long
        ),
    ],
)
def test_a_million_sites_take_less_than_a_gigabyte(model, draws):
    script = f"n = 1_000_000; ising.test(rng.integers(2, size=n), {model}, draws={draws})"
    assert peak_bytes(script) < 10**9
