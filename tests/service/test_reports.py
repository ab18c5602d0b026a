"""Reports, from the command and from the service, and the table that ends a scan."""

import json
import os
import pty
import re
import subprocess
from html.parser import HTMLParser

import pytest

from rareweak import __version__, scans
from rareweak_service import display, exports
from rareweak_service.cli.best_sets import print_best_sets
from rareweak_service.encoding import encode
from tests.pictures import HOSTILE, cohort_grid, scan_of
from tests.service.command import refusal, run
from tests.service.jobs import QUICK, result, state, submit
from tests.service.server import RAREWEAK, problem
from tests.support import reference

COHORT = reference("stored_format_1.json")["finished"][0]["request"]
LOCATE = {
    "x": [0] * 20 + [1] * 12,
    "model": {"kind": "cycle", "theta": 0.2, "field": -0.5},
    "segments": {"max": 12},
    "draws": 199,
    "seed": 3,
}


class Page(HTMLParser):
    """The tags of a report, and the rows of its tables as they are without a script."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.rows, self._is_in_cell = [], [], False
        self.feed(text)

    def handle_starttag(self, tag, _attributes):
        self.tags.append(tag)
        self._is_in_cell = tag in ("td", "th")
        if tag == "tr":
            self.rows.append([])
        elif self._is_in_cell:
            self.rows[-1].append("")

    def handle_endtag(self, _tag):
        self._is_in_cell = False

    def handle_data(self, data):
        if self._is_in_cell:
            self.rows[-1][-1] += data

    def row(self, first):
        return next(row[1:] for row in self.rows if row[0] == first)


def test_a_jobs_report_records_its_version_seed_and_options_but_no_data(client):
    request = {name: value for name, value in COHORT.items() if name != "seed"}
    path = submit(client, request | {"draws": 499, "max_frequency": [0.45, 0.5]})
    response = result(client, path, format="html")
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    page = Page(response.text)
    assert page.row("version") == [__version__]
    assert page.row("seed") == [str(state(client, path)["seed"])]
    assert (page.row("draws"), page.row("max_frequency")) == (["499"], ["0.45, 0.5"])
    assert (page.row("x"), page.row("labels")) == (["8 rows of 4 values"], ["8 values"])
    assert result(client, path).json()["assumes"] in response.text
    assert response.content == result(client, path, format="html").content


def test_a_report_of_files_says_what_was_read_and_left_out_and_has_no_path(client, tmp_path):
    scores, sets, report = tmp_path / "<b>z.tsv", tmp_path / "sets.gmt", tmp_path / "out.html"
    scores.write_text("SNP\tZ\na\t5.5\nb\t0.3\nc\tNA\n")
    sets.write_text("quiet\t\tb\tc\nloud\t\ta\nempty\t\tabsent\n")
    for place, name in (([], "<b>z.tsv"), (["--url", client.base_url], "dataset [0-9a-f]{64}")):
        finished = run(
            "scan", "--z", scores, "--sets", sets, "--independent", "--report", report, *place
        )
        assert finished.stdout.startswith("id\tstatus\t")
        assert [line.split()[0] for line in finished.stderr.splitlines()[-3:]] == [
            "set",
            "loud",
            "quiet",
        ]
        text = report.read_text()
        page = Page(text)
        assert [row[0] for row in page.rows[:4]] == ["Set", "loud", "quiet", "empty"]
        assert "3.80e-8" in page.row("loud")
        about_z = [row[1:] for row in page.rows if row[0] == "z"]
        assert "id: SNP" in about_z[0][1]
        assert about_z[1][:2] == ["1", "sites"]
        assert re.fullmatch(name, about_z[2][0])
        assert str(tmp_path) not in text
        assert str(client.base_url) not in text


def test_locate_has_one_report_from_its_route_and_from_its_job(client):
    route = client.post("/v1/ising/locate?format=html", json=LOCATE).raise_for_status().text
    job = result(client, submit(client, LOCATE | {"kind": "ising_locate"}), format="html").text
    assert Page(route).rows == [row for row in Page(job).rows if row[0] != "kind"]
    assert Page(route).row("20-31")[:3] == ["12", "12", "12"]
    assert Page(route).row("model.theta") == ["0.2"]


def test_the_report_of_a_power_study(client):
    path = submit(client, QUICK)
    page, cell = (
        Page(result(client, path, format="html").text),
        result(client, path).json()["cells"][0],
    )
    assert page.rows[0][:3] == ["Signals", "Strength", "Power"]
    assert page.rows[1][:3] == ["10", "0.5", f"{cell['power']['combined']['value']:.3g}"]
    search = Page(
        exports.render("ising_power", encode(cohort_grid(is_search=True)), "html").decode()
    )
    assert search.rows[1][:4] == ["1", "1.5", "100,000", "not reached"]
    assert search.rows[2][:4] == ["1", "2", "41,627 (37,464 to 45,790)", "reached"]


def test_html_is_chosen_by_accept_only_when_it_is_alone(client):
    path = submit(client, QUICK)
    result(client, path)
    for accept, given in (
        ("text/html", "text/html"),
        ("text/html, image/gif, */*", "application/json"),
    ):
        response = client.get(f"{path}/result", headers={"Accept": accept})
        assert response.headers["content-type"].startswith(given)


def test_names_stay_text_in_the_page():
    scan = scan_of([-9, -8, -7, -6, -5], HOSTILE)
    request = json.dumps({"labels": {"dataset": "a", "case": HOSTILE[0]}}).encode()
    page = Page(exports.render("scan", encode(scan), "html", request, {"a": HOSTILE[1]}).decode())
    assert [row[0] for row in page.rows[1:6]] == HOSTILE
    assert (page.row("labels.case"), page.row("labels")) == (HOSTILE[:1], HOSTILE[1:2])
    assert (page.tags.count("script"), page.tags.count("img")) == (2, 1)


def test_a_scan_in_which_nothing_could_be_tested(capsys):
    scan = encode(scans.of_scores([1.0], {"none": []}, independent=True))
    assert b"No set could be tested." in exports.render("scan", scan, "html")
    print_best_sets(json.loads(scan))
    assert "No set could be tested." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["test", "--z", __file__, "--report", "out.html"], "sets_test has no report"),
        (["test", "--z", __file__, "--format", "png"], "sets_test has no picture"),
        (["boundary", "--family", "none", "--out", "out.html"], "boundary has no report"),
        (["scan", "--report", "out.pdf"], "must end in .html"),
        (["scan", "--report", "absent/out.html"], "no folder"),
        (["scan", "--report", "out.html", "--out", "out.html"], "overwrite"),
    ],
)
def test_an_output_is_refused_before_the_request_is_looked_at(arguments, cause):
    assert cause in refusal(*arguments)


def test_the_service_says_what_has_no_report(client):
    response = client.post("/v1/boundary/curve?format=html", json={"family": {"kind": "normal"}})
    assert "has no report" in problem(response, 422)["detail"]


def test_the_best_sets_are_ten_in_order_and_their_names_are_text(capsys):
    scan = scan_of([-1, -2, -3, -4, -400.5, *[-0.5] * 30], HOSTILE, floors=[3])
    print_best_sets(json.loads(encode(scan)))
    heading, _, *lines = capsys.readouterr().err.strip().splitlines()
    assert heading == "The best 10 of 35 tests; significant by Bonferroni at 0.05: 3."
    assert len(lines) == 10
    assert lines[0].split()[:3] == ["[bold", "red][2J=1+1", "3.16e-401"]
    assert "≤ 1.00e-4" in lines[1]


@pytest.mark.slow
def test_a_terminal_gets_no_escape_from_a_name_and_the_best_sets_last():
    request = {"z": [3.0], "independent": True, "sets": [{"id": "a\x1b[2J\x9bb", "sites": [0]}]}
    ours, theirs = pty.openpty()
    command, shown = [RAREWEAK, "scan", json.dumps(request)], b""
    with (
        subprocess.Popen(command, stdout=theirs, stderr=theirs),
        os.fdopen(ours, "rb", 0) as terminal,
    ):
        os.close(theirs)
        with pytest.raises(OSError, match="Input/output"):  # which is how a terminal ends
            while chunk := terminal.read(4096):
                shown += chunk
    text = shown.decode()
    assert "\x1b[2J" not in text
    assert text.index("a?[2J?b\tok") < text.index("The best 1 of 1 test;")


@pytest.mark.parametrize(
    ("value", "text"), [(0.012345, "0.0123"), (1234.5678, "1,235"), (12345678901, "12,345,678,901")]
)
def test_numbers_for_people(value, text):
    assert display.number(value) == text
