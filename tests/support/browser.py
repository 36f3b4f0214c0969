"""Headless Chromium, which keeps off the network and out of the user's home."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, sync_playwright

from tests.support.programs import program

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    path = program("chromium")
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as home,
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=path, args=_FLAGS, env={"HOME": home, "PATH": os.environ["PATH"]}
        ) as browser,
    ):
        yield browser
