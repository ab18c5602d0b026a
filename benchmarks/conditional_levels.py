"""Level and power of the conditional null: `python -m benchmarks conditional_levels`."""

import numpy as np

from benchmarks.timing import print_header, print_row
from rareweak import ising
from tests.ising.unknown_cases import BOTH, Case, boxes, cases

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


def powers() -> None:
    """Of a search of every 6 x 6 box of a 30 x 30 lattice, one of which has the signal."""
    truth, sets = ising.lattice(1.0, [30, 30]), boxes(30, 6)
    models = (
        truth,
        ising.lattice(shape=[30, 30], unknown=BOTH),
        ising.lattice(0, [30, 30], unknown=["field"]),
    )
    print_header("Signal", "True parameters", "Both unknown", "Permuting")
    for strength in (0, 0.5, 0.7):
        signal = strength * np.isin(np.arange(900), sets["11,8"])
        rows = list(enumerate(ising.sample(truth, 400, signal=signal, seed=1).samples))
        found = (
            [ising.locate(x, model, sets=sets, seed=k, draws=199).combined.reject for k, x in rows]
            for model in models
        )
        print_row(strength, *(f"{np.mean(each):.3f}" for each in found))


def main() -> None:
    print_header("Graph", "Sites", "Data sets", "`locate`", "`model_check`", "`test`")
    for is_large, count in ((False, 2000), (True, 500)):
        for name, case in cases(is_large).items():
            print_row(name, case.for_locate().n, count, *rates(case, count))
    print()
    powers()
