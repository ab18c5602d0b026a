"""The mixture operations."""

from rareweak import mixtures
from rareweak.data.origin import input_files
from rareweak.errors import invalid
from rareweak.plans import Task, with_inputs
from rareweak_service.schemas.mixture import MixtureTestRequest


def test(request: MixtureTestRequest) -> Task[mixtures.MixtureResult]:
    """Test one set of observations."""
    family = request.family.build()
    wanted, other = ("values", "rows") if family.ndim == 1 else ("rows", "values")
    if getattr(request, other) is not None:
        raise invalid(
            (other,), f"has the wrong shape for the {family.kind} family, which takes {wanted}."
        )
    options = request.options("family", "values", "rows")
    task = mixtures.test.plan(getattr(request, wanted), family, **options)
    parameters = vars(request.family).items()
    return with_inputs(
        task, [f for name, v in parameters for f in input_files(f"family.{name}", v)]
    )
