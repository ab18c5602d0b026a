"""The report of a scan."""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from rareweak.calibration.results import PValue
from rareweak.cohorts.results import Estimate, TraitSummary
from rareweak.scans import ScanResult, SetResult, inflation
from rareweak_service import display
from rareweak_service.display import counted, number
from rareweak_service.exports.report import provenance
from rareweak_service.exports.report.content import (
    Content,
    Detail,
    Heading,
    Listing,
    Section,
    Table,
    detail,
    table,
)

_MOST_REASONS = 10
_CAPTION = (
    "Each point is a set's combined p-value. On the right they are ranked, against what chance "
    "would give. A few points above the band suggest signal, and many suggest confounding."
)


def content(scan: ScanResult) -> Content:
    """With masks, the listing has each set's own row, and its masks open under it."""
    rows = sorted(
        (row for row in scan.sets if row.is_whole_set),
        key=lambda row: row.combined.log10_p if row.combined else math.inf,
    )
    tested = [row for row in rows if row.combined]
    significant = [k for k, row in enumerate(tested) if _is_at_most(row.bonferroni, scan.level)]
    discoveries = sum(_is_at_most(row.q_value, scan.level) for row in tested)
    factors = _inflation(tested)
    finding = (
        f"Of {counted(len(tested), 'test')}, {len(significant):,} passed Bonferroni's correction "
        f"at {scan.level:g}, and {discoveries:,} had a q-value of at most {scan.level:g}."
    )
    facts = {"Sets tested": f"{scan.n:,} of {len({row.id for row in rows}):,}"}
    if scan.traits and len(scan.traits) == 1:
        facts |= {each.title: each.cells[0] for each in table(scan.traits, *_WHO)}
    elif scan.traits:
        facts["Traits"] = number(len(scan.traits))
    if factors:
        title = "Inflation factor" if len(factors) == 1 else "Largest inflation factor"
        facts[title] = f"{max(factors.values()):.2f}"
    return Content(
        title="Scan of a cohort" if scan.counted_allele else "Scan of summary statistics",
        finding=finding if tested else "No set could be tested.",
        facts=facts,
        warnings=[scan.note] if scan.note else [],
        caption=_CAPTION,
        listing=Listing("Sets", table(rows, *_OF_A_SET), _details(scan, rows), significant),
        sections=[
            _what_was_read(scan),
            _who_was_tested(scan.traits or [], factors),
            _what_was_left_out(scan, rows),
            _assumptions(scan),
        ],
    )


def _is_at_most(value: float | None, level: float) -> bool:
    return value is not None and value <= level


def _inflation(tested: list[SetResult]) -> dict[str | None, float]:
    """By trait. It comes from the rows, since the first release stored none."""
    p_values = defaultdict(list)
    for row in tested:
        assert row.combined
        p_values[row.trait].append(row.combined.p_value)
    return {trait: inflation.factor(each) for trait, each in p_values.items()}


def _p(found: PValue | None) -> str | None:
    return display.p_value(found.p_value, found.at_floor, found.log10_p) if found else None


def _adjusted(row: SetResult, value: float | None) -> str:
    """One that came from an upper bound, or from a p-value that underflowed, is a bound."""
    return display.p_value(
        value, bool(row.combined and (row.combined.at_floor or row.combined.p_value < 1e-320))
    )


def _estimate(found: Estimate | None) -> str | None:
    return display.estimate(found.value, found.interval) if found else None


_BURDEN = "one more minor allele in the set's burden, with its 95% interval"
_SITES = Heading("Sites", lambda row: number(row.sites_used), True)
_CARRIERS = Heading("Carriers", lambda row: number(row.carriers), True)
_BY_STATUS = (
    Heading("Case carriers", lambda row: number(row.case_carriers), True),
    Heading("Control carriers", lambda row: number(row.control_carriers), True),
)
_COMBINED = Heading(
    "p", lambda row: _p(row.combined), True, "The combined p-value. With ≤, it is an upper bound."
)
_EFFECTS = (
    Heading("Odds ratio", lambda row: _estimate(row.odds_ratio), True, f"For {_BURDEN}."),
    Heading("Effect", lambda row: _estimate(row.effect), True, f"The change with {_BURDEN}."),
)
_OF_A_SET = (
    Heading("Set", lambda row: row.id),
    Heading("Trait", lambda row: row.trait),
    Heading("Place", lambda row: display.place(row.chromosome, row.start, row.end)),
    _SITES,
    _COMBINED,
    Heading(
        "q",
        lambda row: _adjusted(row, row.q_value),
        True,
        "Benjamini and Hochberg's adjustment of p, over the sets tested for its trait.",
    ),
    Heading(
        "Best mask",
        lambda row: row.best_mask,
        meaning="The one that the effect, the carriers and the leading sites are from.",
    ),
    *_EFFECTS,
    _CARRIERS,
    Heading("Leading sites", lambda row: ", ".join(row.leading_sites or ())),
    Heading("Status", lambda row: None if row.status == "ok" else row.status),
)
_OF_A_SITE = (
    Heading("Site", lambda site: str(site.site)),
    Heading("Allele", lambda site: site.allele),
    Heading("Trait or risk", lambda site: site.direction),
    Heading("p", lambda site: display.p_value(site.p_value, log10=site.log10_p), True),
    Heading("Frequency", lambda site: number(site.frequency), True),
    _CARRIERS,
    *_BY_STATUS,
)
_WHO = (
    Heading("Individuals", lambda trait: number(trait.individuals), True),
    Heading("Cases", lambda trait: number(trait.cases), True),
    Heading("Controls", lambda trait: number(trait.controls), True),
)


