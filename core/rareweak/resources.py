"""How many threads, how much cache and how much time the library may use."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from rareweak import cache, checks
from rareweak.errors import WorkLimitError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@dataclass
class _Allowance:
    threads: int | None = None
    max_seconds: float = math.inf


_allowance = _Allowance()


def configure(
    *, threads: int | None = None, cache_bytes: int | None = None, max_seconds: float | None = None
) -> None:
    """Set limits for this process. None of them changes the answer to a seeded call.

    Args:
        threads: Threads for one call. The default is the CPUs that the process may use,
            counting a container's quota.
        cache_bytes: Size of the cache of null distributions, which is emptied. The default is
            512 MiB, and 0 turns it off.
        max_seconds: Refuse simulations whose estimated time on one core is longer. The default
            is no limit.
    """
    if threads is not None:
        _allowance.threads = checks.integer(threads, "threads", 1, 4096)
    if cache_bytes is not None:
        cache.resize(checks.integer(cache_bytes, "cache_bytes", 0, 2**62))
    if max_seconds is not None:
        _allowance.max_seconds = checks.number(max_seconds, "max_seconds", 0, math.inf)


def thread_count() -> int:
    """The number of threads that one call uses."""
    if _allowance.threads is None:
        import joblib  # noqa: PLC0415 - slow to import, and exact tests never need it

        _allowance.threads = int(joblib.cpu_count())
    return _allowance.threads


def in_parallel(function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """`function` of each item, in order.

    Each call has its own pool, so a small request never queues behind a large one, and a forked
    child inherits no dead threads.
    """
    if len(items) == 1 or thread_count() == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(thread_count(), thread_name_prefix="rareweak") as pool:
        return list(pool.map(function, items))


def require_time(seconds: float, argument: str) -> None:
    """Refuse work whose estimated time is past the limit; lowering `argument` would shorten it."""
    if seconds > _allowance.max_seconds:
        raise WorkLimitError(
            f"This would take about {seconds:.3g} s on one core, and the limit is "
            f"{_allowance.max_seconds:g} s. Lower {argument}, or raise max_seconds.",
            (argument,),
        )
