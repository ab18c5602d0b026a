"""Vectors that keep their ids."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rareweak import checks
from rareweak.arrays import Bools
from rareweak.data.container import Container
from rareweak.lazy import pl

MAX_SCORE = 1e6
"""Larger z-scores, infinite ones too, count as this."""


@dataclass(frozen=True, eq=False)
class LabelledVector(Container):
    """Numbers, and their ids if they have any."""

    values: NDArray[Any]
    """NaN is missing."""
    ids: pl.Series | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.asarray(self.values))
        self._check_ids("ids", len(self.values))

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype, copy=copy)


@dataclass(frozen=True, eq=False)
class SiteScores(LabelledVector):
    """A score for each site, and the sites' places on the genome if they are known."""

    variants: pl.DataFrame | None = None
    """Those that are known of `chromosome` and `position`, and of the `counted` allele, whose
    effect the score is, and the `other`."""
    is_derived: bool = False
    """Whether these are z-scores that were worked out from an association file."""
    _: KW_ONLY
    study: pl.DataFrame | None = None
    """Those that are known of each site's allele `frequency`, its `n` individuals and `cases`, its
    `case_frequency` and `control_frequency`, and the `log_odds` and `se` of a logistic regression.
    They show whether its score is normal."""
    is_signed: bool = True
    """False if the scores come from p-values alone, and so have no direction."""
    lacks_sign: Bools | None = None
    """Which scores have no direction, if any has none."""
    is_tail_corrected: bool = False
    """Whether they come from p-values that hold for rare alleles, as regenie's and SAIGE's do."""
    counts_minor: bool = False
    """Whether effects are those of the minor allele, as PLINK's are by default."""
    is_recessive: bool = False
    """Whether they compare those who have two copies of an allele with the rest."""

    @classmethod
    def of(cls, given: Any) -> SiteScores:
        """From the argument `z`, whatever holds it."""
        values = checks.numeric(given, "z", 1).astype(np.float64).clip(-MAX_SCORE, MAX_SCORE)
        if isinstance(given, SiteScores):
            return replace(given, values=values)
        if isinstance(given, LabelledVector):
            return cls(values, given.ids, origin=given.origin)
        return cls(values)

    def name(self, site: int) -> str:
        """Sites without ids are named 0, 1, 2 and so on."""
        return str(site if self.ids is None else self.ids[site])

    def frequencies(self) -> NDArray[Any] | None:
        """Of each site's allele in the whole study; or in its controls, if sizes are unknown."""
        study = {} if self.study is None else {each.name: each.to_numpy() for each in self.study}
        if "frequency" in study or "control_frequency" not in study:
            return study.get("frequency")
        controls = study["control_frequency"]
        if not study.keys() >= {"case_frequency", "cases", "n"}:
            return controls
        share = study["cases"] / np.maximum(study["n"], 1)
        return np.asarray(controls + share * (study["case_frequency"] - controls))

    def with_sizes(self, n: int | None, cases: int | None = None) -> SiteScores:
        """With this number of individuals, and of cases among them, at every site."""
        given = {"n": n, "cases": cases}
        sizes = {name: np.full(len(self), size, np.float32) for name, size in given.items() if size}
        if not sizes:
            return self
        study = pl.DataFrame(sizes)
        return replace(self, study=study if self.study is None else self.study.with_columns(study))
