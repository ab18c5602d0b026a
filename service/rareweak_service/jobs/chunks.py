"""Doing one chunk of a job, and finishing the job if it was the last."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import tenacity
from cachetools import LRUCache
from dbos import DBOS

from rareweak import RareweakError, resources
from rareweak.errors import StoppedError
from rareweak.plans import Plan
from rareweak_service import logs, problems
from rareweak_service.encoding import encode
from rareweak_service.jobs.store import JobStore
from rareweak_service.operations.registry import OPERATIONS
from rareweak_service.schemas.parsing import adapter, parse
from rareweak_service.schemas.references import resolve
from rareweak_service.storage import documents
from rareweak_service.storage.database import UNAVAILABLE
from rareweak_service.storage.datasets import DatasetStore, OwnedDatasets

Value = TypeVar("Value")

_CACHED_PLANS = 8


class ChunkRunner:
    """Runs the chunks that this process is given."""

    def __init__(self, jobs: JobStore, datasets: DatasetStore) -> None:
        self._jobs, self._datasets = jobs, datasets
        self._plans: LRUCache[str, Plan[Any, Any]] = LRUCache(_CACHED_PLANS)
        self._running: dict[threading.Event, str] = {}
        self._changed = threading.Condition()
        self._is_closed = False

    def run(self, job: str, chunk: int) -> None:
        """Raises only if the chunk is to be queued again. Any other error fails the job."""
        stop = threading.Event()
        with self._changed:
            if self._is_closed:
                raise StoppedError
            self._running[stop] = job
        try:
            with resources.scope(stop=stop, max_seconds=math.inf):
                self._run_chunk(job, chunk)
        except (StoppedError, *UNAVAILABLE):
            raise
        except Exception as error:
            if not isinstance(error, RareweakError | problems.HttpError):
                logs.failure("job crashed", error, job=job, chunk=chunk)
            _with_retries(self._jobs.fail, job, problems.of_error(error))
            logs.event("job failed", "warning", job=job)
        finally:
            with self._changed:
                del self._running[stop]
                self._changed.notify_all()

    def drop_ended(self) -> None:
        """Stop the chunks, and free the plans, of jobs that were cancelled or have ended."""
        with self._changed:
            running, held = dict(self._running), {*self._running.values(), *self._plans}
        ended = held and held - self._jobs.active(held)
        with self._changed:
            for job in ended:
                self._plans.pop(job, None)
        for stop, job in running.items():
            if job in ended:
                stop.set()

    def close(self, seconds: float) -> None:
        """Take no more chunks. Running ones get half of `seconds`, and are then stopped."""
        with self._changed:
            self._is_closed = True
            self._changed.wait_for(lambda: not self._running, seconds / 2)
            for stop in self._running:
                stop.set()
            self._changed.wait_for(lambda: not self._running, seconds / 2)

    def _run_chunk(self, job: str, chunk: int) -> None:
        row, is_to_do = _with_retries(self._jobs.start, job, chunk)
        if row is None:
            return
        documents.require_readable(row.format_version)
        plan = self._plan(row)
        if row.format_version < OPERATIONS[row.kind].parts_since:
            # DBOS lets a workflow queue others in a transaction only from within a step.
            DBOS.run_step({"name": "restart"}, _with_retries, self._jobs.restart, row, plan)
            logs.event("job restarted", job=job)
            return
        if is_to_do:
            logs.event("chunk started", job=job, chunk=chunk)
            started, size = time.monotonic(), row.parts_per_chunk
            parts = resources.in_parallel(plan.part, range(row.total)[chunk * size :][:size])
            _with_retries(self._jobs.add_chunk, job, chunk, len(parts), encode(parts))
            logs.event("chunk finished", job=job, chunk=chunk, seconds=time.monotonic() - started)
        if _with_retries(self._jobs.is_complete, job):
            reader = adapter(list[OPERATIONS[row.kind].part])  # type: ignore[misc]
            stored = _with_retries(self._jobs.read, job, "chunk")
            parts = [part for json in stored for part in reader.validate_json(json)]
            if parts:  # there are none if another worker has just finished the job
                _with_retries(self._jobs.succeed, job, encode(plan.finish(parts)))
                logs.event("job succeeded", job=job)

    def _plan(self, row: Any) -> Plan[Any, Any]:
        with self._changed:
            plan = self._plans.get(row.id)
        if plan is None:
            bodies = _with_retries(self._jobs.read, row.id, "request")
            if not bodies:  # deleted a as_datetime ago
                raise StoppedError
            operation = OPERATIONS[row.kind]
            request = parse(operation.job_request, bodies[0])
            request = resolve(request, OwnedDatasets(self._datasets, row.owner))
            plan = operation.plan_job(request, row.seed)
            with self._changed:
                self._plans[row.id] = plan
        return plan


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(UNAVAILABLE),
    wait=tenacity.wait_exponential(0.1, max=2),
    before_sleep=lambda _state: resources.checkpoint(),
)
def _with_retries(step: Callable[..., Value], *arguments: object) -> Value:
    """Retry a database call until the database is back, so that finished work is not lost."""
    return step(*arguments)
