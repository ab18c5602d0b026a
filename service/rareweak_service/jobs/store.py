"""What workers record of a job. Each step may be repeated, and leaves an ended job alone."""

import contextlib
from collections.abc import Collection
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import IntegrityError

from rareweak.plans import Plan
from rareweak_service.encoding import encode
from rareweak_service.jobs import queue
from rareweak_service.problems import Problem
from rareweak_service.storage import documents
from rareweak_service.storage.database import Database
from rareweak_service.storage.tables import ACTIVE, jobs

_IS_ACTIVE = jobs.c.status.in_(ACTIVE)


class JobStore:
    """Reads and writes a job's progress, chunks and result, for the workers."""

    def __init__(self, database: Database) -> None:
        self._engine, self._now = database.engine, database.now

    def start(self, job: str, chunk: int) -> tuple[Any, bool]:
        """Mark a job as running. Gives its row (None if ended), and whether the chunk is to do."""
        with self._engine.begin() as connection:
            row = connection.execute(jobs.select().where(jobs.c.id == job, _IS_ACTIVE)).first()
            if row and row.status == "queued":
                changes = {"started_at": self._now, "done_at_start": jobs.c.done}
                _update(connection, job, status="running", **changes)
            return row, chunk not in documents.stored_chunks(connection, job)

    def restart(self, row: Any, plan: Plan[Any, Any]) -> None:
        """Drop the chunks that an earlier version stored, and queue all those of `plan`."""
        is_as_read = (jobs.c.id == row.id) & (jobs.c.format_version == row.format_version)
        fresh = {"done": 0, "done_at_start": 0, "attempt": jobs.c.attempt + 1, **queue.layout(plan)}
        query = jobs.update().where(is_as_read, _IS_ACTIVE).returning(jobs)
        chunks = queue.ChunkQueue(self._engine)
        with self._engine.begin() as connection:
            changed = query.values(**fresh, format_version=documents.FORMAT_VERSION)
            if restarted := connection.execute(changed).first():
                documents.drop_chunks(connection, row.id)
                chunks.add(connection, restarted, queue.chunks_of(restarted))

    def read(self, job: str, role: documents.Role) -> list[bytes]:
        with self._engine.connect() as connection:
            return documents.read(connection, job, role)

    def add_chunk(self, job: str, chunk: int, parts: int, json: bytes) -> None:
        content = documents.compress(json)
        # If two workers did the same chunk, the second one's count is rolled back with its row.
        with contextlib.suppress(IntegrityError), self._engine.begin() as connection:
            if _update(connection, job, done=jobs.c.done + parts):
                documents.put(connection, job, "chunk", content, chunk)

    def is_complete(self, job: str) -> bool:
        """Whether only the result is missing."""
        return bool(self.active([job], jobs.c.done == jobs.c.total))

    def succeed(self, job: str, json: bytes) -> None:
        content = documents.compress(json)
        size = jobs.c.stored_bytes + len(content)
        with self._engine.begin() as connection:
            if _update(
                connection, job, status="succeeded", finished_at=self._now, stored_bytes=size
            ):
                documents.put(connection, job, "result", content)
                documents.drop_chunks(connection, job)

    def fail(self, job: str, problem: Problem) -> None:
        with self._engine.begin() as connection:
            _update(connection, job, status="failed", finished_at=self._now, error=encode(problem))

    def active(self, among: Collection[str], *also: sql.ColumnElement[bool]) -> set[str]:
        """The jobs of `among` that have not ended, and that meet the conditions in `also`."""
        query = sql.select(jobs.c.id).where(jobs.c.id.in_(among), _IS_ACTIVE, *also)
        with self._engine.connect() as connection:
            return set(connection.scalars(query))

    def expire(self, seconds: float) -> None:
        """Delete the jobs that ended this long ago."""
        with self._engine.begin() as connection:
            connection.execute(jobs.delete().where(jobs.c.finished_at < self._now - seconds))


def _update(connection: sql.Connection, job: str, **changes: Any) -> bool:
    query = jobs.update().where(jobs.c.id == job, _IS_ACTIVE).values(**changes)
    return bool(connection.execute(query).rowcount)
