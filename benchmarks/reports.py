"""The report of a scan of 20,000 genes: the time to write it, and to use it in Chromium."""

import dataclasses
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.timing import print_header, print_row, seconds
from rareweak import scans
from rareweak_service import exports
from rareweak_service.encoding import encode
from tests.service.browser import chromium

_GENES, _SCANNED, _SITES = 20_000, 10, 20


def _scan(**options: object) -> bytes:
    """A few genes are scanned, and their rows are copied."""
    rng = np.random.default_rng(1)
    x = rng.binomial(2, rng.uniform(0.002, 0.1, _SCANNED * _SITES), (1000, _SCANNED * _SITES))
    sets = {str(k): range(k * _SITES, (k + 1) * _SITES) for k in range(_SCANNED)}
    scan = scans.of_cohort(x, rng.integers(2, size=1000), sets, seed=1, **options)
    rows = [
        dataclasses.replace(
            row, id=f"GENE{k}", chromosome=str(1 + k // 1000), start=k * 10**4, end=k * 10**4 + 5000
        )
        for k in range(_GENES)
        for row in scan.sets
        if row.id == str(k % _SCANNED)
    ]
    return encode(dataclasses.replace(scan, n=_GENES, sets=rows))


def _use(page: Page, file: Path) -> list[float]:
    """The seconds to open it, to sort it by name and to search it, each until the page is drawn."""
    steps = (
        partial(page.goto, file.as_uri()),
        partial(page.dispatch_event, "#listing th", "click"),
        partial(page.fill, "#search", "gene1"),
    )
    painted = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
    return [seconds(step) + seconds(partial(page.evaluate, painted)) for step in steps]


def main() -> None:
    print_header("Cohort scan", "MB", "Write, s", "Open, s", "Sort, s", "Search, s")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        file = Path(folder, "report.html")
        for title, options in (("No masks", {}), ("Two masks", {"max_frequency": [0.05, 0.5]})):
            json = _scan(**options)
            writing = seconds(
                lambda json=json: file.write_bytes(exports.render("scan", json, "html"))
            )
            times = writing, *_use(browser.new_page(offline=True), file)
            print_row(title, f"{file.stat().st_size / 1e6:.1f}", *(f"{each:.2f}" for each in times))
