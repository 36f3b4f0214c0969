import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.command import TIMEOUT_S


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=TIMEOUT_S * 1000)
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Open a file. The test fails if the page makes a request, logs anything or shows a dialog."""
    pages, surprises = [], []

    def opened(path, **options):
        pages.append(page := browser.new_page(**options))
        page.on("request", lambda one: one.url == path.as_uri() or surprises.append(one.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, surprises.append)
        page.goto(path.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert surprises == []
