"""The stored JSON of a job: its request, its finished chunks and its result."""

import zlib
from typing import Literal, TypeAlias

import sqlalchemy as sql

from rareweak_service.problems import HttpError
from rareweak_service.storage.tables import documents

FORMAT_VERSION = 2
"""Version 2 changed the parts of a scan. All else that version 1 stored is read as it is."""

Role: TypeAlias = Literal["request", "chunk", "result"]


def compress(json: bytes) -> bytes:
    """The form in which a document is stored."""
    return zlib.compress(json, 1)


def put(connection: sql.Connection, job: str, role: Role, content: bytes, number: int = 0) -> None:
    """Store content that `compress` has made."""
    connection.execute(
        documents.insert(), {"job": job, "role": role, "number": number, "content": content}
    )


def read(connection: sql.Connection, job: str, role: Role) -> list[bytes]:
    """The JSON of each document in that role, in order."""
    query = sql.select(documents.c.content).where(_of(job, role)).order_by(documents.c.number)
    return [zlib.decompress(content) for content in connection.scalars(query)]


def stored_chunks(connection: sql.Connection, job: str) -> set[int]:
    """The numbers of the chunks that are done."""
    return set(connection.scalars(sql.select(documents.c.number).where(_of(job, "chunk"))))


def drop_chunks(connection: sql.Connection, job: str) -> None:
    """Delete a job's chunks."""
    connection.execute(documents.delete().where(_of(job, "chunk")))


def require_readable(format_version: int) -> None:
    """Refuse what a later version stored, rather than misread it."""
    if format_version > FORMAT_VERSION:
        raise HttpError(409, f"This was stored in format {format_version}; upgrade rareweak.")


def _of(job: str, role: Role) -> sql.ColumnElement[bool]:
    return (documents.c.job == job) & (documents.c.role == role)
