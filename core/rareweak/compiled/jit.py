"""The one place that sets numba's options."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


def _fingerprint_kernel_sources() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    compiled = (
        text for text in sources if b"@kernel" in text or b"numba" in text or b"@inline" in text
    )
    return hashlib.sha256(b"".join(compiled)).hexdigest()


_FINGERPRINT = _fingerprint_kernel_sources()


class _PackageCache(FunctionCache):
    """numba's disk cache, which by itself misses a change to a helper in another file."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), _FINGERPRINT)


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
