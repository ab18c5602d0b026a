"""NumPy's .npy and .npz, which may hold SciPy's sparse matrix."""

from __future__ import annotations

import contextlib
import dataclasses
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import scipy

from rareweak import limits
from rareweak.data import (
    LabelledMatrix,
)
from rareweak.data.container import require_size
from rareweak.data.messages import listing
from rareweak.errors import InputError
from rareweak.io import unread
from rareweak.io.dataset import Contents, Dataset, FileFormat, FileStart, Selection

_DAMAGE = (
    *(ValueError, TypeError, KeyError, EOFError, OverflowError, MemoryError, RuntimeError),
    *(OSError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error),
)


def _npy(dataset: Dataset, _selection: Selection) -> LabelledMatrix:
    """It stays on disk until it is used."""
    with read_as("a .npy array of numbers"):
        return checked(np.load(dataset.path, mmap_mode="r"))


def _array_names(path: Path) -> list[str]:
    """Of the arrays in it; none if it is one sparse matrix."""
    with read_as("a .npz file"), zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    if not names:
        raise InputError("it is a zip file with no NumPy arrays. Unzip it; save a workbook as CSV.")
    return [] if {"format", "shape", "data"} <= set(names) else names


def _npz(dataset: Dataset, selection: Selection) -> LabelledMatrix:
    """The named array, the only one, or SciPy's sparse matrix."""
    path, name = dataset.path, selection.array
    names = _array_names(path)
    if names and name not in names and (name or len(names) > 1):
        raise InputError(f"name one of its arrays as the array: {listing(names)}.")
    with read_as("a .npz file of numbers"):
        with zipfile.ZipFile(path) as archive:
            require_size(sum(member.file_size for member in archive.infolist()), dataset.limit)
        if not names:
            return checked(scipy.sparse.load_npz(path))
        with np.load(path) as arrays:
            return checked(arrays[name or names[0]])


def _describe_npz(dataset: Dataset) -> Contents:
    names = _array_names(dataset.path)
    first = dataset.matrix_contents(Selection(array=names[0] if names else None))
    return dataclasses.replace(first, arrays=names or None)


def checked(array: Any) -> LabelledMatrix:
    """A dense or sparse array of numbers, with one axis or two."""
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise InputError(
            f"it holds {array.ndim} axes of {array.dtype.name}, not 1 or 2 of numbers."
        )
    if not scipy.sparse.issparse(array):
        return LabelledMatrix(array)
    limits.require("sites", max(array.shape))
    if hasattr(array, "check_format"):
        array.check_format()  # SciPy would follow a damaged index out of bounds
    return LabelledMatrix(scipy.sparse.csc_array(array))


@contextlib.contextmanager
def read_as(expected: str) -> Iterator[None]:
    """Report whatever NumPy or SciPy raises for a damaged file as a fault of the file."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(f"it is damaged, cut short, or not {expected}.") from None


def _is_zip(start: FileStart) -> bool:
    if not start.content.startswith(b"PK\x03\x04"):
        return False
    unread.refuse(start.content)  # a workbook is a zip file too
    return True


NPY = FileFormat(
    name="npy", recognise=lambda start: start.content.startswith(b"\x93NUMPY"), matrix=_npy
)
NPZ = FileFormat(
    name="npz",
    recognise=_is_zip,
    matrix=_npz,
    describe=_describe_npz,
)
