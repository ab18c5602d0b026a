"""The readers of what an Ising model is built from: a graph, and what is known of its sites."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from rareweak.data import Covariates, Genotypes, LabelledMatrix, LabelledVector
from rareweak.data.graphs import Edges, SitePositions
from rareweak.errors import InputError
from rareweak.io.dataset import Dataset, Selection
from rareweak.io.formats import bed, edge_list, site_table, table
from rareweak.io.reading import Readable, opened, read_matrix, read_vector
from rareweak.lazy import pl


def read_edges(path: Readable, *, columns: Sequence[str] = ()) -> Edges:
    """Read a graph from a table with a row for each edge.

    Parameters
    ----------
    path : str, Path or Dataset
        A table of two columns, or of three with a weight last, or with a header that names them.
    columns : sequence of str, optional
        The two ends and then any weight, where the header does not show them.

    Returns
    -------
    Edges
        For `ising.graph`. An edge from a site to itself is left out, and counted.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "network.csv")
    ...     _ = path.write_text("source,target,weight\\nTP53,MDM2,0.9\\n")
    ...     io.read_edges(path).targets.to_list()
    ['MDM2']
    """
    with opened(path) as dataset:
        if not is_text(dataset):
            raise InputError(
                f"it is a {dataset.format.name} file, where a table of edges is needed."
            )
        return edge_list.edges(dataset, columns)


def read_coordinates(
    path: Readable,
    *,
    columns: Sequence[str] = (),
    array: str | None = None,
    id_column: str | None = None,
) -> LabelledMatrix:
    """Read where each site lies in space.

    Parameters
    ----------
    path : str, Path or Dataset
        A table with a row for each site, Space Ranger's tissue_positions.csv, or an array.
    columns : sequence of str, optional
        The axes, unless they are x, y and z, or col and row, or the file has no header.
    array, id_column
        As for `read_matrix`.

    Returns
    -------
    LabelledMatrix
        [site, axis], for `ising.spatial`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "spots.csv")
    ...     _ = path.write_text("id,x,y,depth\\na,0,1,30\\nb,2,5,41\\n")
    ...     io.read_coordinates(path).values.tolist()
    [[0.0, 1.0], [2.0, 5.0]]
    """
    with opened(path) as dataset:
        if not is_text(dataset):
            return read_matrix(dataset, array=array)
        return site_table.coordinates(dataset, _selection(columns, id_column))


def read_positions(
    path: Readable,
    *,
    columns: Sequence[str] = (),
    array: str | None = None,
    id_column: str | None = None,
) -> SitePositions:
    """Read where each site lies on the genome.

    Parameters
    ----------
    path : str, Path or Dataset
        A table with a row for each site, a BED file, genotypes whose variants are the sites, or an
        array.
    columns : sequence of str, optional
        The chromosome, if there is one, and then the position, unless they are chrom and pos.
    array, id_column
        As for `read_vector`.

    Returns
    -------
    SitePositions
        For `ising.chain`. A row of a BED file is at its first base, counted from 1.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "cpgs.csv")
    ...     _ = path.write_text("id,chrom,pos\\ncg1,chr2,500\\ncg2,chr2,530\\n")
    ...     io.read_positions(path).values.tolist()
    [500, 530]
    """
    with opened(path) as dataset:
        if dataset.format is bed.FORMAT and not columns:
            regions = dataset.regions(Selection())
            ids, chromosomes, starts, _ = zip(*regions.spans, strict=True)
            names = pl.Series(ids) if len(set(ids)) == len(ids) else None
            return SitePositions(
                np.array(starts), names, pl.Series(chromosomes), origin=regions.origin
            )
        if is_text(dataset):
            return site_table.positions(dataset, _selection(columns, id_column))
        found = dataset.matrix(Selection(array=array))
        if isinstance(found, Genotypes) and (variants := found.variants) is not None:
            bases = variants["position"].to_numpy()
            return SitePositions(
                bases, found.column_ids, variants["chromosome"], origin=found.origin
            )
        return SitePositions(**vars(read_vector(dataset, array=array)))


def read_site_covariates(
    path: Readable,
    *,
    columns: Sequence[str] = (),
    array: str | None = None,
    id_column: str | None = None,
) -> Covariates | LabelledMatrix:
    """Read a row of covariates for each site of an Ising model.

    Parameters
    ----------
    path : str, Path or Dataset
        A table or an array.
    columns : sequence of str, optional
        The default is every column but the ids.
    array, id_column
        As for `read_matrix`.

    Returns
    -------
    Covariates or LabelledMatrix
        The first for a table, in which a column of text stands for groups.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "genes.csv")
    ...     _ = path.write_text("gene,length\\nTP53,1182\\nATM,9171\\n")
    ...     io.read_site_covariates(path).values.rows()
    [(1182.0,), (9171.0,)]
    """
    with opened(path) as dataset:
        if is_text(dataset):
            return site_table.covariates(dataset, _selection(columns, id_column))
        found = dataset.matrix(Selection(array=array))
        if len(found.shape) == 1:
            found = dataclasses.replace(found, values=np.asarray(found.values)[:, np.newaxis])
        return found.in_memory(dataset.limit)


def read_spins(
    path: Readable,
    *,
    column: str | None = None,
    up: str | None = None,
    array: str | None = None,
    id_column: str | None = None,
) -> LabelledVector:
    """Read one vector of spins, which may be words such as Y and N.

    Parameters
    ----------
    path : str, Path or Dataset
        Anything that `read_vector` reads.
    up : str, optional
        The word that stands for +1, in a table of two words.
    column, array, id_column
        As for `read_vector`.

    Returns
    -------
    LabelledVector
        With NaN where a site has no call.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "plants.csv")
    ...     _ = path.write_text("id,disease\\na,Y\\nb,N\\nc,NA\\n")
    ...     io.read_spins(path, up="Y").values.tolist()
    [1.0, 0.0, nan]
    """
    if up is None:
        return read_vector(path, column=column, array=array, id_column=id_column)
    with opened(path) as dataset:
        if not is_text(dataset):
            raise InputError(f"it is a {dataset.format.name} file, and up is for a table of words.")
        return site_table.spins(dataset, _selection([column] if column else (), id_column), up)


def is_text(dataset: Dataset) -> bool:
    """Whether it may be a table. Names in a few columns can look like a format of gene sets."""
    return dataset.format.matrix in (None, table.FORMAT.matrix)


def _selection(columns: Sequence[str], id_column: str | None) -> Selection:
    return Selection(
        columns=(columns,) if isinstance(columns, str) else tuple(columns), id_column=id_column
    )
