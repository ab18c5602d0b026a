"""Files that may be compressed by gzip or zstd, as bytes and as lines."""

from __future__ import annotations

import contextlib
import gzip
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from rareweak.data.container import NO_LIMIT, require_size
from rareweak.errors import InputError
from rareweak.io import unread
from rareweak.lazy import pl

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
PIECE_BYTES = 2**22
LINE_ENDS = (b"\n", b"\r")

_GZIP_MAGIC = b"\x1f\x8b"
_LEAST_FIRST_LINES = 50
_MOST_LINES = 2**19  # in a piece, roughly: parsing takes memory for each, however short
_MOST_ENLARGEMENT = 64
_LONG_LINE = 2**12  # each column of each piece costs time, so a wide table has larger pieces


class TextPiece(NamedTuple):
    """Whole lines of a file."""

    content: bytes
    end: int
    """Where the next piece starts, in bytes after decompression."""
    is_last: bool


@contextlib.contextmanager
def unpacked(path: Path) -> Iterator[BufferedIOBase]:
    """The file's bytes after decompression, as a stream."""
    with path.open("rb") as file:
        source: BufferedIOBase = file
        damage: tuple[type[Exception], ...] = ()
        if file.peek(4).startswith(_GZIP_MAGIC):
            source, damage = gzip.GzipFile(fileobj=file), (EOFError, gzip.BadGzipFile, zlib.error)
        elif file.peek(4).startswith(ZSTD_MAGIC):
            import pyzstd  # noqa: PLC0415 - few files need it

            source, damage = pyzstd.ZstdFile(file), (EOFError, pyzstd.ZstdError)
        try:
            yield source
        except damage:
            kind = "gzip" if isinstance(source, gzip.GzipFile) else "zstd"
            raise InputError(f"the {kind} file is damaged or cut short.") from None


def pieces(path: Path, count: int = NO_LIMIT) -> Iterator[bytes]:
    """Up to `count` bytes, after decompression, a piece at a time."""
    with unpacked(path) as source:
        while piece := source.read(min(PIECE_BYTES, count)):
            count -= len(piece)
            yield piece


def first_bytes(path: Path, count: int) -> bytes:
    """Up to `count` bytes, after decompression."""
    return b"".join(pieces(path, count))


def all_bytes(path: Path, limit: int) -> bytes:
    """Everything, after decompression."""
    content = first_bytes(path, limit + 1)
    require_size(len(content), limit)
    return content


def whole_lines(path: Path, limit: int, start: int = 0) -> Iterator[TextPiece]:
    """A few megabytes at a time. The first has enough lines to show a table's layout."""
    with unpacked(path) as source:
        source.seek(start)
        following = source.read(1)
        while following:
            line = source.readline(limit)
            size = PIECE_BYTES * min(1 + len(line) // _LONG_LINE, _MOST_ENLARGEMENT)
            size = min(size, (1 + len(line)) * _MOST_LINES)
            parts = [following, line, source.read(min(size, limit - start))]
            end = start + sum(map(len, parts))
            for _ in range(1 if start else _LEAST_FIRST_LINES):
                require_size(end, limit)
                parts.append(source.readline(limit + 1 - end))
                end += len(parts[-1])
            require_size(end, limit)
            following, start = source.read(1), end
            yield TextPiece(b"".join(parts), end, not following)


def lines(path: Path, limit: int) -> pl.DataFrame:
    """The `text` of each line that holds anything but separators, and its `number`."""
    return first_lines(all_bytes(path, limit))


def first_lines(content: bytes) -> pl.DataFrame:
    """`lines`, of the start of a file."""
    unread.refuse(content)
    found = split_lines(content, 1)
    if found.is_empty():
        raise InputError("the file is empty.")
    return found


def split_lines(content: bytes, first_number: int) -> pl.DataFrame:
    """`lines`, of any piece of a file."""
    text = decoded(content).replace("\r\n", "\n").replace("\r", "\n")
    split = pl.Series("text", [text]).str.split("\n")[0].alias("text")
    numbered = split.to_frame().with_row_index("number", first_number)
    found: pl.DataFrame = numbered.filter(pl.col("text").str.contains(r'[^\s,;"]|^""$'))
    return found


def count_lines(content: bytes) -> int:
    """The line ends, of any of the three kinds."""
    return content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")


def decoded(content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("the file is not UTF-8 text. Save it as UTF-8 CSV or TSV.") from None
    if "\0" in text:
        raise InputError("the file holds zero bytes, so is not UTF-8 text. Save it as UTF-8.")
    return text
