"""What defines a family of sparse mixtures, for tests, boundaries and power alike.

Under the null, n observations follow P. Under the alternative they follow (1 - eps) P + eps Q, with
eps = n^-beta. A family is a frozen dataclass of its parameters. All are optional, and each use
asks only for those that its answer depends on.
"""

import abc
import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, NoReturn, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks
from rareweak.arrays import Floats
from rareweak.errors import InputError, invalid, within
from rareweak.mixtures.log_ratio import LogRatioLaw
from rareweak.statistics.observations import ScoredObservations

VectorParameter: TypeAlias = Annotated[ArrayLike, "vector"]
MatrixParameter: TypeAlias = Annotated[ArrayLike, "matrix"]

Regime: TypeAlias = Literal["moderate_deviations", "extreme_values", "single_signal"]

WEAKEST = 1e-12
MAX_EXPONENT = 100.0
MAX_PARAMETER = 1e6
MAX_VALUE = 1e100
MAX_COORDINATE = 1e6


class AsymptoticBoundary(NamedTuple):
    """The detection boundary as n grows, and which case of its formula applies."""

    beta_star: float
    regime: Regime
    convex: bool = True
    """Whether the rate function is convex."""
    tail_condition: bool = True
    """Whether Kotekal's tail condition holds: a moment of L past the first is a power of n."""


class RateFunction(NamedTuple):
    """The rate function I: log L / log n is near t with null probability n^-I(t)."""

    rate: Callable[[Floats], Floats]
    """I at an array of t. It is infinite where log L / log n never is."""
    landmarks: tuple[float, ...] = ()
    """Points that a grid must include: isolated ones, and the ends of where I is finite."""


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Family(abc.ABC):
    """The base class of the mixture families: a null distribution P and a signal distribution Q.

    Use one of its subclasses, such as `Normal` or `PValues`. A family's parameters are keywords,
    and each use asks only for those that its answer depends on. L is the likelihood ratio of Q to
    P.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 1.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> family = mixtures.Normal(r=0.3)
    >>> isinstance(family, mixtures.Family), family.kind
    (True, 'normal')
    """

    kind: ClassVar[str]
    ndim: ClassVar[int] = 1
    """1 if an observation is a number, so that data are `values`; 2 if they are `rows`."""
    default_statistics: ClassVar[tuple[str, ...]] = (
        "hc_star",
        "hc",
        "berk_jones",
        "min_p",
        "cauchy",
    )
    strength: ClassVar[str] = "r"
    """The parameter that curves, inverses and power grids vary, from 0 to `strongest`."""
    strongest: ClassVar[float] = MAX_EXPONENT
    natural_parameters: ClassVar[Mapping[str, tuple[str, Callable[[float], float]]]] = {}
    """Parameters such as `mean`, which may be given in place of an exponent such as `r`.

    Each maps to the exponent's name, and to a function that turns it into exponent * log n.
    """

    @abc.abstractmethod
    def score(self, data: ArrayLike) -> ScoredObservations:
        """Turn each observation into its p-value: P(L(Y) >= L(observation)), for Y from P."""

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        """Draw `count` observations of a study of size n: from Q if `signal`, and else from P."""
        self._unsupported("cannot be sampled, since it does not say what its signal is")

    def rate_function(self) -> RateFunction:
        """The large-deviations rate function of log L / log n under P."""
        self._unsupported("has no rate function, since it does not say how its signal grows with n")

    def limit(self) -> AsymptoticBoundary | None:
        """The detection boundary as n grows, or None for a family that does not change with n."""
        self._unsupported("has no boundary, since it does not say what its signal is")

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        """The distribution of log L under P and under Q, in a study of n observations."""
        self._unsupported("has no boundary, since it does not say what its signal is")

    def note_on_defaults(self) -> str:
        """A sentence on what `log_ratio_law` assumes for parameters that were left out."""
        return ""

    def in_exponents(self, n: float) -> Self:
        """The same family at n, with any natural parameter turned into its exponent."""
        changes: dict[str, float | None] = {}
        for natural, (exponent, times_log_n) in self.natural_parameters.items():
            if getattr(self, natural) is not None:
                changes |= {
                    natural: None,
                    exponent: times_log_n(getattr(self, natural)) / math.log(n),
                }
        return within("family", lambda: dataclasses.replace(self, **changes)) if changes else self

    def with_strength(self, value: float) -> Self:
        """The same family with another value of its `strength` parameter."""
        if not hasattr(self, self.strength):
            self._unsupported("has no strength to vary")
        replaced = {
            natural: None
            for natural, (exponent, _) in self.natural_parameters.items()
            if exponent == self.strength
        }
        changes: dict[str, float | None] = {**replaced, self.strength: value}
        return dataclasses.replace(self, **changes)

    def _unsupported(self, reason: str) -> NoReturn:
        raise InputError(f"The {self.kind} family {reason}.", ("family", "kind"))

    def _required(self, name: str) -> Any:
        """The value of a parameter that this use cannot do without."""
        value = getattr(self, name)
        if value is None:
            raise invalid(("family", name), f"is needed for this use of the {self.kind} family.")
        return value

    def _check(self, name: str, check: Callable[..., Any], *arguments: Any) -> None:
        """Replace a parameter, if it was given, by its checked form."""
        if getattr(self, name) is not None:
            object.__setattr__(self, name, check(getattr(self, name), name, *arguments))

    def _at_most_one(self, first: str, second: str) -> None:
        if getattr(self, first) is not None and getattr(self, second) is not None:
            raise invalid((second,), f"and {first} say the same thing; give only one.")

    def _natural_value(
        self, exponent: str, natural: str, n: float, formula: Callable[[float], float]
    ) -> float:
        """The parameter `natural` if it was given, or else `formula(exponent * log n)`."""
        if getattr(self, natural) is not None:
            return float(getattr(self, natural))
        if getattr(self, exponent) is None:
            raise invalid(
                ("family", exponent),
                f"or {natural} is needed for this use of the {self.kind} family.",
            )
        if n == 1:
            raise invalid(("family", exponent), f"gives no signal when n is 1; give {natural}.")
        return formula(getattr(self, exponent) * math.log(n))


def half_square(mean: float) -> float:
    """The value of r log n at which sqrt(2 r log n) equals `mean`."""
    return mean**2 / 2


def positive(value: float, name: str, high: float = MAX_PARAMETER) -> float:
    """A number above 0."""
    if checks.number(value, name, 0, high) < WEAKEST:
        raise invalid((name,), f"is {value}; it must be positive ({WEAKEST:g} or more).")
    return float(value)


def unit_vector(values: ArrayLike, name: str) -> Floats:
    """A direction, scaled to length 1."""
    vector = checks.bounded(values, name, 1, MAX_VALUE)
    if not vector.any():
        raise invalid((name,), "has no direction, since it is empty or zero.")
    vector = vector / np.abs(vector).max()
    return np.asarray(vector / np.linalg.norm(vector))


def read_values(data: ArrayLike) -> Floats:
    """Observations that are numbers."""
    return checks.bounded(data, "values", 1, MAX_VALUE)


def read_rows(data: ArrayLike, width: int | None, reason: str = "") -> Floats:
    """Observations that are vectors, of the `width` that `reason` accounts for."""
    rows = checks.bounded(data, "rows", 2, MAX_COORDINATE)
    if width not in (None, rows.shape[1]):
        raise invalid(("rows", 0), f"has {rows.shape[1]} entries, but {reason}.")
    return rows
