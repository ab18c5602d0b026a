"""Pieces of users' files, made fit for error messages."""

from typing import Any


def quoted(text: object) -> str:
    """A short piece of a file."""
    return repr(str(text)[:40])


def listing(names: Any) -> str:
    """The first few names."""
    return ", ".join(map(quoted, names[:8])) + (", ..." if len(names) > 8 else "")


def printable(name: str) -> str:
    """A name that is short and plain enough for a picture."""
    return "".join(filter(str.isprintable, name))[:30]
