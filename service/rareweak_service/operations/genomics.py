"""The tests of one cohort, and of one set of scores."""

from rareweak import cohorts, sets
from rareweak.plans import Task
from rareweak_service.operations.operation import Operation
from rareweak_service.schemas.genomics import CohortTestRequest, SetsTestRequest


def test_set(request: SetsTestRequest) -> Task[sets.SetsResult]:
    """Test the scores that the matrix has too."""
    return sets.test.plan(**request.options())


def test_cohort(request: CohortTestRequest) -> Task[cohorts.CohortResult]:
    """Test the individuals that every input has."""
    return cohorts.test.plan(**request.options())


TESTS = (
    Operation(
        "sets_test",
        SetsTestRequest,
        test_set,
        sets.SetsResult,
        route="/v1/sets/test",
        description="""
        Test whether a few of a set's correlated z-scores carry signal, in either direction.

        Gives `hc`, `ghc`, `berk_jones`, `min_p`, `cauchy` and `combined`.
        """,
    ),
    Operation(
        "cohort_test",
        CohortTestRequest,
        test_cohort,
        cohorts.CohortResult,
        route="/v1/cohort/test",
        description="""
        Test whether a few sites differ between cases and controls, by permuting the labels.

        Gives the statistics and `combined`, the leading sites, and the sites that were dropped.
        """,
    ),
)
"""Declared here, so that the command can run them without importing the whole registry."""
