"""Running computations in threads, so that the event loop stays free to answer others."""

import asyncio
import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

from fastapi import Request

from rareweak import resources

Outcome = TypeVar("Outcome")

_SHORT_SECONDS = 0.05
_SWITCH_SECONDS = 0.0003  # with Python's default, the loop would wait 5 ms for the GIL each time

_current_request: ContextVar[Request | None] = ContextVar("client", default=None)


def lower_thread_priority() -> None:
    """Let the event loop go before this thread, and before those that this thread starts."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    if sys.platform == "linux":  # elsewhere this would lower the whole process
        with contextlib.suppress(PermissionError):
            os.nice(10)


_pool = ThreadPoolExecutor(32, "request", lower_thread_priority)


@functools.cache
def _cpu_slots() -> asyncio.Semaphore:
    """Bounds the short computations that run at once, which would otherwise fight for the GIL."""
    return asyncio.Semaphore(max(resources.thread_count(), 2))


def stop_on_disconnect(request: Request) -> None:
    """Make `run_in_thread` stop this request's work if its client disconnects.

    Call it only after the body has been read.
    """
    _current_request.set(request)


async def run_in_thread(work: Callable[[], Outcome]) -> Outcome:
    """Give `work()`, computed in a thread.

    If the client disconnects or the request is cancelled, the work stops at its next checkpoint.
    Work that turns out to be long releases its CPU slot, so that short requests never wait for it.
    """
    loop, stop, request = asyncio.get_running_loop(), threading.Event(), _current_request.get()
    is_long, watcher = False, None

    def run() -> Outcome:
        with resources.scope(stop=stop):
            resources.checkpoint()
            return work()

    def mark_as_long() -> None:
        nonlocal is_long, watcher
        is_long = True
        _cpu_slots().release()
        if request:  # the body has been read, so the next message can only be a disconnection
            watcher = asyncio.ensure_future(request.receive())
            watcher.add_done_callback(lambda _: stop.set())

    await _cpu_slots().acquire()
    timer = loop.call_later(_SHORT_SECONDS, mark_as_long)
    try:
        return await loop.run_in_executor(_pool, run)
    except asyncio.CancelledError:
        stop.set()
        raise
    finally:
        timer.cancel()
        if watcher:
            watcher.cancel()
        if not is_long:
            _cpu_slots().release()
