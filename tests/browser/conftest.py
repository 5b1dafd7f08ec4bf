"""Opens the built book from file:// in Chromium, with the network blocked."""

import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pytest
from playwright.sync_api import sync_playwright


class BookPage:
    """One page, with its maths typeset and its widgets drawn. ``tab`` is the Playwright page."""

    def __init__(self, tab, path):
        self.tab = tab
        self.problems = []
        self.files = set()
        tab.set_default_timeout(15_000)
        tab.on("pageerror", lambda error: self.problems.append(f"page error: {error}"))
        tab.on("console", self._note_console)
        tab.route("**/*", self._allow_only_files)
        tab.goto(path.as_uri())
        tab.evaluate("window.MathJax?.startup?.promise")
        assert not self.problems
        tab.wait_for_selector(".rbm-view[aria-busy=true]", state="detached")

    def _note_console(self, message):
        if message.type == "error":
            self.problems.append(f"console: {message.text} {message.location['url']}")

    def _allow_only_files(self, route):
        url = urlparse(route.request.url)
        if url.scheme == "file":
            self.files.add(Path(url2pathname(url.path)))
        if url.scheme in {"file", "blob", "data"}:
            route.continue_()
        else:
            self.problems.append(f"outside request: {route.request.url}")
            route.abort()

    def set_slider(self, description, index):
        """Move the first slider of that description, and return the value that it then shows."""
        slider = self.tab.get_by_role("slider", name=description, exact=True).first
        slider.fill(str(index))
        self.settle()
        return slider.get_attribute("aria-valuetext")

    def choose(self, label):
        """Press the first toggle button with that label."""
        self.tab.locator(".rbm-toggles").get_by_role("button", name=label, exact=True).first.click()
        self.settle()

    def points(self, selector):
        """Return the vertices of an SVG polyline or polygon, of shape (n, 2)."""
        text = self.tab.locator(selector).first.get_attribute("points")
        return np.array(text.replace(",", " ").split(), dtype=float).reshape(-1, 2)

    def settle(self):
        """Wait for a view that draws on the next frame."""
        self.tab.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def pytest_addoption(parser):
    parser.addoption("--book", default="_build/html", help="the folder of the built book")


def pytest_generate_tests(metafunc):
    if "page_name" in metafunc.fixturenames:
        book = Path(metafunc.config.getoption("--book"))
        # index.html only redirects to the front page.
        names = sorted({path.stem for path in book.glob("*.html")} - {"index"})
        if not names:
            raise pytest.UsageError(f"There is no book in {book}. Run `make book` first.")
        metafunc.parametrize("page_name", names)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        # With no chromium on PATH, Playwright uses its own, or says how to install it.
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def book(pytestconfig):
    return Path(pytestconfig.getoption("--book")).resolve()


@pytest.fixture
def open_page(browser, book):
    """Give ``open_page(name, width=, scheme=)``. Any error or outside request fails the test."""
    pages = []

    def open_one(name, width=1280, scheme="light"):
        tab = browser.new_page(viewport={"width": width, "height": 900}, color_scheme=scheme)
        pages.append(BookPage(tab, book.resolve() / f"{name}.html"))
        return pages[-1]

    yield open_one
    for page in pages:
        page.tab.close()
    assert not [problem for page in pages for problem in page.problems]
