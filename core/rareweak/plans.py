"""Long work as independent parts, which may be done in any order and on any machine."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, cast

from rareweak import resources
from rareweak.inputs import InputFile

Arguments = ParamSpec("Arguments")
Changed = TypeVar("Changed")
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


@dataclass(frozen=True)
class Task(Generic[Outcome_co]):
    """A plan of one part: work whose arguments have been checked, and that is not divided."""

    seconds: float
    run: Callable[[], Outcome_co]

    @property
    def size(self) -> int:
        return 1

    def part(self, index: int) -> Outcome_co:
        return self.run()

    def finish(self, parts: list[Any]) -> Outcome_co:
        return cast(Outcome_co, parts[0])

    def then(self, change: Callable[[Outcome_co], Changed]) -> "Task[Changed]":
        """The same work, with `change` applied to its result."""
        return Task(self.seconds, lambda: change(self.run()))


def with_inputs(task: Task[Changed], inputs: list[InputFile]) -> Task[Changed]:
    """The same work, with a result that also accounts for these files."""

    def noted(result: Any) -> Any:
        return dataclasses.replace(result, inputs=[*(result.inputs or ()), *inputs])

    return task.then(noted) if inputs else task


class Planned(Protocol[Arguments, Outcome_co]):
    """A function that can also say what a call would cost, without making it."""

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Outcome_co: ...

    def plan(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Task[Outcome_co]:
        """Check the arguments, and give the work that is left."""


def planned(plan: Callable[Arguments, Task[Changed]]) -> Planned[Arguments, Changed]:
    """Make a function that runs the task that `plan` returns, and keeps `plan` as an attribute."""

    @functools.wraps(plan)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Changed:
        return plan(*args, **kwargs).run()

    vars(run)["plan"] = plan
    return cast(Planned[Arguments, Changed], run)
