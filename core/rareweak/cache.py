"""A least-recently-used cache for null distributions and other results that are slow to compute.

There is one for the whole process, bounded in bytes. A value may be stored only if its key fully
determines it, so that the cache can change how long an answer takes, but never the answer.
"""

import contextlib
import gc
import sys
import threading
import types
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numpy as np
from cachetools import LRUCache

Value = TypeVar("Value")

DEFAULT_BYTES = 512 * 2**20

_NOT_COUNTED = (type, types.ModuleType, types.FunctionType)


def deep_size(root: object) -> int:
    """The bytes that `root` keeps alive: its own, and those of everything that it refers to."""
    total, seen, pending = 0, set(), [root]
    while pending:
        item = pending.pop()
        if id(item) in seen or isinstance(item, _NOT_COUNTED):
            continue
        seen.add(id(item))
        total += sys.getsizeof(item)
        pending.extend([item.base] if isinstance(item, np.ndarray) else gc.get_referents(item))
    return total


class MissError(Exception):
    """Something that is not cached was needed."""


class _Store:
    def __init__(self) -> None:
        self.entries: LRUCache[Hashable, Any] = LRUCache(DEFAULT_BYTES, deep_size)
        self.building: set[Hashable] = set()
        self.changed = threading.Condition()


_store = _Store()
_may_build = ContextVar("may_build", default=True)


def resize(capacity: int) -> None:
    """Empty the cache, and bound it by `capacity` bytes from now on."""
    with _store.changed:
        _store.entries = LRUCache(capacity, deep_size)


def used_bytes() -> int:
    """The size of what the cache holds."""
    return int(_store.entries.currsize)


@contextlib.contextmanager
def hits_only() -> Iterator[None]:
    """Inside, `remember` raises `MissError` instead of building or waiting."""
    token = _may_build.set(False)
    try:
        yield
    finally:
        _may_build.reset(token)


def remember(key: Hashable, build: Callable[[], Value]) -> Value:
    """The value stored under `key`, from `build` if need be. Concurrent callers build it once."""
    with _store.changed:
        if key not in _store.entries and not _may_build.get():
            raise MissError
        while key in _store.building:
            _store.changed.wait()
        if key in _store.entries:
            return cast(Value, _store.entries[key][1])
        _store.building.add(key)
    try:
        value = build()
        entry = (key, value)  # so that the key counts towards the bound
        with _store.changed:
            if deep_size(entry) <= _store.entries.maxsize:
                _store.entries[key] = entry
        return value
    finally:
        with _store.changed:
            _store.building.remove(key)
            _store.changed.notify_all()
