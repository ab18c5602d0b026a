"""Genes from GTF or GFF3, which have nine columns and count from 1.

A genome's file has millions of rows, of which few are genes. It is streamed, and only the lines
that may be genes are parsed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from rareweak.data import Regions
from rareweak.data.container import require_size
from rareweak.data.messages import quoted
from rareweak.errors import InputError
from rareweak.io import text, words
from rareweak.io.dataset import Dataset, FileFormat, FileStart, Selection
from rareweak.io.formats.region_table import distinct_names
from rareweak.lazy import pl

_ROW = r"([^\t]+\t){3}\d+\t\d+\t[^\t]+\t[-+.?]\t[.012]\t"
_GENE = "^(gene|pseudogene|.+_gene|.+_pseudogene)$"
_GENE_ID = re.compile(rb'gene_id "*([^";\s]+)[";\s]')
_LONGEST_ID = 256
_IDS = ("gene_id", "ID")
_NAMES = ("gene_name", "Name", "gene")


def _recognise(start: FileStart) -> bool:
    is_marked = start.suffix in (".gtf", ".gff", ".gff3") or start.content.startswith(b"##gff-v")
    return is_marked or words.all_start_with(start, _ROW)


def _regions(dataset: Dataset, selection: Selection) -> Regions:
    """Each gene from end to end. `column` is the attribute that names it."""
    names = (selection.column,) if selection.column else _NAMES
    feature, genes = "gene", _features(dataset, b"gene\t", _GENE, names)
    # GTF need not have rows for genes. UCSC's has none, and added genes often lack them.
    if genes.is_empty() or (genes["is_gtf"].any() and _gene_ids(dataset) - set(genes["id"])):
        exons = _features(dataset, b"\texon\t", "^exon$", names)
        exons = exons.filter(pl.col("is_gtf"), ~pl.col("id").is_in(genes["id"].implode()))
        transcripts = exons.group_by("id", "transcript", "chromosome", maintain_order=True)
        extent = pl.col("start").min(), pl.col("end").max(), pl.col("name").first()
        feature = "exon" if genes.is_empty() else feature
        genes = pl.concat([genes, transcripts.agg(*extent)], how="diagonal")
    if genes.is_empty():
        raise InputError("it has no rows of type gene, and no exons with a gene_id.")
    if selection.column and genes["name"].is_null().all():
        raise InputError(f"no gene has the attribute {quoted(selection.column)}.")
    place = pl.format("{}:{}-{}", "chromosome", "start", "end")
    genes = genes.with_columns(pl.coalesce("id", place))
    labels = distinct_names(genes["name"], genes["id"])
    labels = distinct_names(labels, genes["chromosome"])  # one id may be on both X and Y
    spans = genes.select(labels.alias("label"), "chromosome", "start", "end").rows()
    return Regions(spans, origin=dataset.origin({"type": feature, "name": selection.column}))


def _gene_ids(dataset: Dataset) -> set[str]:
    """Every gene that a row of any type belongs to."""
    found: set[bytes] = set()
    last = b""  # of the piece before, in which an id may have started
    for piece in text.pieces(dataset.path):
        found.update(_GENE_ID.findall(last + piece))
        last = piece[-_LONGEST_ID:]
    return {each.decode(errors="replace") for each in found}


def _features(dataset: Dataset, mark: bytes, kind: str, names: tuple[str, ...]) -> pl.DataFrame:
    """The rows whose type matches `kind`. Each of their lines holds `mark`."""
    found, size = [], 0
    for lines in _lines_with(dataset, mark):
        found.append(_parsed(lines, kind, names))
        size += int(found[-1].estimated_size())
        require_size(size, dataset.limit)
    return pl.concat(found)


def _lines_with(dataset: Dataset, mark: bytes) -> Iterator[list[bytes]]:
    """In batches, of which there is at least one."""
    rest = b""
    for piece in text.pieces(dataset.path):
        block = rest + piece.replace(b"\r", b"\n")
        stop, lines = block.rfind(b"\n") + 1, []
        at = block.find(mark, 0, stop)
        while at >= 0:
            end = block.index(b"\n", at)
            lines.append(block[block.rfind(b"\n", 0, at) + 1 : end])
            at = block.find(mark, end, stop)
        rest = block[stop:]
        require_size(len(rest), dataset.limit)
        yield lines
    yield [rest] if mark in rest else []


def _parsed(lines: list[bytes], kind: str, names: tuple[str, ...]) -> pl.DataFrame:
    try:
        texts = pl.Series("text", [line.decode("utf-8-sig") for line in lines], dtype=pl.String)
    except UnicodeDecodeError:
        raise InputError("the file is not UTF-8 text. Save it as UTF-8.") from None
    rows = texts.to_frame().with_columns(words=texts.str.strip_chars_end().str.split("\t"))
    rows = rows.filter(~pl.col("text").str.starts_with("#"), words.word(2).str.contains(kind))
    start, end = (words.word(k).cast(pl.Int64, strict=False) for k in (3, 4))
    is_whole = (start <= end) & (end < 2**40) & words.word(8).is_not_null()
    if len(wrong := rows.filter(~is_whole.fill_null(False))):
        row = quoted(wrong["text"][0])
        raise InputError(f"the row {row} does not have nine columns, with a start and then an end.")
    return rows.select(
        chromosome=words.word(0),
        start=start,
        end=end,
        id=pl.coalesce(map(_attribute, _IDS)),
        name=pl.coalesce(map(_attribute, names)),
        transcript=_attribute("transcript_id"),
        is_gtf=_attribute("gene_id").is_not_null(),
    )


def _attribute(key: str) -> pl.Expr:
    """GTF writes key "value"; and GFF3 writes key=value; with a comma as %2C, and so on."""
    value = words.word(8).str.extract(rf'(?:^|;)\s*{pl.escape_regex(key)}[ =]+"*([^";]*)')
    escapes = {f"%{ord(character):02X}": character for character in ",;=&% "}
    return value.str.strip_chars().str.replace_many(escapes).replace("", None)


FORMAT = FileFormat(name="gff", recognise=_recognise, regions=_regions)
