"""What a whole-genome model predicts of a trait, with each chromosome left out in turn."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numpy as np

from rareweak.arrays import Ints, Singles
from rareweak.data import chromosomes, joins
from rareweak.data.container import Container
from rareweak.data.matrices import Genotypes
from rareweak.data.phenotypes import PerIndividual
from rareweak.lazy import pl


@dataclass(frozen=True, eq=False)
class LocoPredictions(Container):
    """regenie's leave-one-chromosome-out predictions."""

    values: Singles
    """[chromosome, individual], with NaN for missing."""
    chromosomes: list[str]
    ids: pl.Series
    """FID and IID, with an underscore between."""

    def __post_init__(self) -> None:
        self._check_ids("ids", self.values.shape[1])

    def places(self) -> PerIndividual:
        """Each individual's column in `values`, or null if they lack any prediction."""
        columns = np.where(np.isnan(self.values).any(axis=0), np.nan, np.arange(len(self.ids)))
        return PerIndividual(pl.Series(columns), self.ids, origin=self.origin)

    def with_these_ids(self, genotypes: Genotypes) -> Genotypes:
        """With its rows named as regenie names them.

        A file without families, such as a VCF, has become PLINK files by one of the three rules
        that PLINK has: the id is split at its underscore, or doubled, or given the family 0.
        """
        ids, people = genotypes.row_ids, genotypes.people
        if ids is not None and people is not None and "family" in people.columns:
            ids = people["family"].fill_null("0") + "_" + ids
        elif ids is not None:
            ids = max(ids, ids + "_" + ids, "0_" + ids, key=lambda c: joins.overlap(c, self.ids))
        return dataclasses.replace(genotypes, row_ids=ids, people=None)

    def rows_for(self, variants: pl.DataFrame) -> Ints:
        """Each site's row in `values`, or -1. As in regenie, the last row is for X and Y."""
        own = chromosomes.ChromosomeColumn(self.chromosomes, np.zeros(len(self.chromosomes)))
        of_sites = chromosomes.of_variants(variants)
        names = own.names(of_sites)
        rows = {names[code]: row for row, code in enumerate(own.codes.tolist())}
        rows = dict.fromkeys(("X", "Y"), rows.get("X", len(self.values) - 1)) | rows
        return np.take([rows.get(name, -1) for name in of_sites.names(own)], of_sites.codes)
