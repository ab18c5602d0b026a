"""How many threads, how much cache and how much time the library may use."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from rareweak import cache, checks
from rareweak.errors import StoppedError, WorkLimitError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@dataclass
class _Budget:
    threads: int | None = None
    max_seconds: float = math.inf
    stop: threading.Event | None = None


_process = _Budget()
_budget = ContextVar("budget", default=_process)


def configure(
    *, threads: int | None = None, cache_bytes: int | None = None, max_seconds: float | None = None
) -> None:
    """Set how many threads, how much memory and how much time the library may use.

    The settings hold for the whole process, and those that are left out stay as they were. None of
    them changes the answer to a seeded call.

    Parameters
    ----------
    threads : int, optional
        Threads for one call. At first this is the number of CPUs that the process may use, counting
        a container's quota.
    cache_bytes : int, optional
        The size of the cache of null distributions, which is emptied. At first it is 512 MiB, and 0
        turns it off.
    max_seconds : float, optional
        Work that is estimated to take longer than this on one core raises `WorkLimitError`. At
        first there is no limit, which `math.inf` restores.

    Returns
    -------
    None

    Examples
    --------
    >>> import rareweak
    >>> rareweak.configure(threads=2, cache_bytes=2**28)
    """
    if threads is not None:
        _process.threads = checks.integer(threads, "threads", 1, 4096)
    if cache_bytes is not None:
        cache.resize(checks.integer(cache_bytes, "cache_bytes", 0, 2**62))
    if max_seconds is not None:
        _process.max_seconds = checks.number(max_seconds, "max_seconds", 0, math.inf)


@contextlib.contextmanager
def scope(**changes: Any) -> Iterator[None]:
    """Within the block, use other `threads` or `max_seconds`, or obey a `stop` event."""
    token = _budget.set(_Budget(**vars(_budget.get()) | changes))
    try:
        yield
    finally:
        _budget.reset(token)


def thread_count() -> int:
    """The number of threads that one call uses."""
    if _process.threads is None:
        import joblib  # noqa: PLC0415 - slow to import, and exact tests never need it

        _process.threads = int(joblib.cpu_count())
    return _budget.get().threads or _process.threads


def in_parallel(function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """`function` of each item, in order.

    Each call has its own pool, so a small request never queues behind a large one, and a forked
    child inherits no dead threads.
    """

    def checked(item: Item) -> Outcome:
        checkpoint()
        return function(item)

    threads = min(thread_count(), len(items)) if len(items) > 1 else 1
    if threads == 1:
        return list(map(checked, items))
    share = replace(_budget.get(), threads=thread_count() // threads)
    with ThreadPoolExecutor(threads, "rareweak", _budget.set, (share,)) as pool:
        return list(pool.map(checked, items))


def checkpoint() -> None:
    """Raise `StoppedError` if the caller has cancelled. Long loops call this between kernels."""
    stop = _budget.get().stop
    if stop and stop.is_set():
        raise StoppedError


def require_time(seconds: float, argument: str, remedy: str = "Lower") -> None:
    """Refuse work whose estimated time is past the limit; changing `argument` would shorten it."""
    limit = _budget.get().max_seconds
    if seconds > limit:
        raise WorkLimitError(
            f"This would take about {seconds:.3g} s on one core, and the limit is {limit:g} s. "
            f"{remedy} {argument}, or raise max_seconds.",
            (argument,),
            seconds,
        )
