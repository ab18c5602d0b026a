"""NumPy's and Matrix Market's files."""

import contextlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from scipy import sparse

from rareweak import InputError, limits
from rareweak_service.readers import text
from rareweak_service.readers.data import listing, require_size

_DAMAGE = (
    *(ValueError, TypeError, KeyError, EOFError, OverflowError, MemoryError, RuntimeError),
    *(OSError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error),
)


def npy(path: Path) -> Any:
    """It stays on disk until it is used."""
    with _as("a .npy array of numbers"):
        return _checked(np.load(path, mmap_mode="r"))


def npz_names(path: Path) -> list[str]:
    """Of the arrays in it; none if it is one sparse matrix."""
    with _as("a .npz file"), zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    if not names:
        raise InputError("it is a zip file with no NumPy arrays. Save a spreadsheet as CSV.")
    return [] if {"format", "shape", "data"} <= set(names) else names


def npz(path: Path, name: str | None, limit: int) -> Any:
    """The named array, the only one, or SciPy's sparse matrix."""
    names = npz_names(path)
    if names and name not in names and (name or len(names) > 1):
        raise InputError(f"name one of its arrays as the array: {listing(names)}.")
    with _as("a .npz file of numbers"):
        with zipfile.ZipFile(path) as archive:
            require_size(sum(member.file_size for member in archive.infolist()), limit)
        if not names:
            return _checked(sparse.load_npz(path))
        with np.load(path) as arrays:
            return _checked(arrays[name or names[0]])


def matrix_market(path: Path, limit: int) -> Any:
    """Dense or sparse."""
    from scipy.io import mminfo, mmread  # noqa: PLC0415 - slow to import

    content = text.all_bytes(path, limit) + b"\n"
    with _as("a Matrix Market file"):
        rows, _, entries, layout, _, symmetry = mminfo(io.BytesIO(content))
        require_size(24 * entries, limit)
        if layout == "array" and symmetry != "general":  # SciPy would fill a short one with zeros
            listed = len(re.findall(rb"(?m)^\s*[^%\s]", content)) - 1
            if listed < rows * (rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2:
                raise EOFError
        return _checked(mmread(io.BytesIO(content), spmatrix=False))


def _checked(array: Any) -> Any:
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise InputError(
            f"it holds {array.ndim} axes of {array.dtype.name}, not 1 or 2 of numbers."
        )
    if not sparse.issparse(array):
        return array
    limits.require("sites", max(array.shape))
    if hasattr(array, "check_format"):
        array.check_format()  # SciPy would follow a damaged index out of bounds
    return sparse.csc_array(array)


@contextlib.contextmanager
def _as(expected: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(f"it is damaged, cut short, or not {expected}.") from None
