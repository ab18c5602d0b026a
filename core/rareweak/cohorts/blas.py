"""Keeping BLAS to one thread while a large cohort is tested.

Its threads would compete with a scan's own, and the way that they split a long sum would make the
last digits of an answer depend on the number of CPUs.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

_FEWEST_INDIVIDUALS = 5000  # BLAS splits no sum this short, so small tests can skip the import


class _SharedLimit:
    """The setting is the whole process's, so the last thread to leave restores it."""

    def __init__(self) -> None:
        self._lock, self._users, self._limit = threading.Lock(), 0, contextlib.ExitStack()

    @functools.cached_property
    def _libraries(self) -> Any:
        from threadpoolctl import ThreadpoolController  # noqa: PLC0415 - see above

        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(self._libraries.limit(limits=1))
            self._users += 1

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


_LIMIT = _SharedLimit()


@contextlib.contextmanager
def on_one_thread(individuals: int) -> Iterator[None]:
    """For a block or, as a decorator, for a function."""
    with _LIMIT if individuals >= _FEWEST_INDIVIDUALS else contextlib.nullcontext():
        yield
