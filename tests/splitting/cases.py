"""Small p-values with exact answers. A case takes a seed, and gives (truth, estimate) pairs."""

import functools
import json
import math

import numpy as np
from scipy import integrate, optimize, stats

from rareweak import cohorts, ising, mixtures, sets
from rareweak_service.operations.models import build_model
from rareweak_service.schemas.ising import IsingTestRequest
from tests.support import every_p, reference

DEPTHS = (1e-5, 1e-8, 3e-12)
FORCED = {"calibration": "simulation"}


def against_exact(exact, split):
    """Each p-value of the pairs of results that lies in the range of splitting."""
    return [
        (truth.p_value, every_p(found)[name])
        for known, found in zip(exact, split, strict=True)
        for name, truth in every_p(known).items()
        if truth.method == "exact" and not truth.at_floor and 2e-12 < truth.p_value < 2e-5
    ]


def shared_reference_cases(seed):
    pairs = []
    for case in reference("ising_tests.json"):
        expected = {k: v["p_value"] for k, v in case["expected"].items() if "p_value" in v}
        if 1e-12 < min(expected.values()) < 1e-5:
            body = json.dumps({"x": case["x"], "model": case["model"]})
            model = build_model(IsingTestRequest.model_validate_json(body).model, len(case["x"]))
            found = ising.test(case["x"], model, seed=seed, **FORCED).statistics
            pairs += [(truth, found[name]) for name, truth in expected.items()]
    return pairs


def spins(model, rows, seed, **options):
    exact, split = (ising.batch(rows, model, seed=seed, **options, **how) for how in ({}, FORCED))
    return against_exact(exact.rows, split.rows)


