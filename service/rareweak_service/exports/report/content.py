"""What a report is made of. All of it is plain text, which the template escapes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias


class Heading(NamedTuple):
    """Declares a column."""

    title: str
    cell: Callable[[Any], str | None]
    """From a row to its text."""
    is_number: bool = False
    """It is then aligned right, and sorted by the number that its text starts with."""
    meaning: str = ""


@dataclass(frozen=True)
class Column:
    """A heading, with the text of every row."""

    title: str
    cells: list[str]
    is_number: bool
    meaning: str


Table: TypeAlias = list[Column]


def table(rows: Sequence[Any], *headings: Heading) -> Table:
    """Without the columns that would be empty."""
    columns = (
        Column(each.title, [each.cell(row) or "" for row in rows], each.is_number, each.meaning)
        for each in headings
    )
    return [column for column in columns if any(column.cells)]


@dataclass(frozen=True)
class Detail:
    """A small table that opens under a row of the listing."""

    title: str
    columns: Table
    """Those of all the listing's rows, one after another."""
    starts: list[int]
    """Where each row's part of them starts, and where the last ends."""


def detail(title: str, parts: Iterable[Sequence[Any]], *headings: Heading) -> Detail:
    """`parts` has, for each row of the listing, the rows of its own table."""
    rows: list[Any] = []
    starts = [0]
    for part in parts:
        rows += part
        starts.append(len(rows))
    return Detail(title, table(rows, *headings), starts)


@dataclass(frozen=True)
class Listing:
    """The main table, which the reader can sort and search."""

    title: str
    columns: Table
    details: list[Detail]
    significant: list[int] = field(default_factory=list)
    """The rows to mark."""


@dataclass(frozen=True)
class Section:
    """Sentences and tables under a heading. It is not shown if it has neither."""

    title: str
    sentences: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Content:
    """What a report says of a result, from the top of the page down."""

    title: str
    finding: str
    facts: dict[str, str]
    warnings: list[str]
    caption: str
    """Of the picture."""
    listing: Listing
    sections: list[Section]
