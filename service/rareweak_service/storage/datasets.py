"""Uploaded files: a row in the database, and the files themselves behind fsspec."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import fsspec
import sqlalchemy as sql
from filelock import FileLock
from fsspec.implementations.local import LocalFileSystem
from pydantic import WithJsonSchema

from rareweak import InputError
from rareweak.io import Contents, Dataset
from rareweak.io.formats import table
from rareweak.io.registry import FORMATS, format_named, identify
from rareweak_service.encoding import encode
from rareweak_service.problems import HttpError
from rareweak_service.schemas.parsing import adapter
from rareweak_service.settings import Settings
from rareweak_service.storage import documents
from rareweak_service.storage.database import Database, as_datetime, require_room
from rareweak_service.storage.hashing import content_id
from rareweak_service.storage.tables import ACTIVE, datasets, jobs

_ABANDONED_SECONDS = 86400
_KNOWN_FORMATS = WithJsonSchema({"enum": [each.name for each in FORMATS], "type": "string"})


@dataclass(frozen=True, kw_only=True)
class StoredDataset(Contents):
    """An uploaded dataset. A request names it as `{"dataset": id}`."""

    format: Annotated[str, _KNOWN_FORMATS] = field(kw_only=False)  # so that it stays first
    id: str
    """The hash of its content."""
    bytes: int
    created_at: datetime


@dataclass(frozen=True)
class DatasetPage:
    """Datasets, by id, without their names."""

    datasets: list[StoredDataset]
    next: str | None = None
    """Give this as `after` for the next page. It is left out of the last."""


class DatasetStore:
    """To an owner, the datasets of others do not exist. Each has its own copy of a file."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._limit = database, settings.max_unpacked_bytes
        self._local = settings.data_dir.resolve()
        if settings.storage_url:
            self._files, self._root = fsspec.url_to_fs(settings.storage_url.get_secret_value())
        else:
            self._files, self._root = LocalFileSystem(), str(self._local / "datasets")
        for folder in ("uploads", "copies"):
            (self._local / folder).mkdir(exist_ok=True)

    @contextlib.contextmanager
    def upload_folder(self) -> Iterator[Path]:
        """On the same disk as the rest, and gone afterwards."""
        with tempfile.TemporaryDirectory(dir=self._local / "uploads") as folder:
            yield Path(folder)

    def require_room(self, owner: str, size: int, limit: int) -> None:
        with self._database.engine.connect() as connection:
            require_room(connection, owner, size, limit)

    def add(self, owner: str, uploaded: Mapping[str, Path], limit: int) -> StoredDataset:
        """Check files, given by their users' names for them, and keep them."""
        try:
            found, files = identify(uploaded)
            name = content_id(files[part] for part in sorted(files))
            size = sum(path.stat().st_size for path in files.values())
            contents = Dataset(
                found, files, files[min(files)].with_suffix(".copy"), self._limit
            ).contents()
        except InputError as error:
            raise InputError(f"The upload cannot be read: {error}") from None
        own = _of(owner, name)
        with self._database.engine.connect() as connection:
            is_new = connection.execute(datasets.select().where(own)).first() is None
        if is_new:
            self.require_room(owner, size, limit)
            self._put(owner, name, files)
        fields = {"description": encode(contents), "format_version": documents.FORMAT_VERSION}
        with self._database.exclusively(owner) as connection:
            if not connection.execute(datasets.update().where(own).values(**fields)).rowcount:
                row = {"owner": owner, "id": name, "stored_bytes": size, **fields}
                connection.execute(datasets.insert().values(**row, created_at=self._database.now))
        return self.get(owner, name)

    def get(self, owner: str, name: str) -> StoredDataset:
        with self._database.engine.connect() as connection:
            row = connection.execute(datasets.select().where(_of(owner, name))).first()
        if row is None:
            raise HttpError(404, f"There is no dataset {name}.")
        documents.require_readable(row.format_version)
        return _view(row)

    def page(self, owner: str, after: str, limit: int) -> DatasetPage:
        query = datasets.select().where(datasets.c.owner == owner, datasets.c.id > after)
        with self._database.engine.connect() as connection:
            rows = connection.execute(query.order_by(datasets.c.id).limit(limit + 1))
            found = [_view(row, row_names=None, column_names=None) for row in rows]
        return DatasetPage(found[:limit], found[limit - 1].id if len(found) > limit else None)

    def delete(self, owner: str, name: str) -> None:
        self.get(owner, name)
        users = sql.select(jobs.c.id).where(
            jobs.c.owner == owner, jobs.c.status.in_(ACTIVE), jobs.c.datasets.contains(name)
        )
        with self._database.exclusively(owner) as connection:
            if job := connection.scalar(users):
                raise HttpError(409, f"Job {job} still needs it. Cancel that, or let it end.")
            connection.execute(datasets.delete().where(_of(owner, name)))
        with contextlib.suppress(FileNotFoundError):
            self._files.rm(f"{self._root}/{_folder(owner, name)}", recursive=True)
        self.sweep()

    def open(self, owner: str, name: str) -> Dataset:
        """On this machine's disk, where it is copied if the storage is elsewhere."""
        stored, folder = self.get(owner, name), _folder(owner, name)
        file_format = format_named(stored.format)
        if stored.format == table.FORMAT.name and stored.has_header is None:
            file_format = table.TABLE_OR_FAM  # it was stored before `has_header` and `fam` were
        copies, source = self._local / "copies" / folder, f"{self._root}/{folder}"
        home = Path(source) if isinstance(self._files, LocalFileSystem) else copies
        files: dict[str, Path] = {}
        try:
            for part in sorted(file_format.parts, key=file_format.optional.__contains__):
                is_whole = sum(path.stat().st_size for path in files.values()) == stored.bytes
                if part in file_format.optional and is_whole:
                    break
                files[part] = home / part
                if not (home / part).exists():
                    self._fetch(f"{source}/{part}", home / part)
        except FileNotFoundError:
            detail = f"This machine cannot see the files of dataset {name}."
            raise HttpError(409, f"{detail} Do all share RAREWEAK_STORAGE_URL?") from None
        return Dataset(file_format, files, copies, self._limit, has_name=False)

    def sweep(self) -> None:
        """Remove this machine's copies of deleted datasets, and uploads that a crash left."""
        if copies := list((self._local / "copies").iterdir()):
            with self._database.engine.connect() as connection:
                rows = connection.execute(sql.select(datasets.c.owner, datasets.c.id))
                kept = {_folder(*row) for row in rows}
            for folder in copies:
                if folder.name not in kept:
                    shutil.rmtree(folder, ignore_errors=True)
        for folder in (self._local / "uploads").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)

    def _put(self, owner: str, name: str, files: Mapping[str, Path]) -> None:
        folder = f"{self._root}/{_folder(owner, name)}"
        self._files.makedirs(folder, exist_ok=True)
        for part, path in files.items():
            if isinstance(self._files, LocalFileSystem):
                with path.open("rb") as file:
                    os.fsync(file.fileno())  # before the database says that it is there
                shutil.move(path, f"{folder}/{part}")
            else:
                self._files.put_file(str(path), f"{folder}/{part}")

    def _fetch(self, source: str, target: Path) -> None:
        if isinstance(self._files, LocalFileSystem):
            raise FileNotFoundError
        target.parent.mkdir(exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                self._files.get_file(source, str(target.with_suffix(".part")))
                target.with_suffix(".part").rename(target)


class OwnedDatasets:
    """One request's way to its owner's datasets. It notes which were asked for."""

    def __init__(self, store: DatasetStore, owner: str) -> None:
        self._store, self._owner = store, owner
        self.used: set[str] = set()

    def __call__(self, name: str) -> Dataset:
        self.used.add(name)
        return self._store.open(self._owner, name)


def _of(owner: str, name: str) -> sql.ColumnElement[bool]:
    return (datasets.c.owner == owner) & (datasets.c.id == name)


def _folder(owner: str, name: str) -> str:
    return f"{owner[:32]}-{name}" if owner else name


def _view(row: Any, **changes: None) -> StoredDataset:
    contents = vars(adapter(Contents).validate_json(row.description)) | changes
    return StoredDataset(
        **contents, id=row.id, bytes=row.stored_bytes, created_at=as_datetime(row.created_at)
    )
