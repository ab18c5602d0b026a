"""Opening SQLite or PostgreSQL. All that differs between the two is here."""

import contextlib
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sql
import tenacity
from alembic import command
from alembic.config import Config
from dbos import DBOS
from filelock import FileLock
from sqlalchemy.exc import InterfaceError, OperationalError

from rareweak_service import logs
from rareweak_service.problems import HttpError
from rareweak_service.settings import Settings
from rareweak_service.storage.tables import datasets, jobs

UNAVAILABLE = (OperationalError, InterfaceError, sql.exc.TimeoutError)
"""The errors of a database that may answer again later."""

_START_SECONDS = 30


class Database:
    """An SQLAlchemy engine, with SQL for its current time (`now`) and a way to take locks."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.data_dir
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self.is_shared = settings.database_url is not None
        if settings.database_url:
            self.engine = _postgresql(settings.database_url.get_secret_value())
            now = "extract(epoch from clock_timestamp())::float8"
        else:
            self.engine = _sqlite(self.folder / "rareweak.sqlite")
            now = "((julianday('now') - 2440587.5) * 86400)"
        self.now = sql.literal_column(now, sql.Double)

    @contextlib.contextmanager
    def exclusively(self, subject: str) -> Iterator[sql.Connection]:
        """A transaction that holds the lock named `subject`. SQLite has one lock for all names."""
        with self.engine.begin() as connection:
            if self.is_shared:
                lock = sql.func.pg_advisory_xact_lock(zlib.crc32(subject.encode()))
                connection.execute(sql.select(lock))
            else:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def migrate_when_up(self) -> None:
        """Wait for the database, and migrate its schema. Several processes may do so at once."""
        for attempt in tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(UNAVAILABLE),
            stop=tenacity.stop_after_delay(_START_SECONDS),
            wait=tenacity.wait_fixed(1),
            before_sleep=lambda _state: logs.event("waiting for the database", "warning"),
            reraise=True,
        ):
            with attempt:
                self._migrate()

    def _migrate(self) -> None:
        config = Config()
        folder = str(Path(__file__).with_name("migrations"))
        config.set_main_option("script_location", folder.replace("%", "%%"))
        with FileLock(self.folder / "migration.lock"):
            with self.exclusively("migration") as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
            url = self.engine.url
            DBOS.migrate(
                url.render_as_string(False) if self.is_shared else f"sqlite:///{url.database}"
            )

    def check(self) -> None:
        """Raise if it does not answer."""
        with self.engine.connect() as connection:
            connection.execute(sql.select(1))


def as_datetime(seconds: float) -> datetime:
    """A stored time, which is in seconds since 1970."""
    return datetime.fromtimestamp(round(seconds, 3), UTC)


def require_room(connection: sql.Connection, owner: str, more: int, limit: int) -> None:
    """Refuse to store `more` bytes if that would take `owner` past `limit`."""
    used = sum(
        connection.scalar(sql.select(sql.func.sum(t.c.stored_bytes)).where(t.c.owner == owner)) or 0
        for t in (jobs, datasets)
    )
    if used + more > limit:
        raise HttpError(
            413,
            f"Your jobs and datasets take {used} bytes; {more} more would pass the limit of "
            f"{limit}. Delete some.",
        )


def _postgresql(url: str) -> sql.Engine:
    return sql.create_engine(
        sql.make_url(url)
        .set(drivername="postgresql+psycopg")
        .update_query_dict({"client_encoding": "utf8"}),
        connect_args={"connect_timeout": 5, "tcp_user_timeout": 30_000},
        pool_pre_ping=True,
        hide_parameters=True,
    )


def _sqlite(path: Path) -> sql.Engine:
    engine = sql.create_engine(
        sql.URL.create("sqlite", database=str(path.resolve())),
        connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"},
        hide_parameters=True,
    )

    @sql.event.listens_for(engine, "connect")
    def set_up(connection: Any, _record: object) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA foreign_keys=ON;")

    return engine
