"""Readers that are slow to open and serve one thread at a time, kept open between uses."""

import contextlib
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

_MOST_IDLE = 32


class _IdleReader:
    """Only `_recent` keeps one alive, so that many cached datasets cannot use up all open files."""

    def __init__(self, reader: Any) -> None:
        self.reader = reader


_recent: deque[_IdleReader] = deque(maxlen=_MOST_IDLE)


class ReaderPool:
    """The open readers of one file. A reader must close when it is no longer referred to."""

    def __init__(self, open_reader: Callable[[], Any]) -> None:
        self._open = open_reader
        self._idle: list[weakref.ref[_IdleReader]] = []
        weakref.finalize(self, _close, self._idle)

    @contextlib.contextmanager
    def borrow(self) -> Iterator[Any]:
        """A reader that no other thread has. One that raises an error is not used again."""
        idle = None
        with contextlib.suppress(IndexError):
            while idle is None:
                idle = self._idle.pop()()
        if idle is None:
            idle = _IdleReader(self._open())
            _recent.append(idle)
        reader, idle.reader = idle.reader, None
        yield reader
        idle.reader = reader
        self._idle.append(weakref.ref(idle))


def _close(readers: list[weakref.ref[_IdleReader]]) -> None:
    for reference in readers:
        if idle := reference():
            idle.reader = None
