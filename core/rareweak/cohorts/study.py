"""From a study's arguments to what the test of any set needs."""

from typing import Any

import numpy as np

from rareweak import checks, limits
from rareweak.arrays import Floats, Ints
from rareweak.cohorts.calls import as_calls
from rareweak.cohorts.carriers import Carriers
from rareweak.cohorts.traits import FittedTrait
from rareweak.data import Genotypes
from rareweak.data.cohort import join_cohort
from rareweak.errors import invalid


class Study:
    """A cohort's genotypes, and its trait with the null model fitted."""

    def __init__(
        self,
        x: Any,
        labels: Any,
        *,
        trait: Any,
        strata: Any,
        covariates: Any,
        offset: Any,
        weights: Any,
    ) -> None:
        if (labels is None) == (trait is None):
            raise invalid(("labels",), "or trait is needed, but not both.")
        if isinstance(x, list):
            x = [[np.nan if v is None else v for v in r] if isinstance(r, list) else r for r in x]
        self.cohort = cohort = join_cohort(x, labels, strata)
        everyone, sites = cohort.genotypes.shape
        rows = np.arange(everyone) if cohort.x.rows is None else cohort.x.rows

        def of_rows(values: Any, name: str, dimensions: int = 1) -> Floats:
            found = checks.numeric(values, name, dimensions).astype(np.float64)
            if len(found) != everyone:
                raise invalid((name,), f"has {len(found)} entries, but x has {everyone} rows.")
            checks.require(np.isfinite(found), found, name, "it must be a finite number.")
            return found[rows]

        if labels is None:
            values = of_rows(trait, "trait")
        else:
            values = checks.numeric(cohort.labels, "labels", 1)
            is_label = (values == 0) | (values == 1)
            checks.require(is_label, values, "labels", "cases are 1, and controls 0.")
        if (groups := cohort.strata) is not None:
            groups = np.asarray(groups)
            if groups.dtype.kind == "f":
                problem = "every individual needs a stratum."
                checks.require(~np.isnan(groups), groups, "strata", problem)
            groups = groups.astype(str) if groups.dtype == object else groups
        columns = None if covariates is None else of_rows(covariates, "covariates", 2)
        self.trait = FittedTrait.of(
            values,
            is_binary=labels is not None,
            rows=rows,
            genotyped=everyone,
            strata=groups,
            covariates=columns,
            covariate_names=[] if columns is None else list(map(str, range(columns.shape[1]))),
            offset=None if offset is None else of_rows(offset, "offset"),
        )
        self._weights = None if weights is None else checks.numeric(weights, "weights", 1)
        if self._weights is not None and len(self._weights) != sites:
            raise invalid(("weights",), f"has {len(self._weights)} entries for {sites} sites.")

    def weights(self, columns: Ints) -> Floats | None:
        return None if self._weights is None else self._weights[columns].astype(np.float64)

    def allele(self, column: int, is_other: bool) -> str | None:
        variants = self.cohort.genotypes.variants
        return None if variants is None else variants["other" if is_other else "counted"][column]


def read_carriers(genotypes: Genotypes, columns: Ints) -> Carriers:
    """Of some sites, among everyone who is genotyped."""
    limits.require("calls", len(genotypes) * len(columns), "x")
    if hasattr(genotypes.values, "packed"):
        return Carriers.of_packed(genotypes.values.packed(columns), len(genotypes))
    return Carriers.of_calls(as_calls(genotypes.take(columns)))
