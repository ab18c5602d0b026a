"""Computation off the event loop, in a way that leaves the loop quick to answer."""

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
_SWITCH_SECONDS = 0.0003  # Python's 5 ms is what the loop would wait for each turn at the GIL

_client: ContextVar[Request | None] = ContextVar("client", default=None)


def make_way_for_the_loop() -> None:
    """Lower the priority of this thread, and so of those that it starts."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    if sys.platform == "linux":  # elsewhere a priority is the whole process's
        with contextlib.suppress(PermissionError):
            os.nice(10)


_pool = ThreadPoolExecutor(32, "request", make_way_for_the_loop)


@functools.cache
def _turns() -> asyncio.Semaphore:
    """More threads than cores would only crowd the GIL."""
    return asyncio.Semaphore(max(resources.thread_count(), 2))


def stop_when_client_leaves(request: Request) -> None:
    """For the rest of this request, whose body must have been read."""
    _client.set(request)


async def off_loop(work: Callable[[], Outcome]) -> Outcome:
    """`work()` in a thread. If the client leaves, or the service gives up on it, it stops at its
    next checkpoint. Work that proves long gives up its turn, so that it holds up no one."""
    loop, stop, request = asyncio.get_running_loop(), threading.Event(), _client.get()
    is_long, watcher = False, None

    def run() -> Outcome:
        with resources.scope(stop=stop):
            resources.checkpoint()
            return work()

    def prove_long() -> None:
        nonlocal is_long, watcher
        is_long = True
        _turns().release()
        if request:  # nothing but a disconnection can still come
            watcher = asyncio.ensure_future(request.receive())
            watcher.add_done_callback(lambda _: stop.set())

    await _turns().acquire()
    timer = loop.call_later(_SHORT_SECONDS, prove_long)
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
            _turns().release()
