"""A browser that returns to a page puts its sliders' handles back, and tells no script."""

import shutil

import pytest
from browser import firefox

SLIDERS = "[...document.querySelectorAll('.rbm-slider input')]"
DRAWN = "!!document.querySelector('.rbm-view') && !document.querySelector('[aria-busy=true]')"
# Each handle's place, with the number beside it.
STATE = f"{SLIDERS}.map((input) => [input.valueAsNumber, input.nextSibling.value])"
MOVE = f"""{SLIDERS}.forEach((input) => {{
    input.value = 4;
    input.dispatchEvent(new Event("input", {{bubbles: true}}));
    input.dispatchEvent(new Event("change", {{bubbles: true}}));
}})"""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request, browser, tmp_path_factory):
    if request.param == "chromium":
        with browser.new_page() as page:
            yield page
    elif program := shutil.which("firefox-esr") or shutil.which("firefox"):
        with firefox.launch(program, tmp_path_factory.mktemp("firefox")) as page:
            yield page
    else:
        pytest.skip("Firefox is not installed.")


def test_handles_agree_with_their_numbers_on_return(tab, book):
    def state():
        firefox.until(lambda: tab.evaluate(DRAWN))
        return tab.evaluate(STATE)

    def leave_and_return():
        tab.goto((book / "references.html").as_uri())
        tab.go_back()

    tab.goto((book / "training.html").as_uri())  # one script draws the sliders of every page
    fresh = state()
    tab.evaluate(MOVE)
    moved = state()
    assert moved != fresh
    for return_to_page in (leave_and_return, tab.reload):
        tab.evaluate(MOVE)
        return_to_page()
        # A browser may keep the whole page alive, or load it anew. Anything between is wrong.
        assert state() in (fresh, moved)
