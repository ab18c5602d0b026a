"""The definitions, written from the formulas in plain NumPy. Imports nothing of rareweak."""

import itertools

import numpy as np
from scipy import special


def states(n):
    """Every state; state k has +1 at site i where bit i of k is set."""
    return 2.0 * (np.arange(2**n)[:, None] >> np.arange(n) & 1) - 1


def state_numbers(samples):
    return (samples > 0) @ (1 << np.arange(samples.shape[1]))


def probabilities(q, field):
    x = states(len(q))
    return special.softmax(((x @ q) * x).sum(axis=1) / 2 + x @ field)


def marginals(q, field):
    return probabilities(q, field) @ (states(len(q)) > 0)


def mean_field(q, field):
    means = np.zeros(len(field))
    for _ in range(1000):
        means = (means + np.tanh(field + q @ means)) / 2
    return (1 + means) / 2


def statistics(x, q, field, site_probabilities):
    """Of each row of x, with the signed halves of hc_star."""
    n, local = len(field), x @ q + field
    order = np.argsort(site_probabilities)
    residuals, variances = (x - np.tanh(local))[:, order], np.cosh(local)[:, order] ** -2.0
    cuts = np.flatnonzero(np.diff(site_probabilities[order]) > 1e-12) + 1
    sets = [slice(None), *(slice(cut) for cut in cuts), *(slice(cut, None) for cut in cuts)]
    z = np.array([residuals[:, a].sum(axis=1) / np.sqrt(variances[:, a].sum(axis=1)) for a in sets])
    return {
        "magnetization": x.sum(axis=1) / np.sqrt(n),
        "centered": residuals.sum(axis=1) / np.sqrt(n),
        "hc_star": np.abs(z).max(axis=0),
        "greater": z.max(axis=0),
        "less": -z.min(axis=0),
    }


def p_values(q, field, alternative):
    """Of every state, for each statistic and for `combined`."""
    weights = probabilities(q, field)
    table = statistics(states(len(q)), q, field, marginals(q, field))

    def upper(values):
        return (values >= values[:, None] - 1e-10) @ weights

    def tail(values):
        both = np.minimum(1, 2 * np.minimum(upper(values), upper(-values)))
        return {"greater": upper(values), "less": upper(-values), "two_sided": both}[alternative]

    result = {name: tail(table[name]) for name in ("magnetization", "centered")}
    half = upper(table.get(alternative, table["hc_star"]))
    smallest = np.minimum.reduce([*result.values(), half])
    return result | {"hc_star": upper(table["hc_star"]), "combined": upper(-np.log(smallest))}


def random_couplings(rng, n, scale, width=None):
    upper = np.triu(rng.normal(0, scale, (n, n)), 1)
    upper = upper if width is None else np.tril(upper, width)
    return upper + upper.T


def two_group_law(sizes, coupling, fields):
    """For Curie-Weiss with a field for each of two groups: P(+1 count in each group)."""
    ups = np.ix_(*(np.arange(size + 1) for size in sizes))
    sums = [2 * up - size for up, size in zip(ups, sizes, strict=True)]
    ways = sum(np.log(special.comb(size, up)) for up, size in zip(ups, sizes, strict=True))
    energy = coupling * sum(sums) ** 2 / 2 + fields[0] * sums[0] + fields[1] * sums[1]
    return special.softmax(ways + energy)


def two_group_draws(rng, sizes, coupling, fields, count):
    law = two_group_law(sizes, coupling, fields)
    ups = np.unravel_index(rng.choice(law.size, count, p=law.ravel()), law.shape)
    groups = [np.arange(size) < up[:, None] for up, size in zip(ups, sizes, strict=True)]
    return np.hstack([2 * rng.permuted(group, axis=1) - 1 for group in groups])


def torus_energy(side, coupling):
    """The mean of sum over edges of x_i x_j on a square torus, from Kaufman's (1949) formula."""

    def log_partition(k):
        angles = np.pi * np.arange(2 * side) / side
        gamma = np.arccosh(np.cosh(2 * k) / np.tanh(2 * k) - np.cos(angles))
        gamma[0] = 2 * k + np.log(np.tanh(k))
        factors = [
            2 * function(side * gamma[parity::2] / 2)
            for function, parity in itertools.product((np.cosh, np.sinh), (0, 1))
        ]
        logs, signs = np.log(np.abs(factors)).sum(axis=1), np.sign(factors).prod(axis=1)
        return side**2 / 2 * np.log(2 * np.sinh(2 * k)) + special.logsumexp(logs, b=signs)

    return (log_partition(coupling + 1e-6) - log_partition(coupling - 1e-6)) / 2e-6
