"""The power of `combined` at 1e-4 beside SKAT-O and ACAT-O, on the same genes and normal traits.

The peers are written here from their definitions. They take the scores as normal with known
covariance, which is exact for this trait, and SKAT-O's threshold comes from a million null draws.
"""

import numpy as np
from scipy import optimize, stats

from tests.cohorts.studies import analysed, fitted

LEVEL = 1e-4
PEOPLE, SITES, GENES, TRAITS = 20_000, 100, 10, 50
RHOS = np.array([0, 0.01, 0.04, 0.09, 0.16, 0.25, 0.5, 1])

# The most alleles at a site, the causal sites, whether their signs differ, and the sum of their
# squared expected z-scores, which is set so that the better peer has power near 0.7.
ROWS = {
    "Rare, 1": (200, 1, False, 31),
    "Rare, 3": (200, 3, False, 52),
    "Rare, 10%, both signs": (200, 10, True, 72),
    "Rare, 30%, one sign": (200, 30, False, 62),
    "Rare, 30%, both signs": (200, 30, True, 100),
    "1 to 3 alleles each, 50%, one sign": (3, 50, False, 45),
}


def quadratic_tail(values, eigenvalues):
    """Of a weighted sum of chi-squares, by Kuonen's saddlepoint."""
    weights = eigenvalues / eigenvalues.max()

    def tail(q):
        if q < 1.01 * weights.sum():
            return 0.5
        t = optimize.brentq(lambda t: (weights / (1 - 2 * t * weights)).sum() - q, 0, 0.5 - 1e-12)
        w = np.sqrt(2 * t * q + np.log1p(-2 * t * weights).sum())
        v = t * np.sqrt(2 * ((weights / (1 - 2 * t * weights)) ** 2).sum())
        return stats.norm.sf(w + np.log(v / w) / w)

    return np.array([tail(value / eigenvalues.max()) for value in values])


def cauchy(p_values, weights):
    terms = 1 / np.tan(np.pi * np.clip(p_values, 1e-300, 0.999))
    return stats.cauchy.sf(terms @ weights / weights.sum())


def acat_o(scores, covariance, frequencies):
    """The Cauchy combination of the burden, SKAT and ACAT-V, each with two sets of weights."""

    def burden(weights):
        return stats.chi2.sf((scores @ weights) ** 2 / (weights @ covariance @ weights), 1)

    parts, is_collapsed = [], frequencies * 2 * PEOPLE <= 10
    own = stats.chi2.sf(scores**2 / covariance.diagonal(), 1)[:, ~is_collapsed]
    points = np.append(frequencies[is_collapsed].mean(), frequencies[~is_collapsed])
    for b in (1, 25):
        weights = stats.beta.pdf(frequencies, 1, b)
        eigenvalues = np.linalg.eigvalsh(covariance * np.outer(weights, weights))
        by_site = stats.beta.pdf(points, 1, b) ** 2 * points * (1 - points)
        parts += [
            burden(weights),
            quadratic_tail(scores**2 @ weights**2, eigenvalues),
            cauchy(np.column_stack([burden(weights * is_collapsed), own]), by_site),
        ]
    return cauchy(np.column_stack(parts), np.ones(6)) <= LEVEL


def skat_o(scores, covariance, frequencies, rng):
    """By the smallest p-value over mixtures of SKAT and the burden."""
    weights = stats.beta.pdf(frequencies, 1, 25).astype(np.float32)

    def mixtures(rows):
        return np.outer(rows**2 @ weights**2, 1 - RHOS) + np.outer((rows @ weights) ** 2, RHOS)

    values, vectors = np.linalg.eigh(covariance)
    factor = (vectors * np.sqrt(values.clip(0))).T.astype(np.float32)
    draws = (rng.standard_normal((100_000, SITES), np.float32) @ factor for _ in range(10))
    null = np.vstack([mixtures(rows) for rows in draws])
    ordered = -np.sort(-null, axis=0)[: int(LEVEL * len(null))]
    near = null[(null >= ordered[-1]).any(axis=1)]
    allowed = [row for row in ordered if (near >= row).any(axis=1).sum() <= LEVEL * len(null)]
    return (mixtures(scores) >= allowed[-1]).any(axis=1)


def powers(most, causal, both_signs, strength, rng, traits=TRAITS):
    """Each trait has the effects of all the genes, at sites that are chosen anew."""
    alleles = np.exp(rng.uniform(0, np.log(most + 1), (GENES, SITES))).astype(int)
    calls = np.zeros((GENES, SITES, PEOPLE), dtype=np.int8)
    for index, count in np.ndenumerate(alleles):
        calls[index][rng.choice(PEOPLE, count, replace=False)] = 1
    dosages, frequencies = calls.astype(np.float32), alleles / (2 * PEOPLE)
    ours, scores = [], np.empty((GENES, traits, SITES))
    for index in range(traits):
        values = rng.normal(size=PEOPLE)
        for gene in range(GENES):
            # Rarer alleles have larger effects, as in the simulations of SKAT's authors.
            pool = np.flatnonzero(alleles[gene] >= (10 if causal <= 3 else 1))
            sites = rng.choice(pool, causal, replace=False)
            effects = -np.log10(frequencies[gene, sites])
            effects *= np.sqrt(strength / (effects**2 @ alleles[gene, sites]))
            values += (effects * rng.choice([1, -1 if both_signs else 1], causal)) @ dosages[
                gene, sites
            ]
        trait = fitted(values)
        for gene in range(GENES):
            scores[gene, index] = dosages[gene] @ trait.model.residuals.astype(np.float32)
            answer = analysed(calls[gene], trait, index, smallest_p=LEVEL / 10)
            ours.append(answer.combined.p_value <= LEVEL)
    peers = []
    for gene in range(GENES):
        given = scores[gene], np.cov(dosages[gene]) * PEOPLE, frequencies[gene]
        peers.append([skat_o(*given, rng).mean(), acat_o(*given).mean()])
    return np.array([np.mean(ours), *np.mean(peers, axis=0)])


def main():
    rng = np.random.default_rng(1)
    print("| Causal sites | `combined` | SKAT-O | ACAT-O |\n|---|---|---|---|")
    found = {}
    for name, row in ROWS.items():
        found[name] = powers(*row, rng)
        print(f"| {name} | " + " | ".join(f"{p:.2f}" for p in found[name]) + " |", flush=True)
    print("| Mean | " + " | ".join(f"{p:.2f}" for p in np.mean(list(found.values()), 0)) + " |")
