"""Finding one's way: search, the API's entries, citations and wide tables."""

import re

import pytest
from playwright.sync_api import expect

ENTRIES = """(all) => all.map((entry) => [
    entry.firstElementChild.id,
    [...entry.querySelectorAll(".sig-param > .n:first-of-type")]
        .map((name) => name.textContent.split("=")[0]),
    [...entry.querySelectorAll("dd :is(code, strong)")].map((name) => name.textContent).join(" "),
])"""


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("rc.train", "rbm_core.train"),
        ("rc.theory.phase", "rbm_core.theory.phase"),
        ("rc.sweep", "rbm_core.sweeps.sweep"),
        ("rc.load", "rbm_core.load"),
    ],
)
def test_search_puts_first_the_name_as_the_book_spells_it(open_page, query, found):
    tab = open_page("search").tab
    tab.goto(f"{tab.url}?q={query}")
    expect(tab.locator("#search-results a").first).to_have_attribute("href", f"api.html#{found}")


def test_every_function_explains_its_arguments(open_page):
    tab = open_page("api").tab
    shared = tab.locator("article table").first.locator("td:first-child code").all_inner_texts()
    entries = tab.locator("dl.py.function").evaluate_all(ENTRIES)
    assert len(entries) > 50
    unexplained = {
        f"{name}({argument})"
        for name, arguments, text in entries
        for argument in set(arguments) - {*shared, *re.findall(r"\w+", text)}
        if not name.startswith(("rbm_core.diagnos", "rbm_core.sweeps"))
    }
    assert unexplained == set()


def test_a_followed_citation_stands_out(open_page):
    tab = open_page("intro").tab
    tab.get_by_role("link", name="2017", exact=True).first.click()
    expect(tab.locator(".citation:target")).to_contain_text("Tubiana")
    colour = "(el) => getComputedStyle(el).backgroundColor"
    others = tab.locator(".citation:not(:target)").first
    assert tab.locator(".citation:target").evaluate(colour) != others.evaluate(colour)


def test_a_table_shows_where_it_goes_on(open_page):
    tab = open_page("manual", width=390).tab
    widest = tab.locator(".pst-scrollable-table-container", has_text="Wrong but trusted")
    expect(widest).to_have_attribute("data-more", "right")
    assert "scroll" in widest.evaluate("(el) => getComputedStyle(el, '::before').content")
    widest.evaluate("(el) => el.scrollTo(el.scrollWidth, 0)")
    expect(widest).to_have_attribute("data-more", "left")
    tab.set_viewport_size({"width": 1280, "height": 900})
    expect(widest).not_to_have_attribute("data-more", re.compile("."))
