"""The short table that ends a scan, on standard error."""

import heapq
from typing import Any

from rareweak_service import display

_SHOWN = 10
_NUMBERS = ("p", "q", "odds ratio", "effect")
_WIDTH_IN_A_FILE = 200


def print_best_sets(scan: dict[str, Any]) -> None:
    """The sets with the smallest p-values, of any trait. With masks, a set has only its own row."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    tested = [row for row in scan["sets"] if "q_value" in row]
    best = heapq.nsmallest(_SHOWN, tested, key=lambda row: row["combined"]["log10_p"])
    console = Console(stderr=True, highlight=False)
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_FILE
    if not best:
        console.print("No set could be tested. The column `note` says why.")
        return
    rows, table = [*map(_cells, best)], Table(box=None, pad_edge=False)
    shown = [name for name in rows[0] if any(row[name] for row in rows)]
    for name in shown:
        is_number = name in _NUMBERS
        table.add_column(
            name, justify="right" if is_number else "left", no_wrap=is_number, overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(row[name]) for name in shown))
    passed = sum(row["bonferroni"] <= scan["level"] for row in tested)
    console.print(
        f"\nThe best {len(best)} of {display.counted(len(tested), 'test')}; "
        f"significant by Bonferroni at {scan['level']:g}: {passed:,}."
    )
    console.print(table)


def _cells(row: dict[str, Any]) -> dict[str, str]:
    from rareweak.data.messages import printable

    combined = row["combined"]
    return {
        "set": printable(row["id"]),
        "trait": printable(row.get("trait", "")),
        "mask": printable(row.get("best_mask", "")),
        "p": display.p_value(combined["p_value"], combined["at_floor"], combined["log10_p"]),
        "q": display.p_value(row["q_value"], combined["at_floor"]),
        "odds ratio": display.number(row.get("odds_ratio", {}).get("value")),
        "effect": display.number(row.get("effect", {}).get("value")),
        "leading site": printable("".join(row.get("leading_sites", [])[:1])),
    }