def _details(scan: ScanResult, rows: list[SetResult]) -> list[Detail]:
    masks = defaultdict(list)
    for row in scan.sets:
        if not row.is_whole_set:
            masks[row.id, row.trait].append(row)
    tests = [masks.get((row.id, row.trait), [row]) for row in rows]
    mask = Heading("Mask", lambda row: row.mask)
    statistics = dict.fromkeys(name for row in scan.sets for name in row.statistics or ())
    return [
        detail(
            "This set",
            ([row] for row in rows),
            Heading("Bonferroni", lambda row: _adjusted(row, row.bonferroni), True),
            Heading("Method", lambda row: row.method),
            Heading("Sites dropped", lambda row: number(row.sites_dropped), True),
            *_BY_STATUS,
            Heading("Note", lambda row: row.note),
        ),
        detail(
            "Masks",
            (masks.get((row.id, row.trait), []) for row in rows),
            *(mask, _SITES, _COMBINED, *_EFFECTS, _CARRIERS, *_BY_STATUS),
            Heading("Note", lambda row: row.note),
        ),
        detail(
            "Each statistic's p-value",
            ([row for row in each if row.statistics] for each in tests),
            mask,
            *map(_of_statistic, statistics),
        ),
        detail("Leading sites", (row.top_sites or [] for row in rows), *_OF_A_SITE),
    ]


def _of_statistic(name: str) -> Heading:
    return Heading(name, lambda row: _p(row.statistics.get(name)), True)


def _what_was_read(scan: ScanResult) -> Section:
    """A join's unmatched ids are not shown, as they may be people's."""
    files = provenance.files_read(scan.inputs)
    joins = table(
        scan.joins,
        Heading("Joined", lambda join: f"{join.first} and {join.second}"),
        Heading("By", lambda join: join.by),
        Heading("Matched", lambda join: number(join.matched), True),
        Heading("Only in the first", lambda join: number(join.only_first), True),
        Heading("Only in the second", lambda join: number(join.only_second), True),
    )
    return dataclasses.replace(files, tables=[*files.tables, joins])


def _who_was_tested(traits: list[TraitSummary], factors: dict[str | None, float]) -> Section:
    who = table(
        traits,
        Heading("Trait", lambda trait: trait.name),
        *_WHO,
        Heading("Inflation", lambda t: f"{factors[t.name]:.2f}" if t.name in factors else "", True),
        Heading("Covariates", lambda trait: ", ".join(trait.covariates) or "none"),
        Heading("Dropped as collinear", lambda trait: ", ".join(trait.collinear)),
        Heading("Adjustments", lambda trait: " ".join(trait.adjustments)),
    )
    return Section("Who was tested", tables=[who])


def _what_was_left_out(scan: ScanResult, rows: list[SetResult]) -> Section:
    # A single trait's individuals are in the account of x, if that was a file.
    of_traits = [
        ("x" if trait.name is None else f"x, for {trait.name}", trait.left_out)
        for trait in scan.traits or []
        if trait.name is not None or "x" not in [file.field for file in scan.inputs or []]
    ]
    counts, statuses = provenance.left_out(scan.inputs, *of_traits), Counter(r.status for r in rows)
    dropped = sum(row.sites_dropped > 0 for row in rows)
    sentence = (
        f"Of the {counted(len(rows), 'row')} above, {statuses['untestable']:,} could not be "
        f"tested, {statuses['incomplete']:,} lacked some data, and {dropped:,} had members "
        "that were not used."
    )
    reasons = _reasons(row.note for row in rows if row.status == "untestable")
    return Section("What was left out", [sentence], [counts, reasons])


def _reasons(notes: Iterable[str | None]) -> Table:
    return table(
        Counter(notes).most_common(_MOST_REASONS),
        Heading("Untestable", lambda row: number(row[1]), True),
        Heading("Commonest reasons", lambda row: row[0]),
    )


def _assumptions(scan: ScanResult) -> Section:
    allele = [f"The counted allele is {scan.counted_allele}."] if scan.counted_allele else []
    about_inflation = (
        "The inflation factor compares the median p-value with one half. It is about 1 if most "
        "sets hold no signal and nothing confounds them, and lower if their sites are very rare. "
        "Among fewer than 20 sets it says little. The p-values are not rescaled by it."
    )
    return Section("Assumptions", [scan.assumes, *allele, about_inflation])
