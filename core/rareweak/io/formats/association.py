"""Association results: a table with a row for each variant, from any program."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rareweak.arrays import Floats
from rareweak.data import LeftOut, SiteScores
from rareweak.data.messages import listing, quoted
from rareweak.errors import InputError
from rareweak.io import score_columns, z_scores
from rareweak.io.dataset import Dataset, Selection
from rareweak.io.id_columns import IdColumns, find_ids
from rareweak.io.layout import NO_NAME
from rareweak.io.tables import TableFile, TextTable
from rareweak.lazy import pl

HEADERS = ("chrom",)

_GENETIC_MODELS = ("DOM", "REC", "HET")
_FREQUENCIES = {"frequency": "n", "case_frequency": "cases", "control_frequency": "controls"}
"""With the role that counts the individuals of each."""
_OF_VARIANTS = ("chromosome", "position", "counted", "other")


class RowFilter:
    """Keeps the rows of one TEST. Others are of covariates and of other genetic models."""

    def __init__(self, top: TextTable, column: int | None, wanted: str | None = None) -> None:
        if column is None and wanted:
            raise InputError("it has no column TEST, in which to choose a test.")
        self._column, self._others = column, 0
        self.test = None if column is None else _chosen_test(top.texts(column), wanted)

    def apply(self, table: TextTable) -> TextTable:
        if self._column is None or (tests := table.texts(self._column)).eq_missing(self.test).all():
            return table
        kept = table.where(tests.str.to_uppercase().eq_missing(self.test))
        self._others += table.height - kept.height
        return kept

    @property
    def left_out(self) -> list[LeftOut]:
        return [LeftOut("rows", f"TEST is not {self.test}", self._others)] if self._others else []


def _chosen_test(tests: pl.Series, wanted: str | None) -> str:
    found: list[str] = tests.drop_nulls().str.to_uppercase().unique(maintain_order=True).to_list()
    if wanted or "ADD" in found:
        return (wanted or "ADD").upper()
    if not found:
        raise InputError("its column TEST is empty. Fill it, or remove it.")
    candidates = [each for each in found if each in _GENETIC_MODELS] or found
    if len(candidates) != 1:
        raise InputError(
            f"none of its rows has the TEST ADD. Give `test` as one of {listing(found)}."
        )
    return candidates[0]


def named_roles(selection: Selection) -> dict[str, str]:
    """The headers that the user gave, by role."""
    named = {"z": selection.column, "id": selection.id_column, **dict(selection.roles)}
    return {role: name for role, name in named.items() if name}


def scores(
    dataset: Dataset, file: TableFile, roles: dict[str, int], selection: Selection
) -> SiteScores:
    """Only one piece of the file is held as text at a time."""
    top, program = file.top, score_columns.program_of(file.top)
    has_key = "id" in roles or "position" in roles
    if not has_key and (found := find_ids(top, None, taken=roles.values()).id) is not None:
        roles = {"id": found, **roles}
    rows = RowFilter(top, roles.get("test"), selection.test)
    headers = {role: top.title(column) for role, column in roles.items()}
    is_logistic = top.find("z_stat", "z_or_f_stat") is not None
    pieces, repeats, pooled = [], 0, 0
    for piece in file.pieces(roles.values()):
        lines = _without_headers(piece, roles)
        body = _without_pools(lines, roles) if program.name == "saige" else lines
        repeats += piece.height - lines.height
        pooled += lines.height - body.height
        if (table := rows.apply(body)).height:
            pieces.append(sites(table, roles, is_logistic))
    if not pieces:
        wanted = f"has the TEST {quoted(rows.test)}" if rows.test else "is of a single variant"
        raise InputError(f"none of its rows {wanted}.")
    others = {"repeat the header": repeats, "pool ultra-rare variants": pooled}
    left_out = rows.left_out + [LeftOut("rows", *each) for each in others.items() if each[1]]
    read = joined(
        pieces,
        origin=dataset.origin(headers, left_out, program.name),
        is_tail_corrected=program.corrects_tails,
        counts_minor=program.name.startswith("plink") and top.find("a1") is not None,
        is_recessive=rows.test == "REC",
    )
    if selection.column and not score_columns.is_headed_z(selection.column):
        z_scores.require_no_p_values(read.values, selection.column)
    return read


def joined(pieces: Iterable[pl.DataFrame], **fields: Any) -> SiteScores:
    """The `sites` of each piece, as one container that has these further `fields`."""
    whole = pl.concat(pieces, rechunk=False)
    variants = whole.select(name for name in _OF_VARIANTS if name in whole.columns)
    study = whole.drop("z", "id", "is_unsigned", *_OF_VARIANTS, strict=False)
    is_unsigned, scored = whole["is_unsigned"], whole["z"].is_not_nan().sum()
    return SiteScores(
        whole["z"].to_numpy(),
        whole.get_column("id", default=None),
        variants if variants.width else None,
        is_derived=True,
        study=study if study.width else None,
        is_signed=not is_unsigned.any() or is_unsigned.sum() < scored,
        lacks_sign=is_unsigned.to_numpy() if is_unsigned.any() else None,
        **fields,
    )


def sites(table: TextTable, roles: Mapping[str, int], is_logistic: bool) -> pl.DataFrame:
    """Each row's `z`, `is_unsigned` and `id`, and what `SiteScores.variants` and `.study` hold.

    `is_logistic` says that effects are log odds. So are those of any row that has an odds ratio.
    """
    effect = z_scores.effects(table, roles)
    se = table.column_numbers(roles["se"]) if "se" in roles else None
    z, is_unsigned = z_scores.derive(table, roles, effect, se)
    study = _frequencies_and_sizes(table, roles)
    if (log_odds := effect if is_logistic else z_scores.log_odds_ratios(table, roles)) is not None:
        with np.errstate(divide="ignore", invalid="ignore"):
            errors = np.abs(log_odds / z) if se is None else se
        # An infinite estimate shows nothing of how many alleles there are.
        study |= {"log_odds": log_odds, "se": np.where(np.isfinite(log_odds), errors, np.nan)}
    numbers = {name: values.astype(np.float32) for name, values in study.items()}
    return pl.DataFrame({"z": z, "is_unsigned": is_unsigned, **_variants(table, roles), **numbers})


def _without_headers(table: TextTable, roles: Mapping[str, int]) -> TextTable:
    """The files of several chromosomes are often joined with their headers."""
    column = roles.get("position", max(roles.values()))
    is_header = table.texts(column).eq_missing(table.title(column))
    return table.where(~is_header) if is_header.any() else table


def _without_pools(table: TextTable, roles: Mapping[str, int]) -> TextTable:
    """SAIGE-GENE+ lists, among the variants of a gene, the pools of its ultra-rare ones."""
    if "position" not in roles:
        return table
    return table.where(table.texts(roles["position"]).ne_missing("UR"))


def _variants(table: TextTable, roles: Mapping[str, int]) -> dict[str, pl.Series]:
    """Where each row is, its alleles, and its id. One without an id is named by the others."""
    texts = {
        role: table.texts(roles[role])
        for role in ("chromosome", "effect_allele", "other_allele", "ref", "alt")
        if role in roles
    }
    found = _alleles(texts)
    if "position" in roles:
        found["chromosome"] = texts["chromosome"].fill_null("")
        found["position"] = table.positions(roles["position"], may_be_missing=True)
    ids = IdColumns(roles.get("id"), None, []).ids(table)
    lacks_id = None if ids is None else ids.is_in(["", *NO_NAME])
    if "position" in roles and (lacks_id is None or lacks_id.any()):
        alleles = texts.get("ref", found.get("other")), texts.get("alt", found.get("counted"))
        parts = (found["chromosome"], found["position"], *alleles)
        spelled = pl.concat_str([each for each in parts if each is not None], separator=":")
        made = pl.select(spelled.fill_null(".")).to_series()
        ids = made if ids is None or lacks_id is None else made.zip_with(lacks_id, ids)
    # As categories, a genome's alleles take a quarter of the memory.
    found |= {k: found[k].cast(pl.Categorical) for k in ("counted", "other") if k in found}
    return found if ids is None else {"id": ids, **found}


def _alleles(texts: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
    """PLINK 2's A1 may be REF or ALT."""
    counted, other = texts.get("effect_allele", texts.get("alt")), texts.get("other_allele")
    if counted is None:
        return {}
    if other is None and (other := texts.get("ref")) is not None and "alt" in texts:
        other = texts["alt"].zip_with(counted.eq_missing(other), other)
    return {"counted": counted, "other": counted.clear(len(counted)) if other is None else other}


def _frequencies_and_sizes(table: TextTable, roles: Mapping[str, int]) -> dict[str, Floats]:
    wanted = (*_FREQUENCIES, "allele_count", "n", "cases", "controls")
    found = {role: table.column_numbers(roles[role]) for role in wanted if role in roles}
    for role, group in _FREQUENCIES.items():
        if (given := found.get(role)) is not None:
            rule = "an allele frequency is from 0 to 1"
            table.require(~((given < 0) | (given > 1)), roles[role], rule)
            if count := score_columns.count_in_header(table, roles[role]):
                found.setdefault(group, np.full(table.height, float(count)))
    if (controls := found.pop("controls", None)) is not None and "cases" in found:
        found["n"] = found["cases"] + controls
    counts = found.pop("allele_count", None)
    if counts is not None and "n" in found:
        found["frequency"] = counts / np.maximum(2 * found["n"], 1)
    return found
