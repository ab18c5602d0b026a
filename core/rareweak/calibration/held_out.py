"""A null that is a sample of real data sets, which the observed one is ranked among."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from rareweak.arrays import Floats
from rareweak.calibration.null import Draws, ExactTails, SamplerInfo, TestSpec
from rareweak.calibration.seeds import SeedSequence


@dataclass(frozen=True)
class HeldOutNull:
    """The number of its rows sets the floor, and nothing is simulated past it."""

    depends_on_data: ClassVar[bool] = False
    seconds_per_draw: ClassVar[float] = 0.0

    key: Hashable
    assumes: str
    measure: Callable[[Any], Floats]
    table: Floats

    def statistics(self, data: Any) -> Floats:
        return self.measure(data)

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        return ExactTails()

    def draws(self, counts: Sequence[int], seeds: SeedSequence, given: Any) -> Iterator[Draws]:
        yield Draws(self.table, SamplerInfo("held_out", "held_out", certified=True))

    def markov_kernel(self, spec: TestSpec) -> None:
        return None
