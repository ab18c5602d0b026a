"""From a command's options to its request, and from a result to its table."""

import io
import json

import polars as pl
import pytest
import typer
from polars.testing import assert_frame_equal

from rareweak import scans
from rareweak_service import exports
from rareweak_service.cli.options import Option, build_request, file_option
from rareweak_service.encoding import encode
from tests.service.command import run

OPTIONS = [
    Option("case", str, "", of_files=("labels", "strata")),
    file_option("labels", ""),
    file_option("strata", ""),
    Option("step", int, "", target="windows.step"),
    Option("seed", int, ""),
]


def request_of(text, **given):
    return build_request(text, OPTIONS, {option.name: given.get(option.name) for option in OPTIONS})


def test_options_add_to_the_request_and_to_the_objects_in_it():
    request = request_of('{"windows": {"width": 8}, "seed": 1, "draws": 9}', step=2, seed=0)
    assert request == {"windows": {"width": 8, "step": 2}, "seed": 0, "draws": 9}
    with pytest.raises(typer.BadParameter, match="windows must be a JSON object"):
        request_of('{"windows": 8}', step=2)


def test_an_option_of_a_file_goes_into_its_reference(tmp_path):
    (tmp_path / "labels.csv").touch()
    request = request_of(None, labels=tmp_path / "labels.csv", case="ill")
    assert list(request) == ["labels"]
    assert request["labels"].details == {"case": "ill"}


def test_the_exported_table_is_the_frame():
    result = scans.of_scores([3.0, -1.0], {"none": [], "both": [0, 1]}, independent=True, seed=1)
    frame, csv = result.to_frame(), exports.render("scan", encode(result), "csv")
    read = pl.read_csv(io.BytesIO(csv), null_values="NA")
    empty = [name for name in frame.columns if frame[name].is_null().all()]
    assert_frame_equal(read.cast({name: frame.schema[name] for name in empty}), frame)


def test_a_table_is_printed_without_polars():
    request = {"family": {"kind": "normal"}, "values": [0.2, 3.1]}
    finished = run("test", json.dumps(request), PYTHONPROFILEIMPORTTIME="1")
    assert finished.stdout.startswith("statistic\t")
    assert "numpy" in finished.stderr
    assert "polars" not in finished.stderr
