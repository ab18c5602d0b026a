"""Routes under /v1/cohort."""

from fastapi import Response

from rareweak.cohorts import CohortResult
from rareweak_service.api.transport import answer, described, json_router
from rareweak_service.operations.genomics import test_cohort
from rareweak_service.schemas.genomics import CohortTestRequest

router = json_router("cohort")


@router.post("/test", operation_id="cohort_test", response_model=described(CohortResult))
async def test(body: CohortTestRequest) -> Response:
    """Test whether a few sites differ between cases and controls, by permuting the labels.

    Gives the statistics and `combined`, the leading sites, and the sites that were dropped.
    """
    return await answer(test_cohort, body)
