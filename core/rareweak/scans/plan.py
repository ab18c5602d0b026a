"""What the scans of cohorts and of scores share. A set is a part, and stops as early as it can."""

import abc
import contextlib
import dataclasses
import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from rareweak import checks, limits
from rareweak.arrays import Ints
from rareweak.calibration.options import Options, TestOptions
from rareweak.calibration.p_values import q_values
from rareweak.calibration.seeds import MAX_SEED, seed_or_fresh
from rareweak.data import InputFile, Join
from rareweak.data.set_columns import SiteSet
from rareweak.errors import InputError, invalid
from rareweak.scans import inflation
from rareweak.scans.inputs import ResolvedSets
from rareweak.scans.results import ScanResult, SetResult
from rareweak.version import __version__

LEADING = 3
"""The sites that a row names."""


class ScanPlan(abc.ABC):
    """A plan whose parts are lists of rows."""

    assumes: str
    _joins: list[Join]
    _inputs: list[InputFile]

    def __init__(self, found: ResolvedSets, n: int, names: Any, choices: TestOptions) -> None:
        options = Options(**choices)
        self._seed, self._options, self._names = seed_or_fresh(options.seed), options, names
        if not found.sets:
            raise invalid(("sets",), "is empty.")
        limits.require("sets", len(found.sets), "sets")
        self._set_inputs = found.inputs
        self._sets = [
            each._replace(sites=np.unique(checks.indices(each.sites, "sets", 1, n, "sites")))
            for each in found.sets
        ]
        self._sizes = np.array([np.size(each.sites) for each in self._sets], dtype=np.float64)

    @property
    def size(self) -> int:
        return len(self._sets)

    @abc.abstractmethod
    def part(self, index: int) -> list[SetResult]:
        """The rows of one set."""

    def finish(self, parts: list[list[SetResult]]) -> ScanResult:
        rows = [row for part in parts for row in part]
        p_values: dict[str | None, dict[int, float]] = {}
        for index, row in enumerate(rows):
            if row.is_whole_set and row.combined:
                p_values.setdefault(row.trait, {})[index] = row.combined.p_value
        for tested in p_values.values():
            for (index, p), q in zip(tested.items(), q_values([*tested.values()]), strict=True):
                bonferroni = min(p * len(tested), 1.0)
                rows[index] = dataclasses.replace(rows[index], q_value=q, bonferroni=bonferroni)
        by_trait = {trait: [*tested.values()] for trait, tested in p_values.items()}
        factors = {trait: inflation.factor(tested) for trait, tested in by_trait.items()}
        return ScanResult(
            sum(any(row.combined for row in part) for part in parts),
            self._seed,
            __version__,
            self._options.level,
            self.assumes,
            rows,
            self._joins,
            inflation=max(factors.values(), default=None),
            note=inflation.warning(by_trait),
            inputs=[*self._inputs, *self._set_inputs] or None,
            **self._about_data(factors),
        )

    def _about_data(self, _inflation: dict[str | None, float]) -> dict[str, Any]:
        """Further fields of the result."""
        return {}

    def _options_for(self, chosen: SiteSet) -> Options:
        """A set's seed comes from its id, so its answer depends on no other set or trait."""
        digest = hashlib.sha256(f"{self._seed} {chosen.id}".encode()).digest()
        return dataclasses.replace(self._options, seed=int.from_bytes(digest[:4]) & MAX_SEED)

    def _name(self, site: int) -> str:
        return str(site if self._names is None else self._names[int(site)])

    @contextlib.contextmanager
    def _naming_sites(self, columns: Ints) -> Iterator[None]:
        """While the calls of these columns are read."""
        try:
            yield
        except InputError as error:
            if len(error.location) < 3:
                raise
            site = self._name(columns[int(error.location[2])])
            raise InputError(f"Site {site} has a dosage that is not from 0 to 2.") from None


def columns_of(chosen: SiteSet) -> Ints:
    """It is an error if there are none."""
    if not np.size(chosen.sites):
        raise InputError("None of its sites are in the data.")
    return np.asarray(chosen.sites)


def set_row(chosen: SiteSet, members: int, used: int, note: str | None, **fields: Any) -> SetResult:
    """With no site `used`, the set is untestable."""
    return SetResult(
        id=chosen.id,
        status="untestable" if not used else "incomplete" if note else "ok",
        chromosome=chosen.chromosome,
        start=chosen.start,
        end=chosen.end,
        sites_used=used,
        sites_dropped=members - used,
        method=fields["combined"].method if used else None,
        note=note,
        **fields,
    )
