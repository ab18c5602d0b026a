"""What every report records: the files that were read, and the options of the request."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic_core import from_json

from rareweak.calibration.results import Calibration, Provenance
from rareweak.inputs import InputFile, LeftOut
from rareweak_service.display import counted, number
from rareweak_service.exports.report.content import Heading, Section, Table, table

_DATA = {"x", "labels", "trait", "covariates", "offset", "strata", "keep", "z", "panel"}
"""The fields whose values may be about people. A report is passed on, so it has only their size."""
_MOST_VALUES = 100
_MOST_OBJECTS = 20


def record(result: Provenance, request: bytes, file_names: Mapping[str, str]) -> Section:
    """What it takes to repeat the result. The seed is the one used, even if none was given."""
    given = from_json(request) | {"seed": result.seed}
    rows = [("version", result.version)]
    rows += (row for name, value in given.items() for row in _options(name, value, file_names))
    return Section(
        "Version, seed and options",
        ["Any option that is not listed had its default in this version of rareweak."],
        [table(rows, Heading("Option", lambda row: row[0]), Heading("Value", lambda row: row[1]))],
    )


def _options(name: str, value: Any, file_names: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """A row for each value, named by its path in the request."""
    is_data = not _DATA.isdisjoint(name.split("."))
    if isinstance(value, dict) and isinstance(value.get("dataset"), str):
        yield name, file_names.get(value["dataset"], f"dataset {value['dataset']}")
        details = (each for each in value.items() if each[0] != "dataset")
        yield from ((f"{name}.{key}", _text(each)) for key, each in details if each is not None)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _options(f"{name}.{key}", each, file_names)
    elif not isinstance(value, list):
        if value is not None:
            yield name, _text(value)
    elif value and isinstance(value[0], list):
        yield name, f"{counted(len(value), 'row')} of {counted(len(value[0]), 'value')}"
    elif value and isinstance(value[0], dict):
        if len(value) > _MOST_OBJECTS or name == "sets":
            yield name, f"a list of {len(value):,}"
            return
        for index, each in enumerate(value):
            yield from _options(f"{name}.{index}", each, file_names)
    else:
        is_listed = len(value) <= _MOST_VALUES and not is_data
        yield name, _text(value) if is_listed else counted(len(value), "value")


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def files_read(inputs: list[InputFile] | None) -> Section:
    """Each file's format, and the columns that were used."""
    files = table(
        inputs or [],
        Heading("Input", lambda file: file.field),
        Heading("Format", lambda file: file.format),
        Heading(
            "Columns",
            lambda file: "; ".join(
                f"{role}: {_text(names)}" for role, names in file.columns.items()
            ),
        ),
        Heading("Cases", lambda file: number(file.cases), is_number=True),
        Heading("Controls", lambda file: number(file.controls), is_number=True),
    )
    return Section("What was read", [] if inputs else ["The data came in the request."], [files])


def left_out(inputs: list[InputFile] | None, *others: tuple[str, Sequence[LeftOut]]) -> Table:
    """What was not used of each file, and of `others`, which are each a name and its list."""
    sources = [*((file.field, file.left_out) for file in inputs or []), *others]
    return table(
        [(name, each) for name, listed in sources for each in listed],
        Heading("From", lambda row: row[0]),
        Heading("Count", lambda row: number(row[1].count), is_number=True),
        Heading("Of", lambda row: row[1].what),
        Heading("Reason", lambda row: row[1].reason),
    )


def sampler_warnings(calibration: Calibration) -> list[str]:
    """Nothing, if the draws are known to follow the model."""
    if calibration.certified:
        return []
    return [
        "The simulation is not certified: its chains were not shown to forget their start. "
        f"Their agreement, R-hat, is {calibration.r_hat:.3f}, where 1 is perfect."
    ]
