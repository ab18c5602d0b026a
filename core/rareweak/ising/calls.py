"""A caller's spins, joined to the sites of a model. A site may lack a call."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rareweak import checks
from rareweak.arrays import Bools, Floats, Ints
from rareweak.data import LabelledMatrix, joins
from rareweak.data.alignment import aligned, row_names, site_ids
from rareweak.data.messages import quoted
from rareweak.data.origin import input_files
from rareweak.errors import invalid
from rareweak.inputs import InputFile, LeftOut
from rareweak.ising.models.model import Model
from rareweak.ising.spins import read_spins
from rareweak.lazy import pl

_NO_CALL = "no call"
_HELD = "held at its value, beside a site with no call"


@dataclass(frozen=True, eq=False)
class SpinCalls:
    """Rows of spins, with their sites in the order of the model's."""

    up: Bools
    """[row, site]: true at +1, and false at -1 or without a call."""
    is_called: Bools
    model: Model
    covariates: Floats
    """[site, covariate], which is 0 at a site that no row has a call for."""
    site_names: pl.Series | None
    data_order: Ints
    """The sites in the order of the data. Those that the data lack come last."""
    row_names: list[str] | None
    left_out: list[LeftOut]
    """Of the data. A site without a call counts once for each row."""
    inputs: list[InputFile]

    @classmethod
    def of(cls, x: Any, ndim: int, model: Model) -> SpinCalls:
        """`x` has `ndim` axes, and NaN, None or a mask where a call is missing."""
        joined, order, others = _joined(x, model)
        values = _with_nan(joined, ndim)
        is_called = ~np.isnan(values) if values.dtype.kind == "f" else np.ones(values.shape, bool)
        up = read_spins(
            values if is_called.all() else np.where(is_called, values, 1), ndim, model.n
        )
        is_called = is_called.reshape(up.shape)
        if not (has_calls := is_called.any(axis=1)).all():
            raise invalid(("x", int(has_calls.argmin()))[:ndim], "has no call at any site.")
        names = site_ids(joined) if model.site_ids is None else model.site_ids
        if names is not None and names.is_duplicated().any():  # such as a column of chromosomes
            names = None
        covariates, their_files = _covariates(model, names, np.asarray(is_called.any(axis=0)))
        counts = {"not in model": others, _NO_CALL: is_called.size - int(is_called.sum())}
        left_out = [LeftOut("sites", reason, count) for reason, count in counts.items() if count]
        inputs = [*input_files("x", x, *left_out), *model.inputs, *their_files]
        rows = row_names(joined)
        return cls(
            up & is_called, is_called, model, covariates, names, order, rows, left_out, inputs
        )

    def free_sites(self) -> Bools:
        """[row, site]: those with a call, all of whose neighbours have one too.

        Given all the others, these follow an Ising model that involves no missing value.
        """
        if self.is_called.all():
            return self.is_called
        lacking = ~self.is_called
        if self.model.uniform:
            return np.asarray(self.is_called & ~lacking.any(axis=1, keepdims=True))
        return np.asarray(self.is_called & ((abs(self.model.couplings) @ lacking.T).T == 0))

    def holding(self, free: Bools, *, in_every_row: bool = True) -> SpinCalls:
        """With the called sites that are not `free` counted as held. Some must be free: in
        every row, or at least in one."""
        has_free = free.any(axis=1)
        if not (has_free.all() if in_every_row else has_free.any()):
            where = ("x", int(has_free.argmin())) if len(free) > 1 else ("x",)
            raise invalid(
                where,
                "leaves nothing to draw: every site lacks a call or has a neighbour that does, and "
                "must then be held at its value. Give more calls, or a graph of the called sites.",
            )
        if not (count := int(self.is_called.sum() - free.sum())):
            return self
        held = LeftOut("sites", _HELD, count)
        inputs = [
            dataclasses.replace(file, left_out=[*file.left_out, held])
            if file.field == "x"
            else file
            for file in self.inputs
        ]
        return dataclasses.replace(self, left_out=[*self.left_out, held], inputs=inputs)


def _joined(x: Any, model: Model) -> tuple[Any, Ints, int]:
    """`x` in the model's order, the sites in the order of `x`, and how many others it has."""
    ids, in_order = model.site_ids, np.arange(model.n)
    if ids is None or not model.layout.joins_loosely:
        return aligned(x, "x", ids, "model"), in_order, 0
    if isinstance(x, LabelledMatrix) and joins.is_turned(ids, x.column_ids, x.row_ids):
        x = x.transposed()
    if (own := site_ids(x)) is None:
        if model.layout.has_no_order:
            raise invalid(
                ("x",),
                "has no ids, so it cannot be joined to edges that name their sites. Give it ids, "
                "or give the model's n if the edges count the sites from 0.",
            )
        return x, in_order, 0
    places, join = joins.by_id("model", ids, "x", own)
    values = np.where(places < 0, np.nan, np.asarray(x)[..., places])
    joined = LabelledMatrix(values, x.row_ids, ids) if isinstance(x, LabelledMatrix) else values
    return joined, np.where(places < 0, len(own), places).argsort(kind="stable"), join.only_second


def _with_nan(x: Any, ndim: int) -> NDArray[Any]:
    if np.ma.is_masked(x):
        x = x.astype(np.float64).filled(np.nan)
    elif isinstance(x, list | tuple):
        x = _without_none(x)
    return checks.numeric(x, "x", ndim)


def _without_none(x: Any) -> Any:
    if isinstance(x, list | tuple):
        return [_without_none(entry) for entry in x]
    return np.nan if x is None else x


def _covariates(
    model: Model, names: pl.Series | None, is_needed: Bools
) -> tuple[Floats, list[InputFile]]:
    """A row for each site: by id if the sites and the covariates have ids, or else in order."""
    given = model.unknowns.covariates if model.unknowns else None
    if given is None:
        return np.empty((model.n, 0)), []
    values, others, location = given.values, 0, ("model", "covariates")
    if names is not None and given.row_ids is not None:
        places, join = joins.by_id("x", names, "covariates", given.row_ids)
        values, others = np.where(places[:, None] < 0, np.nan, values[places]), join.only_second
    elif model.layout.has_no_order:
        raise invalid(
            location, "has no ids, so it cannot be joined to edges that name their sites."
        )
    elif len(values) != model.n:
        raise invalid(location, f"has {len(values)} rows, but the model has {model.n} sites.")
    if (is_lacking := np.isnan(values).any(axis=1) & is_needed).any():
        site = int(is_lacking.argmax())
        raise invalid(
            location,
            f"lacks a value at {is_lacking.sum()} of the sites with a call, such as "
            f"{site if names is None else quoted(names[site])}. Give it, or remove that call.",
        )
    files = input_files("model.covariates", given, LeftOut("sites", "not in model", others))
    return np.where(is_needed[:, None], values, 0.0), files
