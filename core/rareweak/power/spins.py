"""The power of the Ising tests, under the alternative `greater`."""

import functools
import math
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks, plans
from rareweak.arrays import Floats, Ints
from rareweak.calibration.rejection import Rule, kernel_for_level
from rareweak.calibration.seeds import SeedSequence
from rareweak.errors import invalid
from rareweak.ising.choice import null_without_data
from rareweak.ising.nulls import SymmetricNull
from rareweak.ising.operations import ModelLike, as_known_model
from rareweak.ising.statistics import spec_for
from rareweak.ising.theory import theory
from rareweak.power.alternative import AlternativeSampler
from rareweak.power.estimates import effective_in_groups, powers
from rareweak.power.results import BoundaryPoint, Cell, PowerResult, Powers
from rareweak.power.study import Axis, PowerOptions, PowerStudy, axis_values

MAX_STRENGTH = 20.0
"""A larger strength would change nothing, since tanh(20) is 1 in double precision."""

_SPEC = spec_for("greater")


def of_ising(
    model: ModelLike,
    *,
    signals: ArrayLike | None = None,
    sparsity_exponents: ArrayLike | None = None,
    strengths: ArrayLike | None = None,
    strength_exponents: ArrayLike | None = None,
    positions: ArrayLike | None = None,
    **options: Unpack[PowerOptions],
) -> PowerResult:
    """Find the power of the Ising tests against a signal that raises the field of some sites.

    Give a sparsity axis and a strength axis, and the power is found for every pair. Or give one
    axis and `target_power`, and the least signal with that power is found on the other. The tests
    are run with the alternative "greater".

    Parameters
    ----------
    model : ising.Model or matrix
        The null model, or its coupling matrix. It must be known, and not estimated.
    signals : array_like of int, optional
        Numbers of sites with signal.
    sparsity_exponents : array_like, optional
        In place of `signals`: each gives round(n^(1 - exponent)) sites.
    strengths : array_like, optional
        Values of B, from 0 to 20, which is added to the field of each site with signal.
    strength_exponents : array_like, optional
        In place of `strengths`: each gives the B with tanh B = n^-exponent.
    positions : array_like of int, optional
        The sites that get signal: s signals go to the first s of them. By default they are random.
    replicates : int, default 1000
        The number of data sets that are simulated for each cell.
    level : float, default 0.05
        A test rejects at a p-value of at most this. It may be as small as 1e-8.
    seed : int, optional
        Makes the result repeatable. Without one, the result reports the seed that it used.
    calibration : {"auto", "simulation"}, default "auto"
        Power is exact for Curie-Weiss and independent models with one field for all sites.
        "simulation" uses draws even for those.
    target_power : float, optional
        The power for which to find the least signal.
    statistic : str, default "combined"
        The statistic that must reach `target_power`.

    Returns
    -------
    PowerResult
        Its `cells` hold the power of each statistic and of `combined`, with 95% intervals.

    Raises
    ------
    MixingError
        If the model cannot be sampled.

    References
    ----------
    Mukherjee, R., Mukherjee, S. and Yuan, M. (2018). Global testing against sparse alternatives
    under Ising models. Section 4.

    Examples
    --------
    >>> from rareweak import ising, power
    >>> model = ising.curie_weiss(0.5, n=1000)
    >>> grid = power.of_ising(model, signals=[30, 100], strengths=[1])
    >>> [round(cell.power["magnetization"].value, 2) for cell in grid.cells]
    [0.25, 0.95]
    """
    study = IsingStudy(
        model,
        signals=signals,
        sparsity_exponents=sparsity_exponents,
        strengths=strengths,
        strength_exponents=strength_exponents,
        positions=positions,
        **options,
    )
    return plans.complete(study, "replicates")


