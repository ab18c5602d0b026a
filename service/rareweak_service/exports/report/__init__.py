"""A result as one HTML page that needs no other file and no network."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from importlib import resources
from typing import Any

import jinja2

from rareweak.ising import Located
from rareweak.power import PowerResult
from rareweak.scans import ScanResult
from rareweak_service.exports.report import locate, power, provenance, scan
from rareweak_service.exports.report.content import Content

CONTENTS: dict[type, Callable[[Any], Content]] = {
    ScanResult: scan.content,
    PowerResult: power.content,
    Located: locate.content,
}
"""The types of result that have a report, and what it says of each."""

_PAGE_ROWS = 25
_FILES = resources.files(__name__)
_SCRIPT = (_FILES / "listing.js").read_text("utf-8")

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": vars}


def write(result: Any, svg: bytes, request: bytes, file_names: Mapping[str, str]) -> bytes:
    """The page. Its security policy lets it load nothing, and run no script but its own."""
    page = _templates.get_template("page.html").render(
        content=CONTENTS[type(result)](result),
        record=provenance.record(result, request, file_names),
        result=result,
        picture=base64.b64encode(svg).decode(),
        page_rows=_PAGE_ROWS,
        script=_SCRIPT,
        script_hash=base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode(),
    )
    return page.encode(errors="replace")  # a file's name need not be valid Unicode
