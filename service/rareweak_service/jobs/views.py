"""What users see of their jobs."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias

from rareweak_service.problems import Problem
from rareweak_service.schemas.parsing import adapter
from rareweak_service.storage.database import as_datetime
from rareweak_service.storage.tables import ACTIVE

JobStatus: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]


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
    status: JobStatus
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


def job_from_row(row: Any) -> Job:
    """`row` is a row of the table `jobs`, with the database's time added as `now`."""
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
        as_datetime(row.created_at),
        row.started_at and as_datetime(row.started_at),
        row.finished_at and as_datetime(row.finished_at),
        round(pace * (row.total - row.done), 1) if row.status in ACTIVE else None,
        row.error and adapter(Problem).validate_json(row.error),
    )
