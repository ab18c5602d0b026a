"""The readers: one for each kind of data, whatever the format."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias, Unpack

import numpy as np
import scipy

from rareweak import checks
from rareweak.data import (
    Covariates,
    Genotypes,
    LabelledMatrix,
    LabelledVector,
    Labels,
    LocoPredictions,
    SiteScores,
    Strata,
    Trait,
)
from rareweak.errors import InputError
from rareweak.io.dataset import Dataset, Selection
from rareweak.io.formats.regenie_predictions import listed_files
from rareweak.io.registry import open_dataset
from rareweak.io.score_columns import ScoreColumns

Readable: TypeAlias = str | os.PathLike[str] | Dataset


def read_genotypes(
    path: Readable,
    *,
    array: str | None = None,
    id_column: str | None = None,
    transpose: bool = False,
    haplotypes: bool = False,
    without: Sequence[str] = (),
    keep_filtered: bool = False,
    dosages: bool | None = None,
    classes: Sequence[str] | None = None,
) -> Genotypes:
    """Open a cohort's calls, or a panel. Those of genotype and .npy files stay on disk.

    Parameters
    ----------
    path : str, Path or Dataset
        A .bed, .pgen or .bgen (or what precedes the suffix), VCF, BCF, MAF, a table or an array.
    array : str, optional
        The array of a .npz file that has several.
    id_column : str, optional
        The column of ids, in a table whose header does not show it.
    transpose : bool
        Read the columns as rows. Where ids show the orientation, this is not needed.
    haplotypes : bool
        Of a phased VCF: two rows of 0/1 for each individual, with ids that end in _1 and _2.
    without : sequence of str
        Columns of a table that are not sites, such as labels.
    keep_filtered : bool
        Keep the variants of a VCF or a .pvar that fail FILTER.
    dosages : bool, optional
        True reads a VCF's DS in place of GT. False reads hard calls in place of any dosages. By
        default a VCF gives GT if it has it, and PGEN and BGEN give their dosages.
    classes : sequence of str, optional
        The values of a MAF's Variant_Classification that count. "non_silent" stands for the
        standard ones that change a protein, which are the default.

    Returns
    -------
    Genotypes
        A row for each individual, with the ids, positions and alleles that the file has.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "calls.csv")
    ...     _ = path.write_text("id,rs1,rs2\\nann,0,1\\nben,2,1\\n")
    ...     io.read_genotypes(path).column_ids.to_list()
    ['rs1', 'rs2']
    """
    with opened(path) as dataset:
        selection = Selection(
            array=array,
            id_column=id_column,
            without=tuple(without),
            **_of_calls(keep_filtered, dosages, classes),
        )
        return Genotypes.of(_matrix(dataset, selection, transpose, haplotypes), "x")


def read_matrix(
    path: Readable,
    *,
    array: str | None = None,
    id_column: str | None = None,
    transpose: bool = False,
    haplotypes: bool = False,
    keep_filtered: bool = False,
    dosages: bool | None = None,
    classes: Sequence[str] | None = None,
) -> LabelledMatrix:
    """Read a whole matrix into memory, such as LD, couplings or rows of spins.

    Parameters
    ----------
    path : str, Path or Dataset
        A table, a NumPy or Matrix Market file, or genotypes.
    array : str, optional
        The array of a .npz file that has several.
    id_column : str, optional
        The column of ids, in a table whose header does not show it.
    transpose : bool
        Read the columns as rows. Where ids show the orientation, this is not needed.
    haplotypes : bool
        Of a phased VCF: two rows of 0/1 for each individual, with ids that end in _1 and _2.
    keep_filtered, dosages, classes
        As for `read_genotypes`.

    Returns
    -------
    LabelledMatrix
        With NaN where a value is missing. A sparse matrix stays sparse.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "ld.csv")
    ...     _ = path.write_text("id,a,b\\na,1,0.5\\nb,0.5,1\\n")
    ...     io.read_matrix(path).values.tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    with opened(path) as dataset:
        selection = Selection(
            array=array, id_column=id_column, **_of_calls(keep_filtered, dosages, classes)
        )
        found = _matrix(dataset, selection, transpose, haplotypes)
        return found if scipy.sparse.issparse(found.values) else found.in_memory(dataset.limit)


def read_vector(
    path: Readable,
    *,
    column: str | None = None,
    array: str | None = None,
    id_column: str | None = None,
) -> LabelledVector:
    """Read one column or row of numbers, such as spins, a field or p-values.

    Parameters
    ----------
    path : str, Path or Dataset
        A table, or a NumPy or Matrix Market file.
    column : str, optional
        The column of a table that has several.
    array : str, optional
        The array of a .npz file that has several.
    id_column : str, optional
        The column of ids, in a table whose header does not show it.

    Returns
    -------
    LabelledVector
        Floats, with NaN where a value is missing.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "field.csv")
    ...     _ = path.write_text("id,field\\na,0.5\\nb,-1\\n")
    ...     io.read_vector(path).values.tolist()
    [0.5, -1.0]
    """
    with opened(path) as dataset:
        found = dataset.vector(Selection(column, array, id_column=id_column))
    return dataclasses.replace(found, values=found.values.astype(np.float64))


