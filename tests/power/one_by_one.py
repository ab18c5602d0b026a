"""Power by simulating whole cohorts and testing each, for the tests and the benchmarks."""

import numpy as np

from rareweak import InputError, cohorts


def simulate(rng, design, causal, strength):
    """The genotypes, and the keyword of the labels or the trait."""
    frequencies, people = design.get("frequencies"), design.get("x")
    effects = np.zeros(len(frequencies) if people is None else people.shape[1])
    sites, cases = rng.choice(len(effects), causal, replace=False), design.get("cases", 0)
    effects[sites] = np.log(strength) if cases else strength
    effects[sites[: int(design.get("protective", 0) * causal + 0.5)]] *= -1
    others = design.get("controls") or design["individuals"]
    if people is None:
        odds = np.exp(effects) * frequencies / (1 - np.array(frequencies))
        groups = ((odds / (1 + odds), cases), (frequencies, others))
        x = np.vstack([rng.binomial(2, each, (size, len(effects))) for each, size in groups])
    else:
        odds = np.exp(people @ effects)
        x = np.vstack([rng.choice(people, cases, p=odds / odds.sum()), rng.choice(people, others)])
    if cases:
        return x, {"labels": np.arange(len(x)) < cases}
    return x, {"trait": x @ effects + rng.normal(size=len(x))}


def rejection_rates(design, causal, strength, level, count, **options):
    """Of each statistic and of `combined`."""
    rng, rates = np.random.default_rng(1), {}
    for seed in range(count):
        x, trait = simulate(rng, design, causal, strength)
        try:
            result = cohorts.test(x, **trait, seed=seed, **{"smallest_p": level / 10} | options)
        except InputError:  # no site varies
            continue
        for name, found in (*result.statistics.items(), ("combined", result.combined)):
            rates[name] = rates.get(name, 0) + (found.p_value <= level) / count
    return rates
