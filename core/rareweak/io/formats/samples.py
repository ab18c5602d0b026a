"""The files that list the individuals of a PGEN and of a BGEN: .psam and .sample."""

from __future__ import annotations

from pathlib import Path

from rareweak.data import Phenotype
from rareweak.data.people import pedigree
from rareweak.errors import InputError
from rareweak.io import text
from rareweak.io.dataset import ONLY_FILE, Dataset, Selection
from rareweak.io.formats import table
from rareweak.lazy import pl

_FAM = ["fid", "iid", "pat", "mat", "sex"]


def of_psam(path: Path, limit: int) -> pl.DataFrame:
    """Without a header, it has the columns of a .fam."""
    lines = _lines(path, "psam", limit)
    comments = lines["text"].filter(lines["text"].str.starts_with("#").cum_min())
    rows = lines[len(comments) :]
    has_header = len(comments) > 0 and comments[-1].upper().startswith(("#FID", "#IID"))
    names = comments[-1][1:].lower().split() if has_header else _FAM
    if "iid" not in names:
        raise InputError("in the .psam file, the header has no IID.")
    columns = _columns(rows, names, "psam")
    return pedigree(columns.get("fid"), columns["iid"], *map(columns.get, _FAM[2:]))


def of_sample(path: Path, limit: int) -> pl.DataFrame:
    """Two columns of type 0 are the family and the individual. One is the individual."""
    lines = _lines(path, "sample", limit)
    names = lines["text"][0].lower().split()
    types = lines["text"][1].split() if lines.height > 1 else []
    if len(types) != len(names) or types[0] != "0":
        raise InputError("in the .sample file, the second line must give types, as in `0 0 0`.")
    columns = _columns(lines[2:], names, "sample")
    has_family = types[1:2] == ["0"] and names[1] != "missing"
    family, ids = columns[names[0]] if has_family else None, columns[names[has_family]]
    return pedigree(family, ids, *map(columns.get, ("father", "mother", "sex")))


def phenotype(part: str, dataset: Dataset, selection: Selection) -> Phenotype:
    """What the .psam or .sample of a dataset gives as a file of its own."""
    if part not in dataset.files:
        raise InputError(f"it has no .{part} file to give phenotypes.")
    own_format = table.PSAM if part == "psam" else table.FORMAT
    alone = Dataset(own_format, {ONLY_FILE: dataset.files[part]}, limit=dataset.limit)
    return alone.phenotype(selection)


def _lines(path: Path, suffix: str, limit: int) -> pl.DataFrame:
    try:
        return text.lines(path, limit)
    except InputError as error:
        raise InputError(f"in the .{suffix} file, {error}") from None


def _columns(rows: pl.DataFrame, names: list[str], suffix: str) -> dict[str, pl.Series]:
    if rows.is_empty():
        raise InputError(f"in the .{suffix} file, there are no individuals.")
    cells = rows["text"].str.extract_all(r"[^\t ]+")
    if (is_short := cells.list.len() < len(names)).any():
        line = rows["number"].filter(is_short)[0]
        raise InputError(f"in the .{suffix} file, line {line} has fewer than {len(names)} columns.")
    return {name: cells.list.get(place) for place, name in enumerate(names)}
