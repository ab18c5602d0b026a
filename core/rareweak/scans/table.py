"""A scan as a table. Its columns follow from what was asked, and not from what was found."""

from rareweak.frames import Columns, Record

_FIRST: Columns = {
    "id": str,
    "status": str,
    "chromosome": str,
    "start": int,
    "end": int,
    "sites_used": int,
    "sites_dropped": int,
    "combined_p_value": float,
    "combined_log10_p": float,
    "combined_method": str,
    "combined_low": float,
    "combined_high": float,
    "combined_at_floor": bool,
    "combined_draws": int,
    "combined_reject": bool,
    "q_value": float,
    "bonferroni": float,
    "method": str,
    "draws": int,
    "leading_sites": str,
}
_LATER_STATISTICS = ("burden", "skat", "sum_of_squares", "skat_burden", "truncated_product")
"""Programs read columns by their place, so these follow all that the first release had."""
_OF_A_STATISTIC = ("_p_value", "_log10_p", "_method", "_low", "_high", "_at_floor", "_draws", "")
_OF_LEADING_SITES = {
    "leading_p_values": "p_value",
    "leading_alleles": "allele",
    "leading_directions": "direction",
    "leading_frequencies": "frequency",
    "leading_carriers": "carriers",
    "leading_case_carriers": "case_carriers",
    "leading_control_carriers": "control_carriers",
}


def row(tested: Record) -> Record:
    """A set's row, with a list for each field of its leading sites."""
    fields = dict(tested)
    if sites := fields.pop("top_sites", None):
        for column, name in _OF_LEADING_SITES.items():
            if sites[0].get(name) is not None:
                fields[column] = [site.get(name) for site in sites]
    return fields


def columns(scan: Record, filled: list[str]) -> Columns:
    """The same for sets, regions and windows. `filled` are those that some row has."""
    reported = {tuple(each.get("statistics") or ()): None for each in scan["sets"]}
    statistics = [name for names in sorted(reported, key=len, reverse=True) for name in names]
    known = (
        _FIRST
        | _of_statistics([name for name in statistics if name not in _LATER_STATISTICS])
        | {"note": str}
        | (_of_cohort(scan["traits"], filled) if scan.get("traits") else {})
        | _of_statistics([name for name in _LATER_STATISTICS if name in statistics])
        | ({} if scan.get("counted_allele") else {"sites_without_ld": int, "sites_too_rare": int})
    )
    return known | dict.fromkeys(name for name in filled if name not in known)


def _of_statistics(names: list[str]) -> Columns:
    return dict.fromkeys(name + ending for name in names for ending in _OF_A_STATISTIC)


def _of_cohort(traits: list[Record], filled: list[str]) -> Columns:
    has_cases = [trait.get("cases") is not None for trait in traits]
    groups = [
        ("trait" in filled, str, ["trait"]),
        ("mask" in filled, str, ["mask", "best_mask"]),
        (any(has_cases), float, ["odds_ratio", "odds_ratio_low", "odds_ratio_high"]),
        (not all(has_cases), float, ["effect", "effect_low", "effect_high"]),
        (True, int, ["carriers"]),
        (any(has_cases), int, ["case_carriers", "control_carriers"]),
        (True, str, [*_OF_LEADING_SITES][:-2]),
        (any(has_cases), str, [*_OF_LEADING_SITES][-2:]),
    ]
    return {name: kind for applies, kind, names in groups if applies for name in names}
