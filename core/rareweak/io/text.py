"""Files that may be gzipped, as bytes and as lines."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from rareweak.data.container import NO_LIMIT, require_size
from rareweak.errors import InputError
from rareweak.lazy import pl

_PIECE = 2**24


def pieces(path: Path, count: int = NO_LIMIT) -> Iterator[bytes]:
    """Up to `count` bytes, after decompression, a piece at a time."""
    with path.open("rb") as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        try:
            while piece := source.read(min(_PIECE, count)):
                count -= len(piece)
                yield piece
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InputError("the gzip file is damaged or cut short.") from None


def first_bytes(path: Path, count: int) -> bytes:
    """Up to `count` bytes, after decompression."""
    return b"".join(pieces(path, count))


def all_bytes(path: Path, limit: int) -> bytes:
    """Everything, after decompression."""
    content = first_bytes(path, limit + 1)
    require_size(len(content), limit)
    return content


def lines(path: Path, limit: int) -> pl.DataFrame:
    """The `text` of each line that holds anything but separators, and its `number`."""
    try:
        text = all_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("the file is not UTF-8 text. Save it as UTF-8 CSV or TSV.") from None
    if "\0" in text:
        raise InputError("the file holds zero bytes, so is not UTF-8 text. Save it as UTF-8.")
    split = pl.Series("text", [text.replace("\r\n", "\n").replace("\r", "\n")]).str.split("\n")
    numbered = split[0].alias("text").to_frame().with_row_index("number", 1)
    found: pl.DataFrame = numbered.filter(pl.col("text").str.contains(r'[^\s,;"]|^""$'))
    if found.is_empty():
        raise InputError("the file is empty.")
    return found
