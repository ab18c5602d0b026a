"""Errors as RFC 9457 problem details. They name the cause, and never echo the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus

from rareweak.errors import InputError, Location, MixingError, RareweakError, WorkLimitError

MEDIA_TYPE = "application/problem+json"
MAX_FAULTS = 20

_PROBLEM_TYPES = {
    InputError: ("invalid-input", "Invalid input"),
    MixingError: ("no-mixing", "The model cannot be sampled"),
    WorkLimitError: ("too-much-work", "Too much work to wait for"),
}


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong: a JSON pointer into the request, and what is wrong there."""

    pointer: str
    detail: str


@dataclass(frozen=True)
class Problem:
    """Why a request was refused, or a job failed. `type` is stable; the wording is not."""

    type: str
    title: str
    status: int
    detail: str
    errors: list[Fault]


class HttpError(Exception):
    """An error with its own HTTP status, such as 404 or 503."""

    def __init__(self, status: int, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status, self.headers = status, headers


class MalformedError(InputError):
    """A body that is not JSON, or not of the declared shape, in one place or several."""

    def __init__(self, faults: Sequence[InputError]) -> None:
        super().__init__(str(faults[0]), faults[0].location)
        self.faults = faults


def title_of(status: int) -> str:
    """The name of a status."""
    # Python renamed two of these in 3.13, and `type` must not change with it.
    names = {413: "Content Too Large", 422: "Unprocessable Content"}
    return names.get(status) or HTTPStatus(status).phrase


def of_status(status: int, detail: str) -> Problem:
    """A problem whose type is the name of its HTTP status."""
    title = title_of(status)
    return _problem(status, title.lower().replace(" ", "-"), title, [Fault("", detail)])


def of_error(error: BaseException) -> Problem:
    """The problem for any error. An unexpected one's message could quote data, so is left out."""
    if isinstance(error, HttpError):
        return of_status(error.status, str(error))
    if not isinstance(error, RareweakError):
        return of_status(500, "The service failed; its log has the cause.")
    causes: Sequence[RareweakError] = error.faults if isinstance(error, MalformedError) else [error]
    faults = [Fault(_pointer(cause.location), str(cause)) for cause in causes[:MAX_FAULTS]]
    return _problem(422, *_PROBLEM_TYPES[type(causes[0])], faults)


def _problem(status: int, name: str, title: str, faults: list[Fault]) -> Problem:
    return Problem(f"urn:rareweak:problem:{name}", title, status, faults[0].detail, faults)


def _pointer(location: Location) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in location)
