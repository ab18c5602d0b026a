"""Which allele of a site is counted."""

from typing import Any, Literal, TypeAlias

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
