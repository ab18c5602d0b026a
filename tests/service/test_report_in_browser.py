"""The report in Chromium, opened from a file with the network off."""

import re

import pytest
from playwright.sync_api import expect

from rareweak import scans
from rareweak_service import exports
from rareweak_service.encoding import encode
from tests.pictures import HOSTILE, ising_grid, null_log10_ps, scan_of
from tests.service.browser import chromium

pytestmark = pytest.mark.tools


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    """Opens a result's report. The page must ask for nothing else, and must log no error."""
    file, faults = tmp_path / "report.html", []

    def opened(kind, result, **options):
        file.write_bytes(exports.render(kind, encode(result), "html"))
        page = browser.new_page(offline=True, **options)
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on("request", lambda sent: sent.url == file.as_uri() or faults.append(sent.url))
        page.goto(file.as_uri())
        return page

    yield opened
    assert faults == []


def column(page, index=1):
    return page.locator(f"#listing > tbody > tr > td:nth-child({index})").all_text_contents()


def sort_by(page, title):
    page.locator("#listing > thead").get_by_role("button", name=title).first.click()


def test_twenty_thousand_genes_are_paged_sorted_and_searched(show):
    log10_ps = null_log10_ps(20_000)
    log10_ps[[17, 12_345, 19_999]] = -400, -500, -9
    page = show("scan", scan_of(log10_ps))
    assert page.locator("img").evaluate("picture => picture.naturalWidth") > 1000
    assert column(page)[:3] == ["GENE12345", "GENE17", "GENE19999"]
    assert page.locator("tr").count() < 100
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#shown")).to_have_text("26 to 50 of 20,000")
    assert column(page)[0] == f"GENE{log10_ps.argsort()[25]}"
    sort_by(page, "Place")
    assert column(page)[:3] == ["GENE0", "GENE1", "GENE2"]
    sort_by(page, "Place")
    assert column(page, 2)[0] == "20:223356789-223406789"
    page.get_by_role("searchbox").fill("gene1999")
    assert column(page) == ["GENE1999", *(f"GENE{k}" for k in range(19_999, 19_989, -1))]
    page.get_by_role("searchbox").fill("no such gene")
    expect(page.locator("#shown")).to_have_text("No row matches")
    page.get_by_role("searchbox").clear()
    page.get_by_label("Only significant").check()
    for expected in (["GENE12345", "GENE17", "GENE19999"], ["GENE19999", "GENE17", "GENE12345"]):
        page.get_by_role("button", name=re.compile(r"^p\b")).click()
        assert column(page) == expected


@pytest.mark.parametrize("has_script", [True, False])
def test_names_stay_text(show, has_script):
    page = show("scan", scan_of([-9, -8, -7, -6, -5], HOSTILE), java_script_enabled=has_script)
    assert column(page) == HOSTILE
    assert page.locator("img").count() == 1
    if has_script:
        page.get_by_role("searchbox").fill("</script>")
        assert column(page) == HOSTILE[:1]
        assert page.evaluate("window.ran") is None


def test_a_gene_opens_to_its_masks_statistics_and_sites(show, rng):
    x = rng.binomial(2, [0.02, 0.3, 0.3], (300, 3))
    options = {"sites": HOSTILE[:3], "max_frequency": [0.1, 0.5], "draws": 99, "seed": 1}
    scan = scans.of_cohort(x, x[:, 1] > 0, {"none": [], "gene": [0, 1, 2]}, **options)
    page = show("scan", scan)
    for _ in range(2):  # a row without an odds ratio is last either way
        sort_by(page, "Odds ratio")
        assert column(page) == ["gene", "none"]
    page.get_by_role("button", name="gene").press("Enter")
    masks = page.get_by_role("table", name="Masks", exact=True).locator("td:first-child")
    assert masks.all_text_contents() == [r.mask for r in scan.sets[3:] if not r.is_whole_set]
    sites = page.get_by_role("table", name="Leading sites", exact=True).locator("td:first-child")
    assert sites.first.text_content() == HOSTILE[1]
    page.get_by_role("button", name="gene").click()
    expect(page.locator(".details")).to_have_count(0)


def test_a_power_study_sorts_by_number(show):
    page = show("ising_power", ising_grid(signals=[100, 9, 20], strengths=[1]))
    sort_by(page, "Signals")
    assert column(page) == ["9", "20", "100"]
