"""The parts of a result that its table has no place for, as lines on standard error."""

from typing import Any

import typer

_SETS_FOR_INFLATION = 20  # the median of fewer says nothing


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
    has_many = len({row["id"] for row in result.get("sets", [])}) >= _SETS_FOR_INFLATION
    for trait in result.get("traits", [result["trait"]] if "trait" in result else []):
        typer.echo(_describe_trait(trait, has_many), err=True)
    if "counted_allele" in result:
        typer.echo(f"The counted allele is {result['counted_allele']}.", err=True)
    for site in result.get("top_sites", [])[:3]:
        p_values = "p = {p_value:.2g}, adjusted {adjusted_p_value:.2g}".format(**site)
        typer.echo(f"Leading site {site['site']!r}: {p_values}.", err=True)
    if "candidates" in result:
        best = result["combined"]["p_value"]
        typer.echo(f"The best of {result['candidates']} sets has p = {best:.2g}.", err=True)
    if check := result.get("model_check"):
        typer.echo(f"The check of the model's fit has p = {check['p_value']:.2g}.", err=True)
    if dropped := result.get("dropped_sites"):
        typer.echo(f"{len(dropped)} sites were dropped; JSON lists them.", err=True)
    if "inflation" in result and "traits" not in result and has_many:
        typer.echo(f"The inflation is {result['inflation']:.2f}.", err=True)
    solutions = [cell["solution"] for cell in result.get("cells", []) if "solution" in cell]
    if short := sum(not each["reached"] for each in solutions):
        line = f"The target power was not reached in {short} of {len(solutions)} rows"
        typer.echo(f"{line}, which show the most that was tried.", err=True)
    if "note" in result and result.keys() & {"combined", "sets"}:
        typer.echo(result["note"], err=True)


def _describe_trait(trait: dict[str, Any], has_many_sets: bool) -> str:
    """A line for who was tested, and one for each thing that was done."""
    line = f"Tested {trait['individuals']} individuals"
    line += f" for {trait['name']!r}" if "name" in trait else ""
    line += " ({cases} cases, {controls} controls)".format(**trait) if "cases" in trait else ""
    line += f" with {len(trait['covariates'])} covariates" if trait["covariates"] else ""
    is_shown = has_many_sets and "inflation" in trait
    line += f"; the inflation is {trait['inflation']:.2f}." if is_shown else "."
    lines = [line, *trait["adjustments"]]
    if "name" in trait:  # otherwise the lines about x have said it
        lines += ["Left out {count}: {reason}.".format(**each) for each in trait["left_out"]]
    if trait["collinear"]:
        lines.append(f"Dropped as collinear: {', '.join(map(repr, trait['collinear']))}.")
    return "\n  ".join(lines)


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
