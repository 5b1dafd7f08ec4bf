import json
import re
from collections import Counter
from pathlib import Path

import pytest

from rbm_core.paper.claims import SOURCES, VERDICTS
from rbm_core.paper.claims.rule import UNEXAMINED

ACCEPTED = json.loads(Path(__file__).with_name("verdicts.json").read_text(encoding="utf-8"))
# What a reader sees under a heading, less the code and the subsections.
SECTION_TEXT = """(anchor) => {
    const section = document.getElementById(anchor).closest("section");
    const hidden = [...section.querySelectorAll("section, .cell_input")];
    hidden.forEach((part) => (part.style.display = "none"));
    const text = section.innerText;
    hidden.forEach((part) => (part.style.display = ""));
    return text;
}"""


def numbers(text):
    """Return the numbers in a text, each as (value,) or (value, error)."""
    text = re.sub(r"(?<=\d),(?=\d{3})", "", text).replace("−", "-").replace("×10", "e")
    number = r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?"
    found = re.findall(rf"({number})(?:\s±\s({number}))?", text)
    return {tuple(float(part) for part in pair if part) for pair in found}


@pytest.fixture
def book(pytestconfig):
    return Path(pytestconfig.getoption("--book"))


@pytest.fixture
def claims(book):
    return json.loads((book.parent / "claims.json").read_text(encoding="utf-8"))


def test_no_verdict_has_got_worse(claims):
    assert sorted(claim["claim"] for claim in claims) == sorted(ACCEPTED)
    # Another processor draws other samples, so a value may cross a limit by chance alone.
    worse = [
        claim
        for claim in claims
        if VERDICTS.index(claim["verdict_within_noise"]) > VERDICTS.index(ACCEPTED[claim["claim"]])
    ]
    assert not worse


def test_each_accepted_difference_has_a_cause(claims):
    known = [claim for claim in claims if claim["verdict"] == ACCEPTED[claim["claim"]] == "differs"]
    assert known
    assert [claim["claim"] for claim in known if claim["cause"] == UNEXAMINED] == []


def test_the_page_shows_each_source_verdict_and_cause(open_page, claims):
    tab = open_page("scorecard").tab
    for row, claim in zip(tab.locator(".rbm-claim").all_inner_texts(), claims, strict=True):
        assert claim["source"] in row.split("\t")[1]
        assert row.split()[-1] == claim["verdict"]
    causes = [claim["cause"] for claim in claims if claim["verdict"] == "differs"]
    for row, cause in zip(tab.locator(".rbm-cause").all_inner_texts(), causes, strict=True):
        assert row.split()[1:] == cause.split()


def test_the_totals_are_given_by_source(open_page, claims):
    rows = open_page("scorecard").tab.locator(".rbm-table tr").all_inner_texts()
    counts = Counter((claim["source"], claim["verdict"]) for claim in claims)
    for source in SOURCES:
        assert [source, *(str(counts[source, v]) for v in VERDICTS)] in map(str.split, rows)


def test_each_value_appears_where_its_link_lands(open_page):
    rows = open_page("scorecard").tab.locator(".rbm-claim").all()
    assert len(rows) == len(ACCEPTED)
    tabs, missing = {}, []
    for row in rows:
        page, anchor = row.locator("a").get_attribute("href").split(".html#")
        if page not in tabs:
            tabs[page] = open_page(page).tab
        (ours,) = numbers(row.locator("td").nth(2).inner_text())
        if ours not in numbers(tabs[page].evaluate(SECTION_TEXT, anchor)):
            missing.append((row.inner_text(), page, anchor))
    assert not missing


def test_powers_of_ten_read_back_as_the_value(open_page, claims):
    cells = open_page("scorecard").tab.locator(".rbm-claims tbody td:nth-child(3)")
    texts = zip(cells.all_inner_texts(), claims, strict=True)
    powers = [(text, claim["ours"]) for text, claim in texts if "×10" in text]
    assert powers
    for text, ours in powers:
        shown = float(text.replace("×10", "e").replace("−", "-"))
        assert shown == pytest.approx(ours, rel=0.005, abs=0)


def test_the_front_page_sums_them_up(open_page, claims):
    text = open_page("intro").tab.locator("article").inner_text()
    reproduced = sum(claim["verdict"] == "reproduced" for claim in claims)
    assert f"{len(claims)} claims" in text
    assert f"{reproduced} are reproduced" in text
