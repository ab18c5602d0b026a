"""How often `combined` rejects a million null genes. It fails if that is too often."""

import numpy as np

from benchmarks.timing import print_header, print_row
from tests.cohorts.studies import STUDIES, answers

LEVELS = np.array([0.05, 1e-3, 1e-4])
MOST = np.array([1.02, 1.3, 1.5])
TRAITS, GENES = 170, 400


def main():
    print_header("Study", "Genes", *(f"Over nominal at {level:g}" for level in LEVELS))
    every = []
    for seed, (name, study) in enumerate(STUDIES.items()):
        found = answers(study, seed, TRAITS, GENES, smallest_p=1e-6)
        every.append(np.array([answer.combined.p_value for answer in found]))
        _report(name, every[-1])
    if (_report("All", np.concatenate(every)) > MOST).any():
        raise SystemExit(f"The rates over nominal must be at most {MOST}.")


def _report(name, p_values):
    rejected = (p_values[:, np.newaxis] <= LEVELS).sum(axis=0)
    ratios = rejected / (len(p_values) * LEVELS)
    cells = (f"{ratio:.2f} ({count})" for ratio, count in zip(ratios, rejected, strict=True))
    print_row(name, f"{len(p_values):,}", *cells)
    return ratios
