"""Declaring an option once: its help, how its text is read, and where it goes in the request."""

import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer


@dataclass(frozen=True)
class Option:
    """An option of a command. If it is given, it sets the request's field of the same name."""

    name: str
    """With underscores; the flag has hyphens."""
    value_type: type
    help: str
    metavar: str | None = None
    panel: str | None = None
    """The heading that --help lists it under."""
    parse: Callable[[Any], Any] | None = None
    """From the option's value to the field's."""
    target: str | None = None
    """The field to set in place of `name`. One inside an object is written "windows.width"."""
    of_files: tuple[str, ...] = ()
    """The file options that it says how to read. The field is then set in each one's reference."""
    flags: tuple[str, ...] = ()
    """In place of the flag that `name` gives."""
    checks: dict[str, Any] = field(default_factory=dict)
    """Further arguments of `typer.Option`, such as `min`."""

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def info(self) -> Any:
        """The option as Typer takes it."""
        return typer.Option(
            *self.flags or [self.flag],
            help=self.help,
            metavar=self.metavar,
            show_default=False,
            rich_help_panel=self.panel,
            **self.checks,
        )

    def parameter(self) -> inspect.Parameter:
        """The option as a parameter of a command's signature."""
        annotation = Annotated[self.value_type | None, self.info()]  # type: ignore[name-defined]
        keyword = inspect.Parameter.KEYWORD_ONLY
        return inspect.Parameter(self.name, keyword, default=None, annotation=annotation)


@dataclass(frozen=True)
class FileArgument:
    """A file in a request. It is replaced by a reference to a dataset before the request runs."""

    paths: tuple[Path, ...]
    details: dict[str, Any] = field(default_factory=dict)
    """The other fields of that reference, such as `column`."""

    @classmethod
    def of(cls, path: Path) -> "FileArgument":
        """A file with companions is named by the main one, or by their prefix."""
        from rareweak.errors import InputError
        from rareweak.io.registry import with_companions

        try:
            return cls(with_companions(path))
        except InputError as error:
            raise typer.BadParameter(str(error)) from None


def file_option(name: str, description: str, panel: str | None = None, **rest: Any) -> Option:
    """An option that names a file of data."""
    return Option(name, Path, description, "FILE", panel, FileArgument.of, **rest)


def list_option(name: str, description: str, panel: str | None = None) -> Option:
    """An option that takes numbers, as 1,2,5, or as 0:1:11 for 11 even steps from 0 to 1."""
    return Option(name, str, description, "LIST", panel, _numbers)


def _numbers(text: str) -> list[float]:
    try:
        if text.count(":") != 2:
            return [float(entry) for entry in text.split(",")]
        first, last, count = text.split(":")
        step = (float(last) - float(first)) / max(int(count) - 1, 1)
        return [round(float(first) + step * k, 12) for k in range(min(int(count), 1_000_000))]
    except ValueError:
        raise typer.BadParameter("write numbers as 1,2,5 or as first:last:count") from None


def _json_object(given: str) -> dict[str, Any]:
    """From JSON text, or from the file that holds it. A bare word is a `kind`."""
    if given.isidentifier() and not Path(given).is_file():
        return {"kind": given}
    try:
        found = json.loads(given if given.lstrip().startswith("{") else Path(given).read_bytes())
    except (OSError, ValueError) as error:
        raise typer.BadParameter(f"it cannot be read as JSON: {error}") from None
    if not isinstance(found, dict):
        raise typer.BadParameter("it must be a JSON object")
    return found


def build_request(
    request_file: str | None, options: Sequence[Option], values: dict[str, Any]
) -> dict[str, Any]:
    """The request in `request_file`, if there is one, with the options that were given on top."""
    request = {} if request_file is None else _parse(_json_object, request_file, "REQUEST")
    given = [option for option in options if values[option.name] is not None]
    parsed = {each.name: _parse(each.parse, values[each.name], each.flag) for each in given}
    for option in given:
        target, value = option.target or option.name, parsed[option.name]
        outer, _, inner = target.partition(".")
        if option.of_files:
            for name in parsed.keys() & option.of_files if value != "" else ():
                parsed[name].details[target] = value
        elif not inner:
            request[target] = value
        elif isinstance(parent := request.get(outer) or {}, dict):
            request[outer] = parent | {inner: value}
        else:
            raise typer.BadParameter(f"its {outer} must be a JSON object", param_hint="REQUEST")
    return request


def _parse(parse: Callable[[Any], Any] | None, value: Any, flag: str) -> Any:
    try:
        return parse(value) if parse else value
    except typer.BadParameter as error:
        raise typer.BadParameter(error.message, param_hint=flag) from None


SEED = Option("seed", int, "Makes the result repeatable.")
LEVEL = Option("level", float, "Reject at a p-value of at most this: 0.05.")
CALIBRATION = Option("calibration", str, "auto, or simulation to force draws.")
FAMILY = Option(
    "family", str, "A family: its kind, JSON, or a JSON file.", "FAMILY", parse=_json_object
)
MODEL = Option("model", str, "An Ising model: JSON, or a JSON file.", "MODEL", parse=_json_object)
