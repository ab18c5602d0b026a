"""The tests of one cohort, and of one set of scores."""

from typing import Any

from rareweak import cohorts, sets
from rareweak.data.messages import quoted
from rareweak.errors import invalid
from rareweak.plans import Task
from rareweak_service.operations.operation import Operation
from rareweak_service.schemas.genomics import CohortOptions, CohortTestRequest, SetsTestRequest


def test_set(request: SetsTestRequest) -> Task[sets.SetsResult]:
    """Test the scores that the matrix has too."""
    return sets.test.plan(**request.options())


def test_cohort(request: CohortTestRequest) -> Task[cohorts.CohortResult]:
    """Test the individuals that every input has."""
    return cohorts.test.plan(request.x, **cohort_options(request))


def cohort_options(request: CohortOptions) -> dict[str, Any]:
    """The library's keywords."""
    options = {name: getattr(request, name) for name in CohortOptions.model_fields}
    if offsets := options.pop("offsets"):
        if request.offset is not None:
            raise invalid(("offsets",), "is in place of offset; give only one of them.")
        options["offset"] = by_key("offsets", offsets, "trait", "offset")
    if isinstance(request.masks, list):
        options["masks"] = by_key("masks", request.masks, "id", "categories")
    return options


def by_key(field: str, listed: list[Any], key: str, value: str) -> dict[str, Any]:
    """From a list of objects, each of which must have a `key` of its own."""
    found = {}
    for index, each in enumerate(listed):
        if (name := getattr(each, key)) in found:
            raise invalid((field, index, key), f"is {quoted(name)}, as an earlier one is.")
        found[name] = getattr(each, value)
    return found


TESTS = (
    Operation(
        "sets_test",
        SetsTestRequest,
        test_set,
        sets.SetsResult,
        route="/v1/sets/test",
        description="""
        Test whether a few of a set's correlated z-scores carry signal, in either direction.

        Gives `hc`, `ghc`, `berk_jones`, `min_p`, `cauchy`, `sum_of_squares` and `combined`.
        """,
    ),
    Operation(
        "cohort_test",
        CohortTestRequest,
        test_cohort,
        cohorts.CohortResult,
        route="/v1/cohort/test",
        description="""
        Test whether any of a set's sites go with being a case, or with a quantitative trait.

        Gives the statistics and `combined`, the burden's effect, and the leading sites.
        """,
    ),
)
"""Declared here, so that the command can run them without importing the whole registry."""
