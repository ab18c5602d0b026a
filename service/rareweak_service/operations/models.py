"""From a model on the wire to the library's."""

import hashlib
import pickle

from rareweak import cache, ising
from rareweak.errors import invalid, within
from rareweak_service.schemas.models import ModelSpec


def build_model(spec: ModelSpec, data_sites: int | None = None) -> ising.Model:
    """The library's model, which is cached since building a graph can cost more than a test."""
    n = spec.n or data_sites or spec.implied_sites()
    if n is None:
        raise invalid(("model", "n"), "is needed, since nothing else gives the number of sites.")
    key = hashlib.sha256(pickle.dumps((n, vars(spec)), protocol=5)).digest()
    model = cache.remember(("model", key), lambda: within("model", lambda: spec.build(n)))
    if spec.n not in (None, model.n):
        raise invalid(("model", "n"), f"is {spec.n}, but the model has {model.n} sites.")
    return model
