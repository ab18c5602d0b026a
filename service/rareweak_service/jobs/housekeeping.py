"""What DBOS leaves to its users: noticing dead workers, and cleaning up after workflows."""

import time

import sqlalchemy as sql
from dbos import DBOS

from rareweak_service import logs, problems
from rareweak_service.jobs.queue import ChunkQueue
from rareweak_service.jobs.store import JobStore
from rareweak_service.settings import Settings
from rareweak_service.storage.database import Database
from rareweak_service.storage.datasets import DatasetStore
from rareweak_service.storage.tables import executors

_SWEEP_SECONDS = 60
_WORKERS_DIED = problems.of_status(
    500, "Workers died again and again in the middle of this job. They may lack the memory for it."
)


class Housekeeper:
    """A worker's periodic tasks. Each is safe for several workers to do at once."""

    def __init__(
        self, database: Database, store: DatasetStore, settings: Settings, executor: str
    ) -> None:
        self._database, self._settings, self._executor = database, settings, executor
        self._jobs, self._queue = JobStore(database), ChunkQueue(database.engine)
        self._store, self._last_sweep = store, time.monotonic()
        self._last_heartbeat = self._connected_since = -float("inf")

    def send_heartbeat(self) -> None:
        """Record that this worker is alive."""
        self._set_seen_at(self._database.now)
        now = time.monotonic()
        if now - self._last_heartbeat > self._settings.worker_timeout_seconds / 2:
            self._connected_since = now
        self._last_heartbeat = now

    def deregister(self) -> None:
        """Mark this worker as dead, so that the others take over its chunks at once."""
        self._set_seen_at(sql.literal(0.0))

    def clean_up(self) -> None:
        """Requeue lost chunks, and delete old workflows, expired jobs and unused files."""
        self._recover_dead_workers_chunks()
        self._clear_ended_workflows()
        if self._settings.retention_days:
            self._jobs.expire(self._settings.retention_days * 86400)
        if time.monotonic() - self._last_sweep > _SWEEP_SECONDS:
            self._last_sweep = time.monotonic()
            self._store.sweep()

    def _set_seen_at(self, seen_at: sql.ColumnElement[float]) -> None:
        own = executors.update().where(executors.c.id == self._executor).values(seen_at=seen_at)
        with self._database.engine.begin() as connection:
            if not connection.execute(own).rowcount:
                connection.execute(executors.insert().values(id=self._executor, seen_at=seen_at))

    def _recover_dead_workers_chunks(self) -> None:
        timeout = self._settings.worker_timeout_seconds
        # After a database outage every heartbeat is old, so give the workers time to send new ones.
        can_judge = time.monotonic() - self._connected_since > timeout / 2
        is_silent = executors.c.seen_at <= (self._database.now - timeout if can_judge else 0)
        with self._database.engine.connect() as connection:
            dead = list(connection.scalars(sql.select(executors.c.id).where(is_silent)))
        if not dead:
            return
        chunks = len(DBOS.recover_workflows(dead))
        logs.event("workers gone", "warning" if chunks else "info", workers=dead, chunks=chunks)
        if not self._queue.list_workflows(["PENDING"], executor_id=dead):
            with self._database.engine.begin() as connection:
                connection.execute(executors.delete().where(executors.c.id.in_(dead), is_silent))

    def _clear_ended_workflows(self) -> None:
        statuses = ["SUCCESS", "ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
        ended = self._queue.list_workflows(statuses, limit=1000)
        for workflow in ended:
            if workflow.status == "ERROR":
                with self._database.engine.begin() as connection:
                    self._queue.requeue(connection, workflow)
            elif workflow.status != "SUCCESS":
                self._jobs.fail(workflow.queue_partition_key, _WORKERS_DIED)
        self._queue.delete(ended)