def read_scores(
    path: Readable,
    *,
    column: str | None = None,
    array: str | None = None,
    id_column: str | None = None,
    test: str | None = None,
    sample_size: int | None = None,
    case_count: int | None = None,
    keep_filtered: bool = False,
    **columns: Unpack[ScoreColumns],
) -> SiteScores:
    """Read summary statistics, as a z-score for each site.

    Parameters
    ----------
    path : str, Path or Dataset
        A table of p-values, z-scores, or effects and their standard errors; a GWAS-VCF; or an
        array of z-scores.
    column : str, optional
        A column of z-scores to use as they are; or the trait, of a GWAS-VCF that has several.
    array : str, optional
        The array of a .npz file that has several.
    id_column : str, optional
        The column of ids, in a table whose header does not show it.
    test : str, optional
        The rows to read, by their TEST. The default is ADD, or else the only genetic model.
    sample_size, case_count : int, optional
        The study's individuals, and the cases among them, where the file does not give them.
    keep_filtered : bool
        Keep the records of a GWAS-VCF that fail FILTER.
    **columns
        Headers that are not known ones: `p_column`, `neg_log10_p_column`, `effect_column`,
        `odds_ratio_column`, `se_column`, `chromosome_column`, `position_column`,
        `effect_allele_column`, `other_allele_column`, `frequency_column` and `n_column`.

    Returns
    -------
    SiteScores
        With the positions, alleles, frequencies and sample sizes that the file has.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "z.csv")
    ...     _ = path.write_text("snp,beta,p\\nrs1,0.1,0.32\\nrs2,-0.4,0.05\\n")
    ...     io.read_scores(path).values.round(2).tolist()
    [0.99, -1.96]
    """
    for name in columns:
        checks.choice(name, name, ScoreColumns.__annotations__)
    if sample_size is not None:
        checks.integer(sample_size, "sample_size", 1, 2**40)
    if case_count is not None:
        checks.integer(case_count, "case_count", 1, (sample_size or 2**40) - 1)
    roles = tuple((k.removesuffix("_column"), str(v)) for k, v in columns.items() if v)
    selection = Selection(
        column, array, id_column=id_column, keep_filtered=keep_filtered, roles=roles, test=test
    )
    with opened(path) as dataset:
        return dataset.scores(selection).with_sizes(sample_size, case_count)


def read_labels(
    path: Readable,
    *,
    column: str | None = None,
    case: str | None = None,
    control: str | Sequence[str] = (),
    array: str | None = None,
    id_column: str | None = None,
) -> Labels:
    """Read who is a case and who is a control.

    Parameters
    ----------
    path : str, Path or Dataset
        A table with ids, a .sample or a .fam; or PLINK files, whose .fam then gives the labels.
    column : str, optional
        The column of a table that has several.
    case : str, optional
        The value that marks a case, where it is not 1 of 0/1, 2 of 1/2, true, yes or case.
    control : str or sequence of str, optional
        The values that mark the controls, needed with three values or more. Others are left out.
    array : str, optional
        The array of a .npz file that has several.
    id_column : str, optional
        The column of ids, in a table whose header does not show it.

    Returns
    -------
    Labels
        1 for a case, 0 for a control, and null where the label is missing.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "status.csv")
    ...     _ = path.write_text("id,status\\nann,2\\nben,1\\ncy,NA\\n")
    ...     io.read_labels(path).values.to_list()
    [1, 0, None]
    """
    with opened(path) as dataset:
        return dataset.phenotype(Selection(column, array, id_column=id_column)).as_labels(
            case, control
        )


def read_strata(
    path: Readable,
    *,
    column: str | None = None,
    array: str | None = None,
    id_column: str | None = None,
) -> Strata:
    """Read a group for each individual, such as a population.

    Parameters
    ----------
    path : str, Path or Dataset
        A table with ids.
    column : str, optional
        The column of a table that has several.
    array : str, optional
        The array of a .npz file that has several.
    id_column : str, optional
        The column of ids, in a table whose header does not show it.

    Returns
    -------
    Strata
        The groups as text, with null where one is missing.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "centres.csv")
    ...     _ = path.write_text("id,centre\\nann,Oslo\\nben,Rome\\n")
    ...     io.read_strata(path).values.to_list()
    ['Oslo', 'Rome']
    """
    with opened(path) as dataset:
        return dataset.phenotype(Selection(column, array, id_column=id_column)).as_strata()


