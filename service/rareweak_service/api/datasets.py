"""Routes under /v1/datasets."""

import asyncio
import contextlib
import os
from pathlib import Path
from typing import Annotated, Any

import fastapi
from fastapi import Depends, Query, Request, Response
from python_multipart import create_form_parser
from python_multipart.exceptions import FormParserError

from rareweak import InputError
from rareweak.io.registry import FORMATS, not_one_dataset
from rareweak_service.api import bodies
from rareweak_service.api.problems import documented
from rareweak_service.api.threads import run_in_thread, stop_on_disconnect
from rareweak_service.api.transport import Owner, json_response, json_router, with_field_docs
from rareweak_service.problems import HttpError
from rareweak_service.storage.datasets import DatasetPage, DatasetStore, StoredDataset

router = json_router("datasets")

_BINARY = {"type": "string", "format": "binary"}
_UPLOAD = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _BINARY, "example": "id,z\nrs1,0.4\nrs2,-3.1\n"},
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "properties": {"file": {"type": "array", "items": _BINARY}},
            }
        },
    },
}


async def _store(request: Request) -> DatasetStore:
    store: DatasetStore = request.app.state.datasets
    return store


async def _dataset_id(id: Annotated[str, fastapi.Path(description="The dataset's id.")]) -> str:
    if not (id.isascii() and id.isalnum() and len(id) == 64):
        raise HttpError(404, "There is no such dataset.")
    return id


Store = Annotated[DatasetStore, Depends(_store)]
DatasetId = Annotated[str, Depends(_dataset_id)]


@router.post(
    "",
    operation_id="upload_dataset",
    status_code=201,
    response_model=with_field_docs(StoredDataset),
    openapi_extra={"requestBody": _UPLOAD},
)
async def upload(
    store: Store,
    owner: Owner,
    request: Request,
    name: Annotated[str, Query(description="Of a bare file; .gmt and .bed need theirs.")] = "",
) -> Response:
    """Store a file, sent bare or in a form, and give the id by which requests can name it.

    These go together in one form: .bed, .bim and .fam; .pgen, .pvar (or .pvar.zst) and .psam;
    .bgen and .sample.
    """
    settings, size = request.app.state.settings, bodies.declared_size(request)
    limit = min(settings.max_dataset_bytes, settings.max_stored_bytes)
    if size > settings.max_body_bytes and size <= limit:  # worth refusing before it arrives
        await asyncio.to_thread(store.require_room, owner, size, settings.max_stored_bytes)
    with store.upload_folder() as folder:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            files = await _form_files(request, folder, limit)
        else:
            files = {name: folder / "bare"}
            with files[name].open("wb") as file:
                async for piece in bodies.stream(request, limit):
                    file.write(piece)
                    await asyncio.sleep(0)  # decompression alone would never let others in
        stop_on_disconnect(request)
        stored = await run_in_thread(lambda: store.add(owner, files, settings.max_stored_bytes))
    return json_response(stored, 201, f"/v1/datasets/{stored.id}")


async def _form_files(request: Request, folder: Path, limit: int) -> dict[str, Path]:
    files: dict[str, Path] = {}

    def keep(file: Any) -> None:
        name = file.file_name.decode(errors="replace")
        if name in files or len(files) == max(len(each.parts) for each in FORMATS):
            raise InputError(f"The upload cannot be read: {not_one_dataset()}")
        if file.in_memory:
            file.flush_to_disk()
        file.file_object.flush()
        files[name] = Path(os.fsdecode(file.actual_file_name))
        opened.callback(file.close)

    config = {"UPLOAD_DIR": str(folder), "UPLOAD_DELETE_TMP": False, "MAX_MEMORY_FILE_SIZE": 0}
    headers = {"Content-Type": request.headers["content-type"].encode("latin-1")}
    with contextlib.ExitStack() as opened:
        try:
            parser = create_form_parser(headers, None, keep, config=config)
            async for piece in bodies.stream(request, limit):
                parser.write(piece)
                await asyncio.sleep(0)
            parser.finalize()
        except FormParserError:
            raise InputError("The body is not the form that its Content-Type describes.") from None
    if not files:
        raise InputError("The form holds no whole file.")
    return files


@router.get("", operation_id="list_datasets", response_model=with_field_docs(DatasetPage))
def page(
    store: Store,
    owner: Owner,
    after: Annotated[str, Query(pattern="^[0-9a-f]*$", description="The last page's `next`.")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    """List your datasets."""
    return json_response(store.page(owner, after, limit))


@router.get("/{id}", operation_id="get_dataset", response_model=StoredDataset)
def get(store: Store, owner: Owner, name: DatasetId) -> Response:
    """Give a dataset's format, its shape and its first names."""
    return json_response(store.get(owner, name))


@router.delete("/{id}", operation_id="delete_dataset", status_code=204, responses=documented(409))
def delete(store: Store, owner: Owner, name: DatasetId) -> None:
    """Delete a dataset, unless an unfinished job needs it."""
    store.delete(owner, name)
