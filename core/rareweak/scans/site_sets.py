"""Sets of sites: by name, by region, or in sliding windows."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks, limits
from rareweak.arrays import Ints
from rareweak.data.chromosomes import ChromosomeColumn, sorted_chromosomes
from rareweak.data.set_columns import SiteSet, columns_by_set, count_by_set, set_indices
from rareweak.data.site_lookup import locate
from rareweak.lazy import pl


def named(
    members: Mapping[str, Iterable[str]], sites: Sequence[str], variants: pl.DataFrame | None = None
) -> list[SiteSet]:
    """Make sets of columns from the names of their members.

    Parameters
    ----------
    members : mapping of str to iterable of str
        For each set's id, the names of its sites.
    sites : sequence of str
        The name of each column of the data. A name may belong to several columns.
    variants : DataFrame, optional
        Those of `Genotypes`. A member such as 1:55:A:G that is no column's name is matched by its
        position and alleles: with these, or else with names that spell theirs.

    Returns
    -------
    list of SiteSet
        One for each id. Its `absent` counts the members that no column has.

    Examples
    --------
    >>> from rareweak import scans
    >>> (gene,) = scans.named({"A": ["rs1", "rs3", "rs9"]}, ["rs1", "rs2", "rs3"])
    >>> gene.sites.tolist(), gene.absent
    ([0, 2], 1)
    """
    listed = [list(set(each)) for each in members.values()]
    wanted = pl.DataFrame(
        {
            "site": pl.Series(list(itertools.chain.from_iterable(listed)), dtype=pl.String),
            "index": set_indices(listed),
        }
    )
    found = locate(wanted, sites, variants)
    absent = count_by_set(found.filter(pl.col("column").is_null()), len(listed))
    columns = columns_by_set(found.drop_nulls("column"), len(listed))
    return list(map(SiteSet, members, columns, absent.tolist()))


def in_regions(
    regions: Iterable[tuple[str, str, int, int]], chromosomes: ArrayLike, positions: ArrayLike
) -> list[SiteSet]:
    """Make sets of the columns that lie in regions of the genome.

    Parameters
    ----------
    regions : iterable of (id, chromosome, start, end)
        Counted from 1, with both ends included. Regions with one id, such as a gene's exons, make
        one set.
    chromosomes, positions : array_like
        The place of each column of the data. "chr1" and "1" are the same chromosome.

    Returns
    -------
    list of SiteSet
        One for each id, even if it holds no site.

    Examples
    --------
    >>> from rareweak import scans
    >>> (gene,) = scans.in_regions([("A", "chr1", 100, 200)], ["1", "1", "2"], [50, 200, 150])
    >>> gene.sites.tolist()
    [1]
    """
    spans = list(regions)
    own = ChromosomeColumn([span[1] for span in spans], [span[2] for span in spans])
    genome, of_sites = _by_chromosome(chromosomes, positions, own)
    plain = own.names(of_sites)
    pieces: dict[str, list[tuple[str, int, int]]] = {}
    for (name, _, start, end), code in zip(spans, own.codes.tolist(), strict=True):
        pieces.setdefault(name, []).append((plain[code], start, end))
    return [_within(name, spans, genome) for name, spans in pieces.items()]


def in_windows(
    chromosomes: ArrayLike, positions: ArrayLike, width: int, step: int | None = None
) -> list[SiteSet]:
    """Make sets of the columns that lie in sliding windows along each chromosome.

    Parameters
    ----------
    chromosomes, positions : array_like
        The place of each column of the data, counted from 1.
    width : int
        The length of a window, in bases.
    step : int, optional
        The distance between the starts of windows, at most `width`. The default is half of it.

    Returns
    -------
    list of SiteSet
        The windows that hold any site, with ids of the form "chromosome:start-end".

    Examples
    --------
    >>> from rareweak import scans
    >>> [window.id for window in scans.in_windows(["1", "1"], [10, 320], width=100)]
    ['1:1-100', '1:251-350', '1:301-400']
    """
    width = checks.integer(width, "width", 1, 2**40)
    step = checks.integer(-(-width // 2) if step is None else step, "step", 1, width)
    genome, _ = _by_chromosome(chromosomes, positions)
    windows: list[SiteSet] = []
    for chromosome, (_, places) in genome.items():
        # Each site adds the windows that hold it but not the site before.
        lasts = (places - 1) // step
        firsts = np.maximum(-((width - places) // step), np.append(0, lasts[:-1] + 1))
        limits.require("sets", len(windows) + np.maximum(lasts - firsts + 1, 0).sum(), "step")
        for first, last in zip(
            firsts[firsts <= lasts].tolist(), lasts[firsts <= lasts].tolist(), strict=True
        ):
            for start in range(first * step + 1, last * step + 2, step):
                span = chromosome, start, start + width - 1
                windows.append(_within("{}:{}-{}".format(*span), [span], genome))
    return windows


_Genome = dict[str, tuple[Ints, Ints]]
"""For each chromosome, its columns and their positions, in order."""


def _by_chromosome(
    chromosomes: ArrayLike, positions: ArrayLike, regions: ChromosomeColumn | None = None
) -> tuple[_Genome, ChromosomeColumn]:
    places = checks.indices(positions, "positions", 1, 2**40, "positions")
    column = ChromosomeColumn(chromosomes, places)
    names = np.array(column.names(regions))
    genome = {}
    for name in sorted_chromosomes(names.tolist()):
        columns = np.flatnonzero((names == name)[column.codes])
        columns = columns[np.argsort(places[columns], kind="stable")]
        genome[name] = columns, places[columns]
    return genome, column


def _within(name: str, spans: list[tuple[str, int, int]], genome: _Genome) -> SiteSet:
    found = [np.empty(0, dtype=np.int64)]
    for chromosome, start, end in spans:
        if chromosome in genome:
            columns, places = genome[chromosome]
            found.append(columns[places.searchsorted(start) : places.searchsorted(end, "right")])
    home = [span for span in spans if span[0] == spans[0][0]]
    extent = min(span[1] for span in home), max(span[2] for span in home)
    return SiteSet(name, np.concatenate(found), 0, spans[0][0], *extent)
