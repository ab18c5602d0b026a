"""A case of each family, with P and Q written again from SciPy's distributions."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from rareweak import mixtures

N = 20_000
LOG_N = np.log(N)


def shift(r):
    return np.sqrt(2 * r * LOG_N)


def unit(*vector):
    return np.array(vector) / np.linalg.norm(vector)


class Blend(NamedTuple):
    """An equal mixture of standard normal laws about some centres."""

    centres: list

    def rvs(self, size, random_state):
        chosen = random_state.choice(np.array(self.centres), size)
        return chosen + random_state.standard_normal(chosen.shape)

    def logpdf(self, x):
        parts = [stats.multivariate_normal(centre).logpdf(x) for centre in self.centres]
        return special.logsumexp(parts, axis=0) - np.log(len(parts))


class Paths(NamedTuple):
    drift: np.ndarray

    def _law(self):
        times = np.linspace(0, 1, len(self.drift))[1:]
        return stats.multivariate_normal(self.drift[1:], np.minimum.outer(times, times))

    def rvs(self, size, random_state):
        return np.column_stack([np.zeros(size), self._law().rvs(size, random_state)])

    def logpdf(self, x):
        return self._law().logpdf(x[:, 1:])


class Clued(NamedTuple):
    chance: float
    mean: float

    def rvs(self, size, random_state):
        return np.column_stack(
            [random_state.random(size) < self.chance, random_state.normal(self.mean, 1, size)]
        )

    def logpdf(self, x):
        return stats.bernoulli.logpmf(x[:, 0], self.chance) + stats.norm.logpdf(x[:, 1], self.mean)


class Listed(NamedTuple):
    """A law on finitely many outcomes."""

    outcomes: np.ndarray
    weights: np.ndarray

    def rvs(self, size, random_state):
        return random_state.choice(self.outcomes, size, p=self.weights / self.weights.sum())

    def logpdf(self, x):
        keys = {
            outcome.tobytes(): weight
            for outcome, weight in zip(self.outcomes, self.weights, strict=True)
        }
        return np.log([keys[observation.tobytes()] / self.weights.sum() for observation in x])


def normal(mean, covariance=1):
    return stats.multivariate_normal(mean, covariance)


def equicorrelated(r, rho, d):
    signal = normal(np.full(d, shift(r) / np.sqrt(d)), np.full((d, d), rho) + (1 - rho) * np.eye(d))
    return mixtures.Equicorrelated(r=r, rho=rho, dimension=d), normal(np.zeros(d)), signal


def two_directions(r, u, v):
    centres = [shift(r) * unit(*u), shift(r) * unit(*v)]
    return mixtures.TwoDirections(r=r, u=u, v=v), normal(np.zeros(len(u))), Blend(centres)


def heteroscedastic(r, variance):
    family = mixtures.HeteroscedasticNormal(r=r, variance=variance)
    return family, stats.norm(), stats.norm(shift(r), np.sqrt(variance))


def block_model(r):
    p, pairs = special.expit(r * LOG_N), np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])

    def law(second):
        chances = [
            stats.bernoulli.pmf(pairs, community).prod(axis=1)
            for community in ([p, second], [1 - p, 1 - second])
        ]
        return Listed(pairs, sum(chances))

    return mixtures.BlockModel(r=r), law(p), law(1 - p)


def curie_weiss(theta, mu):
    spins = 2.0 * (np.arange(1024)[:, None] >> np.arange(10) & 1) - 1
    sums = spins.sum(axis=1)
    null = np.exp(theta * sums**2 / 20)
    return (
        mixtures.CurieWeiss(theta=theta, mu=mu),
        Listed(spins, null),
        Listed(spins, null * np.exp(theta * mu * sums)),
    )


COVARIANCE = [[2, 0.8], [0.8, 0.5]]
DRIFT = np.linspace(0, 1, 6) ** 2
BASIS = np.array([[1, 1, 0, 0], [0, 2, 1, 0]])
CLUSTERS = shift(0.4) * unit(1, 1, 0), shift(0.4) * unit(1, -1, 3)
PMFS = np.array([0.6, 0.001, 0.3, 0.099]), np.array([0.05, 0.8, 0.05, 0.1])
CLUE = special.expit(0.3 * LOG_N)

CASES = {
    "normal": (mixtures.Normal(r=0.6), stats.norm(), stats.norm(shift(0.6))),
    "multivariate": (
        mixtures.MultivariateNormal(r=0.2, direction=[3, -1], covariance=COVARIANCE),
        normal([0, 0], COVARIANCE),
        normal(shift(0.2) * unit(3, -1), COVARIANCE),
    ),
    "brownian": (
        mixtures.BrownianDrift(r=0.6, drift=DRIFT),
        Paths(0 * DRIFT),
        Paths(shift(0.6) * DRIFT / np.sqrt(5 * (np.diff(DRIFT) ** 2).sum())),
    ),
    "wider": heteroscedastic(0.3, 3),
    "narrower": heteroscedastic(0.6, 0.3),
    "variance alone": heteroscedastic(0, 12),
    "acute": two_directions(0.6, [1, 0, 0], [1, 1, 0]),
    "obtuse": two_directions(0.6, [1, 0], [-1, 0.05]),
    "opposite": two_directions(0.6, [1, 2], [-1, -2]),
    "clusters": (
        mixtures.SymmetricClusters(r=0.4, u=[1, 1, 0], v=[1, -1, 3]),
        *(Blend([centre, -centre]) for centre in CLUSTERS),
    ),
    "low rank": (
        mixtures.LowRank(r=9, basis=BASIS),
        normal(np.zeros(4)),
        normal(np.zeros(4), np.eye(4) + 9 * np.linalg.pinv(BASIS) @ BASIS),
    ),
    "correlated": equicorrelated(0.3, 0.6, 5),
    "anticorrelated": equicorrelated(0.7, -0.6, 2),
    "barely correlated": equicorrelated(0.6, 1e-7, 3),
    "side information": (
        mixtures.SideInformation(r=0.3, rho=0.3),
        Clued(1 - CLUE, 0),
        Clued(CLUE, shift(0.3)),
    ),
    "scale": (
        mixtures.Exponential(r=0.3, parametrization="scale"),
        stats.expon(),
        stats.expon(0, 1 + N**0.3),
    ),
    "rate": (
        mixtures.Exponential(r=0.7, parametrization="rate"),
        stats.expon(),
        stats.expon(0, 1 / (1 + N**0.7)),
    ),
    "block model": block_model(0.7),
    "curie weiss": curie_weiss(0.3, 6),
    "discrete": (
        mixtures.Discrete(null_pmf=PMFS[0], signal_pmf=PMFS[1]),
        *(Listed(np.arange(4.0), pmf) for pmf in PMFS),
    ),
}
DISCRETE = [name for name, (_, null, _) in CASES.items() if isinstance(null, Listed)]
CONTINUOUS = [name for name in CASES if name not in DISCRETE]
