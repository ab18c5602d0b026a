"""The power of the tests for sparse mixtures."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rareweak import cache, checks, limits, plans, resources
from rareweak.arrays import Floats
from rareweak.calibration.rejection import Rule, kernel_for_level
from rareweak.calibration.seeds import PILOT, SeedSequence
from rareweak.errors import invalid, within
from rareweak.mixtures.family import WEAKEST, Family
from rareweak.power.estimates import powers
from rareweak.power.results import BoundaryPoint, Cell, PowerResult, Powers
from rareweak.power.study import Axis, PowerOptions, PowerStudy, axis_values
from rareweak.statistics.nulls import MultinomialNull, UniformNull
from rareweak.statistics.precise import CATALOGUE, Tally, summarize

_CHUNK_VALUES = 2_000_000
_BOUNDARY_POINTS = 65


def of_mixture(
    family: Family,
    n: int,
    *,
    betas: ArrayLike | None = None,
    rs: ArrayLike | None = None,
    **options: Unpack[PowerOptions],
) -> PowerResult:
    """Find the power of the mixture tests when a few of n observations are signals.

    Give sparsities and strengths, and the power is simulated for every pair. Or give `target_power`
    with one of the two, and the least r or the largest beta with that power is found.

    Parameters
    ----------
    family : mixtures.Family
        The null and the signal. Any family but `PValues` and `Custom`, which cannot be sampled.
    n : int
        The number of observations in a data set.
    betas : array_like, optional
        Sparsities, from 0 to 1: each observation is a signal with probability n^-beta.
    rs : array_like, optional
        Strengths: values of `r`, or of `mu` for `CurieWeiss`. The default is the family's own.
    replicates : int, default 1000
        The number of data sets that are simulated for each cell.
    level : float, default 0.05
        A test rejects at a p-value of at most this.
    seed : int, optional
        Makes the result repeatable. Without one, the result reports the seed that it used.
    calibration : {"auto", "simulation"}, default "auto"
        "simulation" takes critical values from draws even where the null is known exactly.
    target_power : float, optional
        The power for which to find the least signal.
    statistic : str, default "combined"
        The statistic that must reach `target_power`.

    Returns
    -------
    PowerResult
        Its `cells` hold the power of each statistic and of `combined`, with 95% intervals.

    Examples
    --------
    >>> from rareweak import mixtures, power
    >>> family = mixtures.Normal(r=0.5)
    >>> grid = power.of_mixture(family, 200, betas=[0.3, 1], replicates=100, seed=1)
    >>> [cell.power["combined"].value > 0.8 for cell in grid.cells]
    [True, False]
    """
    return plans.complete(MixtureStudy(family, n, betas=betas, rs=rs, **options), "replicates")


class _PreparedTest(NamedTuple):
    null: UniformNull | MultinomialNull
    rule: Rule


class MixtureStudy(PowerStudy):
    """The work of `of_mixture` as a plan, whose cells can be run separately.

    Parameters
    ----------
    family, n, betas, rs, **options
        As in `of_mixture`. They are checked at once.

    Examples
    --------
    >>> from rareweak import mixtures, power
    >>> study = power.MixtureStudy(mixtures.Normal(r=0.5), 200, betas=[0.3, 1], replicates=50)
    >>> study.size, study.part(0).beta
    (2, 0.3)
    """

    def __init__(
        self,
        family: Family,
        n: int,
        *,
        betas: ArrayLike | None = None,
        rs: ArrayLike | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._n = checks.integer(n, "n", 2, limits.current.observations)
        self._family, self._spec = (
            family.in_exponents(n),
            CATALOGUE.select(family.default_statistics).spec,
        )
        own = [getattr(self._family, family.strength, None)]
        searched = betas is not None and self._target is not None
        strengths: Sequence[Any] | None = None if searched else own
        if rs is not None:
            strengths = axis_values(rs, "rs", 0, family.strongest)
        elif strengths == [None] and hasattr(family, family.strength):
            raise invalid(("rs",), f"is needed, since the family has no {family.strength}.")
        search_grid = [family.strongest / 2**power for power in range(30, -1, -1)]
        self._set_axes(
            [
                Axis(
                    "beta",
                    None if betas is None else axis_values(betas, "betas", 0, 1),
                    [1.0, 0.75, 0.5, 0.25, 0.0],
                ),
                Axis(
                    "r",
                    None if strengths is None else [_Strength(r) for r in strengths],
                    [r for r in search_grid if r > 0.01],
                ),
            ],
            family.default_statistics,
        )
        self._first_strength = strengths[0] if strengths else 1.0
        # These fail now, and not in a cell, if a parameter is missing or the level is too small.
        kernel_for_level(self._null(self._first_strength), self._spec, self.options)

    def _with_strength(self, r: float | None) -> Family:
        return (
            self._family
            if r is None
            else within("family", lambda: self._family.with_strength(max(r, WEAKEST)))
        )

    def _signals(self, r: float | None, rng: np.random.Generator) -> Any:
        """The scores of n signals. It is always n, because a family reads n from its data."""
        member = self._with_strength(r)
        return member.score(member.draw(rng, self._n, self._n, signal=True))

    def _null(self, r: float | None) -> UniformNull | MultinomialNull:
        null: UniformNull | MultinomialNull = self._signals(r, PILOT.generator()).null
        return null

    def _test(self, null: UniformNull | MultinomialNull) -> _PreparedTest:
        def prepare() -> _PreparedTest:
            return _PreparedTest(null, Rule(null, self._spec, self.options))

        return cache.remember(("power", null.key, self.options), prepare)

    def _powers(self, r: float | None, probability: float, seeds: SeedSequence) -> Powers:
        """The power of each test when each observation is a signal with that probability."""
        test, chunk = (
            self._test(self._null(r) if self._is_discrete else UniformNull(self._n)),
            self.replicates,
        )
        if not self._is_discrete:
            chunk = max(_CHUNK_VALUES // self._n, 1)

        def tables(start: int) -> Floats:
            rng = seeds.child(start).generator()
            counts = rng.binomial(
                self._n, probability, min(chunk, self.replicates - start)
            ).tolist()
            return _tables(
                test.null, self._signal_logits(r, counts, rng), seeds.child(start).child(0)
            )

        table = np.concatenate(resources.in_parallel(tables, range(0, self.replicates, chunk)))
        names = test.rule.names
        return powers(names, test.rule(table).mean(axis=0), [self.replicates] * len(names))

    def _signal_logits(
        self, r: float | None, counts: Sequence[int], rng: np.random.Generator
    ) -> Iterator[Floats]:
        """The logits of each data set's signals."""
        drawn = np.empty(0)
        for count in counts:
            if len(drawn) < count:
                drawn = np.concatenate([drawn, self._signals(r, rng).logits])
            yield drawn[:count]
            drawn = drawn[count:]

    @functools.cached_property
    def _is_discrete(self) -> bool:
        return isinstance(self._null(self._first_strength), MultinomialNull)

    def _cell(self, point: tuple[Any, ...], seeds: SeedSequence) -> Cell:
        sparsity, strength = point
        r = strength.value if isinstance(strength, _Strength) else strength
        changes = self._is_discrete and self._null(r).key != self._null(self._first_strength).key
        size = self._powers(r, 0, self._seeds(0)) if changes else None
        return Cell(self._powers(r, self._n**-sparsity, seeds), True, beta=sparsity, r=r, size=size)

    def _seconds_per_cell(self) -> float:
        return self.replicates * (2e-5 + (1e-8 if self._is_discrete else 5e-8) * self._n)

    def _summary(self, parts: list[Cell], seeds: SeedSequence) -> dict[str, Any]:
        test = self._test(self._null(self._first_strength))
        return {
            "n": self._n,
            "kind": "mixture_power",
            "axes": ["beta", "r"],
            "method": "simulation",
            "size": self._powers(self._first_strength, 0, seeds),
            "boundary": self._boundary(),
            "calibration": test.rule.calibration,
        }

    def _boundary(self) -> list[BoundaryPoint]:
        if self._first_strength is None:
            return []
        top = max([1.0, *(strength.value for strength in self._axes[1].values or [])])
        found = (
            (self._with_strength(r).limit(), r)
            for r in np.linspace(0, top, _BOUNDARY_POINTS).tolist()
        )
        return [BoundaryPoint(limit.beta_star, r) for limit, r in found if limit]


class _Strength(NamedTuple):
    """A given strength. Its value is None for a family that has no strength parameter."""

    value: Any


def _tables(
    null: UniformNull | MultinomialNull, signal_logits: Iterator[Floats], seeds: SeedSequence
) -> Floats:
    """The statistics of data sets that hold these signals, and null observations for the rest."""
    rng = seeds.generator()
    if isinstance(null, UniformNull):
        logits = (
            np.append(signals, rng.logistic(size=null.n - len(signals)))
            for signals in signal_logits
        )
        return np.concatenate([summarize(Tally.continuous(values)).table for values in logits])
    levels = len(null.logits)
    counts = np.array(
        [np.bincount(null.logits.searchsorted(s), minlength=levels) for s in signal_logits]
    )
    return null.table(counts + rng.multinomial(null.n - counts.sum(axis=1), null.probabilities))
