"""Which allele of a site is counted."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from rareweak.data.matrices import Genotypes

Counted: TypeAlias = Literal["given", "minor"]

DESCRIPTIONS: dict[Counted, str] = {
    "given": "as given in x",
    "minor": "the minor one among these individuals",
}


def to_count(x: Any, counted: Counted | None) -> Counted:
    """The caller's choice, or else the minor allele of a genotype file.

    Formats differ in which allele they count, and the answer should not.
    """
    if counted is not None:
        return counted
    return "minor" if isinstance(x, Genotypes) and x.variants is not None else "given"


def counted_allele(variant: Mapping[str, str], calls: Any, counted: Counted) -> str:
    """The allele that is counted at a variant, given its `calls`."""
    is_major = np.ma.filled(np.ma.masked_invalid(calls).mean() > 1, False)
    return variant["other" if is_major and counted == "minor" else "counted"]
