"""The record that declares an operation. Its route, its job and its exports follow from it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, create_model

from rareweak.calibration.seeds import seed_or_fresh
from rareweak.frames import Tabular
from rareweak.plans import Plan


@dataclass(frozen=True)
class Operation:
    """One thing that the service and the command can compute."""

    name: str
    """The operation id of its route, and the `kind` of its jobs."""
    request: type[BaseModel]
    """The schema of the request."""
    plan: Callable[[Any], Plan[Any, Any]]
    """Checks a request, and gives the work with its cost in seconds, without doing it."""
    result: type[Tabular]
    """The type of the result, which also says what the rows of its table are."""
    route: str | None = None
    """The path that takes it by POST, such as /v1/ising/test. Without one, it is only a job."""
    description: str = ""
    """Of the route, in OpenAPI. A job is described by its request's docstring."""
    is_job: bool = True
    """Whether it may be sent to /v1/jobs. Only an operation that is never long should say no."""
    part: Any = Any
    """The type to read a stored part of the plan back as. `Any` leaves it as plain JSON."""
    parts_since: int = 1
    """The first format version whose parts this version can add to. An older job starts again."""
    picture: Callable[[Any], Any] | None = None
    """Draws a result as a matplotlib figure."""
    try_on_event_loop: Callable[[Any], bool] | None = None
    """Whether a request may be so quick that handing it to a thread would take longer."""
    response_model: type[BaseModel] | None = None
    """Describes the result in OpenAPI, where `result` cannot."""

    @functools.cached_property
    def job_request(self) -> type[BaseModel]:
        """The schema of the request as a job: with a `kind`, which must be this name."""
        if "kind" in self.request.model_fields:
            return self.request
        extra: Any = self.request.model_config.get("json_schema_extra", {})
        examples = [{"kind": self.name, **example} for example in extra.get("examples", [])[:1]]
        kind: dict[str, Any] = {"kind": (Literal[self.name], ...)}
        return create_model(
            self.request.__name__.removesuffix("Request") + "Job",
            __base__=self.request,
            __doc__=self.request.__doc__,
            __cls_kwargs__={
                "json_schema_extra": {"examples": examples},
                "use_attribute_docstrings": False,
                "defer_build": True,
            },
            **kind,
        )

    def plan_job(self, job: BaseModel, seed: int) -> Plan[Any, Any]:
        """The plan under a fixed seed, so that every worker makes the same one."""
        return self.plan(job.model_copy(update={"seed": seed}))


def seed_of(job: BaseModel) -> int:
    """The job's own seed, or a new one if it gives none."""
    return seed_or_fresh(getattr(job, "seed", None))
