"""A model takes the ids of its sites from arguments that have them."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import ParamSpec

from rareweak.data.alignment import site_ids
from rareweak.data.origin import input_files
from rareweak.ising.models.model import Model

Arguments = ParamSpec("Arguments")


def keeps_site_ids(build: Callable[Arguments, Model]) -> Callable[Arguments, Model]:
    """Give a constructor's model the ids of its `field` or `probability`, and note its files."""
    names = list(inspect.signature(build).parameters)

    @functools.wraps(build)
    def build_with_ids(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Model:
        model = build(*args, **kwargs)
        given = dict(zip(names, args, strict=False)) | kwargs
        if inputs := [each for name in given for each in input_files(f"model.{name}", given[name])]:
            model = dataclasses.replace(model, inputs=tuple(inputs))
        for name in ("field", "probability"):
            if (ids := site_ids(kwargs.get(name))) is not None:
                return dataclasses.replace(model, site_ids=ids)
        return model

    return build_with_ids
