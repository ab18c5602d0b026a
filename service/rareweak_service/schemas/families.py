"""The wire form of each mixture family, derived from the library's definition of it."""

import dataclasses
import functools
import inspect
import operator
import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, get_args

import numpy as np
from pydantic import ConfigDict, Field, create_model

from rareweak import mixtures
from rareweak.data.container import Container
from rareweak.errors import within
from rareweak.mixtures.family import Family, MatrixParameter, VectorParameter
from rareweak_service.schemas.base import Body
from rareweak_service.schemas.common import Integer, SiteNumberRows, SiteNumbers

_FAMILIES: dict[str, type[Family]] = {
    member.kind: member
    for member in vars(mixtures).values()
    if isinstance(member, type) and hasattr(member, "kind")
}
_WIRE_TYPES: dict[Any, Any] = {
    VectorParameter: SiteNumbers,
    MatrixParameter: SiteNumberRows,
    int: Integer,
}


class FamilySpec(Body):
    """A family and those of its parameters that the request needs."""

    # Either would slow every start, and these classes have no source to take docstrings from.
    model_config = ConfigDict(use_attribute_docstrings=False, defer_build=True)

    kind: str

    def is_small(self) -> bool:
        """Whether its parameters are all single numbers."""
        return not any(
            isinstance(value, list | np.ndarray | Container) for value in vars(self).values()
        )

    def build(self) -> Family:
        """The library's family."""
        parameters = {
            name: np.asarray(value) if isinstance(value, Container) else value
            for name, value in vars(self).items()
            if name != "kind"
        }
        return within("family", lambda: _FAMILIES[self.kind](**parameters))


def _spec(family: type[Family]) -> type[FamilySpec]:
    fields: dict[str, Any] = {"kind": (Literal[family.kind], ...)}
    for field in dataclasses.fields(family):
        given, _none = get_args(field.type)
        fields[field.name] = (_WIRE_TYPES.get(given, given) | None, None)
    # The numpydoc sections, whose headings are underlined, are for Python users.
    summary = re.split(r"\n\n\w+\n---", inspect.getdoc(family) or "")[0]
    return create_model(f"{family.__name__}Family", __base__=FamilySpec, __doc__=summary, **fields)


if TYPE_CHECKING:
    AnyFamily: TypeAlias = FamilySpec
else:
    AnyFamily = Annotated[
        functools.reduce(operator.or_, map(_spec, _FAMILIES.values())), Field(discriminator="kind")
    ]
