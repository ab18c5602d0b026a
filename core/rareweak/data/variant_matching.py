"""Finding the variants of summary statistics in a panel: by id, or else by position and alleles."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Bools, Ints
from rareweak.data.allele_pairs import CONTRADICTORY, AllelePairs
from rareweak.data.chromosomes import of_variants
from rareweak.lazy import pl

NO_IDS = ("", ".")

_MOST_REPEATS = 64  # a key that is more common is no key, and its pairs could fill the memory
_MOVED_BETWEEN_BUILDS = 0.25  # within a build, only some indels are placed differently
_POSITION_BITS = 41


class VariantMatch(NamedTuple):
    """For each of the first list's variants, its counterpart in the second."""

    columns: Ints
    """-1 if there is none, or no single one."""
    signs: NDArray[np.int8]
    """1 if both count the same allele, -1 if not, and 0 if that is not known."""
    namesakes: Ints
    """A variant with its id or its position, even one with other alleles; or -1."""
    is_contradicted: Bools
    """Whether the second list has it with other alleles."""
    by_position: int
    """How many were matched by position."""
    builds_differ: bool
    """Whether ids match where positions do not. Then nothing is matched by position."""


def match_variants(first: pl.DataFrame, second: pl.DataFrame, is_used: Bools) -> VariantMatch:
    """Each has an `id`, and any of `chromosome` and `position`, and of `counted` and `other`.

    A variant of the first that is not used gets only a namesake, and so is no other's rival.
    """
    alleles, count = AllelePairs(first, second), len(first)
    columns, namesakes = np.full(count, -1), np.full(count, -1)
    has_fit, is_taken = np.zeros(count, np.bool_), np.zeros(len(second), np.bool_)
    misfits = []

    def pair_up(rows: Ints, candidates: Ints) -> None:
        fits = alleles.fits(rows, candidates)
        np.maximum.at(namesakes, rows, candidates)
        is_fit = fits != CONTRADICTORY
        misfits.append((rows[~is_fit], candidates[~is_fit]))
        has_fit[rows[is_fit]] = True
        is_best = _is_only_best(rows, fits, is_fit & is_used[rows] & ~is_taken[candidates])
        is_best = _is_only_best(candidates, fits, is_best)
        columns[rows[is_best]], is_taken[candidates[is_best]] = candidates[is_best], True

    pair_up(*_pairs(_id_keys(first), _id_keys(second)))
    by_id, builds_differ = np.count_nonzero(columns >= 0), False
    if "position" in first.columns and "position" in second.columns:
        places, others = _place_keys(first, second)
        named = np.flatnonzero(namesakes >= 0)
        is_moved = (places.gather(named) != others.gather(namesakes[named])).drop_nulls()
        builds_differ = is_moved.sum() > _MOVED_BETWEEN_BUILDS * len(is_moved)
        if not builds_differ and by_id < count:
            pair_up(*_pairs(places.set(pl.Series(columns >= 0), None), others))
    # A variant with more alleles than the second list has contradicts nothing.
    is_contradicted = np.zeros(count, np.bool_)
    for rows, candidates in misfits:
        is_contradicted[rows[~is_taken[candidates] & ~has_fit[rows]]] = True
    matched, signs = np.flatnonzero(columns >= 0), np.zeros(count, np.int8)
    signs[matched], namesakes[matched] = alleles.signs(matched, columns[matched]), columns[matched]
    by_position = len(matched) - int(by_id)
    return VariantMatch(columns, signs, namesakes, is_contradicted, by_position, builds_differ)


def _id_keys(variants: pl.DataFrame) -> pl.Series:
    ids = variants["id"]
    return ids.hash().set(ids.is_in(NO_IDS).fill_null(True), None)


def _place_keys(first: pl.DataFrame, second: pl.DataFrame) -> list[pl.Series]:
    """One number for each chromosome and position, or null where they are not known."""
    one, two = of_variants(first), of_variants(second)
    names = one.names(two), two.names(one)
    numbers = {name: number for number, name in enumerate({*names[0], *names[1]})}
    keys = []
    for variants, column, own in zip((first, second), (one, two), names, strict=True):
        positions = variants["position"].fill_null(0)
        starts = np.array([numbers[name] << _POSITION_BITS for name in own])
        keys.append((positions + pl.Series(starts[column.codes])).set(positions <= 0, None))
    return keys


def _pairs(keys: pl.Series, others: pl.Series) -> tuple[Ints, Ints]:
    """Every two places at which the series are equal."""
    ordered = np.sort(others.drop_nulls().to_numpy())
    overused = ordered[_MOST_REPEATS:][ordered[_MOST_REPEATS:] == ordered[:-_MOST_REPEATS]]
    left, right = (pl.DataFrame({"key": each}).with_row_index() for each in (keys, others))
    if len(overused):
        right = right.filter(~pl.col("key").is_in(pl.Series(overused).unique().implode()))
    found = left.drop_nulls().join(right, on="key", maintain_order="left")
    rows, columns = (found[name].cast(pl.Int64).to_numpy() for name in ("index", "index_right"))
    return rows, columns


def _is_only_best(groups: Ints, fits: NDArray[Any], is_open: Bools) -> Bools:
    """Which of the open pairs fit better than every other one of their group."""
    best = np.full(groups.max(initial=0) + 1, CONTRADICTORY, dtype=np.int8)
    np.minimum.at(best, groups[is_open], fits[is_open])
    is_best: Bools = is_open & (fits == best[groups])
    is_best &= np.bincount(groups[is_best], minlength=len(best))[groups] == 1
    return is_best
