"""The errors that the library raises on purpose."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

Value = TypeVar("Value")

Location: TypeAlias = tuple[str | int, ...]


class RareweakError(Exception):
    """The base class of the library's errors: a request that cannot be answered.

    Attributes
    ----------
    location : tuple of str and int
        The path to the argument at fault, such as ("x", 17). It is empty if no one argument is.
    """

    def __init__(self, message: str, location: Location = ()) -> None:
        super().__init__(message)
        self.location = location


class InputError(RareweakError, ValueError):
    """An argument is malformed or out of range."""


class MixingError(RareweakError):
    """A model cannot be sampled, because its Markov chains fail their convergence diagnostics."""


class WorkLimitError(RareweakError):
    """The computation would take longer than `max_seconds` allows."""

    def __init__(self, message: str, location: Location = (), seconds: float = 0.0) -> None:
        super().__init__(message, location)
        self.seconds = seconds


class StoppedError(Exception):
    """The caller cancelled this computation, through the `stop` event of `resources.scope`."""


def describe_location(location: Location) -> str:
    """("q", 0, 1) as q[0][1]."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).lstrip(".")


def invalid(location: Location, problem: str) -> InputError:
    """An error that reads as the location followed by the problem: "x[17] is 2; ..."."""
    return InputError(f"{describe_location(location)} {problem}", location)


def within(argument: str, build: Callable[[], Value]) -> Value:
    """`build()`, with the location of any input error placed inside `argument`."""
    try:
        return build()
    except InputError as error:
        raise InputError(str(error), (argument, *error.location)) from None
