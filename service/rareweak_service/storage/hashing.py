"""The id of a dataset."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def content_id(paths: Iterable[Path]) -> str:
    """A file's SHA-256. For several, in the order of their suffixes, that of their digests."""
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return (
        digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()
    )
