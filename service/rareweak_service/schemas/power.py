"""The power jobs."""

from typing import Literal

from rareweak.power.study import DEFAULT_REPLICATES
from rareweak_service.schemas.base import examples
from rareweak_service.schemas.common import Decided, IndexList, Integer, Numbers
from rareweak_service.schemas.families import AnyFamily
from rareweak_service.schemas.genomics import GenotypesField
from rareweak_service.schemas.models import AnyModel


class _Study(Decided):
    replicates: Integer = DEFAULT_REPLICATES
    """Data sets to simulate for each cell."""
    target_power: float | None = None
    """Give one axis of the grid, and the least signal with this power is found on the other."""
    statistic: str = "combined"
    """The test that `target_power` is for."""


class IsingPowerJob(_Study):
    """The power of the Ising tests, for each pair of a number of signals and a strength."""

    model_config = examples(
        {
            "kind": "ising_power",
            "model": {"kind": "curie_weiss", "theta": 0.5, "n": 1000},
            "signals": [30, 100],
            "strengths": [0.5, 1],
        }
    )

    kind: Literal["ising_power"]
    model: AnyModel
    signals: IndexList | None = None
    """Numbers of sites with signal."""
    sparsity_exponents: Numbers | None = None
    """In place of `signals`, which are then round(n^(1 - exponent))."""
    strengths: Numbers | None = None
    """B, what the signal adds to the field of its sites."""
    strength_exponents: Numbers | None = None
    """In place of `strengths`: tanh B = n^-exponent."""
    positions: IndexList | None = None
    """The sites that get signal, first to last, counted from 0. By default they are random."""


class MixturePowerJob(_Study):
    """The power of the mixture tests, for each pair of a sparsity and a strength."""

    model_config = examples(
        {
            "kind": "mixture_power",
            "family": {"kind": "normal"},
            "n": 1000,
            "betas": [0.6],
            "target_power": 0.8,
            "replicates": 200,
        }
    )

    kind: Literal["mixture_power"]
    family: AnyFamily
    n: Integer
    """The number of observations."""
    betas: Numbers | None = None
    """Each observation is a signal with probability n^-beta."""
    rs: Numbers | None = None
    """Strengths: values of `r`, or of `mu` for `curie_weiss`. The default is the family's own."""


class CohortPowerJob(_Study):
    """The power of the cohort test for one gene, for each pair of a number of causal sites and an
    effect. With `target_power` it finds the least effect, or given effects the least sample size.
    """

    model_config = examples(
        {
            "kind": "cohort_power",
            "cases": 2000,
            "controls": 8000,
            "frequencies": [0.0005, 0.001, 0.001, 0.002, 0.004, 0.005],
            "causal": [3],
            "odds_ratios": [2, 4],
            "level": 2.5e-6,
            "replicates": 200,
        }
    )

    kind: Literal["cohort_power"]
    cases: Integer | None = None
    """A search for the sample size keeps the ratio of cases to controls if both are given, keeps
    the one that is given alone, and otherwise takes equal numbers."""
    controls: Integer | None = None
    individuals: Integer | None = None
    """In place of those two, for a quantitative trait. The default is the number in `x`."""
    frequencies: Numbers | None = None
    """The minor allele frequency of each site among controls. The sites have no LD."""
    x: GenotypesField | None = None
    """In place of `frequencies`: real people, from whom cohorts are drawn with replacement."""
    causal: IndexList
    """Numbers of causal sites, which are chosen at random in each simulated cohort."""
    odds_ratios: Numbers | None = None
    """For cases and controls: of each minor allele at a causal site."""
    effects: Numbers | None = None
    """For a quantitative trait: what each such allele adds, in standard deviations of the rest."""
    protective: float = 0.0
    """The share of the causal sites that have the opposite effect."""
