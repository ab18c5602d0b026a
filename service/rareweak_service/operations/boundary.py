"""The boundary operations."""

from collections.abc import Callable

from rareweak import InputError, boundaries
from rareweak.errors import invalid, within
from rareweak_service.operations.models import build_model
from rareweak_service.schemas.boundary import (
    BoundaryRequest,
    CurveRequest,
    InverseRequest,
    IsingBoundaryRequest,
)

_TABLES: dict[str, Callable[..., boundaries.Boundary]] = {
    "rate_function": boundaries.from_rate_table,
    "cumulant": boundaries.from_cumulant_table,
    "quantile_exponent": boundaries.from_quantile_table,
}
_SOURCES = ("family", *_TABLES)


def boundary(request: BoundaryRequest) -> boundaries.Boundary:
    """The boundary of a family, or of a tabulated function."""
    given = [name for name in _SOURCES if getattr(request, name) is not None]
    if len(given) != 1:
        raise InputError(f"Give exactly one of {', '.join(_SOURCES)}.", tuple(given[1:2]))
    if request.family:
        return boundaries.of_family(request.family.build(), n=request.n, beta=request.beta)
    for name in ("n", "beta"):
        if getattr(request, name) is not None:
            raise invalid((name,), "needs a family: a table says nothing about any finite n.")
    (source,) = given
    return within(source, lambda: _TABLES[source](**vars(getattr(request, source))))


def is_closed_form(request: BoundaryRequest) -> bool:
    """Whether `boundary` is a few lines of arithmetic."""
    return request.n is None and request.family is not None and request.family.is_small()


def curve(request: CurveRequest) -> boundaries.Curve:
    """The boundary over a range of strengths."""
    return boundaries.curve(
        request.family.build(),
        r_min=request.r_min,
        r_max=request.r_max,
        points=request.points,
        n=request.n,
    )


def inverse(request: InverseRequest) -> boundaries.LeastStrength:
    """The least strength that can be detected."""
    return boundaries.inverse(request.family.build(), request.beta, n=request.n)


def of_ising(request: IsingBoundaryRequest) -> boundaries.Detectability:
    """The side of the threshold that a signal is on."""
    return boundaries.of_ising(
        build_model(request.model), signals=request.signals, strength=request.strength
    )
