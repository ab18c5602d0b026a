"""Routes under /v1/mixture."""

from fastapi import Response

from rareweak.mixtures import MixtureResult
from rareweak_service.api.transport import answer, described, json_router
from rareweak_service.operations import mixture as operations
from rareweak_service.schemas.mixture import MixtureTestRequest

router = json_router("mixture")


@router.post("/test", operation_id="mixture_test", response_model=described(MixtureResult))
async def test(body: MixtureTestRequest) -> Response:
    """Test whether a few of many independent observations come from a signal law.

    Gives `hc_star`, `hc`, `berk_jones`, `min_p`, `cauchy` and `combined` with their p-values,
    which are exact for continuous scores, and the observations that drove them.
    """
    return await answer(operations.test, body)