def by_sum(model, seed, **options):
    rows = np.arange(model.n) < np.arange(model.n // 2, model.n + 1, model.n // 60)[:, np.newaxis]
    return spins(model, rows, seed, **options)


def rare_sites(seed):
    """Any one of several rare sites, or a few of them together, can make hc_star large."""
    chances = [1e-10, 1e-8, 1e-8, 3e-7, 1e-5, 1e-4, 1e-3, 1e-3, 0.02, 0.05, 0.3, 0.5, 0.6, 1 - 1e-6]
    rng = np.random.default_rng(0)
    q = np.triu(rng.normal(0, 0.05, (len(chances),) * 2), 1)
    model = ising.from_matrix(q + q.T, field=np.arctanh(2 * np.array(chances) - 1))
    usual = np.array(chances) > 0.4
    return spins(model, usual ^ (rng.random((60, len(chances))) < 0.12), seed)


def independent_scores(shifted, seed):
    """`shifted` of 50 scores are large, against the exact crossing probability."""
    results = []
    for z in _independent_scores(shifted):
        results.append(
            (sets.test(z, independent=True), sets.test(z, np.eye(50), seed=seed, **FORCED))
        )
    return against_exact(*zip(*results, strict=True))


@functools.cache
def _independent_scores(shifted):
    def scores(size):
        return np.append(np.full(shifted, size), np.linspace(0.1, 1.5, 50 - shifted))

    def excess(size, depth):
        return sets.test(scores(size), independent=True).combined.log10_p - math.log10(depth)

    return [scores(optimize.brentq(excess, 1.5, 9, (2 * depth,))) for depth in DEPTHS]


def smallest_p(correlation, tail, seed):
    pairs = []
    for depth in DEPTHS:
        size = optimize.brentq(lambda t, depth=depth: math.log(tail(t) / depth), 3, 9, xtol=1e-6)
        z = np.append(size, np.zeros(len(correlation) - 1))
        pairs.append((tail(size), sets.test(z, correlation, seed=seed).statistics["min_p"]))
    return pairs


@functools.cache
def equicorrelated_tail(t, n=40, rho=0.6):
    def given(common):
        below, above = ((s * t - math.sqrt(rho) * common) / math.sqrt(1 - rho) for s in (-1, 1))
        beyond = min(stats.norm.cdf(below) + stats.norm.sf(above), 1 - 1e-16)
        return -math.expm1(n * math.log1p(-beyond)) * stats.norm.pdf(common)

    return 2 * integrate.quad(given, 0, 12, epsabs=0, epsrel=1e-6)[0]


def unequal_blocks(seed):
    """Nine blocks of copies, of 1 to 9 scores: each is a mode, and all are equally likely."""
    block = np.repeat(np.arange(9), np.arange(1, 10))
    return smallest_p(block == block[:, np.newaxis], lambda t: 18 * stats.norm.sf(t), seed)


def separate_sites(individuals, cases, carriers, seed):
    """Each site has a stratum of its own, so the sites are independent and hypergeometric."""
    laws = [stats.hypergeom(individuals, count, cases) for count in carriers]
    tails = []
    for law in laws:
        counts = np.arange(law.support()[1] + 1)
        far = np.abs(counts - law.mean())
        tails.append((far >= far[:, np.newaxis] - 1e-9) @ law.pmf(counts))
    pairs, strata = [], np.arange(len(laws)).repeat(individuals)
    labels = np.tile(np.arange(individuals) < cases, len(laws))
    for depth in DEPTHS:
        hits = np.flatnonzero(tails[0] > depth)[-1]
        x = np.zeros((len(laws), individuals, len(laws)), dtype=int)
        for site, count in enumerate(carriers):
            in_cases = round(laws[site].mean()) if site else hits
            x[site, :in_cases, site] = x[site, cases : cases + count - in_cases, site] = 1
        truth = sum(tail[tail <= tails[0][hits] * (1 + 1e-6)].max(initial=0) for tail in tails)
        found = cohorts.test(x.reshape(-1, len(laws)), labels, strata=strata, seed=seed)
        names = every_p(found) if len(laws) == 1 else ["min_p"]
        pairs += [
            (truth, every_p(found)[name])
            for name in names
            if name not in ("hc_star", "magnetization")
        ]
    return [pair for pair in pairs if pair[0] < 1e-4]


def singletons(seed):
    """Each of 300 sites has one carrier, so all depends on how many of them are cases."""
    law, labels, pairs = stats.hypergeom(1000, 300, 200), np.arange(1000) < 200, []
    for depth in DEPTHS:
        hits = int(law.isf(depth))
        x = np.eye(1000, dtype=np.int8)[:, np.r_[:hits, 200 : 500 - hits]]
        found = cohorts.test(x, labels, seed=seed, alternative="greater").statistics
        pairs += [(law.sf(hits - 1), found[name]) for name in ("hc", "magnetization")]
    return pairs


def redrawn_singletons(seed):
    """The same with a null model, in which everyone is a case with probability 0.2."""
    law, labels, pairs = stats.binom(300, 0.2), np.arange(20_000) < 4000, []
    for depth in DEPTHS:
        hits = int(law.isf(depth))
        x = np.zeros((len(labels), 300), dtype=np.int8)
        x[np.r_[:hits, 4000 : 4300 - hits], np.arange(300)] = 1
        given = {"offset": np.zeros(len(labels)), "alternative": "greater"}
        found = cohorts.test(x, labels, seed=seed, **given).statistics
        pairs += [(law.sf(hits - 1), found[name]) for name in ("hc", "sum_of_squares")]
    return pairs


def discrete(seed):
    null_pmf = np.array([0.7, 0.25, 0.05 - 1e-7, 1e-7])
    family = mixtures.Discrete(null_pmf=null_pmf, signal_pmf=[0.1, 0.2, 0.3, 0.4])
    counts = [(25, 22, 13, 0), (20, 22, 18, 0), (20, 38, 2, 0), (42, 14, 3, 1), (33, 17, 9, 1)]
    data = [np.repeat(np.arange(4), count) for count in counts]
    exact, split = (
        [mixtures.test(x, family, seed=seed, **how) for x in data] for how in ({}, FORCED)
    )
    return against_exact(exact, split)


case = functools.partial
CASES = {
    "Banded and dense models, by enumeration and transfer": shared_reference_cases,
    "Curie-Weiss, theta = 0.5": case(by_sum, ising.curie_weiss(0.5, n=300)),
    "Curie-Weiss, theta = 1": case(by_sum, ising.curie_weiss(1, n=300), alternative="two_sided"),
    "Curie-Weiss, theta = 1.5": case(by_sum, ising.curie_weiss(1.5, n=600)),
    "Cycle, theta = 1": case(by_sum, ising.cycle(1, n=300)),
    "Sites of probability down to 1e-10": rare_sites,
    "Independent scores, one large": case(independent_scores, 1),
    "Independent scores, 15 large": case(independent_scores, 15),
    "Equicorrelated min_p": case(smallest_p, 0.6 + 0.4 * np.eye(40), equicorrelated_tail),
    "min_p of unequal blocks": unequal_blocks,
    "One site of a cohort": case(separate_sites, 1000, 400, [100]),
    "One rare site, 2% cases": case(separate_sites, 2000, 40, [10]),
    "min_p of five sites, 5% cases": case(separate_sites, 600, 30, [12, 8, 20, 60, 200]),
    "300 singletons": singletons,
    "300 singletons, redrawn from a model": redrawn_singletons,
    "One site of five carriers, 1% cases": case(separate_sites, 2000, 20, [5]),
    "A discrete family": discrete,
}


def accuracy(case, seeds):
    """The number of p-values, and the shares within a factor of 2 and within their interval."""
    pairs = [pair for seed in seeds for pair in case(seed)]
    near = [found.method == "splitting" and 0.5 <= found.p_value / p <= 2 for p, found in pairs]
    covered = [found.interval.low <= p <= found.interval.high for p, found in pairs]
    return len(pairs), np.mean(near), np.mean(covered)
