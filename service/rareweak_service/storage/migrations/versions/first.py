"""Jobs, their documents, executors and datasets."""

from typing import Any

import sqlalchemy as sql
from alembic import op

revision = "1"
down_revision = None


def _required(kind: Any, names: str) -> list[sql.Column[Any]]:
    return [sql.Column(name, kind, nullable=False) for name in names.split()]


def upgrade() -> None:
    op.create_table(
        "jobs",
        *_required(sql.Text, "id owner kind status request_hash datasets"),
        *_required(sql.Integer, "format_version total done done_at_start parts_per_chunk attempt"),
        *_required(sql.BigInteger, "seed stored_bytes"),
        *_required(sql.Double, "seconds_per_part created_at"),
        sql.Column("idempotency_key", sql.Text),
        sql.Column("started_at", sql.Double),
        sql.Column("finished_at", sql.Double),
        sql.Column("error", sql.LargeBinary),
        sql.PrimaryKeyConstraint("id"),
        sql.UniqueConstraint("owner", "idempotency_key", name="jobs_once"),
    )
    op.create_index("jobs_by_owner", "jobs", ["owner", "id"])
    op.create_index("jobs_by_end", "jobs", ["finished_at"])
    op.create_table(
        "documents",
        *_required(sql.Text, "job role"),
        *_required(sql.Integer, "number"),
        *_required(sql.LargeBinary, "content"),
        sql.PrimaryKeyConstraint("job", "role", "number"),
        sql.ForeignKeyConstraint(["job"], ["jobs.id"], ondelete="CASCADE"),
    )
    op.create_table(
        "executors",
        *_required(sql.Text, "id"),
        *_required(sql.Double, "seen_at"),
        sql.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "datasets",
        *_required(sql.Text, "owner id"),
        *_required(sql.Integer, "format_version"),
        *_required(sql.BigInteger, "stored_bytes"),
        *_required(sql.Double, "created_at"),
        *_required(sql.LargeBinary, "description"),
        sql.PrimaryKeyConstraint("owner", "id"),
    )
