"""The readers of what chooses and describes a scan's sites: sets, regions, masks and lists."""

import typing
from typing import Literal, TypeAlias

from rareweak.data import Annotations, GeneSets, Masks, PeopleIds, Regions, SiteIds, SiteWeights
from rareweak.errors import InputError
from rareweak.io import text
from rareweak.io.dataset import ONLY_FILE, Dataset, FileFormat, FileStart, Selection
from rareweak.io.formats import (
    bed,
    gmt,
    id_lists,
    regenie_annotations,
    regenie_masks,
    set_lines,
    table,
)
from rareweak.io.reading import Readable, opened
from rareweak.io.registry import SELF_EVIDENT, format_named

SetsFormat: TypeAlias = Literal[
    "gmt",
    "set_lines",
    "table",
    "regenie_set_list",
    "regenie_annotations",
    "saige_groups",
    "magma_annot",
]
RegionsFormat: TypeAlias = Literal["bed", "magma_gene_loc", "gff"]


def read_sets(
    path: Readable, *, column: str | None = None, format: SetsFormat | None = None
) -> GeneSets:
    """Read sets of sites for a scan.

    Parameters
    ----------
    path : str, Path or Dataset
        GMT; a line for each set; a table with a row for each member; regenie's set list or
        annotations; SAIGE's group file; or MAGMA's genes.annot.
    column : str, optional
        The column of the members, in a table that has several.
    format : str, optional
        Where the file does not show it: "gmt", "set_lines", "table", "regenie_set_list",
        "regenie_annotations", "saige_groups" or "magma_annot".

    Returns
    -------
    GeneSets
        The names of each set's sites.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sets.csv")
    ...     _ = path.write_text("set,snp\\nA,rs1\\nA,rs2\\n")
    ...     io.read_sets(path).members
    {'A': ['rs1', 'rs2']}
    """
    with opened(path) as given:
        dataset = _as_stated(given, format, SetsFormat)
        if dataset.format.regions and not dataset.format.sets:
            raise InputError("it holds regions, where sets are needed. Give it as `regions`.")
        if column and not (_is_table(dataset) or dataset.format is bed.FORMAT):
            raise InputError(f"it is a {dataset.format.name} file, which has no named columns.")
        return dataset.sets(Selection(column, format=format))


def read_regions(
    path: Readable,
    *,
    flank: int = 0,
    column: str | None = None,
    format: RegionsFormat | None = None,
    counted_from: Literal[0, 1] | None = None,
) -> Regions:
    """Read regions of the genome for a scan.

    Parameters
    ----------
    path : str, Path or Dataset
        BED; the genes of GTF or GFF3; MAGMA's gene.loc; or a table with a header.
    flank : int
        Bases to add at both ends of each region.
    column : str, optional
        The column, or the GTF or GFF3 attribute, that names the regions.
    format : str, optional
        Where the file does not show it: "bed", "magma_gene_loc" or "gff".
    counted_from : 0 or 1, optional
        What the file calls a chromosome's first base, where its format and header do not say.

    Returns
    -------
    Regions
        Counted from 1, with both ends included.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "genes.bed")
    ...     _ = path.write_text("chr2 99 200 LCT\\nchr2 299 400 MCM6\\n")
    ...     io.read_regions(path, flank=10).spans[0]
    ('LCT', 'chr2', 90, 210)
    """
    if counted_from not in (None, 0, 1):
        raise InputError("counted_from must be 0 or 1.", ("counted_from",))
    with opened(path) as given:
        dataset = _as_stated(given, format, RegionsFormat)
        if dataset.format.sets and not dataset.format.regions:
            raise InputError("it lists members, where regions are needed. Give it as `sets`.")
        found = dataset.regions(Selection(column, format=format, counted_from=counted_from))
    return found.flanked(flank)


def read_annotations(path: Readable) -> Annotations:
    """Read the category of each site within each set.

    Parameters
    ----------
    path : str, Path or Dataset
        regenie's annotation file, or SAIGE's group file.

    Returns
    -------
    Annotations
        A row for each set and site. regenie's domains are taken together.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "groups.txt")
    ...     _ = path.write_text("LCT var rs1 rs2\\nLCT anno lof missense\\n")
    ...     io.read_annotations(path).table.rows()
    [('LCT', 'rs1', 'lof'), ('LCT', 'rs2', 'missense')]
    """
    with opened(path) as given:
        dataset = _by_content(given)
        if _is_table(dataset):
            dataset = _read_as(dataset, regenie_annotations.FORMAT)
        return dataset.annotations(Selection())


