"""What the phase explorer draws, read back through its own axes, against the solver."""

import numpy as np
import pytest

from rbm_core import theory
from rbm_core.paper.replica import sparsity_law

SLIDERS = "load α", "threshold θ̃", "field g̃"
STOPS = [(0, 14, 25), (3, 8, 13), (6, 0, 20), (3, 1, 3), (1, 10, 0), (4, 12, 7)]
REGIONS = """(regions, places) => places.map(([x, y]) => regions
    .filter((region) => region.isPointInFill(new DOMPoint(x, y)))
    .map(({ dataset }) => [dataset.phase, dataset.lowest]))"""


def number(text):
    return float(text.replace("−", "-").replace("none", "nan"))


def axis(page, panel, name):
    """The map from drawing coordinates to values that the tick labels state."""
    ticks = page.tab.locator(f"svg.{panel} .{name}-tick").all()
    places = [float(tick.get_attribute(name)) for tick in ticks]
    return np.poly1d(np.polyfit(places, [number(tick.text_content()) for tick in ticks], 1))


def centre(page, panel, selector):
    mark = page.tab.locator(selector)
    return [axis(page, panel, name)(float(mark.get_attribute(f"c{name}"))) for name in "xy"]


def check(page, alpha, theta, g, p_tilde):
    def shown(name):
        return page.tab.locator(f"[data-value={name}]").text_content()

    phase = theory.phase(alpha, theta, g, p_tilde)
    assert (shown("shape"), shown("ground")) == (phase.name, phase.ground_state)
    meaning = page.tab.inner_text(".meaning").lower()
    assert meaning.startswith(f"{phase.name}:")
    assert ("behind a barrier" in meaning) == (phase.name != phase.ground_state)
    assert centre(page, "phases", "circle.here") == pytest.approx([g, theta])
    if state := phase.glass if phase.name == "spin glass" else phase.solution:
        values = [number(shown(name)) for name in ("m", "q", "r")]
        assert values == pytest.approx([state.m_tilde, state.q, state.r], rel=6e-3, abs=1e-8)
    x, y = (axis(page, "energies", name) for name in "xy")
    points = page.points("polyline.energy")[1:]
    assert (len(points) >= 10) == (phase.name != "empty")
    expected = 1e3 * theory.energy_curve(x(points[:, 0]), alpha, theta, g, p_tilde)
    np.testing.assert_allclose(y(points[:, 1]), expected, atol=0.02 * abs(y[1]))  # 0.02 px
    if phase.ell_star:
        minimum = [phase.ell_star, 1e3 * phase.solution.energy]
        assert centre(page, "energies", "circle.minimum") == pytest.approx(minimum, rel=1e-5)
        assert number(shown("ell")) == pytest.approx(phase.ell_star, rel=6e-3)
    for line in page.tab.locator("line.glass").all():
        assert y(float(line.get_attribute("y1"))) == pytest.approx(1e3 * phase.glass.energy, 1e-5)
    return phase.name


@pytest.mark.parametrize("name", ["intro", "theory"])
def test_drawn_values_are_the_solver_s(open_page, name):
    page = open_page(name)
    assert check(page, 0.5, 1.5, -0.21, None) == "compositional"
    assert page.tab.locator("line.glass").count() == 1
    seen = set()
    for label, p_tilde in {"MNIST-like": sparsity_law(), "homogeneous": None}.items():
        page.choose(label)
        for stops in STOPS:
            values = [number(page.set_slider(*pair)) for pair in zip(SLIDERS, stops, strict=True)]
            seen.add(check(page, *values, p_tilde))
    assert seen == set(theory.PHASES)


def test_a_click_on_the_map_moves_the_sliders(open_page):
    page = open_page("intro")
    page.tab.locator('rect[data-g="4"][data-theta="2"]').click()
    sliders = [page.tab.get_by_role("slider", name=name, exact=True) for name in SLIDERS]
    values = [number(slider.get_attribute("aria-valuetext")) for slider in sliders]
    assert values == [0.5, 0.6, -0.3]
    check(page, *values, None)


def test_the_map_is_right_between_the_stops_too(open_page):
    page = open_page("intro")
    random = np.random.default_rng(0)
    points = random.uniform([-0.59, 0.25], [-0.05, 2.45], (300, 2))
    for label, p_tilde, stop in [("homogeneous", None, 3), ("MNIST-like", sparsity_law(), 6)]:
        page.choose(label)
        alpha = number(page.set_slider("load α", stop))
        x, y = (axis(page, "phases", name) for name in "xy")
        places = ((points - [x[0], y[0]]) / [x[1], y[1]]).tolist()
        drawn = page.tab.locator("svg.phases polygon").evaluate_all(REGIONS, places)
        phases = [theory.phase(alpha, theta, g, p_tilde) for g, theta in points]
        right = [[[phase.name, phase.ground_state]] for phase in phases]
        # The boundaries are good to a pixel. Cells of the sliders' stops would get 1 in 20 wrong.
        assert sum(a != b for a, b in zip(drawn, right, strict=True)) <= 3
