"""What every container has."""

from __future__ import annotations

from dataclasses import dataclass, field

from rareweak.data.origin import Origin
from rareweak.errors import InputError
from rareweak.lazy import pl

NO_LIMIT = 2**60


@dataclass(frozen=True, eq=False)
class Container:
    """Data with their ids. It has no arithmetic, since a result would lose them."""

    origin: Origin | None = field(default=None, kw_only=True, repr=False)

    def __sizeof__(self) -> int:
        """The bytes that polars holds, which the cache cannot see for itself."""
        parts = vars(self).values()
        return sum(int(part.estimated_size()) for part in parts if hasattr(part, "estimated_size"))

    def _check_ids(self, name: str, count: int) -> None:
        """Turn the ids in the attribute `name` into a series, and require `count` of them."""
        ids = getattr(self, name)
        if ids is None:
            return
        if not isinstance(ids, pl.Series):
            object.__setattr__(self, name, pl.Series([str(each) for each in ids], dtype=pl.String))
        if len(ids) != count:
            raise InputError(f"{name} has {len(ids)} entries, where {count} are needed.")


def require_size(size: float, limit: int) -> None:
    """Refuse what would take more than `limit` bytes of memory."""
    if size > limit:
        raise InputError(f"unpacked, it is larger than the limit of {limit} bytes.")
