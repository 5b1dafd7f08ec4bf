import functools
import re
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import nbformat
import pytest
from playwright.sync_api import expect

PHONE_WIDTH = 390
DRAWING = """(widget) => [...widget.querySelectorAll(".rbm-view")].map((view) =>
    view.innerHTML + [...view.querySelectorAll("canvas")].map((canvas) => canvas.toDataURL()))"""
MYST = r"\{[a-z:]+\}`|^:::|^```\{|\$\$ *\(|^\([\w-]+\)=|\]\(\w*(?:\.ipynb|\.md|#)"


@functools.cache
def text_of(path):
    return path.read_text(encoding="utf-8")


def leads_somewhere(address):
    url = urlparse(address)
    if url.scheme != "file":
        return url.scheme in {"http", "https"}
    path = Path(url2pathname(url.path))
    if not (path.is_file() and url.fragment):
        return path.is_file()
    is_blank = "This page is left out of the preview." in text_of(path)
    return is_blank or f' id="{unquote(url.fragment)}"' in text_of(path)


def check_links_and_citations(tab):
    addresses = tab.locator("a[href]").evaluate_all("(all) => all.map((link) => link.href)")
    assert addresses
    assert [address for address in set(addresses) if not leads_somewhere(address)] == []
    assert not re.findall(MYST, tab.locator("main").inner_text(), re.M)


def test_the_download_is_a_notebook_in_plain_markdown(open_page, page_name, book):
    if 'class="cell ' not in text_of(book / f"{page_name}.html"):
        pytest.skip("This page has no code.")
    tab = open_page(page_name).tab
    link = tab.locator("a[download$='.ipynb']")
    tab.get_by_role("button", name="Download this page").hover()
    with tab.expect_download() as saved:
        link.click()
    assert saved.value.suggested_filename == f"{page_name}.ipynb"
    notebook = nbformat.read(saved.value.path(), as_version=4)
    nbformat.validate(notebook)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert not re.findall(MYST, prose, re.M)
    numbers = tab.locator("article .eqno").evaluate_all("(all) => all.map((el) => el.textContent)")
    assert [f"({tag})#" for tag in re.findall(r"\\tag\{(.*?)\}", prose)] == numbers


def test_page_is_whole_and_small_and_fits_a_phone(open_page, page_name):
    page = open_page(page_name, width=PHONE_WIDTH, scheme="dark")
    tab = page.tab
    check_links_and_citations(tab)  # here, because opening a page is most of a test's time
    # MathJax shows an unknown command in red, and does not call it an error.
    broken = tab.locator('mjx-merror, mjx-mtext[style*="red"], .math:not(:has(mjx-container))')
    assert broken.evaluate_all("(all) => all.map((el) => el.parentNode.textContent)") == []
    assert sum(path.stat().st_size for path in page.files) < 6e6
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH
    too_wide = "(all) => all.filter((el) => el.scrollWidth > el.clientWidth + 1).length"
    assert tab.locator(".cell pre").evaluate_all(too_wide) == 0
    assert tab.locator('.cell_output img:not([alt]), .rbm-figure[aria-label=""]').count() == 0


def test_every_control_changes_the_drawing(open_page, page_name, book):
    if "widget-view+json" not in text_of(book / f"{page_name}.html"):
        pytest.skip("This page has no widget.")
    page = open_page(page_name)
    saved = page.tab.locator('script[type="application/vnd.jupyter.widget-view+json"]')
    widgets = page.tab.locator(".rbm-widget").all()
    assert len(widgets) == saved.count()
    for widget in widgets:
        for slider in widget.get_by_role("slider").all():
            before = widget.evaluate(DRAWING)
            at_end = slider.input_value() == slider.get_attribute("max")
            slider.press("ArrowLeft" if at_end else "ArrowRight")
            page.settle()
            assert widget.evaluate(DRAWING) != before, slider.get_attribute("aria-label")
        for toggles in widget.locator(".rbm-toggles").all():
            before = widget.evaluate(DRAWING)
            toggles.get_by_role("button", pressed=False).first.click()
            page.settle()
            assert widget.evaluate(DRAWING) != before, toggles.get_attribute("aria-label")


def test_the_contents_open_on_a_phone(open_page):
    tab = open_page("references", width=PHONE_WIDTH).tab
    tab.locator("button.primary-toggle:visible").click()
    expect(tab.locator("nav.bd-links a[href='model.html']")).to_be_in_viewport()


def test_search_finds_a_page(open_page):
    tab = open_page("search").tab
    tab.goto(f"{tab.url}?q=MNIST")
    expect(tab.locator("#search-results a[href^='references.html']").first).to_be_visible()
