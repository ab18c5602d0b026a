"""The report of a power study."""

from rareweak.power import Cell, PowerResult
from rareweak.power.plot_axes import LABELS, axis_names
from rareweak.power.results import COORDINATES, Power
from rareweak_service import display
from rareweak_service.display import counted, number
from rareweak_service.exports.report import provenance
from rareweak_service.exports.report.content import (
    Content,
    Heading,
    Listing,
    Section,
    Table,
    detail,
    table,
)

_SUBJECTS = {
    "ising_power": "an Ising model",
    "mixture_power": "a mixture",
    "cohort_power": "a cohort",
}
_REACHED = {True: "reached", False: "not reached"}
_ON_THE_PLANE = {
    "beta": ("β", "The sparsity of the nearest sparse mixture: n^(1 - β) of n sites are causal."),
    "r": ("r", "Its strength: a causal site's mean squared z-score is 2 r log n."),
    "beta_star": ("β*", "Its boundary. With many independent sites, a β below this is detectable."),
}


def content(study: PowerResult) -> Content:
    """A row for each cell, under which each statistic's interval opens."""
    cells, first = study.cells, study.cells[0]
    names = [*axis_names(study), *(COORDINATES[study.kind] if study.kind == "cohort_power" else ())]
    headings = [_coordinate(name, first) for name in dict.fromkeys(names)]
    headings += [
        Heading("Target", lambda cell: cell.solution and _REACHED[cell.solution.reached]),
        Heading(
            "Power",
            lambda cell: _power(cell.power["combined"]),
            True,
            "Of combined, with a 95% interval for any error of simulation.",
        ),
        *(_of_statistic(name) for name in first.power if name != "combined"),
    ]
    others = [name for name in COORDINATES[study.kind] if name not in names]
    details = [
        detail("Each statistic", ([*cell.power.items()] for cell in cells), *_rates("Power")),
        detail("With no signal", ([*(cell.size or {}).items()] for cell in cells), *_rates("Size")),
        detail(
            "In other units", ([cell] for cell in cells), *(_coordinate(n, first) for n in others)
        ),
    ]
    headings += map(_on_the_plane, _ON_THE_PLANE if study.kind == "cohort_power" else ())
    facts = {"Level": f"{study.level:g}", "Method": study.method}
    facts["Observations" if study.kind == "mixture_power" else "Sites"] = number(study.n)
    if study.replicates:
        facts["Data sets for each cell"] = number(study.replicates)
    return Content(
        title=f"Power study of {_SUBJECTS[study.kind]}",
        finding=_finding(study),
        facts=facts,
        warnings=provenance.sampler_warnings(study.calibration),
        caption="Power is the probability that a test rejects. Stronger signal is upwards.",
        listing=Listing("Cells", table(cells, *headings), details),
        sections=[
            Section("With no signal", ["How often each test rejects."], [_sizes(study)]),
            *([provenance.files_read(study.inputs)] if study.inputs else []),
            Section("What was left out", tables=[provenance.left_out(study.inputs)]),
            Section("Assumptions", [study.calibration.assumes]),
        ],
    )


def _finding(study: PowerResult) -> str:
    cells = counted(len(study.cells), "cell")
    if solution := study.cells[0].solution:
        reached = sum(cell.solution.reached for cell in study.cells if cell.solution)
        found = LABELS[solution.coordinate]
        return f"A search over {found} reached the target power in {reached:,} of {cells}."
    powers = [cell.power["combined"].value for cell in study.cells]
    low, high = number(min(powers)), number(max(powers))
    if low == high:
        return f"The combined test has a power of {low}."
    return f"Over {cells}, the combined test's power is from {low} to {high}."


def _coordinate(name: str, first: Cell) -> Heading:
    """One that was given keeps its digits. One that was searched for has its interval."""

    def text(cell: Cell) -> str:
        value, solution = getattr(cell, name), cell.solution
        if solution and solution.coordinate == name and solution.reached:
            return display.estimate(value, solution.interval)
        return f"{value:.6g}" if isinstance(value, float) else number(value)

    title = LABELS.get(name, name)
    is_found = first.solution and first.solution.coordinate == name
    meaning = "Found for the target power, with its 95% interval; or else the last that was tried."
    return Heading(title[0].upper() + title[1:], text, True, meaning if is_found else "")


def _on_the_plane(name: str) -> Heading:
    title, meaning = _ON_THE_PLANE[name]
    return Heading(title, lambda cell: number(getattr(cell, name)), True, meaning)


def _of_statistic(name: str) -> Heading:
    return Heading(name, lambda cell: number(cell.power[name].value), True)


def _power(power: Power) -> str:
    return display.estimate(power.value, power.interval)


def _rates(title: str) -> tuple[Heading, Heading]:
    """For rows that are each a statistic's name and its `Power`."""
    return Heading("Statistic", lambda row: row[0]), Heading(title, lambda r: _power(r[1]), True)


def _sizes(study: PowerResult) -> Table:
    return table([*study.size.items()], *_rates("Size"))
