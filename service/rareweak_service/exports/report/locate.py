"""The report of a search for the place of a signal."""

from rareweak.ising import Located
from rareweak.ising.locating.results import LocatedRegion
from rareweak_service import display
from rareweak_service.display import counted, number
from rareweak_service.exports.report import provenance
from rareweak_service.exports.report.content import (
    Content,
    Heading,
    Listing,
    Section,
    detail,
    table,
)

_MOST_SITES = 500
_OF_A_REGION = (
    Heading("Region", lambda region: region.id),
    Heading("Place", lambda region: display.place(region.chromosome, region.start, region.end)),
    Heading("Sites", lambda region: number(len(region.sites)), True),
    Heading("Called", lambda region: number(region.called), True),
    Heading("At +1", lambda region: number(region.count), True),
    Heading("Expected", lambda region: number(region.expected), True, "At +1, under the model."),
    Heading("z", lambda region: number(region.z), True),
    Heading(
        "Adjusted p",
        lambda region: display.p_value(region.adjusted_p_value, region.at_floor),
        True,
        "It allows for every set that was searched. With ≤, it is an upper bound.",
    ),
)


def content(found: Located) -> Content:
    """A row for each region, under which its sites open."""
    regions, best, check = found.regions, found.combined, found.model_check
    significant = [k for k, each in enumerate(regions) if each.adjusted_p_value <= found.level]
    facts = {
        "Sites": number(found.n),
        "Sets searched": number(found.candidates),
        "p of the best": display.p_value(best.p_value, best.at_floor),
        "Null draws": number(found.calibration.draws),
    }
    warnings = provenance.sampler_warnings(found.calibration)
    if check:
        facts["p of the model's check"] = display.p_value(check.p_value, check.at_floor)
    if check and check.p_value <= found.level:
        warnings.append(
            "Sites two steps apart do not agree as the model says. Either it does not fit, and the "
            "p-values cannot be trusted, or there is much signal."
        )
    sites = detail("Its sites", ([each] for each in regions), Heading("Sites", _sites))
    left_out = provenance.left_out(found.inputs, ("the search", found.left_out or []))
    return Content(
        title="Where the signal lies",
        finding=f"The search found {counted(len(significant), 'region')} with an adjusted p-value "
        f"of at most {found.level:g}.",
        facts=facts,
        warnings=warnings,
        caption="The best regions, no two of which share a site. Significant ones are red.",
        listing=Listing("Regions", table(regions, *_OF_A_REGION), [sites], significant),
        sections=[
            provenance.files_read(found.inputs),
            Section("What was left out", [] if left_out else ["Nothing."], [left_out]),
            Section("Assumptions", [found.calibration.assumes]),
        ],
    )


def _sites(region: LocatedRegion) -> str:
    more = len(region.sites) - _MOST_SITES
    listed = ", ".join(map(str, region.sites[:_MOST_SITES]))
    return f"{listed}, and {more:,} more" if more > 0 else listed
