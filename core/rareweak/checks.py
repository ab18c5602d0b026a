"""Checks of arguments, with errors that name the first position at fault."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rareweak.arrays import Bools, Floats, Ints
from rareweak.errors import Location, invalid

_SHAPES = {1: "a list of numbers", 2: "a list of rows of numbers"}


def first_position(flags: Bools) -> tuple[int, ...]:
    """The index of the first true flag."""
    return tuple(int(index) for index in np.unravel_index(flags.argmax(), flags.shape))


def require(good: Bools, values: NDArray[Any], name: str, rule: str) -> None:
    """Raise an `InputError` for the first of `values` that is not `good`, quoting the `rule`."""
    if not good.all():
        position = first_position(~good)
        raise invalid((name, *position), f"is {float(values[position]):.12g}; {rule}")


def numeric(values: ArrayLike, name: str, ndim: int) -> NDArray[Any]:
    """`values` as an array of booleans, integers or floats with `ndim` axes."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise invalid((name, *first_position(np.ma.getmaskarray(values))), "is missing.")
    try:
        array = np.asarray(values)
    except ValueError:
        raise _ragged(values, name) from None
    if array.ndim != ndim:
        raise invalid((name,), f"must be {_SHAPES[ndim]}, but has shape {array.shape}.")
    if array.dtype.kind in "biuf":
        return array
    for position, value in np.ndenumerate(np.asarray(values, dtype=object)):
        if not isinstance(value, numbers.Real):
            raise invalid((name, *position), "is not a number.")
    return array.astype(np.float64)


def _ragged(rows: Any, name: str) -> Exception:
    """The error for rows of unequal length, which names the first row that differs."""
    sizes = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
    for index, size in enumerate(sizes):
        if size != sizes[0]:
            return invalid((name, index), f"has {size} entries, but {name}[0] has {sizes[0]}.")
    return invalid((name,), "is nested unevenly.")


def bounded(values: ArrayLike, name: str, ndim: int, limit: float) -> Floats:
    """`values` as floats, none of them NaN or larger in size than `limit`."""
    array = numeric(values, name, ndim).astype(np.float64, copy=False)
    require(np.abs(array) <= limit, array, name, _range_rule(-limit, limit))
    return array


def indices(values: ArrayLike, name: str, ndim: int, n: int, things: str) -> Ints:
    """`values` as whole numbers from 0 to n - 1. An error calls them `things`, such as "sites"."""
    array = numeric(values, name, ndim)
    good = (array >= 0) & (array < n)
    if array.dtype.kind == "f":
        good &= array == np.floor(array)
    require(good, array, name, f"{things} are whole numbers from 0 to {n - 1}.")
    return array.astype(np.int64, copy=False)


def _range_rule(low: float, high: float) -> str:
    return f"it must be a number from {low:.12g} to {high:.12g}."


def number(value: float, name: str, low: float, high: float) -> float:
    """A real number from `low` to `high`."""
    if not isinstance(value, numbers.Real):
        raise invalid((name,), "is not a number.")
    if not low <= value <= high:
        raise invalid((name,), f"is {value}; {_range_rule(low, high)}")
    return float(value)


def proportion(value: float, name: str) -> float:
    """A real number strictly between 0 and 1."""
    if number(value, name, 0, 1) in (0, 1):
        raise invalid((name,), f"is {value}; it must lie strictly between 0 and 1.")
    return float(value)


def integer(value: int, name: str | Location, low: int, high: int) -> int:
    """A whole number from `low` to `high`."""
    location = (name,) if isinstance(name, str) else name
    if not isinstance(value, int | np.integer) or isinstance(value, bool):
        raise invalid(location, "must be an integer.")
    if not low <= value <= high:
        raise invalid(location, f"is {value}; it must be from {low} to {high}.")
    return int(value)


def choice(value: str, name: str, options: Collection[str]) -> None:
    """Refuse anything but one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise invalid((name,), f"must be one of {', '.join(options)}.")
