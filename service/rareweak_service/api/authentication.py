"""API keys, and the checks that protect a service that has none."""

import hashlib
from urllib.parse import urlsplit

from rareweak_service.problems import HttpError
from rareweak_service.settings import ApiSettings, is_loopback

ANONYMOUS = ""
"""The owner of everything, where there are no keys."""


def is_protected(path: str) -> bool:
    """Whether a path needs a key, where there are keys."""
    return path.startswith(("/v1", "/metrics"))


class Authenticator:
    """Finds the owner of each request, or refuses it, before any of its body is read."""

    def __init__(self, settings: ApiSettings) -> None:
        self._owners = {_digest(key.get_secret_value().encode()) for key in settings.api_keys}
        self._known_hosts: set[bytes] = set()

    def owner(self, path: str, headers: dict[bytes, bytes]) -> str:
        """Whose request this is. An owner is the hash of a key, which is never stored itself."""
        if not self._owners:
            self._require_local(headers)
            return ANONYMOUS
        if not is_protected(path):
            return ANONYMOUS
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        owner = _digest(key.strip())  # hashes are compared, so timing reveals nothing of a key
        if scheme.lower() != b"bearer" or owner not in self._owners:
            detail = "Send one of the service's keys, as the header Authorization: Bearer KEY."
            raise HttpError(401, detail, {"WWW-Authenticate": "Bearer"})
        return owner

    def _require_local(self, headers: dict[bytes, bytes]) -> None:
        """Refuse requests that another site's page sends through the user's browser.

        Such a request names that site in Origin or, after DNS rebinding, in Host.
        """
        host = headers.get(b"host", b"")
        if host not in self._known_hosts:
            if not _is_local(b"//" + host):
                detail = "Without RAREWEAK_API_KEYS, the Host must be localhost or 127.0.0.1."
                raise HttpError(400, detail)
            self._known_hosts = {host}
        if b"origin" in headers and not _is_local(headers[b"origin"]):
            raise HttpError(403, "Without RAREWEAK_API_KEYS, other sites' pages are refused.")


def _digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def _is_local(url: bytes) -> bool:
    try:
        return is_loopback(urlsplit(url.decode("latin-1")).hostname or "")
    except ValueError:
        return False
