"""What DBOS leaves to its users: noticing dead workers, and tidying up after workflows."""

import time

import sqlalchemy as sql
from dbos import DBOS

from rareweak_service import logs, problems
from rareweak_service.jobs.ledger import Ledger
from rareweak_service.jobs.queue import Queue
from rareweak_service.settings import Settings
from rareweak_service.storage.database import Database
from rareweak_service.storage.datasets import DatasetStore
from rareweak_service.storage.tables import executors

_SWEEP_SECONDS = 60
_LOST = problems.of_status(
    500, "Workers died again and again in the middle of this job. They may lack the memory for it."
)


class Housekeeper:
    """Every worker has one. They may all do the same chore at once."""

    def __init__(
        self, database: Database, store: DatasetStore, settings: Settings, executor: str
    ) -> None:
        self._database, self._settings, self._executor = database, settings, executor
        self._ledger, self._queue = Ledger(database), Queue(database.engine)
        self._store, self._last_sweep = store, time.monotonic()
        self._last_beat = self._in_touch_since = -float("inf")

    def beat(self) -> None:
        """Say that this worker is alive."""
        self._record(self._database.now)
        now = time.monotonic()
        if now - self._last_beat > self._settings.worker_timeout_seconds / 2:
            self._in_touch_since = now
        self._last_beat = now

    def leave(self) -> None:
        """Let the others take over at once whatever this worker still holds."""
        self._record(sql.literal(0.0))

    def tidy(self) -> None:
        self._recover_from_the_dead()
        self._settle_workflows()
        if self._settings.retention_days:
            self._ledger.expire(self._settings.retention_days * 86400)
        if time.monotonic() - self._last_sweep > _SWEEP_SECONDS:
            self._last_sweep = time.monotonic()
            self._store.sweep()

    def _record(self, seen_at: sql.ColumnElement[float]) -> None:
        own = executors.update().where(executors.c.id == self._executor).values(seen_at=seen_at)
        with self._database.engine.begin() as connection:
            if not connection.execute(own).rowcount:
                connection.execute(executors.insert().values(id=self._executor, seen_at=seen_at))

    def _recover_from_the_dead(self) -> None:
        timeout = self._settings.worker_timeout_seconds
        # After the database has been down, everyone looks dead until they have beaten again.
        can_judge = time.monotonic() - self._in_touch_since > timeout / 2
        is_silent = executors.c.seen_at <= (self._database.now - timeout if can_judge else 0)
        with self._database.engine.connect() as connection:
            dead = list(connection.scalars(sql.select(executors.c.id).where(is_silent)))
        if not dead:
            return
        chunks = len(DBOS.recover_workflows(dead))
        logs.event("workers gone", "warning" if chunks else "info", workers=dead, chunks=chunks)
        if not self._queue.listed(["PENDING"], executor_id=dead):
            with self._database.engine.begin() as connection:
                connection.execute(executors.delete().where(executors.c.id.in_(dead), is_silent))

    def _settle_workflows(self) -> None:
        statuses = ["SUCCESS", "ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
        ended = self._queue.listed(statuses, limit=1000)
        for workflow in ended:
            if workflow.status == "ERROR":
                with self._database.engine.begin() as connection:
                    self._queue.repeat(connection, workflow)
            elif workflow.status != "SUCCESS":
                self._ledger.fail(workflow.queue_partition_key, _LOST)
        self._queue.forget(ended)