def read_masks(path: Readable) -> Masks:
    """Read which categories each mask takes. `Masks.parse` reads SAIGE's spelling from a string.

    Parameters
    ----------
    path : str, Path or Dataset
        regenie's mask definitions, or a file that holds one word such as lof,missense;lof.

    Returns
    -------
    Masks
        In the file's order.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "masks.txt")
    ...     _ = path.write_text("M1 LoF\\nM2 LoF,missense\\n")
    ...     io.read_masks(path).categories
    {'M1': ['LoF'], 'M2': ['LoF', 'missense']}
    """
    with opened(path) as dataset:
        is_plain = _is_table(dataset)
        return (_read_as(dataset, regenie_masks.FORMAT) if is_plain else dataset).masks(Selection())


def read_weights(path: Readable, *, column: str | None = None) -> SiteWeights:
    """Read a weight for each site.

    Parameters
    ----------
    path : str, Path or Dataset
        A table of ids and numbers, SAIGE's group file, or regenie's annotations with weights.
    column : str, optional
        The column of a table that has several; of regenie's annotations, its number, as "4".

    Returns
    -------
    SiteWeights
        Those of SAIGE and regenie are for a site within a set.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "weights.txt")
    ...     _ = path.write_text("rs1 0.5\\nrs2 2\\n")
    ...     io.read_weights(path).table.rows()
    [('rs1', 0.5), ('rs2', 2.0)]
    """
    with opened(path) as given:
        dataset = _by_content(given)
        if _is_table(dataset):
            return id_lists.weights(dataset, column)
        return dataset.weights(Selection(column))


def read_site_list(path: Readable) -> SiteIds:
    """Read a list of sites, as PLINK's --extract takes it and --write-snplist writes it.

    Parameters
    ----------
    path : str, Path or Dataset
        Ids with white space between.

    Returns
    -------
    SiteIds
        Each id once, in the file's order.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "passed.snplist")
    ...     _ = path.write_text("rs1\\nrs2\\n")
    ...     io.read_site_list(path).ids.to_list()
    ['rs1', 'rs2']
    """
    with opened(path) as dataset:
        return id_lists.sites(dataset)


def read_people_list(path: Readable) -> PeopleIds:
    """Read a list of individuals, as PLINK's --keep takes it.

    Parameters
    ----------
    path : str, Path or Dataset
        An id on each line; or FID and IID, as in a .fam; or a header that has IID.

    Returns
    -------
    PeopleIds
        Each individual once, in the file's order.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "unrelated.txt")
    ...     _ = path.write_text("f1 ann\\nf2 ben\\n")
    ...     io.read_people_list(path).ids.to_list()
    ['ann', 'ben']
    """
    with opened(path) as dataset:
        return id_lists.people(dataset)


def _as_stated(dataset: Dataset, name: str | None, names: object) -> Dataset:
    """In the format that the caller names, which must be one of the literal `names`."""
    if name is None:
        return _by_content(dataset)
    if name not in typing.get_args(names):
        raise InputError(f"format must be one of {', '.join(typing.get_args(names))}.", ("format",))
    return _read_as(dataset, bed.FORMAT if name == "bed" else format_named(name))


def _by_content(dataset: Dataset) -> Dataset:
    """Content that shows its format overrules a name, and what an earlier version stored."""
    if not (_is_table(dataset) or dataset.format is gmt.FORMAT):
        return dataset
    suffix = ".gmt" if dataset.format is gmt.FORMAT else ".tsv"
    start = FileStart(suffix, text.first_bytes(dataset.path, FileStart.SIZE))
    found = next(
        (each for each in (*SELF_EVIDENT, set_lines.FORMAT) if each.recognise(start)), None
    )
    return dataset if found is None else _read_as(dataset, found)


def _is_table(dataset: Dataset) -> bool:
    """By name, since a table that an earlier version stored is opened as `TABLE_OR_FAM`."""
    return dataset.format.name == table.FORMAT.name


def _read_as(dataset: Dataset, file_format: FileFormat) -> Dataset:
    return Dataset(file_format, {ONLY_FILE: dataset.path}, limit=dataset.limit)
