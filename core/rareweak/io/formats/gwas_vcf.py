"""GWAS-VCF: summary statistics in a VCF, with a trait in the place of each sample.

It is read as a table, since htslib would hand over its millions of records one at a time.
"""

from __future__ import annotations

import re

from rareweak.data import LeftOut, SiteScores
from rareweak.errors import InputError
from rareweak.io import score_columns, text
from rareweak.io.dataset import Contents, Dataset, FileFormat, FileStart, Selection, first_names
from rareweak.io.formats import association
from rareweak.io.tables import TableFile, TextTable
from rareweak.lazy import pl

_FIXED = {"chromosome": 0, "position": 1, "id": 2, "other_allele": 3, "effect_allele": 4}
_FILTER, _FORMAT = 6, 8
_FIELDS = {
    "neg_log10_p": "LP",
    "z": "EZ",
    "effect": "ES",
    "se": "SE",
    "frequency": "AF",
    "n": "SS",
    "cases": "NC",
}


def _recognise(start: FileStart) -> bool:
    declared = set(re.findall(rb"^##FORMAT=<ID=(\w+),", start.content, re.MULTILINE))
    has_scores = bool(declared & {b"LP", b"EZ"}) or declared >= {b"ES", b"SE"}
    if not has_scores or declared & {b"GT", b"DS"}:
        return False
    if start.content.startswith(b"BCF"):
        raise InputError("summary statistics in BCF are not read. Run: bcftools view -Oz FILE")
    return True


def _open(dataset: Dataset) -> TableFile:
    file = TableFile(dataset.path, dataset.limit, association.HEADERS)
    if file.top.find("format") != _FORMAT or file.top.width == _FORMAT + 1:
        raise InputError("a GWAS-VCF needs a #CHROM line with FORMAT and a trait.")
    return file


def _describe(dataset: Dataset) -> Contents:
    file = _open(dataset)
    height = sum(piece.height for piece in file.pieces([0]))
    traits = (file.top.header or [])[_FORMAT + 1 :]
    ids = first_names(file.top.texts(_FIXED["id"]))
    return Contents(dataset.format.name, [height, len(traits)], ids, first_names(traits))


def _scores(dataset: Dataset, selection: Selection) -> SiteScores:
    """Of the only trait, or of the one that `column` names."""
    if selection.roles or selection.id_column or selection.test:
        raise InputError("a GWAS-VCF says what its fields are; only `column` chooses its trait.")
    file = _open(dataset)
    top, traits = file.top, range(_FORMAT + 1, file.top.width)
    trait = top.column(selection.column) if selection.column else top.only(traits)
    used = {key for keys in top.texts(_FORMAT).drop_nulls().unique() for key in keys.split(":")}
    fields = {role: key for role, key in _FIELDS.items() if key in used}
    roles = {role: place for place, role in enumerate([*_FIXED, *fields])}
    if not score_columns.gives_z(roles):
        raise InputError("its FORMAT has no LP, no EZ, and not both ES and SE.")
    about = _about_trait(dataset, str(top.title(trait)))
    pieces, failed = [], 0
    for piece in file.pieces([*_FIXED.values(), _FILTER, _FORMAT, trait]):
        passes = piece.texts(_FILTER).is_in(["PASS", "."]) | selection.keep_filtered
        table = piece.where(passes.fill_null(True))
        failed += piece.height - table.height
        if table.height:
            is_logistic = about.get("StudyType") == "CaseControl"
            pieces.append(association.sites(_unpacked(table, trait, fields), roles, is_logistic))
    if not pieces:
        raise InputError("every record fails FILTER. To use them, say `keep_filtered`.")
    headers = {role: top.title(k) for role, k in _FIXED.items()} | {"trait": top.title(trait)}
    origin = dataset.origin(headers | fields, [LeftOut("rows", "failed FILTER", failed)])
    found = association.joined(pieces, origin=origin)
    cases, controls = (
        about.get(key, "").removesuffix(".0") for key in ("TotalCases", "TotalControls")
    )
    if cases.isdecimal() and controls.isdecimal() and int(cases) and "cases" not in fields:
        return found.with_sizes(int(cases) + int(controls), int(cases))
    return found


def _about_trait(dataset: Dataset, trait: str) -> dict[str, str]:
    """The fields of its ##SAMPLE line."""
    start = text.first_bytes(dataset.path, text.PIECE_BYTES).decode(errors="replace")
    line = re.search(f"^##SAMPLE=<ID={re.escape(trait)},(.*)>", start, re.MULTILINE)
    return dict(re.findall(r"(\w+)=([^,]*)", line[1])) if line else {}


def _unpacked(table: TextTable, trait: int, fields: dict[str, str]) -> TextTable:
    """With a column for each of the trait's `fields`, and a row for each ALT."""
    keys, values = table.texts(_FORMAT), table.texts(trait).str.split(":")
    orders = {each: each.split(":") for each in keys.drop_nulls().unique()}
    cells = {role: table.texts(column) for role, column in _FIXED.items()}
    for key in fields.values():
        places = {each: order.index(key) for each, order in orders.items() if key in order}
        place = keys.replace_strict(places, default=None, return_dtype=pl.Int64)
        cells[key] = values.list.get(place, null_on_oob=True)
    frame = pl.DataFrame(cells).with_row_index("row")
    if frame["effect_allele"].str.contains(",", literal=True).any():
        alleles = pl.col("effect_allele").str.count_matches(",", literal=True) + 1
        frame = frame.with_columns(allele=pl.int_ranges(alleles)).explode("allele")
        listed = pl.col("effect_allele", *fields.values()).str.split(",")
        frame = frame.with_columns(listed.list.get("allele", null_on_oob=True)).drop("allele")
    return table.rearranged(frame.drop("row"), frame["row"])


FORMAT = FileFormat(
    name="gwas_vcf", recognise=_recognise, vector=_scores, scores=_scores, describe=_describe
)
