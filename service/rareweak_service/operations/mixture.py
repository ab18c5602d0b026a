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
    for name in ("values", "neg_log10_p"):
        source = getattr(getattr(request, name), "source", None)
        if source and source.is_derived and isinstance(family, mixtures.PValues):
            raise invalid((name,), "is an association file; name its column of p-values.")
    options = request.options("family", "values", "rows")
    return mixtures.test(getattr(request, wanted), family, **options)
