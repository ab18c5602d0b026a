"""What is known of a set's sites beforehand: their categories, the masks of those, and weights."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rareweak.data.container import Container
from rareweak.data.messages import quoted
from rareweak.errors import InputError
from rareweak.lazy import pl


@dataclass(frozen=True, eq=False)
class Annotations(Container):
    """The category of each site within each set, such as missense."""

    table: pl.DataFrame
    """The text columns `set`, `site` and `category`, with one row for each set and site."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "table", _one_each(self.table, "category"))


@dataclass(frozen=True, eq=False)
class SiteWeights(Container):
    """A weight for each site."""

    table: pl.DataFrame
    """The columns `site` and `weight`; and `set`, if a site's weight depends on its set."""

    def __post_init__(self) -> None:
        weights = self.table["weight"]
        wrong = self.table.filter(~(weights.is_finite() & (weights >= 0)).fill_null(False))
        if len(wrong):
            site = quoted(wrong["site"][0])
            raise InputError(f"the weight of {site} is not a finite number of 0 or more.")
        object.__setattr__(self, "table", _one_each(self.table, "weight"))


@dataclass(frozen=True)
class Masks(Container):
    """Groups of categories. A set is tested once for each, with the sites that have one of them."""

    categories: Mapping[str, Sequence[str]]
    """For each mask's name, its categories."""

    def __post_init__(self) -> None:
        if not self.categories:
            raise InputError("there are no masks.")
        for name, listed in self.categories.items():
            if isinstance(listed, str) or not (listed and all(listed)):
                raise InputError(f"the mask {quoted(name)} needs a list of categories, none empty.")

    @classmethod
    def parse(cls, text: str) -> Masks:
        """From SAIGE's spelling: `lof,missense;lof` is the masks `lof` and `missense;lof`."""
        masks = ([name.strip() for name in mask.split(";")] for mask in text.split(","))
        return cls({";".join(categories): categories for categories in masks})


def _one_each(table: pl.DataFrame, value: str) -> pl.DataFrame:
    """Without repeated rows. A site may not have two values in one set."""
    key = [name for name in ("set", "site") if name in table.columns]
    if table.select(key).hash_rows().n_unique() == len(table):  # much the quicker check
        return table
    table = table.unique([*key, value], maintain_order=True)
    twice = table.filter(table.select(key).is_duplicated())
    if len(twice):
        within = f" in the set {quoted(twice['set'][0])}" if "set" in key else ""
        raise InputError(f"{quoted(twice['site'][0])} has more than one {value}{within}.")
    return table
