"""What every constructor of a model does besides building Q and the field."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec

from rareweak.data.alignment import site_ids
from rareweak.data.origin import input_files
from rareweak.errors import invalid
from rareweak.ising.models.model import Model
from rareweak.ising.models.unknowns import Unknowns

Arguments = ParamSpec("Arguments")

_FIELDS = ("field", "probability")


def model_constructor(build: Callable[Arguments, Model]) -> Callable[Arguments, Model]:
    """Give a constructor's model its unknowns, the ids of its field, and a record of its files.

    The constructor lists `unknown` and `covariates` as arguments, but leaves them to this.
    """
    names = list(inspect.signature(build).parameters)

    @functools.wraps(build)
    def complete(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Model:
        given: dict[str, Any] = dict(zip(names, args, strict=False)) | kwargs
        unknowns = _unknowns(given, has_theta="theta" in names)
        model = build(*args, **kwargs)
        if unknowns and unknowns.theta and not (model.couplings.nnz or model.uniform):
            raise invalid(("unknown",), "has theta, but the model couples no sites.")
        ids = (model.site_ids, *(site_ids(given.get(name)) for name in _FIELDS))
        files = (
            input_files(f"model.{name}", given[name]) for name in given if name != "covariates"
        )
        return dataclasses.replace(
            model,
            site_ids=next((each for each in ids if each is not None), None),
            inputs=model.inputs or tuple(file for each in files for file in each),
            unknowns=unknowns,
        )

    return complete


def _unknowns(given: dict[str, Any], has_theta: bool) -> Unknowns | None:
    """Each parameter must be either given or unknown, though a field that is neither is 0."""
    unknowns = Unknowns.of(given.get("unknown", ()), given.get("covariates"))
    if has_theta and given.get("theta") is None and not (unknowns and unknowns.theta):
        raise invalid(("theta",), "is required, unless it is listed in unknown.")
    if unknowns is None:
        return None
    for name in ("theta",) * unknowns.theta + _FIELDS * unknowns.field:
        if given.get(name) is not None:
            raise invalid((name,), "is given, but unknown says that it is not known. Leave it out.")
    return dataclasses.replace(unknowns, is_zero_one=given.get("convention") == "zero_one")
