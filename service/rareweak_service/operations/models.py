"""From a model on the wire to the library's."""

import dataclasses
import hashlib
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

from rareweak import cache, ising
from rareweak.data.alignment import site_ids
from rareweak.errors import invalid, within
from rareweak_service.schemas.models import GraphModel, ModelSpec


def build_model(spec: ModelSpec, data_sites: int | None = None, ids: Any = None) -> ising.Model:
    """The library's model, which is cached since building a graph can cost more than a test.

    `data_sites` and `ids` are the number and the names of the sites of any data.
    """
    build: Callable[[Any], ising.Model] = spec.build
    is_named = isinstance(spec, GraphModel) and within("model", partial(spec.is_named, ids))
    n = None if is_named else _site_count(spec, data_sites)
    key = hashlib.sha256(pickle.dumps((n, vars(spec)), protocol=5)).digest()
    model = cache.remember(("model", key), lambda: within("model", lambda: build(n)))
    if spec.n not in (None, model.n):
        raise invalid(("model", "n"), f"is {spec.n}, but the model has {model.n} sites.")
    return dataclasses.replace(model, estimated=True) if spec.estimated else model


def _site_count(spec: ModelSpec, data_sites: int | None) -> int:
    # Data may be turned to match the ids of a model's files, so their width says nothing yet.
    if any(site_ids(vars(spec).get(name)) is not None for name in ("q", "field", "probability")):
        data_sites = spec.implied_sites() or data_sites
    n = spec.n or data_sites or spec.implied_sites()
    if n is None:
        raise invalid(("model", "n"), "is needed, since nothing else gives the number of sites.")
    return n
