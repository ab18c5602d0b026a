"""Running a request in this process."""

import contextlib
import itertools
import json
from collections.abc import Iterator
from typing import Any

import rareweak
from rareweak import plans
from rareweak.calibration.seeds import seed_or_fresh
from rareweak_service import exports, problems
from rareweak_service.cli.running import FailureError, Renderer, Report
from rareweak_service.encoding import encode
from rareweak_service.operations.kinds import KINDS, plan_of
from rareweak_service.schemas.parsing import parse


class Local:
    """Nothing leaves this machine."""

    def __init__(self, threads: int | None) -> None:
        rareweak.configure(threads=threads)

    def job(self, request: dict[str, Any], report: Report) -> Renderer:
        kind = request["kind"]
        if kind not in KINDS:
            raise FailureError(f"kind must be one of {', '.join(KINDS)}.")
        with _refusals():
            job = parse(KINDS[kind].schema, json.dumps(request).encode())
            plan, done = plan_of(job, seed_or_fresh(job.seed)), itertools.count(1)
            report(0, plan.size)
            return _renderer(kind, plans.carry_out(plan, lambda: report(next(done), plan.size)))


def _renderer(kind: str, result: object) -> Renderer:
    return _refusals()(lambda wanted: exports.render(kind, encode(result), wanted))


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except rareweak.RareweakError as error:
        faults = problems.of_error(error).errors
        raise FailureError("\n".join(fault.detail for fault in faults)) from None
