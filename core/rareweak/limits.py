"""The largest inputs that are accepted. A service lowers them to suit its machine."""

from dataclasses import dataclass

from rareweak.errors import InputError


@dataclass
class InputLimits:
    """The largest size of each kind of input. The defaults are the most that kernels can index."""

    sites: int = 10_000_000
    coupled_pairs: int = 25_000_000
    observations: int = 16_000_000  # simulation counts ranks in single precision
    draws: int = 10_000_000
    cells: int = 100_000
    sets: int = 1_000_000
    calls: int = 2_000_000_000  # individuals times sites, in one test


current = InputLimits()


def require(limit: str, amount: float, argument: str | None = None) -> None:
    """Raise an `InputError` if `amount` is past the named limit, blaming `argument` if given."""
    most, things = getattr(current, limit), limit.replace("_", " ")
    if amount > most:
        subject, location = (argument, (argument,)) if argument else ("This", ())
        raise InputError(
            f"{subject} asks for {amount:.0f} {things}; the limit is {most}.", location
        )
