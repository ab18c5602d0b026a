"""Finding one operation. The registry imports them all, which takes longer than a small test."""

from rareweak_service.operations import genomics
from rareweak_service.operations.operation import Operation


def operation_named(name: str) -> Operation:
    """Raises `KeyError` if there is none."""
    for operation in genomics.TESTS:
        if operation.name == name:
            return operation
    from rareweak_service.operations.registry import OPERATIONS  # noqa: PLC0415

    return OPERATIONS[name]
