"""polars, imported on first use, so that work without files does not wait for it.

A module that uses it in annotations needs `from __future__ import annotations`.
"""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["pl"]


class _LazyPolars:
    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("polars"), name)


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _LazyPolars()
