"""Routes under /v1/sets."""

from fastapi import Response

from rareweak.sets import SetsResult
from rareweak_service.api.transport import answer, described, json_router
from rareweak_service.operations import genomics
from rareweak_service.schemas.genomics import SetsTestRequest

router = json_router("sets")


@router.post("/test", operation_id="sets_test", response_model=described(SetsResult))
async def test(body: SetsTestRequest) -> Response:
    """Test whether a few of a set's correlated z-scores carry signal, in either direction.

    Gives `hc`, `ghc`, `berk_jones`, `min_p`, `cauchy` and `combined`.
    """
    return await answer(genomics.test_set, body)
