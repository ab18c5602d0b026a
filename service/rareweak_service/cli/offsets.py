"""The files of --offset. A list of them is opened here, since a request never names a path."""

import dataclasses
from pathlib import Path
from typing import Any

import typer

from rareweak_service.cli.options import FileArgument


@dataclasses.dataclass(frozen=True)
class OffsetFiles:
    """One file, regenie's _pred.list, or a file for each trait with commas between."""

    text: str
    details: dict[str, Any] = dataclasses.field(default_factory=dict)
    """As for a `FileArgument`."""


def with_offsets(request: dict[str, Any]) -> dict[str, Any]:
    """The request with `offset` as one file, or with `offsets` in its place."""
    given = request.get("offset")
    if not isinstance(given, OffsetFiles):
        return request

    def file(path: Path) -> FileArgument:
        return dataclasses.replace(FileArgument.of(path), details=given.details)

    traits, paths = _named_traits(request), [Path(each) for each in given.text.split(",")]
    if given.text.endswith(".list"):
        files = _listed(Path(given.text))
        if traits and {*traits} <= {*files}:  # the other files need not even exist
            files = {name: files[name] for name in traits}
    elif len(paths) == 1:
        return request | {"offset": file(paths[0])}
    elif len(paths) == len(traits):
        files = dict(zip(traits, paths, strict=True))
    else:
        problem = f"it has {len(paths)} files for {len(traits)} named columns of traits"
        raise typer.BadParameter(problem, param_hint="--offset")
    offsets = [{"trait": name, "offset": file(path)} for name, path in files.items()]
    return request | {"offset": None, "offsets": offsets}


def _named_traits(request: dict[str, Any]) -> list[str]:
    """Those of --label-column, and then those of --trait-column."""
    files = (request.get(name) for name in ("labels", "trait"))
    lists = (each.details.get("column") for each in files if isinstance(each, FileArgument))
    return [name.strip() for names in lists if names for name in names.split(",")]


def _listed(path: Path) -> dict[str, Path]:
    from rareweak import InputError
    from rareweak.io.formats.regenie_predictions import listed_files

    try:
        return listed_files(path)
    except (InputError, OSError) as error:
        raise typer.BadParameter(f"{path}: {error}", param_hint="--offset") from None
