"""How often `combined` rejects a million null genes. It fails if that is too often."""

import numpy as np

from benchmarks.timing import print_header, print_row
from tests.cohorts.studies import STUDIES, Real, answers

LEVELS = np.array([0.05, 1e-3, 1e-4])
MOST = np.array([1.02, 1.3, 1.5])
GENES = 68_000
MANY_CARRIERS = 100


def null_genes(name):
    """[gene, 2]: the p-value and the carriers. Real windows overlap, so a trait gets few."""
    study, seed = STUDIES[name], list(STUDIES).index(name)
    genes = 40 if isinstance(study, Real) else 400
    found = answers(study, seed, GENES // genes, genes, smallest_p=1e-6)
    return np.array([(each.combined.p_value, each.widest.carriers) for each in found])


def main():
    over = [f"Over nominal at {level:g}" for level in LEVELS]
    print_header("Study", "Genes", *over, f"At 0.05, with {MANY_CARRIERS} carriers or more")
    every = []
    for name in STUDIES:
        every.append(null_genes(name))
        _report(name, *every[-1].T)
    if (_report("All", *np.concatenate(every).T) > MOST).any():
        raise SystemExit(f"The rates over nominal must be at most {MOST}.")


def _report(name, p_values, carriers):
    rejected = (p_values[:, np.newaxis] <= LEVELS).sum(axis=0)
    ratios = rejected / (len(p_values) * LEVELS)
    cells = (f"{ratio:.2f} ({count})" for ratio, count in zip(ratios, rejected, strict=True))
    large = p_values[carriers >= MANY_CARRIERS] <= LEVELS[0]
    print_row(name, f"{len(p_values):,}", *cells, f"{large.mean() / LEVELS[0]:.2f} ({large.sum()})")
    return ratios
