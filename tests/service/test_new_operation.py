"""An operation that only this file declares is a route and a job."""

import sys
from dataclasses import dataclass

import pytest

from rareweak.errors import invalid
from rareweak.frames import Tabular
from rareweak.plans import Task
from rareweak_service.cli import app
from rareweak_service.operations.operation import Operation
from rareweak_service.operations.registry import register
from rareweak_service.schemas.base import Body
from tests.service.jobs import result, submit
from tests.service.server import assert_refused, connected, free_port, post, problem, variables
from tests.support import ROOT


class SquaresRequest(Body):
    count: int
    seconds: float = 0.0


@dataclass(frozen=True)
class Squares(Tabular):
    squares: list[int]

    @classmethod
    def table_rows(cls, result):
        return [{"root": root, "square": square} for root, square in enumerate(result["squares"])]


def plan_squares(request):
    if request.count < 1:
        raise invalid(("count",), "must be positive.")

    def run():
        if request.count == 13:
            raise invalid(("count",), "turned out to be unlucky.")
        return Squares([root**2 for root in range(request.count)])

    return Task(request.seconds, run)


SQUARES = Operation(
    "squares", SquaresRequest, plan_squares, Squares, "/v1/toy/list", "List the first squares."
)
COMMAND = [sys.executable, "-m", __name__]
"""`rareweak`, with the operation registered."""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    port, settings = free_port(), variables(data_dir=tmp_path_factory.mktemp("data"))
    command = [*COMMAND, "serve", "--port", str(port)]
    with connected(command, port, settings, "/healthz", cwd=ROOT) as client:
        yield client


def test_it_is_a_route(service):
    assert post(service, "/v1/toy/list", count=3) == {"squares": [0, 1, 4]}
    assert_refused(service, "/v1/toy/list", {"count": 0}, "/count", "positive")
    entry = service.get("/openapi.json").json()["paths"]["/v1/toy/list"]["post"]
    assert entry["operationId"] == "squares"
    assert entry["description"] == "List the first squares."


def test_it_is_a_job_with_a_table(service):
    path = submit(service, {"kind": "squares", "count": 3})
    assert result(service, path).json() == {"squares": [0, 1, 4]}
    assert result(service, path, format="csv").text == "root,square\n0,0\n1,1\n2,4\n"
    refused = problem(service.get(f"{path}/result", params={"format": "png"}), 422)
    assert "squares has no picture" in refused["detail"]


def test_a_job_is_checked_and_costed_at_submission_but_not_run(service):
    assert_refused(service, "/v1/jobs", {"kind": "squares", "count": 0}, "/count", "positive")
    accepted = service.post("/v1/jobs", json={"kind": "squares", "count": 13, "seconds": 7})
    assert (accepted.status_code, accepted.json()["seconds_remaining"]) == (202, 7)


def test_a_name_is_registered_once():
    with pytest.raises(ValueError, match="already an operation named scan"):
        register(Operation("scan", SquaresRequest, plan_squares, Squares))


if __name__ == "__main__":
    register(SQUARES)
    app()
