"""Which sites of each set are tested, in which masks, and with what weights."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks
from rareweak.arrays import Bools, Floats, Ints
from rareweak.cohorts.analysis import ALL_SITES, CohortSpec
from rareweak.cohorts.results import COMBINED
from rareweak.cohorts.study import CohortStudy, names_or_numbers
from rareweak.data import Annotations, InputFile, LeftOut, Masks, SiteIds, SiteWeights
from rareweak.data.masks import MaskedSets, in_masks
from rareweak.data.messages import listing
from rareweak.data.origin import input_files
from rareweak.data.set_columns import SiteSet, set_indices
from rareweak.data.site_lookup import locate
from rareweak.errors import invalid, within
from rareweak.lazy import pl

_LARGEST_WEIGHT = 1e100


class SiteOptions(TypedDict, total=False):
    """The keywords that choose and weigh sites. `cohorts.test` has them."""

    extract: SiteIds | Sequence[str | int] | None
    weights: SiteWeights | ArrayLike | None
    annotations: Annotations | Sequence[str | None] | None
    masks: Masks | Mapping[str, Sequence[str]] | str | None


class ChosenSites(NamedTuple):
    """Of one set."""

    columns: Ints
    """In increasing order."""
    weights: Floats | None
    masks: dict[str, Ints] | None
    """Places among `columns`."""


class SiteChoice:
    """It is made for all sets at once, which is far quicker than one at a time."""

    def __init__(
        self,
        study: CohortStudy,
        sets: Sequence[SiteSet],
        spec: CohortSpec,
        options: SiteOptions,
        *,
        by_set_id: bool,
    ) -> None:
        """`sets` have sorted columns. Without `by_set_id`, what a file says of any set applies."""
        self._study, self._sets, self._by_set_id = study, sets, by_set_id
        self.inputs: list[InputFile] = []
        self._is_extracted = self._extracted(options.get("extract"))
        self._masked = self._in_masks(options.get("annotations"), options.get("masks"))
        self._weights = self._weights_by_set(options.get("weights"))
        self.has_masks = bool(self._masked or spec.max_frequencies)
        self.masks = spec.mask_names([*self._masked.columns] if self._masked else [ALL_SITES])
        """From the name of each mask at each cut-off to its name without one."""
        if COMBINED in self.masks:
            raise invalid(("masks",), f"has one named {COMBINED}, which stands for them all.")
        if len(self.masks) > 1 and "centered" in spec.shown:
            raise invalid(("statistics",), "has centered, which cannot be given for several masks.")

    def of_set(self, index: int) -> ChosenSites:
        """It is an error if no site is left."""
        columns, weights, masked = np.asarray(self._sets[index].sites), None, self._masked
        members = {name: each[index] for name, each in masked.columns.items()} if masked else {}
        rules: dict[str, Bools] = {}
        if self._is_extracted is not None:
            rules["is in extract"] = self._is_extracted[columns]
        if len(self._study.conditioned):
            rules["is outside condition_on"] = ~np.isin(columns, self._study.conditioned)
        in_mask = {name: np.zeros(len(columns), dtype=np.bool_) for name in members}
        for name, listed in members.items():
            in_mask[name][columns.searchsorted(listed)] = True
        if masked:
            rules["is in a mask"] = np.logical_or.reduce(list(in_mask.values()))
        if self._weights is not None:
            weights = self._weights[index]
            rules["has a weight above 0"] = weights > 0
        is_kept = np.ones(len(columns), dtype=np.bool_)
        for rule, holds in rules.items():
            is_kept &= holds
            if not is_kept.any():
                raise invalid(("x",), f"has no site left to test that {rule}.")
        return ChosenSites(
            columns[is_kept],
            None if weights is None else weights[is_kept],
            {name: np.flatnonzero(each[is_kept]) for name, each in in_mask.items()} or None,
        )

    def members(self, index: int, mask: str) -> int:
        """How many a set has in a mask, including those that the data lack."""
        chosen, masked, name = self._sets[index], self._masked, self.masks.get(mask)
        if masked is None or name is None:
            return np.size(chosen.sites) + chosen.absent
        return len(masked.columns[name][index]) + int(masked.absent[name][index])

    def left_out(self) -> dict[str, int]:
        """The counts of the sites of `x` that no set can use, by reason."""
        lost = 0 if self._is_extracted is None else int((~self._is_extracted).sum())
        return {"not in extract": lost, "conditioned on": len(self._study.conditioned)}

    @property
    def _names(self) -> pl.Series:
        return names_or_numbers(self._study.names, self._study.genotypes)

    def _located(self, field: str, table: pl.DataFrame) -> pl.DataFrame:
        """With the `column` of each `site`, or null."""
        if table.is_empty():
            raise invalid((field,), "is empty.")
        found = locate(table, self._names, self._study.genotypes.variants)
        if found["column"].is_null().all():
            problem = f"has none of the sites of x: it has {listing(table['site'][:3])}, "
            raise invalid((field,), f"{problem}and x has {listing(self._names[:3])}.")
        return found

    def _extracted(self, extract: SiteIds | Sequence[str | int] | None) -> Bools | None:
        if extract is None:
            return None
        ids = extract.ids if isinstance(extract, SiteIds) else [str(each) for each in extract]
        wanted = pl.DataFrame({"site": pl.Series(ids, dtype=pl.String)})
        columns = self._located("extract", wanted)["column"]
        absent = LeftOut("sites", "not in x", columns.null_count())
        self.inputs += input_files("extract", extract, absent)
        count = self._study.genotypes.shape[1]
        return np.bincount(columns.drop_nulls().to_numpy(), minlength=count) > 0

    def _members(self) -> pl.DataFrame:
        """A row for each `set` and each of its `column`s, in order."""
        columns = [np.asarray(each.sites, dtype=np.int64) for each in self._sets]
        ids = pl.Series([each.id for each in self._sets]).gather(set_indices(columns))
        return pl.DataFrame({"set": ids, "column": np.concatenate(columns)})

    def _of_only_set(self, field: str, table: pl.DataFrame) -> pl.DataFrame:
        """The rows about its sites, whichever set the file has them in."""
        (only,) = self._sets
        own = self._located(field, table).filter(pl.col("column").is_in(np.asarray(only.sites)))
        return own.drop("column").with_columns(set=pl.lit(only.id))

    def _in_masks(
        self,
        annotations: Annotations | Sequence[str | None] | None,
        masks: Masks | Mapping[str, Sequence[str]] | str | None,
    ) -> MaskedSets | None:
        if annotations is None and masks is None:
            return None
        if annotations is None or masks is None:
            given, lacking = ("annotations", "masks")[:: 1 if masks is None else -1]
            raise invalid((lacking,), f"is needed with {given}.")
        if not isinstance(masks, Masks):
            spelled = masks
            masks = within(
                "masks",
                lambda: Masks.parse(spelled) if isinstance(spelled, str) else Masks(spelled),
            )
        names, variants = self._names, self._study.genotypes.variants
        if not isinstance(annotations, Annotations):
            categories = pl.Series(list(annotations), dtype=pl.String, strict=False)
            self._require_one_each("annotations", len(categories))
            names, members = names_or_numbers(None, self._study.genotypes), self._members()
            sites, own = (each.gather(members["column"]) for each in (names, categories))
            table = members.select("set", site=sites, category=own).drop_nulls()
            annotations = Annotations(table)
        elif not self._by_set_id:
            table = self._of_only_set("annotations", annotations.table)
            annotations = dataclasses.replace(annotations, table=table)
        found = in_masks(self._sets, annotations, masks, names, variants)
        self.inputs += found.inputs
        return found

    def _weights_by_set(self, weights: SiteWeights | ArrayLike | None) -> list[Floats] | None:
        """NaN for a site that has none."""
        if weights is None:
            return None
        if not isinstance(weights, SiteWeights):
            values = checks.numeric(weights, "weights", 1).astype(np.float64)
            self._require_one_each("weights", len(values))
            is_good = (values >= 0) & (values <= _LARGEST_WEIGHT)
            checks.require(is_good, values, "weights", "a weight is a finite number of 0 or more.")
            return [values[np.asarray(each.sites, dtype=np.int64)] for each in self._sets]
        table = weights.table
        key = ["set", "column"] if self._by_set_id and "set" in table.columns else ["column"]
        located, members = self._located("weights", table), self._members()
        own = located.join(members, on=key, how="semi").unique([*key, "weight"])
        if len(twice := own.filter(own.select(key).is_duplicated())["site"].unique().sort()):
            raise invalid(("weights",), f"has more than one weight for {listing(twice)}.")
        found = members.join(own, on=key, how="left", maintain_order="left")["weight"]
        self.inputs += input_files(
            "weights",
            weights,
            LeftOut("weights", "not in x", located["column"].null_count()),
            LeftOut("members", "without a weight", found.null_count()),
            LeftOut("members", "of weight 0", int((found == 0).sum())),
        )
        ends = np.cumsum([np.size(each.sites) for each in self._sets])
        return np.split(found.cast(pl.Float64).to_numpy(), ends[:-1])

    def _require_one_each(self, field: str, found: int) -> None:
        if found != (count := self._study.genotypes.shape[1]):
            raise invalid((field,), f"has {found} entries, but x has {count} columns.")
