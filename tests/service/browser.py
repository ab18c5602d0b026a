"""The Chromium on the PATH, driven by Playwright."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

from tests.support import require

_FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"


@contextlib.contextmanager
def chromium():
    require(path := shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS.split())
