"""Who the rows of a genotype file are, and finding the same people in another file."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

import numpy as np
import scipy

from rareweak.arrays import Bools, Ints
from rareweak.data import joins
from rareweak.data.joins import Join
from rareweak.data.matrices import Genotypes
from rareweak.data.messages import quoted
from rareweak.data.phenotypes import Covariates, PerIndividual
from rareweak.errors import invalid
from rareweak.inputs import LeftOut
from rareweak.lazy import pl

_NO_PARENT = ("-9", "NA", ".", "")  # beside 0, which is null already
_SEXES = {"1": 1, "m": 1, "male": 1, "2": 2, "f": 2, "female": 2}


def pedigree(
    family: pl.Series | None,
    ids: pl.Series,
    father: pl.Series | None = None,
    mother: pl.Series | None = None,
    sex: pl.Series | None = None,
) -> pl.DataFrame:
    """The frame for `Genotypes.people`, from those columns of text that a file has."""
    columns = {"family": family, "id": ids}
    for name, parent in (("father", father), ("mother", mother)):
        columns[name] = None if parent is None else parent.replace("0", None)
    if sex is not None:
        codes = sex.str.to_lowercase()
        columns["sex"] = codes.replace_strict(_SEXES, default=None, return_dtype=pl.Int8)
    return pl.DataFrame({name: each for name, each in columns.items() if each is not None})


class PeopleMatch(NamedTuple):
    """The rows of `x`, found in another input."""

    places: Ints
    """For each, its row there; or -1 if it has no value there."""
    unmatched: dict[str, Bools]
    """Those with -1, by reason."""
    left_out: list[LeftOut]
    """Of the other input."""
    join: Join


def match_people(genotypes: Genotypes, name: str, given: PerIndividual | Covariates) -> PeopleMatch:
    """By family and id where both have both, as PLINK does, and otherwise by id."""
    rows, ids, values = genotypes.row_ids, given.ids, pl.DataFrame(given.values)
    is_known = values.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    explained = sum(each.count for each in given.origin.left_out) if given.origin else 0
    left_out = [LeftOut("individuals", "missing value", max(int((~is_known).sum()) - explained, 0))]
    if not is_known.any():
        raise invalid((name,), "has only missing values.")
    if rows is None and ids is None:
        if len(values) != len(genotypes):
            raise invalid((name,), f"has {len(values)} entries, but x has {len(genotypes)} rows.")
        places = np.where(is_known.to_numpy(), np.arange(len(values)), -1)
        join = joins.by_position("x", name, int(is_known.sum()))
        return PeopleMatch(places, {f"no value in {name}": places < 0}, left_out, join)
    if rows is None or ids is None:
        lacking = "x" if rows is None else name
        advice = "Head a column of ids `id`, or name it as the id_column."
        raise invalid((name,), f"cannot be joined to x, since {lacking} has no ids. {advice}")

    families = given.families
    if families is not None and not joins.overlap(ids, rows):
        pasted = families + "_" + ids  # as PLINK writes them in a VCF or a BGEN
        if joins.overlap(pasted, rows):
            ids, families = pasted, None
    own, other = _keys(genotypes, rows, name, ids, families)
    distinct = values.select(pl.struct(pl.all())).to_series().alias("value").to_frame()
    is_first = distinct.with_columns(key=other).select(pl.struct(pl.all()).is_first_distinct())
    used = (is_known & is_first.to_series()).arg_true()
    found, join = joins.by_id("x", own, name, other.gather(used))
    places = np.where(found < 0, -1, used.to_numpy().astype(np.int64)[found])
    is_listed, has_id = joins.among(own, other), joins.among(rows, ids)
    unmatched = {
        f"not in {name}": ~has_id,
        f"another family id in {name}": has_id & ~is_listed,
        f"no value in {name}": is_listed & (places < 0),
    }
    strangers = int((~joins.among(ids.gather(used), rows)).sum())
    left_out += [
        LeftOut("rows", "repeated", int(is_known.sum()) - len(used)),
        LeftOut("individuals", "not in x", strangers),
        LeftOut("individuals", "another family id in x", join.only_second - strangers),
    ]
    if own is not rows:
        join = dataclasses.replace(join, unmatched=[key.split(" ", 1)[1] for key in join.unmatched])
    return PeopleMatch(places, unmatched, left_out, join)


def _keys(
    genotypes: Genotypes, rows: pl.Series, name: str, ids: pl.Series, families: pl.Series | None
) -> tuple[pl.Series, pl.Series]:
    """What to match on each side. An id alone must not stand for people of several families."""
    people = genotypes.people
    own = people["family"] if people is not None and "family" in people.columns else None
    if own is not None and families is not None:
        return own.fill_null("0") + " " + rows, families + " " + ids
    for side, lacking, keys, others in (
        ("x", name, (own, rows), ids),
        (name, "x", (families, ids), rows),
    ):
        if keys[0] is not None:
            listed = pl.DataFrame({"family": keys[0], "id": keys[1]}).unique(maintain_order=True)[
                "id"
            ]
            repeated = listed.filter(listed.is_duplicated() & listed.is_in(others.implode()))
            if len(repeated):
                problem = f"has the IID {quoted(repeated[0])} in several families"
                raise invalid((side,), f"{problem}, and {lacking} has no FID to tell them apart.")
    return rows, ids


def linked_families(people: pl.DataFrame | None) -> Ints | None:
    """A number for each row, which those share whom parents link; or None if no one has a parent.

    A parent need not be in the file. A family id alone links no one, as it is often a population.
    """
    roles = [role for role in ("father", "mother") if people is not None and role in people.columns]
    if people is None or not roles:
        return None
    family = pl.col("family").fill_null("0") if "family" in people.columns else pl.lit("0")
    parents = (pl.when(~pl.col(role).is_in(_NO_PARENT)).then(role) for role in roles)
    keys = people.select(family.alias("family"), "id", *parents)
    if all(keys[role].is_null().all() for role in roles):
        return None
    named = pl.concat([keys["family"] + " " + keys[role] for role in ("id", *roles)])
    nodes = named.rank("dense").fill_null(0).to_numpy().reshape(-1, len(people))
    is_known, size = nodes[1:] > 0, int(nodes.max()) + 1
    links = np.broadcast_to(nodes[0], is_known.shape)[is_known], nodes[1:][is_known]
    graph = scipy.sparse.coo_array((np.ones(len(links[0])), links), shape=(size, size))
    components = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    return np.asarray(components[nodes[0]], dtype=np.int64)
