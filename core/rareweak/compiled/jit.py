"""The decorators that compile kernels, and the only place where numba's options are set."""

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
    """numba's disk cache, made stale by a change to any module that the kernel's module imports.

    By itself numba looks only at the kernel's own file, and would miss a change to a helper.
    """

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # numba calls this before it reads or writes its index. The hash goes in the index's version
        # and not in the key, since only the version is compared before the index is unpickled, and
        # an old index may name types that no longer exist.
        self._cache_file._version = numba.__version__, _fingerprint(self._py_func.__module__)
        return super()._index_key(sig, codegen)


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
