"""Scans, as plans whose parts are their sets. Each set stops as early as it can."""

import abc
import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks, limits, plans
from rareweak.arrays import Ints
from rareweak.calibration.null import Alternative
from rareweak.calibration.options import Options, TestOptions
from rareweak.calibration.p_values import q_values
from rareweak.calibration.results import Result
from rareweak.calibration.seeds import MAX_SEED, seed_or_fresh
from rareweak.cohorts.analysis import CohortSpec, Counted, of_calls
from rareweak.cohorts.groups import Calls, Groups, as_calls, filled
from rareweak.cohorts.null import LabelNull
from rareweak.errors import InputError, invalid
from rareweak.scans.results import ScanResult, SetResult
from rareweak.scans.site_sets import SiteSet
from rareweak.sets import correlation
from rareweak.sets.analysis import CATALOGUE, MAX_SCORE, against_matrix
from rareweak.sets.null import NormalNull
from rareweak.statistics.nulls import UniformNull
from rareweak.version import __version__

_LEADING = 3


class Matrix(Protocol):
    """[individual, site], of which only `matrix[:, columns]` is asked. It may be on disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, where: tuple[slice, Ints], /) -> Any: ...


Sets: TypeAlias = Sequence[SiteSet] | Mapping[str, ArrayLike]
"""Or the columns of each set, by its id."""


def of_cohort(x: Matrix, labels: ArrayLike, sets: Sets, **options: Any) -> ScanResult:
    """Run a `CohortScan`, which says what the options are."""
    return plans.complete(CohortScan(x, labels, sets, **options), "sets")


def of_scores(z: ArrayLike, sets: Sets, **options: Any) -> ScanResult:
    """Run a `ScoreScan`, which says what the options are."""
    return plans.complete(ScoreScan(z, sets, **options), "sets")


class _Scan(abc.ABC):
    assumes: str

    def __init__(
        self, sets: Sets, n: int, sites: Sequence[str] | None, choices: TestOptions
    ) -> None:
        options = Options(**choices)
        self._seed, self._options, self._names = seed_or_fresh(options.seed), options, sites
        if sites is not None and len(sites) != n:
            raise invalid(("sites",), f"has {len(sites)} names, but the data have {n} sites.")
        listed = [SiteSet(*item) for item in sets.items()] if isinstance(sets, Mapping) else sets
        if not listed:
            raise invalid(("sets",), "is empty.")
        limits.require("sets", len(listed), "sets")
        self._sets = listed
        self._columns = [checks.indices(each.sites, "sets", 1, n, "sites") for each in listed]
        self._sizes = np.array([len(columns) for columns in self._columns], dtype=np.float64)

    @property
    def size(self) -> int:
        return len(self._sets)

    def part(self, index: int) -> SetResult:
        chosen, columns = self._sets[index], np.unique(self._columns[index])
        # A set's seed comes from its id, so its answer does not depend on the other sets.
        digest = hashlib.sha256(f"{self._seed} {chosen.id}".encode()).digest()
        options = dataclasses.replace(self._options, seed=int.from_bytes(digest[:4]) & MAX_SEED)
        members = len(columns) + chosen.absent
        place: dict[str, Any] = {
            "chromosome": chosen.chromosome,
            "start": chosen.start,
            "end": chosen.end,
        }
        try:
            if not len(columns):
                raise InputError("None of its sites are in the data.")
            result, leading, note = self._test(columns, options)
        except InputError as error:
            return SetResult(
                id=chosen.id,
                status="untestable",
                **place,
                sites_used=0,
                sites_dropped=members,
                note=str(error),
            )
        return SetResult(
            id=chosen.id,
            status="incomplete" if note else "ok",
            **place,
            sites_used=result.n,
            sites_dropped=members - result.n,
            combined=result.combined,
            method=result.combined.method,
            statistics=result.statistics,
            draws=result.calibration.draws,
            leading_sites=[self._name(site) for site in leading[:_LEADING]],
            note=note,
        )

    def finish(self, parts: list[SetResult]) -> ScanResult:
        tested = {index: part.combined.p_value for index, part in enumerate(parts) if part.combined}
        adjusted = q_values(list(tested.values()))
        for (index, p), q in zip(tested.items(), adjusted, strict=True):
            parts[index] = dataclasses.replace(
                parts[index], q_value=q, bonferroni=min(p * len(tested), 1.0)
            )
        return ScanResult(
            len(tested), self._seed, __version__, self._options.level, self.assumes, parts
        )

    def _name(self, site: int) -> str:
        return str(site if self._names is None else self._names[int(site)])

    def _read(self, matrix: Matrix, columns: Ints) -> Calls:
        limits.require("calls", matrix.shape[0] * len(columns))
        try:
            return as_calls(matrix[:, columns])
        except InputError as error:
            if len(error.location) < 3:
                raise
            site = self._name(columns[int(error.location[2])])
            raise InputError(f"Site {site} has a call that is not 0, 1, 2 or missing.") from None

    @abc.abstractmethod
    def _test(self, columns: Ints, options: Options) -> tuple[Result, list[Any], str | None]:
        """The result, the leading columns, and a note if it is incomplete."""


class CohortScan(_Scan):
    """`cohorts.test` of each set, which says what the arguments are."""

    assumes = LabelNull.assumes

    def __init__(
        self,
        x: Matrix,
        labels: ArrayLike,
        sets: Sets,
        *,
        strata: ArrayLike | None = None,
        sites: Sequence[str] | None = None,
        statistics: Sequence[str] | None = None,
        alternative: Alternative = "two_sided",
        counted: Counted = "given",
        **choices: Unpack[TestOptions],
    ) -> None:
        super().__init__(sets, x.shape[1], sites, choices)
        self._x, self._groups = x, Groups.of(labels, strata, x.shape[0])
        self._question = CohortSpec.of(statistics, alternative, counted)

    @property
    def seconds(self) -> float:
        individuals = self._x.shape[0]
        return 1.5e-3 + 1e-7 * individuals + float(self._sizes.mean()) * (6e-6 + 1e-8 * individuals)

    def _test(self, columns: Ints, options: Options) -> tuple[Result, list[Any], str | None]:
        calls = self._read(self._x, columns)
        result = of_calls(
            calls, self._groups, columns.tolist(), self._question, options, stop_early=True
        ).run()
        return result, [top.site for top in result.top_sites], result.note


class ScoreScan(_Scan):
    """`sets.test` of each set.

    Args:
        z: A score for each site; NaN where there is none.
        sets: The sites to test together.
        panel: Genotypes at the same sites, as [individual, site], from which each set gets its LD.
        independent: In place of a panel, say that the scores are independent.
        sites: Their names.
        choices: `seed`, `draws`, `level`, `calibration` and `smallest_p`.
    """

    def __init__(
        self,
        z: ArrayLike,
        sets: Sets,
        *,
        panel: Matrix | None = None,
        independent: bool = False,
        sites: Sequence[str] | None = None,
        **choices: Unpack[TestOptions],
    ) -> None:
        self._z, self._panel = checks.numeric(z, "z", 1).astype(np.float64), panel
        super().__init__(sets, len(self._z), sites, choices)
        if (panel is None) != bool(independent):
            raise invalid(("panel",), "or independent is needed for scores, but not both.")
        if panel is not None and panel.shape[1] != len(self._z):
            raise invalid(("panel",), f"has {panel.shape[1]} sites, but z has {len(self._z)}.")
        self._selection = CATALOGUE.select(None)
        self.assumes = UniformNull.assumes if panel is None else NormalNull.assumes

    @property
    def seconds(self) -> float:
        individuals = 0 if self._panel is None else self._panel.shape[0]
        by_site = 5e-6 + 5e-9 * individuals + self._sizes * (2e-8 + 3e-11 * individuals)
        return 1e-3 + float(np.mean(self._sizes * by_site))

    def _test(self, columns: Ints, options: Options) -> tuple[Result, list[Any], str | None]:
        unscored, matrix = np.isnan(self._z[columns]), None
        note = (
            f"Site {self._name(columns[unscored.argmax()])} has no score."
            if unscored.any()
            else None
        )
        if unscored.all():
            raise InputError("None of its sites has a score.")
        columns = columns[~unscored]
        if (sizes := np.abs(self._z[columns])).max() > MAX_SCORE:
            raise InputError(
                f"Site {self._name(columns[sizes.argmax()])} has the score {sizes.max():g}."
            )
        if self._panel is not None:
            limits.require("coupled_pairs", len(columns) ** 2 / 2)
            matrix, varies = correlation.of_columns(filled(self._read(self._panel, columns)))
            if not varies.any():
                raise InputError("None of its sites varies in the panel.")
            columns = columns[varies]
        z = self._z[columns]
        result = against_matrix(z, matrix, self._selection, options, stop_early=True).run()
        return result, columns[np.argsort(-np.abs(z), kind="stable")[:_LEADING]].tolist(), note
