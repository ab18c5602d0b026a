"""The account that an answer gives of the files behind it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LeftOut:
    """Some of a file's content that was not used."""

    what: str
    """A plural, such as `individuals`, `sites`, `rows` or `sets`."""
    reason: str
    """Such as `not in labels` or `failed FILTER`."""
    count: int


@dataclass(frozen=True)
class InputFile:
    """How one file was read."""

    field: str
    """The field of the request, or the argument, that it filled."""
    format: str
    columns: dict[str, list[str]]
    """For each role, such as `id`, the headers of its columns; or `column 3`, without a header."""
    left_out: list[LeftOut]
    cases: int | None = None
    """Of labels: the cases that were tested."""
    controls: int | None = None
