"""What users do with their jobs. Asking for another owner's job gives 404."""

import hashlib
import secrets
import time
from collections.abc import Collection
from typing import Any

import sqlalchemy as sql

from rareweak_service.jobs import queue
from rareweak_service.jobs.views import Job, JobPage, JobStatus, job_from_row
from rareweak_service.operations.operation import seed_of
from rareweak_service.operations.registry import OPERATIONS
from rareweak_service.problems import HttpError
from rareweak_service.settings import ApiSettings
from rareweak_service.storage import documents
from rareweak_service.storage.database import Database, require_room
from rareweak_service.storage.tables import ACTIVE, jobs
from rareweak_service.storage.tables import datasets as stored_datasets


class JobService:
    """Submits, lists, cancels, retries and deletes jobs, for the API."""

    def __init__(self, database: Database, settings: ApiSettings) -> None:
        self._database, self._settings = database, settings
        self._queue = queue.ChunkQueue(database.engine)
        self._rows = sql.select(jobs, database.now.label("now"))

    def submit(
        self, owner: str, job: Any, body: bytes, datasets: Collection[str], key: str | None
    ) -> Job:
        """Check a job, and store and queue it in one transaction. `key` makes that idempotent."""
        request_hash = hashlib.sha256(body).hexdigest()
        key = key and hashlib.sha256(key.encode()).hexdigest()
        seed = seed_of(job)
        plan, content = OPERATIONS[job.kind].plan_job(job, seed), documents.compress(body)
        fields = {
            "id": f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}",
            "owner": owner,
            "kind": job.kind,
            "format_version": documents.FORMAT_VERSION,
            "idempotency_key": key or None,
            "request_hash": request_hash,
            "datasets": " ".join(datasets),
            "seed": seed,
            **queue.layout(plan),
            "stored_bytes": len(content),
            "created_at": self._database.now,
        }
        with self._database.exclusively(owner) as connection:
            same_key = self._rows.where(jobs.c.owner == owner, jobs.c.idempotency_key == key)
            if key and (earlier := connection.execute(same_key).first()):
                if earlier.request_hash != request_hash:
                    raise HttpError(422, "This Idempotency-Key was used for another request.")
                return job_from_row(earlier)
            self._require_queue_room(connection, owner)
            _require_datasets(connection, owner, datasets)
            require_room(connection, owner, len(content), self._settings.max_stored_bytes)
            connection.execute(
                jobs.insert().values(**fields, status="queued", done=0, done_at_start=0, attempt=0)
            )
            row = self._find(connection, owner, str(fields["id"]))
            documents.put(connection, row.id, "request", content)
            self._queue.add(connection, row, queue.chunks_of(row))
            return job_from_row(row)

    def get(self, owner: str, job: str) -> Job:
        with self._database.engine.connect() as connection:
            return job_from_row(self._find(connection, owner, job))

    def page(self, owner: str, status: JobStatus | None, after: str | None, limit: int) -> JobPage:
        query = self._rows.where(jobs.c.owner == owner).order_by(jobs.c.id.desc()).limit(limit + 1)
        if status:
            query = query.where(jobs.c.status == status)
        if after:
            query = query.where(jobs.c.id < after)
        with self._database.engine.connect() as connection:
            found = [job_from_row(row) for row in connection.execute(query)]
        return JobPage(found[:limit], found[limit - 1].id if len(found) > limit else None)

    def result(self, owner: str, job: str) -> tuple[str, bytes]:
        """The job's kind, and the JSON of its result."""
        with self._database.engine.connect() as connection:
            row = self._find(connection, owner, job)
            documents.require_readable(row.format_version)
            for json in documents.read(connection, job, "result"):
                return row.kind, json
        error = job_from_row(row).error
        cause = f" {error.detail}" if error else ""
        raise HttpError(409, f"The job has no result: its status is {row.status}.{cause}")

    def request(self, owner: str, job: str) -> bytes:
        """The JSON that was submitted."""
        with self._database.engine.connect() as connection:
            stored = documents.read(connection, job, "request")
            self._find(connection, owner, job)  # after the read, in case it was deleted meanwhile
        return stored[0]

    def cancel(self, owner: str, job: str) -> Job:
        """Stop a job. Its finished chunks are kept, for a retry."""
        with self._database.engine.begin() as connection:
            self._change(
                connection, owner, job, ACTIVE, status="cancelled", finished_at=self._database.now
            )
            row = self._find(connection, owner, job)
        if row.status != "cancelled":
            raise HttpError(409, f"The job has already {row.status}.")
        self._queue.withdraw(row)
        return job_from_row(row)

    def retry(self, owner: str, job: str) -> Job:
        with self._database.exclusively(owner) as connection:
            status = self._find(connection, owner, job).status
            if status not in ("failed", "cancelled"):
                raise HttpError(
                    409, f"Only a failed or cancelled job can be retried; its status is {status}."
                )
            self._require_queue_room(connection, owner)
            fresh = {"error": None, "started_at": None, "finished_at": None, "status": "queued"}
            self._change(connection, owner, job, [status], **fresh, attempt=jobs.c.attempt + 1)
            row = self._find(connection, owner, job)
            missing = set(queue.chunks_of(row)) - documents.stored_chunks(connection, job)
            # If no chunk is missing, running any one again assembles the result.
            self._queue.add(connection, row, sorted(missing) or [0])
            return job_from_row(row)

    def delete(self, owner: str, job: str) -> None:
        """Delete a job with its request and result. If it is running, it stops."""
        with self._database.engine.begin() as connection:
            row = self._find(connection, owner, job)
            connection.execute(jobs.delete().where(jobs.c.id == job))
        self._queue.withdraw(row)

    def counts(self) -> dict[str, int]:
        """The number of jobs in each status, whoever owns them."""
        query = sql.select(jobs.c.status, sql.func.count()).group_by(jobs.c.status)
        with self._database.engine.connect() as connection:
            return {row[0]: row[1] for row in connection.execute(query)}

    def _find(self, connection: sql.Connection, owner: str, job: str) -> Any:
        row = connection.execute(self._rows.where(jobs.c.owner == owner, jobs.c.id == job)).first()
        if row is None:
            raise HttpError(404, "There is no such job.")
        return row

    def _change(
        self, connection: sql.Connection, owner: str, job: str, was: Collection[str], **to: Any
    ) -> None:
        chosen = (jobs.c.owner == owner) & (jobs.c.id == job) & jobs.c.status.in_(was)
        connection.execute(jobs.update().where(chosen).values(**to))

    def _require_queue_room(self, connection: sql.Connection, owner: str) -> None:
        active = sql.select(sql.func.count()).where(
            jobs.c.owner == owner, jobs.c.status.in_(ACTIVE)
        )
        limit = self._settings.max_queued_jobs
        if connection.execute(active).scalar_one() >= limit:
            detail = f"You have {limit} unfinished jobs, which is the limit. Try again later."
            raise HttpError(429, detail, {"Retry-After": "10"})


def _require_datasets(connection: sql.Connection, owner: str, names: Collection[str]) -> None:
    """Check that the datasets still exist. Once the job is stored, they cannot be deleted."""
    own = stored_datasets.c.owner == owner, stored_datasets.c.id.in_(names)
    if names and connection.scalar(sql.select(sql.func.count()).where(*own)) != len(names):
        raise HttpError(404, "A dataset of this job has just been deleted.")