def read_trait(
    path: Readable,
    *,
    column: str | None = None,
    array: str | None = None,
    id_column: str | None = None,
) -> Trait:
    """Read a number for each individual.

    Parameters
    ----------
    path : str, Path or Dataset
        Anything that `read_labels` reads.
    column : str, optional
        The column of a table that has several.
    array : str, optional
        The array of a .npz file that has several.
    id_column : str, optional
        The column of ids, in a table whose header does not show it.

    Returns
    -------
    Trait
        Floats, with null where one is missing. -9 is missing only in PLINK's files.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "change.csv")
    ...     _ = path.write_text("id,change\\nann,2.5\\nben,-9\\ncy,NA\\n")
    ...     io.read_trait(path).values.to_list()
    [2.5, -9.0, None]
    """
    with opened(path) as dataset:
        selection = Selection(column, array, id_column=id_column, numeric=True)
        return dataset.phenotype(selection).as_trait()


def read_covariates(
    path: Readable, *, columns: Sequence[str] | None = None, id_column: str | None = None
) -> Covariates:
    """Read a row of covariates for each individual.

    Parameters
    ----------
    path : str, Path or Dataset
        A table with ids, such as PLINK's covariates or an Oxford .sample.
    columns : sequence of str, optional
        The default is every column but the ids.
    id_column : str, optional
        The column of ids, in a table whose header does not show it.

    Returns
    -------
    Covariates
        Columns of floats, and of text that stands for groups. A column of numbers with a few words
        among them is an error.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "people.csv")
    ...     _ = path.write_text("id,age,centre\\nann,41,Oslo\\nben,NA,Rome\\n")
    ...     io.read_covariates(path).values.rows()
    [(41.0, 'Oslo'), (None, 'Rome')]
    """
    names = (columns,) if isinstance(columns, str) else tuple(columns or ())
    with opened(path) as dataset:
        return dataset.covariates(Selection(columns=names, id_column=id_column))


def read_offset(
    path: Readable,
    *,
    column: str | None = None,
    array: str | None = None,
    id_column: str | None = None,
) -> Trait | LocoPredictions:
    """Read what another model predicts of one trait.

    Parameters
    ----------
    path : str, Path or Dataset
        regenie's .loco, or anything that `read_trait` reads.
    column, array, id_column
        As for `read_trait`.

    Returns
    -------
    Trait or LocoPredictions
        A .loco has a prediction for each individual and chromosome.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "fit_1.loco")
    ...     _ = path.write_text("FID_IID f_ann f_ben \\n1 0.5 -1 \\n2 0.25 -2 \\n")
    ...     io.read_offset(path).values.tolist()
    [[0.5, -1.0], [0.25, -2.0]]
    """
    with opened(path) as dataset:
        if dataset.format.predictions:
            return dataset.predictions(Selection())
        return read_trait(dataset, column=column, array=array, id_column=id_column)


def read_offsets(
    path: str | os.PathLike[str], traits: Sequence[str] | None = None
) -> dict[str, Trait | LocoPredictions]:
    """Read the .loco files that regenie's _pred.list names.

    Parameters
    ----------
    path : str or Path
        The list. As in regenie, a relative path in it starts from the working directory.
    traits : sequence of str, optional
        Read only the files of these.

    Returns
    -------
    dict
        The predictions of each trait, by its name, for `offset`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     loco, path = pathlib.Path(folder, "fit_1.loco"), pathlib.Path(folder, "fit_pred.list")
    ...     _ = loco.write_text("FID_IID f_ann f_ben \\n1 0.5 -1 \\n")
    ...     _ = path.write_text(f"height {loco}\\n")
    ...     list(io.read_offsets(path))
    ['height']
    """
    with opened(path) as dataset:
        files = listed_files(dataset.path)
    return {name: read_offset(file) for name, file in files.items() if name in (traits or files)}


@contextlib.contextmanager
def opened(path: Readable) -> Iterator[Dataset]:
    """Errors name the file, unless the caller opened it and so has its own name for it."""
    if isinstance(path, Dataset):
        yield path
        return
    try:
        yield open_dataset(path)
    except InputError as error:
        raise InputError(f"{os.fspath(path)}: {error}", error.location) from None


def _of_calls(
    keep_filtered: bool, dosages: bool | None, classes: Sequence[str] | None
) -> dict[str, Any]:
    listed = None if classes is None else (classes,) if isinstance(classes, str) else tuple(classes)
    return {"keep_filtered": keep_filtered, "dosages": dosages, "classes": listed}


def _matrix(
    dataset: Dataset, selection: Selection, transpose: bool, haplotypes: bool
) -> LabelledMatrix:
    found = dataset.haplotypes(selection) if haplotypes else dataset.matrix(selection)
    if len(found.shape) != 2:
        raise InputError("it gives one column, where a matrix is needed.")
    if not found.shape[1] and found.origin and found.origin.left_out:
        counts = (f"{n.count} {n.what} ({n.reason})" for n in found.origin.left_out if n.count)
        raise InputError(f"it has no sites, once these are left out: {'; '.join(counts)}.")
    return found.transposed() if transpose else found
