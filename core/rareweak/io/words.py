"""Files whose lines are words with white space between, as the genetics tools write them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from rareweak.data import GeneSets
from rareweak.data.messages import quoted
from rareweak.data.site_lookup import SPELLED_VARIANT
from rareweak.errors import InputError
from rareweak.io import text
from rareweak.io.dataset import FileStart
from rareweak.lazy import pl

_VARIANT_ID = re.compile(rf"rs\d+|{SPELLED_VARIANT}")
_FIRST_LINES = 40


def is_variant_id(word: str) -> bool:
    """An rs number, or a position with alleles."""
    return bool(_VARIANT_ID.fullmatch(word))


def members_in(cell: str) -> list[str]:
    """The cell; or its parts, if it is variant ids with commas between."""
    parts = [part.strip() for part in cell.strip(",").split(",")]
    return parts if "," in cell and all(map(is_variant_id, parts)) else [cell]


def first_lines(start: FileStart) -> list[str]:
    """Those to recognise a format by: without comments, or a word that may have been cut."""
    content = start.content.decode("utf-8-sig", errors="replace")
    if len(start.content) >= FileStart.SIZE:
        cut = content.rfind("\n")
        is_long = len(content) - cut > 1000
        content = content[: max(map(content.rfind, "\t ,\n")) if is_long else cut]
    lines = [line.rstrip() for line in content.splitlines() if not line.startswith("#")]
    return [line for line in lines if line][:_FIRST_LINES]


def commented_header(start: FileStart) -> str:
    """The last of the comments at the top, or nothing."""
    lines = start.content.decode("utf-8-sig", errors="replace").splitlines()
    return ["", *itertools.takewhile(lambda line: line.startswith("#"), lines)][-1]


def all_start_with(start: FileStart, pattern: str) -> bool:
    """Whether there are first lines, and each starts with the pattern."""
    lines = first_lines(start)
    return bool(lines) and all(re.match(pattern, line) for line in lines)


def read(path: Path, limit: int, separators: str = r"\s") -> pl.DataFrame:
    """The `number` and the `words` of each line that is no comment. Quotes are dropped."""
    lines = text.lines(path, limit).filter(~pl.col("text").str.starts_with("#"))
    if lines.is_empty():
        raise InputError("the file has only comments.")
    return split(lines, separators)


def split(lines: pl.DataFrame, separators: str = r"\s") -> pl.DataFrame:
    """The `number` and the `words` of each of these lines."""
    words = pl.col("text").str.extract_all(f'[^"{separators}]+')
    return lines.lazy().select("number", words=words).collect(engine="streaming")


def word(place: int) -> pl.Expr:
    """Null in a line that is too short."""
    return pl.col("words").list.get(place, null_on_oob=True)


def require(lines: pl.DataFrame, condition: pl.Expr, expected: str) -> None:
    """Refuse the first line that does not meet the condition."""
    wrong = lines.filter(~condition.fill_null(False))
    if len(wrong):
        raise InputError(f"line {wrong['number'][0]} is not {expected}.")


def members_by_line(lines: Iterable[tuple[int, str, list[str]]]) -> dict[str, list[str]]:
    """From each line's number, set and members."""
    members: dict[str, list[str]] = {}
    for number, name, listed in lines:
        if members.setdefault(name, listed) is not listed:
            raise InputError(f"line {number} names the set {quoted(name)} a second time.")
    return members


def members_by_row(pairs: pl.DataFrame) -> GeneSets:
    """From a row for each `set` and `site`."""
    grouped = pairs.group_by("set", maintain_order=True).agg(pl.col("site").drop_nulls())
    return GeneSets(dict(grouped.iter_rows()))
