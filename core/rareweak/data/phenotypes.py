"""What is known about individuals, and how its text is coded as labels or strata."""

from __future__ import annotations

from dataclasses import dataclass

from rareweak.data.container import Container
from rareweak.data.messages import listing, quoted
from rareweak.errors import InputError, invalid
from rareweak.lazy import pl

_CODINGS = (("1", "0"), ("2", "1"), ("true", "false"), ("case", "control"), ("yes", "no"))


@dataclass(frozen=True, eq=False)
class PerIndividual(Container):
    """A value for each individual, and their ids if they have any."""

    values: pl.Series
    """Null is missing."""
    ids: pl.Series | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", pl.Series(self.values, nan_to_null=True))
        self._check_ids("ids", len(self.values))


class Labels(PerIndividual):
    """1 for each case, 0 for each control, and null where it is not known."""


class Strata(PerIndividual):
    """A group for each individual, such as a population."""


@dataclass(frozen=True, eq=False)
class Phenotype(PerIndividual):
    """A column of a file as text, before it is coded."""

    zero_is_missing: bool = False
    """As it is beside 1 and 2 in PLINK's files."""

    def as_strata(self) -> Strata:
        """Each distinct text is a group, but 1 and 1.0 are the same one."""
        return Strata(_without_decimals(self.values), self.ids, origin=self.origin)

    def as_labels(self, case: str | None = None) -> Labels:
        """By a usual coding, or with `case` for the cases and any other text for controls."""
        words = _without_decimals(self.values.str.to_lowercase()).replace("-9", None)
        seen = set(words.drop_nulls())
        if seen == {"0", "1", "2"} and self.zero_is_missing:
            words, seen = words.replace("0", None), {"1", "2"}
        is_case = words == _word_for_cases(seen, case)
        return Labels(is_case.cast(pl.Int8), self.ids, origin=self.origin)


def _word_for_cases(seen: set[str], case: str | None) -> str:
    if case is not None:
        wanted: str = _without_decimals(pl.Series([str(case).lower()]))[0]
        if wanted not in seen:
            problem = f"is {quoted(case)}, but the labels are {listing(sorted(seen))}."
            raise invalid(("case",), problem)
        return wanted
    for coding in _CODINGS:
        if seen <= set(coding):
            return coding[0]
    raise InputError(
        f"it has the values {listing(sorted(seen))}. Code cases and controls as 1/0 or 2/1, "
        "or say which value is the case."
    )


def _without_decimals(words: pl.Series) -> pl.Series:
    return words.str.replace(r"^(-?\d+)[.,]0*$", "$1")
