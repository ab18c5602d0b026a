"""The table of formats, and finding the format and the companions of a file."""

import os
from collections.abc import Mapping
from pathlib import Path

from rareweak.errors import InputError
from rareweak.io import text
from rareweak.io.dataset import ONLY_FILE, Dataset, FileFormat, FileStart
from rareweak.io.formats import (
    bed,
    gff,
    gmt,
    magma_annot,
    magma_gene_loc,
    matrix_market,
    numpy_arrays,
    plink,
    regenie_annotations,
    regenie_masks,
    regenie_set_list,
    saige_groups,
    set_lines,
    table,
    vcf,
)

SELF_EVIDENT = (
    gff.FORMAT,
    saige_groups.FORMAT,
    magma_annot.FORMAT,
    regenie_set_list.FORMAT,
    regenie_annotations.FORMAT,
)
"""Formats of sets and regions that their content can show, whatever the file is called."""

FORMATS: list[FileFormat] = [
    plink.FORMAT,
    vcf.FORMAT,
    numpy_arrays.NPY,
    numpy_arrays.NPZ,
    matrix_market.FORMAT,
    bed.FORMAT,
    *SELF_EVIDENT,
    gmt.FORMAT,
    set_lines.FORMAT,
    magma_gene_loc.FORMAT,
    regenie_masks.FORMAT,
    table.FORMAT,
]
"""In the order in which they are tried. The last takes any file."""


def register(file_format: FileFormat) -> None:
    """Add a format for every reader in this process. It is tried before the existing ones.

    Parameters
    ----------
    file_format : FileFormat
        Its name must be new.

    Returns
    -------
    None

    Examples
    --------
    >>> import numpy as np
    >>> from rareweak import data, io
    >>> io.register(
    ...     io.FileFormat(
    ...         name="raw_doubles",
    ...         recognise=lambda start: start.suffix == ".f64",
    ...         vector=lambda dataset, selection: data.LabelledVector(np.fromfile(dataset.path)),
    ...     )
    ... )
    """
    if any(known.name == file_format.name for known in FORMATS):
        raise InputError(f"There is already a format named {file_format.name}.", ("name",))
    FORMATS.insert(0, file_format)


def open_dataset(path: str | os.PathLike[str]) -> Dataset:
    """Find a file's companions and its format, without reading its data.

    Parameters
    ----------
    path : str or Path
        A file. PLINK's three are named by any one of them, or by what precedes the suffixes.

    Returns
    -------
    Dataset
        Every reader takes it in place of a path. `contents()` gives its shape and first names.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareweak import io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "z.csv")
    ...     _ = path.write_text("id,z\\nrs1,0.4\\nrs2,-3.1\\n")
    ...     io.open_dataset(path).contents().shape
    [2, 1]
    """
    return Dataset(*identify({each.name: each for each in with_companions(Path(path))}))


def format_named(name: str) -> FileFormat:
    """The format that a stored dataset names."""
    for file_format in FORMATS:
        if file_format.name == name:
            return file_format
    raise InputError(f"its format, {name}, is not registered in this process.")


def with_companions(path: Path) -> tuple[Path, ...]:
    """The files that `path` stands for, in the order of their suffixes."""
    paths: tuple[Path, ...] = (path,)
    for parts in (each.parts for each in FORMATS if len(each.parts) > 1):
        stem = path.with_suffix("") if path.suffix[1:] in parts else path
        if Path(f"{stem}.{parts[1]}").exists() and not (stem == path and path.exists()):
            paths = tuple(Path(f"{stem}.{part}") for part in sorted(parts))
            break
    for each in paths:
        if not each.is_file():
            raise InputError(f"{each} is not a file.")
    return paths


def identify(files: Mapping[str, Path]) -> tuple[FileFormat, dict[str, Path]]:
    """From files by their users' names for them: the format, and each file by its part in it."""
    if len(files) > 1:
        by_suffix = {name.rpartition(".")[2].lower(): path for name, path in files.items()}
        for file_format in FORMATS:
            if len(files) == len(by_suffix) and set(by_suffix) == set(file_format.parts):
                return file_format, by_suffix
        raise not_one_dataset()
    ((name, path),) = files.items()
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    start = FileStart(suffix, text.first_bytes(path, FileStart.SIZE))
    found = next(each for each in FORMATS if each.recognise(start))
    if len(found.parts) > 1:
        main, companions = found.parts[0], _suffixes(found.parts[1:])
        raise InputError(f"a {found.name} .{main} needs its {companions} with it.")
    return found, {ONLY_FILE: path}


def not_one_dataset() -> InputError:
    """The error for files that do not belong together."""
    groups = (f", or {f.name}'s {_suffixes(f.parts)}" for f in FORMATS if len(f.parts) > 1)
    return InputError(f"a dataset is one file{''.join(groups)}.")


def _suffixes(parts: tuple[str, ...]) -> str:
    *others, last = (f".{part}" for part in parts)
    return f"{', '.join(others)} and {last}" if others else last
