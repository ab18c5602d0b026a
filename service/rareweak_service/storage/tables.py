"""Today's schema. A change here needs a migration; a test compares the two."""

import sqlalchemy as sql
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, LargeBinary, Table, Text

ACTIVE = ("queued", "running")
"""The statuses of a job that has not ended."""

metadata = sql.MetaData()

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),  # sorts by age
    Column("owner", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("format_version", Integer, nullable=False),
    Column("idempotency_key", Text),
    Column("request_hash", Text, nullable=False),
    Column("datasets", Text, nullable=False),  # the ids that it reads, with spaces between
    Column("seed", BigInteger, nullable=False),
    Column("total", Integer, nullable=False),
    Column("done", Integer, nullable=False),
    Column("parts_per_chunk", Integer, nullable=False),
    Column("seconds_per_part", Double, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("stored_bytes", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),  # seconds since 1970, by the database's clock
    Column("started_at", Double),
    Column("done_at_start", Integer, nullable=False),
    Column("finished_at", Double),
    Column("error", LargeBinary),
    sql.UniqueConstraint("owner", "idempotency_key", name="jobs_once"),
    sql.Index("jobs_by_owner", "owner", "id"),
    sql.Index("jobs_by_end", "finished_at"),
)

# Compressed JSON, apart from the row that changes with every chunk.
documents = Table(
    "documents",
    metadata,
    Column("job", Text, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("role", Text, primary_key=True),  # request, chunk or result
    Column("number", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

executors = Table(
    "executors",
    metadata,
    Column("id", Text, primary_key=True),
    Column("seen_at", Double, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("format_version", Integer, nullable=False),
    Column("stored_bytes", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("description", LargeBinary, nullable=False),
)
