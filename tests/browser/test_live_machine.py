"""The front page's machine, by mouse, touch and keyboard, against the library."""

import itertools
import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

import rbm_core as rc
from rbm_core.plots import style
from rbm_core.plots._widgets import script
from rbm_core.plots.live_machine import N_STROKES

REDS = "(c) => [...c.getContext('2d').getImageData(0, 0, 28, 28).data].filter((_, i) => !(i % 4))"


@pytest.fixture(scope="module")
def rbm():
    return rc.pretrained("balanced")


def shades(tab, part):
    """Read a picture back through the colour map, to about 1/230."""
    white, black = style.UNSIGNED([0.0, 1.0], bytes=True)[:, 0].astype(float)
    return (white - tab.locator(f".rbm-live .{part} canvas").evaluate(REDS)) / (white - black)


def press(tab, name):
    tab.locator(".rbm-live").get_by_role("button", name=name, exact=True).click()


def check(tab, rbm):
    """Hold the tiles and their sum to the library's means for what is on the pad, and return it."""
    v = shades(tab, "pad").round()
    h, tiles = rbm.hidden_mean(v), tab.locator(".rbm-live .stroke")
    labels = tiles.evaluate_all("(all) => all.map((tile) => tile.ariaLabel)")
    units, shown = np.array([re.findall(r"[\d.]+", label) for label in labels], float).T
    units = units.astype(int)
    assert shown == pytest.approx(h[units], abs=0.01)
    assert np.sort(shown) == pytest.approx(np.sort(h)[-N_STROKES:], abs=0.01)
    switches = tab.locator(".rbm-live .strokes button")
    *strong, weak = switches.evaluate_all("(all) => all.map((el) => el.ariaPressed === 'true')")
    on = np.full(rbm.n_hidden, weak)
    on[units] = strong
    assert shades(tab, "sum") == pytest.approx(rbm.visible_mean(h * on), abs=0.01)
    feature = rbm.weights[:, units[0]]
    reds = style.SIGNED(0.5 + feature / abs(feature).max() / 2, bytes=True)[:, 0]
    assert tiles.first.locator("canvas").evaluate(REDS) == pytest.approx(reds.astype(int), abs=6)
    return v.reshape(28, 28)


def test_a_picked_digit_has_the_library_s_means_whatever_is_switched_off(open_page, rbm):
    tab = open_page("intro").tab
    digits, labels = rc.datasets.mnist()[1], rc.datasets.mnist_labels()[1]
    for digit in digits[labels == 7][:2]:
        press(tab, "Pick a 7")
        assert (check(tab, rbm).ravel() == digit).all()
    sums = [shades(tab, "sum")]
    first = tab.locator(".rbm-live .stroke").first.get_attribute("aria-label")
    for name in ["All off", first, "weak ones", first, "All on"]:
        press(tab, name)
        check(tab, rbm)
        sums.append(shades(tab, "sum"))
    assert all((a != b).any() for a, b in itertools.pairwise(sums))
    assert (sums[0] == sums[-1]).all()


@pytest.mark.parametrize("hand", ["mouse", "touch", "keyboard"])
def test_the_reader_draws_a_one(open_page, rbm, hand):
    tab = open_page("intro", width=390).tab
    pad = tab.get_by_role("application")
    box, address = pad.bounding_box(), tab.url
    x, top, bottom = (
        box["x"] + box["width"] / 2,
        *(box["y"] + box["height"] * k / 4 for k in (1, 3)),
    )
    if hand == "mouse":
        tab.mouse.move(x, top)
        tab.mouse.down()
        tab.mouse.move(x, bottom)
        tab.mouse.up()
        tab.mouse.move(x + 40, top)
    elif hand == "touch":
        session = tab.context.new_cdp_session(tab)
        session.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
        # Upwards, which would otherwise scroll the page.
        moves = [("Move", [y]) for y in np.linspace(bottom, top, 5)]
        for kind, heights in [("Start", [bottom]), *moves, ("End", [])]:
            points = [{"x": x, "y": y} for y in heights]
            session.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
            )
    else:
        for key in ["Space", *["ArrowDown"] * 14, "Space", "ArrowRight", "ArrowRight"]:
            pad.press(key)
    rows, columns = check(tab, rbm).nonzero()
    assert (set(rows), set(columns)) == (set(range(6, 22)), {13, 14})
    assert (tab.url, pad.bounding_box()) == (address, box)
    press(tab, "Clear")
    assert not shades(tab, "pad").any()


def test_the_chain_wanders_among_likely_images_until_it_is_paused(open_page, rbm):
    tab = open_page("intro").tab
    start, note = check(tab, rbm), tab.locator(".rbm-live .note")
    press(tab, "Play")
    expect(note).to_have_text(re.compile(r"Step [\d,]{3,} "), timeout=60_000)
    press(tab, "Pause")
    end = check(tab, rbm)
    assert (start != end).any()
    assert rc.pseudo_log_likelihood(rbm, end.ravel()) > -0.2  # scattered ink has under −1
    tab.wait_for_timeout(300)
    assert (check(tab, rbm) == end).all()


def test_the_chain_has_the_exact_law(browser):
    # Net inputs on both sides of 0, since each side has its own way to draw.
    weights = np.array([[1.2, -0.8], [-0.9, 1.1], [0.7, 0.6]])
    small = rc.RBM(weights, [-0.6, -0.3, -1.0], [0.3, 0.8])
    run = """([weights, fields, thresholds]) => {
        let state = 1;
        const random = () => (state = (48271 * state) % 2147483647) / 2147483647;
        const machine = new Machine(Float32Array.from(weights), fields, thresholds, random);
        const counts = Array(8).fill(0);
        for (let step = 1, v = [0, 0, 0]; step <= 160000; step++) {
            v = machine.gibbsStep(v);
            if (step % 4 === 0) counts[4 * v[0] + 2 * v[1] + v[2]]++;
        }
        return counts;
    }"""
    with browser.new_page() as tab:
        tab.add_script_tag(content=script("live_rbm.js"))
        arrays = weights.T.ravel(), small.fields, small.thresholds
        counts = np.array(tab.evaluate(run, [array.tolist() for array in arrays]))

    def p_value(beta):
        law = np.exp(-beta * small.free_energy(list(itertools.product([0, 1], repeat=3))))
        return stats.chisquare(counts, counts.sum() * law / law.sum()).pvalue

    assert p_value(1) > 1e-3 > p_value(0.9)


def test_it_adds_under_a_megabyte(open_page):
    saved = open_page("intro").tab.locator('script[type$="widget-state+json"]').text_content()
    models = json.loads(saved)["state"].values()
    (size,) = [len(json.dumps(model)) for model in models if "machine" in model["state"]]
    assert size < 1e6
