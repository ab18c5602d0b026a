"""The mixture operations."""

from rareweak import mixtures
from rareweak.errors import invalid
from rareweak_service.schemas.mixture import MixtureTestRequest


def test(request: MixtureTestRequest) -> mixtures.MixtureResult:
    """Test one set of observations."""
    family = request.family.build()
    wanted, other = ("values", "rows") if family.ndim == 1 else ("rows", "values")
    if getattr(request, other) is not None:
        raise invalid(
            (other,), f"has the wrong shape for the {family.kind} family, which takes {wanted}."
        )
    return mixtures.test(
        getattr(request, wanted),
        family,
        neg_log10_p=request.neg_log10_p,
        statistics=request.statistics,
        seed=request.seed,
        draws=request.draws,
        level=request.level,
        calibration=request.calibration,
    )
