"""Chunks as DBOS workflows. A chunk's result is kept with its job, and not by DBOS."""

import math
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sql
from dbos import DBOSClient, DBOSPortableJSONSerializer

from rareweak.plans import Plan

APPLICATION = "rareweak"
VERSION = "1"  # DBOS's default is a hash of the source: an upgrade would skip queued chunks
WORKFLOW = "chunk"

QUEUES = {"short": 4, "long": 2}
"""The number of chunks that a worker runs at once from each queue, each of a different job.
Chunks that take long have their own queue, so that they never hold up the short ones."""

_CHUNK_SECONDS = 1.0
_LONG_SECONDS = 10.0
_MAX_CHUNKS = 500


def parts_per_chunk(total: int, seconds_per_part: float) -> int:
    """Enough parts to outweigh the queue's overhead, and few enough that a crash loses little."""
    wanted = math.ceil(_CHUNK_SECONDS / max(seconds_per_part, 1e-6))
    return min(max(wanted, math.ceil(total / _MAX_CHUNKS)), total)


def layout(plan: Plan[Any, Any]) -> dict[str, Any]:
    """The columns of a job that say how it is divided."""
    return {
        "total": plan.size,
        "parts_per_chunk": parts_per_chunk(plan.size, plan.seconds),
        "seconds_per_part": plan.seconds,
    }


def chunks_of(job: Any) -> range:
    """The numbers of a job's chunks."""
    return range(math.ceil(job.total / job.parts_per_chunk))


class ChunkQueue:
    """Puts chunks on the queue, in the transaction that changes their job."""

    def __init__(self, engine: sql.Engine) -> None:
        self.client = DBOSClient(
            system_database_engine=engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )

    def add(self, connection: sql.Connection, job: Any, chunks: Iterable[int]) -> None:
        """Queue these chunks of `job`, which is a row of the table `jobs`."""
        is_long = job.parts_per_chunk * job.seconds_per_part > _LONG_SECONDS
        for chunk in chunks:
            workflow = f"{job.id}/{chunk}/{job.attempt}"
            self._enqueue(connection, workflow, "long" if is_long else "short")

    def requeue(self, connection: sql.Connection, workflow: Any) -> None:
        """Queue again a chunk that was interrupted, by a shutdown or a database outage."""
        self._enqueue(connection, workflow.workflow_id + "+", workflow.queue_name)

    def withdraw(self, job: Any) -> None:
        """Take a job's waiting chunks off the queue. One that is missed does nothing when run."""
        waiting = self.list_workflows(["ENQUEUED"], workflow_id_prefix=f"{job.id}/")
        self.delete([each for each in waiting if each.workflow_id.endswith(f"/{job.attempt}")])

    def list_workflows(self, statuses: list[str], **filters: Any) -> list[Any]:
        """The workflows in these states."""
        return self.client.list_workflows(
            status=statuses, load_input=False, load_output=False, **filters
        )

    def delete(self, workflows: list[Any]) -> None:
        if workflows:
            self.client.delete_workflows([workflow.workflow_id for workflow in workflows])

    def _enqueue(self, connection: sql.Connection, workflow: str, queue: str) -> None:
        job, chunk, _attempt = workflow.split("/")
        self.client.enqueue_in_transaction(
            connection,
            {
                "workflow_name": WORKFLOW,
                "workflow_id": workflow,
                "queue_name": queue,
                "queue_partition_key": job,
                "app_version": VERSION,
            },
            job,
            int(chunk),
        )
