"""From a model on the wire to the library's."""

import dataclasses
import hashlib
import pickle
from typing import Any

from rareweak import cache, ising
from rareweak.errors import invalid, within
from rareweak_service.operations.alignment import aligned, site_ids, square
from rareweak_service.schemas.models import ModelSpec

_PER_SITE = ("field", "probability")


def ordered(spec: ModelSpec) -> tuple[ModelSpec, Any]:
    """With its arrays from files in one order of the sites; and the ids of those, or None."""
    given = {name: vars(spec).get(name) for name in ("q", *_PER_SITE)}
    if not any(hasattr(array, "source") for array in given.values()):
        return spec, None
    q, ids = square(given["q"], "q")
    changes = {} if q is None else {"q": q}
    for name in _PER_SITE:
        ids = site_ids(given[name]) if ids is None else ids
        if given[name] is not None:
            changes[name] = aligned(given[name], name, ids, "q")
    return spec.model_copy(update=changes), ids


def build_model(spec: ModelSpec, data_sites: int | None = None) -> ising.Model:
    """The library's model, which is cached since building a graph can cost more than a test."""
    spec, _ = within("model", lambda: ordered(spec))
    n = spec.n or data_sites or spec.implied_sites()
    if n is None:
        raise invalid(("model", "n"), "is needed, since nothing else gives the number of sites.")
    key = hashlib.sha256(pickle.dumps((n, vars(spec)), protocol=5)).digest()
    model = cache.remember(("model", key), lambda: within("model", lambda: spec.build(n)))
    if spec.n not in (None, model.n):
        raise invalid(("model", "n"), f"is {spec.n}, but the model has {model.n} sites.")
    return dataclasses.replace(model, estimated=True) if spec.estimated else model
