"""Admission control: a bound on the requests, and the bytes of their bodies, in progress."""

from rareweak_service.problems import HttpError
from rareweak_service.settings import ApiSettings

_LARGEST_BODIES_AT_ONCE = 2  # parsing takes about ten times a body's size in memory
_ASSUMED_COMPRESSION_RATIO = 100


class AdmissionController:
    """Answers 503 to a POST that would overload this process, before its body is read."""

    def __init__(self, settings: ApiSettings) -> None:
        self._settings = settings
        self._requests = self._bytes = 0

    def acquire(self, path: str, headers: dict[bytes, bytes]) -> int:
        """Admit a request. Gives the bytes reserved for it, which `release` must be passed."""
        largest, size = self._settings.max_body_bytes, int(headers.get(b"content-length", 0))
        if path == "/v1/datasets" or size > largest:  # written to disk, or refused unread
            size = 0
        elif b"content-encoding" in headers or b"transfer-encoding" in headers:
            # The true size is not known until the body has been read, so this is an estimate.
            size = min(_ASSUMED_COMPRESSION_RATIO * size or largest // 16, largest)
        if (
            self._requests >= self._settings.max_requests
            or self._bytes + size > _LARGEST_BODIES_AT_ONCE * largest
        ):
            raise HttpError(503, "The service is busy. Try again soon.", {"Retry-After": "1"})
        self._requests += 1
        self._bytes += size
        return size

    def release(self, size: int) -> None:
        self._requests -= 1
        self._bytes -= size
