"""A bare HTTP client, since a full one would be the slowest part of a quick request."""

import asyncio
import re


def request_bytes(path: str, body: bytes | None = None) -> bytes:
    """A GET, or a POST of JSON."""
    if body is None:
        return b"GET %s HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n" % path.encode()
    return (
        b"POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        b"Content-Length: %d\r\n\r\n%s" % (path.encode(), len(body), body)
    )


async def exchange(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, request: bytes
) -> int:
    """Send a request, read its answer, and give the status."""
    writer.write(request)
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"content-length: (\d+)", head)
    if not length:
        raise RuntimeError(head)
    await reader.readexactly(int(length[1]))
    return int(head[9:12])


def repeat(port: int, request: bytes, times: int, connections: int = 1) -> None:
    """Send one request again and again to a service on loopback."""

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for _ in range(times // connections):
            if (status := await exchange(reader, writer, request)) != 200:
                raise RuntimeError(status)
        writer.close()

    async def together() -> None:
        await asyncio.gather(*(connection() for _ in range(connections)))

    asyncio.run(together())
