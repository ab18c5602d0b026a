"""Numbers as a person reads them, in a report or a terminal. Programs get more digits."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rareweak import Interval


def number(value: float | None) -> str:
    """A count in full, anything else to three digits, and nothing for None."""
    if value is None:
        return ""
    return f"{value:,.0f}" if isinstance(value, int) or 100 <= abs(value) < 1e9 else f"{value:.3g}"


def p_value(value: float | None, is_bound: bool = False, log10: float = 0.0) -> str:
    """`log10` serves where the p-value is too small for a double."""
    if value is None:
        return ""
    if log10 < -300:
        text = f"{math.floor(100 * 10 ** (log10 % 1)) / 100:.2f}e{math.floor(log10)}"
    else:
        text = f"{value:.3g}" if value >= 1e-3 else f"{value:.2e}".replace("e-0", "e-")
    return f"≤ {text}" if is_bound else text


def estimate(value: float, interval: "Interval") -> str:
    """With its interval, unless that is a point at this precision."""
    low, high = number(interval.low), number(interval.high)
    return number(value) if low == high else f"{number(value)} ({low} to {high})"


def place(chromosome: str | None, start: int | None, end: int | None) -> str:
    """As a genome browser takes it, such as 2:1000-5000."""
    return ":".join(filter(None, [chromosome, None if start is None else f"{start}-{end}"]))


def counted(count: int, noun: str) -> str:
    """Such as 1 set, or 2,000 sets."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
