"""The parts of a result that its table has no place for, as lines on standard error."""

from typing import Any

import typer


def print_summary(result: dict[str, Any]) -> None:
    """Say what was read and left out, how the files were joined, and which sites lead."""
    for file in result.get("inputs", []):
        typer.echo(_describe(file), err=True)
    for join in result.get("joins", []):
        line = "Joined {first} and {second} by {by}: {matched} matched".format(**join)
        if join["unmatched"]:
            line += "; {only_first} only in {first}, {only_second} only in {second}".format(**join)
            line += f", such as {join['unmatched'][0]!r}"
        typer.echo(f"{line}.", err=True)
    if "counted_allele" in result:
        typer.echo(f"The counted allele is {result['counted_allele']}.", err=True)
    for site in result.get("top_sites", [])[:3]:
        p_values = "p = {p_value:.2g}, adjusted {adjusted_p_value:.2g}".format(**site)
        typer.echo(f"Leading site {site['site']!r}: {p_values}.", err=True)
    if dropped := result.get("dropped_sites"):
        typer.echo(f"{len(dropped)} sites were dropped; JSON lists them.", err=True)
    if "top_sites" in result and "note" in result:
        typer.echo(result["note"], err=True)


def _describe(file: dict[str, Any]) -> str:
    """A line for the file, and one for each thing that was left out of it."""
    line = "Read {field} as {format}".format(**file)
    if file["columns"]:
        roles = (f"{role} {', '.join(map(repr, names))}" for role, names in file["columns"].items())
        line += f" ({'; '.join(roles)})"
    if "cases" in file:
        line += ": {cases} cases and {controls} controls".format(**file)
    left_out = (
        "\n  Left out {count} of its {what}: {reason}.".format(**e) for e in file["left_out"]
    )
    return f"{line}.{''.join(left_out)}"
