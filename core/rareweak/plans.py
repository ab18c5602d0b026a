"""Long work as independent parts, which may be done in any order and on any machine."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from rareweak import resources

Part = TypeVar("Part")
Outcome_co = TypeVar("Outcome_co", covariant=True)


class Plan(Protocol[Part, Outcome_co]):
    """Checked work. The same arguments and seed always give the same plan and the same parts."""

    @property
    def size(self) -> int:
        """The number of parts."""

    @property
    def seconds(self) -> float:
        """The rough cost of one part on one core."""

    def part(self, index: int) -> Part: ...

    def finish(self, parts: list[Part]) -> Outcome_co:
        """The result, from every part in order."""


def complete(plan: Plan[Part, Outcome_co], argument: str) -> Outcome_co:
    """Do it all here and now. `argument` is what to lower if that would take too long."""
    resources.require_time(plan.size * plan.seconds, argument)
    return carry_out(plan, lambda: None)


def carry_out(plan: Plan[Part, Outcome_co], advance: Callable[[], object]) -> Outcome_co:
    """Do it however long it takes, and call `advance` after each part."""

    def part(index: int) -> Part:
        done = plan.part(index)
        advance()
        return done

    return plan.finish(resources.in_parallel(part, range(plan.size)))
