"""Reading a request's body, within its limit."""

import io
import zlib
from collections.abc import AsyncIterator

from fastapi import Request

from rareweak import InputError
from rareweak_service.problems import HttpError

_DECOMPRESSED_BLOCK_BYTES = 2**20


def declared_size(request: Request) -> int:
    """The Content-Length, or 0 if there is none."""
    return int(request.headers.get("content-length", 0))


async def stream(request: Request, limit: int) -> AsyncIterator[bytes]:
    """The body as it arrives, decompressed, up to `limit` bytes."""
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise HttpError(415, "The only Content-Encoding that is read is gzip.")
    size = 0
    if declared_size(request) <= limit:
        async for piece in _decompress(request) if encoding == "gzip" else request.stream():
            size += len(piece)
            if size > limit:
                break
            yield piece
        else:
            return
    raise HttpError(413, f"The body is larger than the limit of {limit} bytes.")


async def read(request: Request, limit: int) -> bytes:
    """The whole body, decompressed, up to `limit` bytes."""
    body = io.BytesIO()  # unlike a bytearray, it becomes bytes without a copy
    async for piece in stream(request, limit):
        body.write(piece)
    return body.getvalue()


async def _decompress(request: Request) -> AsyncIterator[bytes]:
    member = zlib.decompressobj(wbits=31)
    async for arrived in request.stream():
        rest = arrived
        while rest:
            if member.eof:  # a gzip stream may hold several members
                member = zlib.decompressobj(wbits=31)
            try:
                yield member.decompress(rest, _DECOMPRESSED_BLOCK_BYTES)
            except zlib.error:
                raise InputError("The body is not gzip, as its Content-Encoding says.") from None
            rest = member.unused_data if member.eof else member.unconsumed_tail
    if not member.eof:
        raise InputError("The gzip body is cut short.")
