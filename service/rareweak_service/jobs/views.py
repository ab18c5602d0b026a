"""What users see of their jobs."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias

from rareweak_service.problems import Problem
from rareweak_service.schemas.parsing import adapter

Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]

ACTIVE = ("queued", "running")


@dataclass(frozen=True)
class Progress:
    """Cells of a power study, or sets of a scan. Any other job is one piece."""

    done: int
    total: int


@dataclass(frozen=True)
class Job:
    """The state of a job."""

    id: str
    kind: str
    status: Status
    progress: Progress
    seed: int
    format_version: int
    """Of the stored request and result."""
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    seconds_remaining: float | None = None
    """Until it ends: from its pace so far, or at first from an estimate for one core."""
    error: Problem | None = None
    """Why it failed."""


@dataclass(frozen=True)
class JobPage:
    """Jobs, the newest first."""

    jobs: list[Job]
    next: str | None = None
    """Give this as `after` for the next page. It is left out of the last."""


def moment(seconds: float) -> datetime:
    """A stored time."""
    return datetime.fromtimestamp(round(seconds, 3), UTC)


def view(row: Any) -> Job:
    """From a row of `jobs` with the database's time as `now`."""
    pace = row.seconds_per_part
    if row.started_at and row.done > row.done_at_start:
        pace = (row.now - row.started_at) / (row.done - row.done_at_start)
    return Job(
        row.id,
        row.kind,
        row.status,
        Progress(row.done, row.total),
        row.seed,
        row.format_version,
        moment(row.created_at),
        row.started_at and moment(row.started_at),
        row.finished_at and moment(row.finished_at),
        round(pace * (row.total - row.done), 1) if row.status in ACTIVE else None,
        row.error and adapter(Problem).validate_json(row.error),
    )