class IsingStudy(PowerStudy):
    """The work of `of_ising` as a plan, whose cells can be run one at a time or on many machines.

    Parameters
    ----------
    model, signals, sparsity_exponents, strengths, strength_exponents, positions, **options
        As in `of_ising`. They are checked at once.

    Examples
    --------
    >>> from rareweak import ising, power
    >>> study = power.IsingStudy(ising.independent(n=100), signals=[5, 20], strengths=[1])
    >>> cells = [study.part(index) for index in range(study.size)]
    >>> [cell.signals for cell in study.finish(cells).cells]
    [5, 20]
    """

    def __init__(
        self,
        model: ModelLike,
        *,
        signals: ArrayLike | None = None,
        sparsity_exponents: ArrayLike | None = None,
        strengths: ArrayLike | None = None,
        strength_exponents: ArrayLike | None = None,
        positions: ArrayLike | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._model = as_known_model(model)
        n = checks.integer(self._model.n, "n", 2, self._model.n)
        self._positions = None if positions is None else _distinct_sites(positions, n)
        available = n if self._positions is None else len(self._positions)
        counts, sizes = (
            _signal_axis(signals, sparsity_exponents, n, available),
            _strength_axis(strengths, strength_exponents, n),
        )
        if counts is None and positions is not None and (sizes is None or self._target is None):
            counts = [_Coordinate(available, None)]
        bits = available.bit_length()
        doubling = [min(2**power, available) for power in range(bits + 1)]
        quadrupling = [0.0, *(MAX_STRENGTH / 4**power for power in range(7, -1, -1))]
        self._set_axes(
            [Axis("signals", counts, doubling, bits), Axis("strength", sizes, quadrupling)],
            [statistic.name for statistic in _SPEC.reported],
        )
        self._given_as = [
            "signals" if sparsity_exponents is None else "sparsity_exponent",
            "strength" if strength_exponents is None else "strength_exponent",
        ]
        self._null = null_without_data(self._model)
        kernel_for_level(self._null, _SPEC, self.options)
        self._alternative = AlternativeSampler(self._model, self._null, self._positions)

    @functools.cached_property
    def _rule(self) -> Rule:
        return Rule(self._null, _SPEC, self.options)

    @functools.cached_property
    def _rejected_sums(self) -> Floats:
        """For a symmetric model: whether each test rejects, for each value of sum(x)."""
        assert isinstance(self._null, SymmetricNull)
        rejected = self._rule(self._null.sampler.law().values)
        return rejected.reshape(self._model.n + 1, -1).astype(np.float64)

    @property
    def _is_exact(self) -> bool:
        return self._model.is_symmetric and self.options.calibration == "auto"

    def _powers(self, signals: int, strength: float, seeds: SeedSequence) -> tuple[Powers, bool]:
        """The power of each test against one signal, and whether its draws were certified."""
        names = self._rule.names
        if isinstance(self._null, SymmetricNull):
            pmf, sample_size = self._null.sampler.probabilities(signals, strength), math.inf
            if not self._is_exact:
                sample_size = self.replicates
                pmf = seeds.generator().multinomial(sample_size, pmf) / sample_size
            return powers(
                names, (pmf @ self._rejected_sums).reshape(3, -1), [sample_size] * len(names)
            ), True
        groups = self._alternative.draw(signals, strength, self.replicates, seeds)
        rejected = [self._rule(group.values) for group in groups]
        sample_size = sum(len(group.values) * group.quality.efficiency for group in groups)
        effective = [sample_size] * len(names)
        if len(groups) > 1:
            effective = effective_in_groups(
                np.array([r[:, 0].mean(axis=0) for r in rejected]), sample_size
            )
        found = powers(names, np.concatenate(rejected).mean(axis=0), effective)
        return found, all(group.quality.certified for group in groups)

    def _cell(self, point: tuple[Any, ...], seeds: SeedSequence) -> Cell:
        (signals, sparsity_exponent), (size, strength_exponent) = (
            given if isinstance(given, _Coordinate) else (given, None) for given in point
        )
        log_n = math.log(self._model.n)
        if sparsity_exponent is None and signals:
            sparsity_exponent = 1 - math.log(signals) / log_n
        if strength_exponent is None and size:
            strength_exponent = -math.log(math.tanh(size)) / log_n + 0.0
        found, certified = self._powers(signals, size, seeds)
        return Cell(found, certified, signals, size, sparsity_exponent, strength_exponent)

    def _seconds_per_cell(self) -> float:
        if self._model.is_symmetric:
            return 1e-4 + 5e-8 * self._model.n
        return self._alternative.seconds(self.replicates)

    def _summary(self, parts: list[Cell], seeds: SeedSequence) -> dict[str, Any]:
        threshold = theory(self._model).threshold
        top = 1 - threshold.exponent if threshold else 0
        return {
            "n": self._model.n,
            "kind": "ising_power",
            "axes": self._given_as,
            "method": "exact" if self._is_exact else "simulation",
            "size": self._powers(0, 0.0, seeds)[0],
            "boundary": [BoundaryPoint(0.0, top), BoundaryPoint(top, 0.0)] if top else [],
            "calibration": self._rule.calibration,
        }


class _Coordinate(NamedTuple):
    """A number of signals or a strength, with the exponent that it was given as, if it was."""

    value: Any
    exponent: float | None


def _distinct_sites(positions: ArrayLike, n: int) -> Ints:
    sites = checks.indices(positions, "positions", 1, n, "sites")
    if not len(sites) or len(np.unique(sites)) < len(sites):
        raise invalid(("positions",), "must list one site or more, each once.")
    return sites


def _signal_axis(
    signals: ArrayLike | None, exponents: ArrayLike | None, n: int, available: int
) -> list[_Coordinate] | None:
    if exponents is None:
        if signals is None:
            return None
        axis_values(signals, "signals", 0, available)
        return [
            _Coordinate(s, None)
            for s in checks.indices(signals, "signals", 1, available + 1, "they").tolist()
        ]
    if signals is not None:
        raise invalid(("sparsity_exponents",), "and signals say the same thing; give only one.")
    least = 1 - math.log(available) / math.log(n)
    return [
        _Coordinate(round(n ** (1 - e)), e)
        for e in axis_values(exponents, "sparsity_exponents", least, 1)
    ]


def _strength_axis(
    strengths: ArrayLike | None, exponents: ArrayLike | None, n: int
) -> list[_Coordinate] | None:
    if exponents is None:
        if strengths is None:
            return None
        return [_Coordinate(b, None) for b in axis_values(strengths, "strengths", 0, MAX_STRENGTH)]
    if strengths is not None:
        raise invalid(("strength_exponents",), "and strengths say the same thing; give only one.")
    return [
        _Coordinate(math.atanh(n**-e) if n**-e < 1 else MAX_STRENGTH, e)
        for e in axis_values(exponents, "strength_exponents", 0, 10)
    ]
