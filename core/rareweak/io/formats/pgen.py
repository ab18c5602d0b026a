"""PLINK 2's .pgen, .pvar and .psam. The genotypes stay on disk."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rareweak import resources
from rareweak.arrays import Ints
from rareweak.data import Genotypes
from rareweak.data.container import require_size
from rareweak.errors import InputError
from rareweak.io import calls, text
from rareweak.io.dataset import Dataset, FileFormat, Selection
from rareweak.io.formats import samples
from rareweak.io.handles import ReaderPool
from rareweak.lazy import pl

_MAGIC = b"\x6c\x1b"
_FIXED_CALLS, _FIXED_DOSAGES, _VARIABLE = (1, 2), (3, 4), (0x10, 0x11)  # the third byte
_SEPARATE_INDEX = (0x20, 0x21)
_STARTS = tuple(
    _MAGIC + bytes([mode]) for mode in (2, *_FIXED_DOSAGES, *_VARIABLE, *_SEPARATE_INDEX)
)
_BLOCK = 2**16  # variants in each block of the index
_DOSAGE_BITS = 0x60  # of a record's type

_HEADERS = {"chromosome": "CHROM", "id": "ID", "position": "POS", "counted": "ALT", "other": "REF"}
_WITHOUT_HEADER = {5: "CHROM ID POS ALT REF", 6: "CHROM ID CM POS ALT REF"}


class _Pgen(calls.CallFile):
    def __init__(
        self, path: Path, individuals: int, alts: Ints, places: Ints, of_dosages: bool
    ) -> None:
        """`alts` counts the ALT alleles of each variant, and `places` chooses among all of them."""
        super().__init__(individuals, places)
        self._starts, self._of_dosages = np.append(0, np.cumsum(alts)), of_dosages
        offsets = (self._starts + np.arange(len(alts) + 1)).astype(np.uintp)
        self._readers = ReaderPool(functools.partial(_open, path, individuals, offsets))
        self._read(self._starts[-1:] - 1)  # the last record shows whether the file is whole

    def _read(self, records: Ints) -> NDArray[Any]:
        variants = self._starts.searchsorted(records, "right") - 1
        alleles = records - self._starts[variants] + 1
        values = np.empty(
            (len(records), self.shape[0]), np.float32 if self._of_dosages else np.int8
        )
        with _refusing_damage(), self._readers.borrow() as reader:
            read = reader.read_dosages if self._of_dosages else reader.read
            for row, variant, allele in zip(
                values, variants.tolist(), alleles.tolist(), strict=True
            ):
                read(variant, row, allele)
        return values


@contextlib.contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except RuntimeError:
        raise InputError(
            "the .pgen file is damaged or cut short, or is not of this .pvar."
        ) from None


def _open(path: Path, individuals: int, offsets: NDArray[np.uintp]) -> Any:
    from pgenlib import PgenReader  # noqa: PLC0415 - slow to import

    return PgenReader(os.fsencode(path), individuals, len(offsets) - 1, allele_idx_offsets=offsets)


def _genotypes(dataset: Dataset, selection: Selection) -> Genotypes:
    """Copies of ALT; each ALT of a variant is a site."""
    people = samples.of_psam(dataset.files["psam"], dataset.limit)
    try:
        variants = _variants(dataset.files["pvar"], dataset.limit)
    except InputError as error:
        raise InputError(f"in the .pvar file, {error}") from None
    path = dataset.path.resolve()
    has_dosages = _check_header(path, people.height, variants.height)
    alts = variants["counted"].str.count_matches(",", literal=True).to_numpy().astype(np.int64) + 1
    if alts.max() > 255:
        raise InputError("in the .pvar file, a variant has more ALT alleles than PLINK allows.")
    if alts.max() > 1:
        variants = variants.with_columns(pl.col("counted").str.split(",")).explode("counted")
    sites = calls.SiteList(variants, selection)
    of_dosages = has_dosages and selection.dosages is not False
    source = _Pgen(path, people.height, alts, sites.places, of_dosages)
    return sites.genotypes(dataset, source, people)


def _check_header(path: Path, individuals: int, variants: int) -> bool:
    """Whether any variant has dosages, which pgenlib does not say."""
    with path.open("rb") as file:
        header = file.read(12).ljust(12, b"\0")
        mode, control = header[2], header[11]
        if header[:2] == _MAGIC and mode in _SEPARATE_INDEX:
            raise InputError("the .pgen has its index in a .pgi. Rewrite it: plink2 --make-pgen")
        if header[:2] != _MAGIC or mode not in (*_FIXED_CALLS, *_FIXED_DOSAGES, *_VARIABLE):
            raise InputError("the .pgen file is not in PLINK 2's format.")
        if mode == 1:  # a .bed is a .pgen too, and has no counts
            return False
        counts = np.frombuffer(header[3:11], "<u4").tolist()
        if counts != [variants, individuals]:
            raise InputError(
                f"the .pgen file has {counts[1]} individuals and {counts[0]} variants, but the "
                f".psam has {individuals} and the .pvar {variants}. Are all three one set?"
            )
        if mode not in _VARIABLE or not 4 <= control & 15 < 8:  # no record's type fills a byte
            return mode in _FIXED_DOSAGES
        # Each block lists its records' types, and then their lengths, allele counts and flags.
        rest = _BLOCK * ((control & 3) + 1 + (control >> 4 & 3)) + _BLOCK // 8 * (control >> 6 == 3)
        file.seek(8 * -(-variants // _BLOCK), os.SEEK_CUR)
        for first in range(0, variants, _BLOCK):
            types = np.frombuffer(file.read(min(_BLOCK, variants - first)), np.uint8)
            if (types & _DOSAGE_BITS).any():
                return True
            file.seek(rest, os.SEEK_CUR)
    return False


def _variants(path: Path, limit: int) -> pl.DataFrame:
    """Read in pieces, since INFO may make the file far larger than the columns that are needed."""
    names: list[str] | None = None
    frames, size = [], 0
    for lines in _pieces(path, limit):
        resources.checkpoint()
        if names is None:
            comments = list(itertools.takewhile(lambda line: line.startswith("#"), lines["text"]))
            lines = lines[len(comments) :]  # noqa: PLW2901
            if comments and comments[-1].startswith("#CHROM"):
                names = comments[-1][1:].split()
            elif lines.height:
                names = _WITHOUT_HEADER[5 if len(lines["text"][0].split()) == 5 else 6].split()
        if names is not None:
            frames.append(_columns(lines, names))
            size += int(frames[-1].estimated_size())
            require_size(size, limit)
    if not any(frame.height for frame in frames):
        raise InputError("there are no variants.")
    return pl.concat(frames)


def _pieces(path: Path, limit: int) -> Iterator[pl.DataFrame]:
    """`text.lines`, in pieces. The limit applies to each piece, and not to the file."""
    number = 1
    with text.unpacked(path) as file:
        while piece := file.read(text.PIECE_BYTES) + file.readline(limit):
            require_size(len(piece), limit)
            yield text.split_lines(piece, number)
            number += text.count_lines(piece)


def _columns(lines: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    if lacking := [name for name in _HEADERS.values() if name not in names]:
        raise InputError(f"the header has no {lacking[0]}.")
    wanted = _HEADERS | ({"failed": "FILTER"} if "FILTER" in names else {})
    places = {role: names.index(name) for role, name in wanted.items()}
    groups = {place: f"(?<{role}>[^\\t ]+)" for role, place in places.items()}
    cells = (groups.get(place, r"[^\t ]+") for place in range(max(groups) + 1))
    found = lines["text"].str.extract_groups(r"^[\t ]*" + r"[\t ]+".join(cells)).struct.unnest()
    found = found.with_columns(pl.col("position").cast(pl.Int64, strict=False))
    if (is_faulty := found["position"].is_null()).any():
        line = lines["number"].filter(is_faulty)[0]
        raise InputError(f"line {line} has too few columns, or a position that is no whole number.")
    if "failed" in wanted:
        found = found.with_columns(~pl.col("failed").is_in(["PASS", "."]))
    return found


FORMAT = FileFormat(
    name="pgen",
    recognise=lambda start: start.content.startswith(_STARTS),
    parts=("pgen", "pvar", "psam"),
    tables=("psam",),
    matrix=_genotypes,
    phenotype=functools.partial(samples.phenotype, "psam"),
    counted_allele="ALT",
)
