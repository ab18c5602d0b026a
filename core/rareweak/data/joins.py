"""Matching two lists of ids, and the account of it that goes into an answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from rareweak.arrays import Bools, Ints
from rareweak.data.messages import listing, quoted
from rareweak.data.origin import input_files
from rareweak.errors import invalid
from rareweak.inputs import InputFile, LeftOut
from rareweak.lazy import pl

JoinKey: TypeAlias = Literal["id", "position", "variant"]

_EXAMPLES = 5
_LONG = 1_000_000


@dataclass(frozen=True)
class Join:
    """How two inputs were matched. What is in only one of them was left out."""

    first: str
    second: str
    by: JoinKey
    """By `position` in their order, if one has no ids; by `variant` if most sites were matched by
    their chromosome, base and alleles."""
    matched: int
    only_first: int
    only_second: int
    unmatched: list[str]
    """A few of those ids."""


def by_position(first: str, second: str, count: int) -> Join:
    return Join(first, second, "position", count, 0, 0, [])


def by_id(first: str, ids: pl.Series, second: str, others: pl.Series) -> tuple[Ints, Join]:
    """Where each of `ids` is among the `others`, or -1. A null matches nothing."""
    is_shared, is_wanted = pl.Series(among(ids, others)), pl.Series(among(others, ids))
    if not is_shared.any():
        problem = f"has none of the ids of {first}: it has {listing(others[:3])}, "
        raise invalid((second,), f"{problem}and {first} has {listing(ids[:3])}.")
    for name, shared in ((first, ids.filter(is_shared)), (second, others.filter(is_wanted))):
        if shared.is_duplicated().any():
            repeated = quoted(shared.filter(shared.is_duplicated())[0])
            raise invalid((name,), f"has the id {repeated} more than once, so cannot be joined.")
    places = ids.replace_strict(
        others.filter(is_wanted), is_wanted.arg_true(), default=-1, return_dtype=pl.Int64
    )
    return np.array(places), report(first, second, "id", (ids, is_shared), (others, is_wanted))


def report(first: str, second: str, by: JoinKey, *sides: tuple[pl.Series, pl.Series]) -> Join:
    """Each of the two `sides` is some ids, and which of them were matched."""
    left = (ids.gather((~is_in & ids.is_not_null()).arg_true()[:_EXAMPLES]) for ids, is_in in sides)
    (ids, is_matched), (others, _) = sides
    matched, examples = int(is_matched.sum()), [name for side in left for name in side]
    return Join(first, second, by, matched, len(ids) - matched, len(others) - matched, examples)


def joined_files(join: Join, first: Any, second: Any) -> list[InputFile]:
    """The records of two arguments whose sites were joined."""
    only_first = LeftOut("sites", f"not in {join.second}", join.only_first)
    only_second = LeftOut("sites", f"not in {join.first}", join.only_second)
    return input_files(join.first, first, only_first) + input_files(
        join.second, second, only_second
    )


def among(ids: pl.Series, others: pl.Series) -> Bools:
    """Which of `ids` are among the `others`."""
    if len(others) > _LONG > len(ids):  # so that only the short list is hashed
        others = others.filter(among(others, ids))
    return ids.is_in(others.implode()).fill_null(False).to_numpy()


def overlap(ids: pl.Series | None, others: pl.Series | None) -> int:
    """How many of `ids` are among the `others`."""
    return 0 if ids is None or others is None else int(among(ids, others).sum())


def is_turned(ids: pl.Series | None, expected: pl.Series | None, other: pl.Series | None) -> bool:
    """Whether more of a matrix's `other` axis than of the `expected` one is among the `ids`."""
    return overlap(other, ids) > overlap(expected, ids)
