"""The options that commands share, and reading their values."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


def option(description: str, metavar: str | None = None, *names: str, **rest: Any) -> Any:
    """An option that is left out of the request unless it is given."""
    return typer.Option(*names, help=description, metavar=metavar, show_default=False, **rest)


def _running(description: str, metavar: str | None = None, *names: str, **rest: Any) -> Any:
    return option(description, metavar, *names, rich_help_panel="Running and output", **rest)


RequestFile = Annotated[
    str | None,
    typer.Argument(
        help="The request as the API takes it: a JSON file. Options add to it.",
        metavar="[REQUEST]",
        show_default=False,
    ),
]
Seed = Annotated[int | None, option("Makes the result repeatable.")]
Level = Annotated[float | None, option("Reject at a p-value of at most this: 0.05.")]
Calibration = Annotated[str | None, option("auto, or simulation to force draws.")]
Family = Annotated[str | None, option("A family: its kind, JSON, or a JSON file.", "FAMILY")]
Model = Annotated[str | None, option("An Ising model: JSON, or a JSON file.", "MODEL")]

Threads = Annotated[int | None, _running("The default is every CPU.", min=1, max=4096)]
Url = Annotated[
    str | None, _running("Run on this service, with the key in RAREWEAK_API_KEY if it needs one.")
]
Out = Annotated[Path | None, _running("Write here, not to standard output.", dir_okay=False)]
OutputFormat = Annotated[
    str | None,
    _running("json, tsv, csv, png or svg. The default follows --out.", "FORMAT", "--format"),
]
Plot = Annotated[Path | None, _running("Also draw the result, as .png or .svg.", dir_okay=False)]


@dataclass(frozen=True)
class File:
    """A file in a request, until it has become a dataset."""

    paths: tuple[Path, ...]
    details: dict[str, Any]

    @classmethod
    def of(cls, path: Path | None, **details: Any) -> "File | None":
        """PLINK's three files are named by the .bed, or by what comes before the suffixes."""
        if path is None:
            return None
        from rareweak.errors import InputError
        from rareweak.io.registry import with_companions

        try:
            paths = with_companions(path)
        except InputError as error:
            raise typer.BadParameter(str(error)) from None
        return cls(paths, {name: value for name, value in details.items() if value})


def numbers(text: str | None, name: str) -> list[float] | None:
    """From "1,2,5", or from "0:1:11" for 11 even steps from 0 to 1."""
    if text is None:
        return None
    try:
        if text.count(":") != 2:
            return [float(entry) for entry in text.split(",")]
        first, last, count = text.split(":")
        step = (float(last) - float(first)) / max(int(count) - 1, 1)
        return [round(float(first) + step * k, 12) for k in range(min(int(count), 1_000_000))]
    except ValueError:
        raise typer.BadParameter(
            "write numbers as 1,2,5 or as first:last:count", param_hint=name
        ) from None


def json_object(given: str | None, name: str) -> dict[str, Any] | None:
    """From JSON text, or from the file that holds it. A bare word is a `kind`."""
    if given is None:
        return None
    if given.isidentifier() and not Path(given).is_file():
        return {"kind": given}
    try:
        found = json.loads(given if given.lstrip().startswith("{") else Path(given).read_bytes())
    except (OSError, ValueError) as error:
        raise typer.BadParameter(f"it cannot be read as JSON: {error}", param_hint=name) from None
    if not isinstance(found, dict):
        raise typer.BadParameter("it must be a JSON object", param_hint=name)
    return found


def request_from(file: str | None, **fields: Any) -> dict[str, Any]:
    """The request in `file`, with those `fields` that were given."""
    given = {name: value for name, value in fields.items() if value is not None}
    return (json_object(file, "REQUEST") or {}) | given
