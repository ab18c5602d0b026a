"""What is known about individuals, and how its text is coded as labels, strata or a trait."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rareweak.data.container import Container
from rareweak.data.messages import quoted
from rareweak.errors import InputError, invalid
from rareweak.inputs import LeftOut
from rareweak.lazy import pl

_CODINGS = (("1", "0"), ("2", "1"), ("true", "false"), ("case", "control"), ("yes", "no"))
_MOST_COUNTS = 8


@dataclass(frozen=True, eq=False)
class PerIndividual(Container):
    """A value for each individual, and their ids if they have any."""

    values: pl.Series
    """Null is missing."""
    ids: pl.Series | None = None
    families: pl.Series | None = field(default=None, kw_only=True)
    """PLINK's FID. Where the genotypes have them too, both must match."""

    def __post_init__(self) -> None:
        values = pl.Series(self.values)
        object.__setattr__(
            self, "values", values.fill_nan(None) if values.dtype.is_float() else values
        )
        self._check_ids("ids", len(self.values))
        self._check_ids("families", len(self.values))


class Labels(PerIndividual):
    """1 for each case, 0 for each control, and null where it is not known."""


class Strata(PerIndividual):
    """A group for each individual, such as a population."""


class Trait(PerIndividual):
    """A number for each individual, and null where it is not known."""


@dataclass(frozen=True, eq=False)
class Covariates(Container):
    """A row for each individual, and their ids if they have any."""

    values: pl.DataFrame
    """Columns of floats, or of text that stands for groups. Null is missing."""
    ids: pl.Series | None = None
    families: pl.Series | None = field(default=None, kw_only=True)
    """PLINK's FID. Where the genotypes have them too, both must match."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", pl.DataFrame(self.values).fill_nan(None))
        self._check_ids("ids", len(self.values))
        self._check_ids("families", len(self.values))


@dataclass(frozen=True, eq=False)
class Phenotype(PerIndividual):
    """A column of a file as text, before it is coded."""

    zero_is_missing: bool = False
    """Beside 1 and 2, as the specification of PLINK's .fam and .psam says."""
    is_plink: bool = False
    """It has the layout of PLINK's phenotype files, which regenie and GCTA use with 0/1 too."""

    def as_strata(self) -> Strata:
        """Each distinct text is a group, but 1 and 1.0 are the same one."""
        return Strata(_without_decimals(self.values), **self._people())

    def as_trait(self) -> Trait:
        """-9 is missing only in PLINK's files."""
        numbers = self.values.cast(pl.Float64, strict=False)
        wrong = (self.values.is_not_null() & ~numbers.is_finite().fill_null(False)).arg_true()
        if len(wrong):
            who = f"row {wrong[0] + 1}" if self.ids is None else quoted(self.ids[wrong[0]])
            raise InputError(f"{who} has {quoted(self.values[wrong[0]])}, which is no number.")
        if self.zero_is_missing or self.is_plink:
            numbers = numbers.replace(-9, None)
        return Trait(numbers, **self._people())

    def as_labels(self, case: str | None = None, control: str | Sequence[str] = ()) -> Labels:
        """By a usual coding, or by the values that mark the cases and the controls."""
        words = _without_decimals(self.values.str.to_lowercase()).replace("-9", None)
        counts = dict(words.drop_nulls().value_counts().iter_rows())
        left_out = []
        if not control and counts.keys() == {"0", "1", "2"} and self._has_plinks_zeros(counts):
            reason = "0, which PLINK reads as missing"
            left_out.append(LeftOut("individuals", reason, counts.pop("0")))
        cases, controls = _coding(counts, case, control)
        others = sum(count for word, count in counts.items() if word not in (cases, *controls))
        left_out.append(LeftOut("individuals", "neither case nor control", others))
        codes = {cases: 1} | dict.fromkeys(controls, 0)
        labels = words.replace_strict(codes, default=None, return_dtype=pl.Int8)
        return Labels(labels, **self._people(*left_out))

    def _has_plinks_zeros(self, counts: dict[str, int]) -> bool:
        """With as many 0s as 2s, it may as well be a 0/1 file with stray 2s."""
        return self.zero_is_missing or (self.is_plink and counts["0"] < counts["2"])

    def _people(self, *left_out: LeftOut) -> dict[str, Any]:
        origin = self.origin and self.origin.leaving_out(*left_out)
        return {"ids": self.ids, "families": self.families, "origin": origin}


def _coding(
    counts: dict[str, int], case: str | None, control: str | Sequence[str]
) -> tuple[str, list[str]]:
    """The word for the cases, and those for the controls."""
    if case is None and not control:
        # cBioPortal writes a status as 1:DECEASED or 0:LIVING.
        prefixed = sorted(counts, reverse=True)
        if [word[:2] for word in prefixed] == ["1:", "0:"]:
            return prefixed[0], prefixed[1:]
        for cases, controls in _CODINGS:
            if counts.keys() <= {cases, controls}:
                return cases, [controls]
        raise InputError(
            f"it has the values {_counted(counts)}. Code cases and controls as 1/0 or 2/1, "
            "or say which value is the case and which the control."
        )
    if isinstance(control, str):
        control = [control] if _word(control) in counts else control.split(",")
    named = [_present(counts, "control", each) for each in control if each]
    if case is None:
        others = [word for word in counts if word not in named]
        if len(others) != 1:
            raise invalid(("case",), f"is needed, since the labels are {_counted(counts)}.")
        return others[0], named
    wanted = _present(counts, "case", case)
    if wanted in named:
        raise invalid(("control",), f"has {quoted(case)}, which is the case.")
    others = [word for word in counts if word != wanted]
    if not named and len(others) > 1:
        problem = f"must name the controls' values, since the labels are {_counted(counts)}."
        raise invalid(("control",), f"{problem} Anyone else is then left out.")
    return wanted, named or others


def _present(counts: dict[str, int], argument: str, given: str) -> str:
    if _word(given) not in counts:
        raise invalid((argument,), f"is {quoted(given)}, but the labels are {_counted(counts)}.")
    return _word(given)


def _word(given: str) -> str:
    word: str = _without_decimals(pl.Series([str(given).strip().lower()]))[0]
    return word


def _counted(counts: dict[str, int]) -> str:
    shown = [f"{quoted(word)} ({counts[word]})" for word in sorted(counts)[:_MOST_COUNTS]]
    return ", ".join(shown) + (", ..." if len(counts) > _MOST_COUNTS else "")


def _without_decimals(words: pl.Series) -> pl.Series:
    """1 for 1.0, and for the 1.000e+00 that NumPy writes."""
    return words.str.replace(r"^(-?\d+)(?:[.,]0*)?(?:[eE][-+]00)?$", "$1")
