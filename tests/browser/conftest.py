import os

import pytest
from playwright.sync_api import expect

from tests import serving

expect.set_options(timeout=30_000)


# Playwright keeps an event loop running while it is open, and Kaleido needs its own.
@pytest.fixture(scope="module")
def browser():
    if serving.CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Install Chromium, or set CHROMIUM")
    with serving.chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def samples_url(tmp_path_factory):
    with serving.serve_forked(tmp_path_factory.mktemp("home")) as url:
        yield url


@pytest.fixture
def visit(browser):
    """Opens a URL as a new person would. A script error or an outside request fails the test."""
    contexts, faults = [], []

    def open_page(url, width=1360, *, plotly=True, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}, **options))
        page = contexts[-1].new_page()
        own = ("/".join(url.split("/")[:3]), "data:", "blob:")
        page.on("pageerror", lambda error: faults.append(error.stack or str(error)))
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        if not plotly:  # Most of a visit's work is Plotly's, so a test of words leaves it loading.
            page.route("**/plotly*.js*", lambda route: None)
        page.goto(url, wait_until="domcontentloaded")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
