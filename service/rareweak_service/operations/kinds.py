"""Every kind of job: its request, and how that becomes a plan."""

import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypeAlias

from pydantic import Discriminator, create_model

from rareweak.calibration.seeds import seed_or_fresh
from rareweak.plans import Plan
from rareweak.power import Cell
from rareweak.scans import SetResult
from rareweak_service.operations import genomics, ising, mixture, power, scan
from rareweak_service.schemas.common import Seeded
from rareweak_service.schemas.genomics import CohortTestRequest, ScanJob, SetsTestRequest
from rareweak_service.schemas.ising import (
    IsingBatchRequest,
    IsingDescribeRequest,
    IsingFitRequest,
    IsingSampleRequest,
    IsingTestRequest,
)
from rareweak_service.schemas.mixture import MixtureTestRequest
from rareweak_service.schemas.power import IsingPowerJob, MixturePowerJob


class Kind(NamedTuple):
    schema: Any
    plan: Callable[[Any], Plan[Any, Any]]
    part: Any
    """The type that reads a stored part back."""


def _as_job(name: str, request: Any, operation: Callable[[Any], Plan[Any, Any]]) -> Kind:
    examples = request.model_config["json_schema_extra"]["examples"]
    tag: dict[str, Any] = {"kind": (Literal[name], ...)}
    schema = create_model(
        request.__name__.replace("Request", "Job"),
        __base__=request,
        __doc__=request.__doc__,
        __cls_kwargs__={
            "json_schema_extra": {"examples": [{"kind": name, **examples[0]}]},
            "use_attribute_docstrings": False,
            "defer_build": True,
        },
        **tag,
    )
    return Kind(schema, operation, Any)


_REQUESTS: dict[str, tuple[Any, Callable[[Any], Plan[Any, Any]]]] = {
    "ising_test": (IsingTestRequest, ising.test),
    "ising_batch": (IsingBatchRequest, ising.batch),
    "ising_describe": (IsingDescribeRequest, ising.describe),
    "ising_sample": (IsingSampleRequest, ising.sample),
    "mixture_test": (MixtureTestRequest, mixture.test),
    "ising_fit": (IsingFitRequest, ising.fit),
    "sets_test": (SetsTestRequest, genomics.test_set),
    "cohort_test": (CohortTestRequest, genomics.test_cohort),
}

KINDS = {
    "ising_power": Kind(IsingPowerJob, power.of_ising, Cell),
    "mixture_power": Kind(MixturePowerJob, power.of_mixture, Cell),
    "scan": Kind(ScanJob, scan.plan, SetResult),
    **{name: _as_job(name, *request) for name, request in _REQUESTS.items()},
}
"""A request that is sent as a job has its route's operation id as its `kind`."""

if TYPE_CHECKING:

    class _Job(Seeded):
        kind: str

    AnyJob: TypeAlias = _Job
else:
    AnyJob = Annotated[
        functools.reduce(operator.or_, (kind.schema for kind in KINDS.values())),
        Discriminator("kind"),
    ]


def seed_of(job: AnyJob) -> int:
    """The one that it gives, or a new one."""
    return seed_or_fresh(getattr(job, "seed", None))


def plan_of(job: AnyJob, seed: int) -> Plan[Any, Any]:
    """The job's work, under `seed`."""
    return KINDS[job.kind].plan(job.model_copy(update={"seed": seed}))
