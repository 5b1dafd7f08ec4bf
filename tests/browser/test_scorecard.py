import json
from pathlib import Path

import pytest

from rbm_core.paper.claims import VERDICTS

ACCEPTED = json.loads(Path(__file__).with_name("verdicts.json").read_text(encoding="utf-8"))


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


def test_the_page_shows_each_verdict_with_a_link_that_lands(open_page, book, claims):
    rows = open_page("scorecard").tab.locator(".rbm-claims tbody tr").all()
    for row, claim in zip(rows, claims, strict=True):
        assert row.inner_text().split()[-1] == claim["verdict"]
        page, anchor = row.locator("a").get_attribute("href").split("#")
        assert f'id="{anchor}"' in (book / page).read_text(encoding="utf-8"), claim["link"]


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
