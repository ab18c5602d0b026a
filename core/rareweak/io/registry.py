"""The table of formats, and finding the format and the companions of a file."""

import os
from collections.abc import Container, Mapping
from pathlib import Path

from rareweak.errors import InputError
from rareweak.io import text
from rareweak.io.dataset import Dataset, FileFormat, FileStart
from rareweak.io.formats import (
    bed,
    bgen,
    gff,
    gmt,
    gwas_vcf,
    magma_annot,
    magma_gene_loc,
    matrix_market,
    numpy_arrays,
    pgen,
    plink,
    regenie_annotations,
    regenie_masks,
    regenie_predictions,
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
    pgen.FORMAT,
    bgen.FORMAT,
    gwas_vcf.FORMAT,
    vcf.FORMAT,
    numpy_arrays.NPY,
    numpy_arrays.NPZ,
    matrix_market.FORMAT,
    table.FAM,
    table.PSAM,
    regenie_predictions.FORMAT,
    table.PED,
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
        A file. PLINK, PGEN and BGEN files are named by the main one, or
        by what precedes the suffixes.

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
    for each in (each for each in FORMATS if len(each.parts) > 1):
        main, *companions = each.parts
        part = _part(path.name)
        is_named = part in each.parts and part not in each.tables
        if not is_named and path.is_file():
            continue
        stem = str(path).removesuffix(".zst")[: -len(part) - 1] if is_named else str(path)
        found = {name: _existing(f"{stem}.{name}") for name in companions}
        found[main] = Path(f"{stem}.{main}")
        if is_named:
            found[part] = path
        present = {name: file for name, file in sorted(found.items()) if file.is_file()}
        lacking = [found[name].name for name in _lacking(each, present)]
        if not lacking:
            return tuple(present.values())
        # A .bed of regions has no companions, and a .fam may be a file of labels.
        is_main = part == main or not is_named
        if is_main and main in present and each.recognise(_start(found[main].name, found[main])):
            raise InputError(f"{_needs(each)} There is no {' or '.join(lacking)} beside it.")
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    return (path,)


def identify(files: Mapping[str, Path]) -> tuple[FileFormat, dict[str, Path]]:
    """From files by their users' names for them: the format, and each file by its part in it."""
    if len(files) > 1:
        by_part = {_part(name): path for name, path in files.items()}
        found = next((each for each in FORMATS if each.parts[0] in by_part), None)
        if found is None or len(by_part) < len(files) or not set(by_part) <= set(found.parts):
            raise not_one_dataset()
    else:
        ((name, path),) = files.items()
        start = _start(name, path)
        found = next(each for each in FORMATS if each.recognise(start))
        by_part = {found.parts[0]: path}
    if lacking := _lacking(found, by_part):
        raise InputError(f"{_needs(found)} This lacks the {_suffixes(lacking)}.")
    return found, by_part


def not_one_dataset() -> InputError:
    """The error for files that do not belong together."""
    groups = (f", or {f.name}'s {_suffixes(f.parts)}" for f in FORMATS if len(f.parts) > 1)
    return InputError(f"a dataset is one file{''.join(groups)}.")


def _start(name: str, path: Path) -> FileStart:
    suffix = Path(name.lower().removesuffix(".gz").removesuffix(".zst")).suffix
    return FileStart(suffix, text.first_bytes(path, FileStart.SIZE))


def _part(name: str) -> str:
    """PLINK 2 may have compressed a companion, as in study.pvar.zst."""
    return Path(name.removesuffix(".zst")).suffix[1:].lower()


def _existing(name: str) -> Path:
    """The file, or its compressed form if there is only that."""
    plain, compressed = Path(name), Path(f"{name}.zst")
    return compressed if compressed.is_file() and not plain.exists() else plain


def _lacking(file_format: FileFormat, present: Container[str]) -> tuple[str, ...]:
    needed = (part for part in file_format.parts if part not in file_format.optional)
    return tuple(part for part in needed if part not in present)


def _needs(file_format: FileFormat) -> str:
    main, *companions = _lacking(file_format, ())
    return f"a .{main} file needs its {_suffixes(tuple(companions))} with it."


def _suffixes(parts: tuple[str, ...]) -> str:
    *others, last = (f".{part}" for part in parts)
    return f"{', '.join(others)} and {last}" if others else last
