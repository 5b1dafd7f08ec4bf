"""Figures and tables as HTML that follows the page's width and colours."""

import io
import numbers
import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import Collection
from matplotlib.figure import Figure, SubFigure
from matplotlib.legend import Legend

from rbm_core._util.estimate import Estimate

# The book's background, else JupyterLab's, else the browser's.
_PAGE_COLOUR = "var(--pst-color-background,var(--jp-layout-color0,Canvas))"
# Half the width where two panels fit abreast, so that an odd last one is no larger than they are.
_ONE_OF_SEVERAL = "min(420px,max(50% - .25em,(600px + .5em - 100%) * 999))"
_MOST_VECTOR_SHAPES = 1500  # beyond this a bitmap is the smaller file
_NUMBER = re.compile(r"[−+<>≈ -]*\d+(e[−+-]\d+)?\b")


class PanelFigure(Figure):
    """A Matplotlib figure that a notebook shows as one inline SVG for each panel.

    The panels wrap to the width of the screen. Black becomes the page's text colour and white its
    background. ``savefig`` writes the whole figure, black on white, as usual.

    ``alt`` describes it to a reader who cannot see it, and ``options`` are those of any figure.
    """

    def __init__(self, alt: str = "", **options: Any) -> None:
        super().__init__(**options)
        self.alt = alt

    def draw(self, renderer: RendererBase) -> None:
        """Draw, after styling what was added since the axes were made."""
        for legend in self.findobj(Legend):
            legend.set_frame_on(False)
            for text in legend.get_texts():
                text.set_fontsize(9)
        for ax in self.axes:
            ax.title.set_fontsize(10)
        super().draw(renderer)

    def _repr_html_(self) -> str:
        for shapes in self.findobj(Collection):
            points, cells = np.shape(shapes.get_offsets())[0], np.asarray(shapes.get_array()).size
            if max(points, cells) > _MOST_VECTOR_SHAPES:
                shapes.set_rasterized(True)
        self.draw_without_rendering()
        layout = self.get_layout_engine()
        self.set_layout_engine("none")  # hiding a panel must not move the others
        panels = "".join(self._svg(panel) for panel in self.subfigs)
        self.set_layout_engine(layout)
        for panel in self.subfigs:
            panel.set_visible(True)
        return (
            f'<div class="rbm-figure" role="img" aria-label="{escape(self.alt)}" style="display:'
            f'flex;flex-wrap:wrap;gap:.5em;justify-content:center;max-width:860px">{panels}</div>'
        )

    def _svg(self, shown: SubFigure) -> str:
        for panel in self.subfigs:
            panel.set_visible(panel is shown)
        box = shown.bbox.transformed(self.dpi_scale_trans.inverted()).frozen()
        # The salt makes ids differ between the panels of a page, yet repeat between builds.
        salt = f"{self.alt}{self.subfigs.index(shown)}"
        buffer = io.StringIO()
        with mpl.rc_context({"svg.hashsalt": salt, "svg.fonttype": "path"}):
            self.savefig(buffer, format="svg", bbox_inches=box, facecolor="none", dpi=200)
        # Matplotlib's header holds a style rule that would apply to the whole page.
        body = buffer.getvalue().split("</defs>", 1)[1]
        body = re.sub(r"<!--.*?-->", "", body, flags=re.DOTALL)
        body = re.sub(r"\s+", " ", body)
        body = body.replace(": #000000", ": currentColor").replace(": #ffffff", f": {_PAGE_COLOUR}")
        widest = "480px" if len(self.subfigs) == 1 else _ONE_OF_SEVERAL
        return (
            f'<svg viewBox="0 0 {72 * box.width:.2f} {72 * box.height:.2f}" fill="currentColor" '
            'stroke-linejoin="round" style="flex:1 1 300px;min-width:0;height:auto;'
            f'max-width:{widest}">{body}'
        )


class Table:
    """A small table for a notebook: ``Table(["", "ours", "published"], [["L̂", 20.96, 21]])``.

    Floats get ``digits`` significant figures, None is a dash, and text is shown as it is. Columns
    of numbers are aligned right; the first column, and columns of words, left.
    """

    def __init__(self, header: Sequence[str], rows: Iterable[Iterable[object]], digits: int = 3):
        self.header = list(header)
        self.rows = [[_as_text(value, digits) for value in row] for row in rows]
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError(f"Every row needs {len(self.header)} values, one for each heading.")

    def _sides(self) -> list[str]:
        columns = list(zip(self.header, *self.rows, strict=True))[1:]
        return ["left", *("right" if _holds_numbers(column[1:]) else "left" for column in columns)]

    def __repr__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        signs = [">" if side == "right" else "<" for side in self._sides()]
        specs = [f"{sign}{width}" for sign, width in zip(signs, widths, strict=True)]
        return "\n".join("  ".join(map(format, line, specs)).rstrip() for line in lines)

    def _repr_html_(self) -> str:
        sides = self._sides()

        def line(tag: str, texts: list[str]) -> str:
            cells = (
                f'<{tag} style="text-align:{side}">{escape(text)}</{tag}>'
                for text, side in zip(texts, sides, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        return (
            '<div class="rbm-table" tabindex="0" style="overflow-x:auto"><table>'
            f"<thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table></div>"
        )


def _holds_numbers(cells: Sequence[str]) -> bool:
    """Say whether most cells start with a number, as "0.3 ± 0.1" does and "12cd3c5" does not."""
    votes = [bool(_NUMBER.match(cell)) for cell in cells if cell not in ("", "–")]
    return 2 * sum(votes) >= len(votes)


def _as_text(value: object, digits: int) -> str:
    if value is None:
        return "–"
    if isinstance(value, Estimate):
        return str(value).replace("-", "−")
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return str(value)
    number = float(value)
    if isinstance(value, numbers.Integral) or 10**digits <= abs(number) < 1e9:
        return f"{number:,.0f}".replace("-", "−")
    return f"{number:#.{digits}g}".removesuffix(".").replace("-", "−")
