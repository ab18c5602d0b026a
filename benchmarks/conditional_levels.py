"""False positives of the conditional null: `python -m benchmarks conditional_levels`."""

import numpy as np

from benchmarks.timing import print_header, print_row
from rareweak import ising
from tests.ising.unknown_cases import Case, cases

_LEVELS = (0.05, 0.005)
_DRAWS = 999


def rates(case: Case, count: int) -> list[str]:
    """At each level: of `locate`, of its model check, and of `test`."""
    rows, model = case.data(count, seed=1), case.for_locate()
    located = [
        ising.locate(x, model, seed=seed, draws=_DRAWS, **case.search)
        for seed, x in enumerate(rows)
    ]
    columns = [
        [each.combined.p_value for each in located],
        [each.model_check.p_value for each in located if each.model_check],
        [r.combined.p_value for r in ising.batch(rows, case.for_test(), seed=2, draws=_DRAWS).rows],
    ]
    return [" / ".join(f"{np.mean(np.less_equal(p, at)):.4f}" for at in _LEVELS) for p in columns]


def main() -> None:
    print_header("Graph", "Sites", "Data sets", "`locate`", "`model_check`", "`test`")
    for is_large, count in ((False, 2000), (True, 500)):
        for name, case in cases(is_large).items():
            print_row(name, case.for_locate().n, count, *rates(case, count))
