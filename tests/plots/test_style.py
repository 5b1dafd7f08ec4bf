import re
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from rbm_core.plots import style


def contrast(first, second):
    def luminance(colour):
        rgb = np.array(to_rgb(colour))
        linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    dark, light = sorted([luminance(first), luminance(second)])
    return light / dark


@pytest.mark.parametrize("page", ["#ffffff", "#121212"])
def test_main_colours_stand_out_on_both_pages(page):
    for colour in [style.BLUE, style.RED, style.GREEN, style.PURPLE, style.GREY]:
        assert contrast(colour, page) >= 3


def test_each_panel_is_its_own_drawing_in_the_page_colours(tmp_path):
    settings = mpl.rcParams.copy()
    fig, (left, right) = style.figure(2, alt='A "line" <and> a point')
    left.plot([0, 1], color=style.RED)
    style.published(right, [1], [2], color=style.GREEN)
    html = fig._repr_html_()

    first, second = re.findall(r"<svg.*?</svg>", html)
    assert (style.RED in first, style.GREEN in first) == (True, False)
    assert (style.RED in second, style.GREEN in second) == (False, True)
    assert "#000000" not in html
    root = ElementTree.fromstring(html.replace("xlink:", ""))
    assert root.get("aria-label") == 'A "line" <and> a point'
    assert dict.items(mpl.rcParams) == dict.items(settings)
    fig.savefig(tmp_path / "whole.svg")
    assert all(c in (tmp_path / "whole.svg").read_text("utf-8") for c in [style.RED, style.GREEN])


def test_a_cloud_of_points_stays_small():
    fig, (ax,) = style.figure(alt="A cloud")
    ax.scatter(*np.random.default_rng(0).normal(size=(2, 10_000)), s=2)
    assert len(fig._repr_html_()) < 250_000


def test_images_are_tiled_row_by_row_on_a_symmetric_scale():
    _, (ax,) = style.figure(alt="Three tiles")
    image = style.image_grid(ax, np.arange(12).reshape(3, 4), columns=2, signed=True)
    expected = [
        [0, 1, -1, 4, 5],
        [2, 3, -1, 6, 7],
        [-1, -1, -1, -1, -1],
        [8, 9, -1, -1, -1],
        [10, 11, -1, -1, -1],
    ]
    np.testing.assert_array_equal(image.get_array().filled(-1), expected)
    assert image.get_clim() == (-11, 11)
    with pytest.raises(ValueError, match="height, width"):
        style.image_grid(ax, np.zeros((784, 10)))


def test_table_rounds_numbers_and_keeps_text_as_text():
    row = ["<b>", np.float32(0.12), -255.3, 60_000, 1234.5678, None]
    table = style.Table("abcdef", [row])
    assert table.rows == [["<b>", "0.120", "−255", "60,000", "1,235", "–"]]
    assert ">&lt;b&gt;</td>" in table._repr_html_()
    with pytest.raises(ValueError, match="2 values"):
        style.Table("ab", [[1]])


def test_table_aligns_numbers_right_and_words_left():
    rows = [[1, "12cd3c5", -1e-7, "0.3 ± 0.1"], [20, "2a4eb32f", None, "12 ± 1"]]
    table = style.Table(["n", "commit", "x", "y"], rows)
    sides = re.findall(r"text-align:(\w+)", table._repr_html_())
    assert sides == ["left", "left", "right", "right"] * 3
    assert repr(table).splitlines()[2] == "20  2a4eb32f          –     12 ± 1"
