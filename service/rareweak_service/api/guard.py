"""Who may ask, and how much at once."""

import hashlib
from urllib.parse import urlsplit

from rareweak_service.problems import RefusalError
from rareweak_service.settings import ApiSettings, is_loopback

ANYONE = ""
"""The owner of everything, where there are no keys."""

_BODIES_AT_ONCE = 2  # of the largest size; each takes about ten times its size while it is parsed


def is_protected(path: str) -> bool:
    """Whether a path needs a key, where there are keys."""
    return path.startswith(("/v1", "/metrics"))


class Guard:
    """Checks each request before any of its body is read."""

    def __init__(self, settings: ApiSettings) -> None:
        self._settings = settings
        self._owners = {_digest(key.get_secret_value().encode()) for key in settings.api_keys}
        self._known_hosts: set[bytes] = set()
        self._requests = self._bytes = 0

    def owner(self, path: str, headers: dict[bytes, bytes]) -> str:
        """Whose request this is. An owner is the hash of a key, which is never stored itself."""
        if not self._owners:
            self._require_local(headers)
            return ANYONE
        if not is_protected(path):
            return ANYONE
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        owner = _digest(key.strip())  # comparing hashes takes a time that says nothing of a key
        if scheme.lower() != b"bearer" or owner not in self._owners:
            detail = "Send one of the service's keys, as the header Authorization: Bearer KEY."
            raise RefusalError(401, detail, {"WWW-Authenticate": "Bearer"})
        return owner

    def admit(self, path: str, headers: dict[bytes, bytes]) -> int:
        """Take a place for a POST, and give the bytes that `release` must give back."""
        largest, size = self._settings.max_body_bytes, int(headers.get(b"content-length", 0))
        if path == "/v1/datasets" or size > largest:  # goes to disk, or will be refused
            size = 0
        elif b"content-encoding" in headers or b"transfer-encoding" in headers:
            size = min(100 * size or largest // 16, largest)
        if (
            self._requests >= self._settings.max_requests
            or self._bytes + size > _BODIES_AT_ONCE * largest
        ):
            raise RefusalError(503, "The service is busy. Try again soon.", {"Retry-After": "1"})
        self._requests += 1
        self._bytes += size
        return size

    def release(self, size: int) -> None:
        self._requests -= 1
        self._bytes -= size

    def _require_local(self, headers: dict[bytes, bytes]) -> None:
        """A web page elsewhere can reach loopback through the user's browser; these betray it."""
        host = headers.get(b"host", b"")
        if host not in self._known_hosts:
            if not _is_local(b"//" + host):
                detail = "Without RAREWEAK_API_KEYS, the Host must be localhost or 127.0.0.1."
                raise RefusalError(400, detail)
            self._known_hosts = {host}
        if b"origin" in headers and not _is_local(headers[b"origin"]):
            raise RefusalError(403, "Without RAREWEAK_API_KEYS, other sites' pages are refused.")


def _digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def _is_local(url: bytes) -> bool:
    try:
        return is_loopback(urlsplit(url.decode("latin-1")).hostname or "")
    except ValueError:
        return False
