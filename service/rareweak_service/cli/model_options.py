"""The options that describe an Ising model, for `test`, `locate` and `fit`."""

from pathlib import Path
from typing import Any

import typer

from rareweak_service.cli import options
from rareweak_service.cli.options import FileArgument, Option

PANEL = "An Ising model"

_KINDS = {"edges": "graph", "coordinates": "spatial", "positions": "chain", "shape": "lattice"}


def names(text: str) -> list[str]:
    """From a list with commas."""
    return [name.strip() for name in text.split(",")]


def whole_numbers(text: str) -> list[int]:
    """From a list with commas."""
    try:
        return [int(entry) for entry in text.split(",")]
    except ValueError:
        raise typer.BadParameter("write whole numbers with commas, as 1,2,5") from None


def _number_or_file(text: str) -> object:
    try:
        return float(text)
    except ValueError:
        return FileArgument.of(Path(text))


def _dense_model(path: Path) -> dict[str, Any]:
    return {"kind": "dense", "q": FileArgument.of(path)}


def _of_model(name: str, value_type: type, description: str, *shown: Any, **rest: Any) -> Option:
    """An option that sets the model's field of its name. `shown` is its metavar and its parser."""
    metavar, parse = shown or (None, None)
    return Option(name, value_type, description, metavar, PANEL, parse, f"model.{name}", **rest)


def _table(name: str, description: str, columns_option: str, columns: str) -> tuple[Option, Option]:
    return (
        _of_model(name, Path, description, "FILE", FileArgument.of),
        Option(
            columns_option,
            str,
            f"Of --{name}: {columns}.",
            "LIST",
            PANEL,
            names,
            "columns",
            (name,),
        ),
    )


MODEL_OPTIONS = (
    options.MODEL,
    Option("q", Path, "Couplings, in place of --model.", "FILE", PANEL, _dense_model, "model"),
    *_table(
        "edges", "Or a graph: a row for each edge.", "edge_columns", "the ends, and any weight"
    ),
    *_table("coordinates", "Or sites in space.", "coordinate_columns", "the axes"),
    _of_model("neighbours", int, "With --coordinates: join each site to this many nearest."),
    _of_model("radius", float, "Or join those at most this far apart."),
    *_table(
        "positions", "Or sites along chromosomes.", "position_columns", "chromosome and position"
    ),
    _of_model("max_gap", float, "With --positions: join no sites more bases apart than this."),
    _of_model("shape", str, "Or the sides of a lattice, row-major.", "LIST", whole_numbers),
    _of_model(
        "periodic", bool, "Join its opposite edges: on.", flags=("--periodic/--no-periodic",)
    ),
    _of_model("theta", float, "The strength of the couplings, if it is known."),
    _of_model(
        "field", str, "The field, if it is known: a number, or a file.", "FIELD", _number_or_file
    ),
    _of_model("unknown", str, "What is not known: theta, field or theta,field.", "LIST", names),
    Option("up", str, "The word in --x that is +1, such as Y.", panel=PANEL, of_files=("x",)),
)


def with_model(request: dict[str, Any]) -> dict[str, Any]:
    """The request with its covariates in its model, whose kind follows from its other fields."""
    model = request.get("model")
    if "covariates" in request and isinstance(model := model or {}, dict):
        model["covariates"] = request.pop("covariates")
    if not isinstance(model, dict):
        return request
    kinds = (kind for name, kind in _KINDS.items() if name in model)
    return request | {"model": {"kind": next(kinds, "independent")} | model}
