"""The one place that sets numba's options."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (rareweak[\w.]*) import ([\w, ]*)", re.MULTILINE)


@functools.cache
def _fingerprint(module: str) -> str:
    """A hash of a module's source, and of every module of this package that it imports."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return ""
    source = path.read_text(encoding="utf-8")
    imported = (
        candidate
        for parent, names in _IMPORT.findall(source)
        for candidate in (parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names)))
    )
    return hashlib.sha256("".join([source, *map(_fingerprint, imported)]).encode()).hexdigest()


class _PackageCache(FunctionCache):
    """numba's disk cache, which by itself misses a change to a helper in another file."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), _fingerprint(self._py_func.__module__))


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and keep its machine code on disk."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    # Where no folder is writable, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _PackageCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it, so that its lanes stay in registers.

    It may not allocate: reference counts are off, as their atomic updates would stay in hot loops.
    """
    options = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))
