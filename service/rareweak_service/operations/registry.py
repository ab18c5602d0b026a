"""Every operation, declared once. Routes, jobs, commands and exports all read this table."""

from collections.abc import Callable
from typing import Any

from rareweak import boundaries, scans
from rareweak.ising import Batch, Description, Located, Samples, SpinResult
from rareweak.ising import plot as plot_located
from rareweak.mixtures import MixtureResult
from rareweak.plans import Task
from rareweak.power import Cell, PowerResult
from rareweak.power import plot as plot_power
from rareweak_service.operations import boundary, genomics, ising, mixture, power, scan
from rareweak_service.operations.operation import Operation
from rareweak_service.schemas.boundary import (
    BoundaryRequest,
    CurveRequest,
    InverseRequest,
    IsingBoundaryRequest,
)
from rareweak_service.schemas.genomics import ScanJob
from rareweak_service.schemas.ising import (
    IsingBatchRequest,
    IsingDescribeRequest,
    IsingFit,
    IsingFitRequest,
    IsingLocateRequest,
    IsingSampleRequest,
    IsingSamples,
    IsingTestRequest,
)
from rareweak_service.schemas.mixture import MixtureTestRequest
from rareweak_service.schemas.power import CohortPowerJob, IsingPowerJob, MixturePowerJob

OPERATIONS: dict[str, Operation] = {}
"""By name."""


def register(*operations: Operation) -> None:
    """Add operations. An application has those that were added before it was created."""
    for operation in operations:
        if OPERATIONS.setdefault(operation.name, operation) is not operation:
            raise ValueError(f"There is already an operation named {operation.name}.")


def job_kinds() -> dict[str, Operation]:
    """The operations that may be jobs, by name."""
    return {name: operation for name, operation in OPERATIONS.items() if operation.is_job}


def _uncosted(function: Callable[[Any], object]) -> Callable[[Any], Task[object]]:
    """The plan of a function that is never long, and so is no job and has no time limit."""
    return lambda request: Task(0.0, lambda: function(request))


register(
    Operation(
        "ising_power", IsingPowerJob, power.of_ising, PowerResult, part=Cell, picture=plot_power
    ),
    Operation(
        "mixture_power",
        MixturePowerJob,
        power.of_mixture,
        PowerResult,
        part=Cell,
        picture=plot_power,
    ),
    Operation(
        "cohort_power", CohortPowerJob, power.of_cohort, PowerResult, part=Cell, picture=plot_power
    ),
    Operation(
        "scan",
        ScanJob,
        scan.plan,
        scans.ScanResult,
        part=list[scans.SetResult],
        parts_since=2,
        picture=scans.plot,
    ),
    Operation(
        "ising_test",
        IsingTestRequest,
        ising.test,
        SpinResult,
        route="/v1/ising/test",
        description="""
        Test whether some sites of a binary vector lean further than an Ising model allows.

        Gives `magnetization`, `centered` and `hc_star` with their p-values, and `combined`, the one
        p-value for a caller who does not want to choose among them.
        """,
        try_on_event_loop=lambda _request: True,  # quick whenever its null is cached
    ),
    Operation(
        "ising_batch",
        IsingBatchRequest,
        ising.batch,
        Batch,
        route="/v1/ising/batch",
        description="""
        Test each row against one model, with q-values, and ask whether a few rows carry signal.
        """,
    ),
    Operation(
        "ising_locate",
        IsingLocateRequest,
        ising.locate,
        Located,
        route="/v1/ising/locate",
        description="""
        Find the sets, segments or neighbourhoods that have more +1 than an Ising model allows.

        Gives the best regions that do not overlap, with family-wise p-values, and a check of the
        model's fit. The model may have unknown parameters. As a job, it also has a picture.
        """,
        picture=plot_located,
    ),
    Operation(
        "ising_describe",
        IsingDescribeRequest,
        ising.describe,
        Description,
        route="/v1/ising/describe",
        description="""
        Give a model's norms, the theorems that cover it, its threshold and its critical values.
        """,
    ),
    Operation(
        "ising_sample",
        IsingSampleRequest,
        ising.sample,
        Samples,
        route="/v1/ising/sample",
        description="Draw vectors from a model, with an optional signal added to its field.",
        response_model=IsingSamples,
    ),
    Operation(
        "ising_fit",
        IsingFitRequest,
        ising.fit,
        ising.Fitted,
        route="/v1/ising/fit",
        description="""
        Estimate the unknown parameters of a model, with standard errors.

        Without a model, estimate a whole one from rows. Tests refuse that, as it is `estimated`.
        """,
        response_model=IsingFit,
    ),
    Operation(
        "mixture_test",
        MixtureTestRequest,
        mixture.test,
        MixtureResult,
        route="/v1/mixture/test",
        description="""
        Test whether a few of many independent observations come from a signal law.

        Gives `hc_star`, `hc`, `berk_jones`, `min_p`, `cauchy` and `combined` with their p-values,
        which are exact for continuous scores, and the observations that drove them.
        """,
    ),
    Operation(
        "boundary",
        BoundaryRequest,
        _uncosted(boundary.boundary),
        boundaries.Boundary,
        route="/v1/boundary",
        description="""
        Give beta*: as n grows, a fraction n^-beta of signals can be detected if beta is below it.

        With `n`, also give the boundary in a study of that size.
        """,
        is_job=False,
        try_on_event_loop=boundary.is_closed_form,
    ),
    Operation(
        "boundary_curve",
        CurveRequest,
        _uncosted(boundary.curve),
        boundaries.Curve,
        route="/v1/boundary/curve",
        description="""
        Give a family's boundary over a range of strengths, as data or as a phase diagram.
        """,
        is_job=False,
        picture=boundaries.plot,
    ),
    Operation(
        "boundary_inverse",
        InverseRequest,
        _uncosted(boundary.inverse),
        boundaries.LeastStrength,
        route="/v1/boundary/inverse",
        description="Give the least strength of a family that can be detected at a sparsity.",
        is_job=False,
    ),
    Operation(
        "boundary_ising",
        IsingBoundaryRequest,
        _uncosted(boundary.of_ising),
        boundaries.Detectability,
        route="/v1/boundary/ising",
        description="""
        Say which side of an Ising model's threshold a signal is on, and by which theorem.
        """,
        is_job=False,
    ),
    *genomics.TESTS,
)
