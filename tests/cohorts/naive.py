"""A cohort's site p-values by listing every labelling. Imports nothing of rareweak."""

import itertools

import numpy as np


def labellings(labels, strata):
    """Every way to permute the labels within the strata, as rows."""
    groups = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    choices = [itertools.combinations(group, labels[group].sum()) for group in groups]
    cases = (sum(picks, ()) for picks in itertools.product(*choices))
    return np.array([np.isin(np.arange(len(labels)), chosen) for chosen in cases])


def site_p_values(x, every):
    """[labelling, site]: the share of labellings whose count is as far from the mean."""
    counts = every @ x
    far = np.abs(counts - counts.mean(axis=0))
    return (far[np.newaxis] >= far[:, np.newaxis] - 1e-9).mean(axis=1)
