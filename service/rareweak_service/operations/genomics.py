"""The tests of one cohort, and of one set of scores."""

from rareweak import cohorts, sets
from rareweak.plans import Task
from rareweak_service.schemas.genomics import CohortTestRequest, SetsTestRequest


def test_set(request: SetsTestRequest) -> Task[sets.SetsResult]:
    """Test the scores that the matrix has too."""
    return sets.test.plan(**request.options())


def test_cohort(request: CohortTestRequest) -> Task[cohorts.CohortResult]:
    """Test the individuals that every input has."""
    return cohorts.test.plan(**request.options())
