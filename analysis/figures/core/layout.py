"""A chart is laid out here for a screen of some width, or for a paper with its title and notes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import plotly.graph_objects as go

from ...lazy import once
from . import axes, legend, theme
from .chart import Chart, ColourScale, Panel, Spec
from .paper import FULL_PAGE, Paper, PaperOptions

_PAD = 6
_NARROWEST_BESIDE_COLUMNS = 260
# In a narrower panel a title is cut to a few letters, so the caption gives it whole.
_NARROWEST_NAMED = 100
_TITLE_SIZE = 15
_PANEL_TITLE = 24
# A figure that is too tall for its page tries its panels at these shares of their usual size.
_SCALES = (1, 0.85, 0.7, 0.6, 0.5)


def figure(chart: Chart, options: PaperOptions) -> go.Figure:
    """Return a chart as a Plotly figure, for a paper or a notebook."""
    return go.Figure(paper(chart, Paper.of(options)))


def fits(chart: Chart, options: Paper) -> bool:
    """Tell whether a chart can be drawn legibly on one printed page. A slide is not printed."""
    return options.width == "slide" or _arranged(chart, options).height <= options.tallest


def screen(chart: Chart, width: int) -> Spec:
    """Return a chart's data and layout for a page, which supplies the title and the notes."""
    return _Grid(chart.fitted(width), width, pad=0).figure(theme.CLEAR)


def paper(chart: Chart, options: Paper = FULL_PAGE) -> Spec:
    """Return a chart's data and its layout for a paper, as plain dicts."""
    grid, width = _arranged(chart, options), options.pixels
    chart = grid.chart
    head, notes = _words(chart, options)
    result = grid.figure("#ffffff")
    layout = result["layout"]
    opening = f"{chart.title} ({chart.context})."
    layout["meta"] = options.meta(chart.name, opening, chart.caption, *chart.notes)
    layout["width"] = width
    left, shift = _PAD - layout["margin"]["l"], grid.top - _PAD
    for text, step in head:
        layout["annotations"].append(_margin_text(text, left, 1, shift))
        shift -= step
    if notes:
        small = {"text": "<br>".join(notes), "font": {"color": theme.MUTED}}
        layout["annotations"].append(_margin_text(small, left, 0, -grid.below[-1] - 6))
    return result


def on_paper(chart: Chart, options: Paper) -> Chart:
    """Return the form of a chart that `paper` draws."""
    return _arranged(chart, options).chart


def _words(chart: Chart, options: Paper) -> tuple[list[tuple[Spec, int]], list[str]]:
    """Return the lines above a chart, each with its height, and the lines beneath it."""
    width = options.pixels - 2 * _PAD
    texts = (chart.caption, *chart.notes) if options.caption else ()
    notes = [line for text in texts for line in theme.wrapped(text, width - 4)]
    return _heading(chart, width) if options.title else [], notes


def _arranged(chart: Chart, options: Paper) -> _Grid:
    """Return the fullest form and the largest panels that fit the page, if any do."""
    too_tall = []
    for grid in _grids(chart.fitted(options.pixels - 2 * _PAD), options):
        if grid.height <= options.tallest:
            return grid
        too_tall.append(grid)
    return too_tall[len(_SCALES) - 1]


def _grids(chart: Chart, options: Paper) -> Iterator[_Grid]:
    """Yield ever tighter arrangements: smaller panels, more to a line, and then a simpler form."""

    def grid(chart: Chart, *, packed: bool) -> _Grid:
        head, notes = _words(chart, options)
        above = sum(height for _, height in head) + 6 * bool(head)
        below = 8 + math.ceil(1.3 * theme.FONT_SIZE * len(notes)) if notes else 0
        return _Grid(chart, options.pixels, _PAD, above, below, packed=packed)

    usual = grid(chart, packed=False)
    yield from (replace(usual, scale=scale) for scale in _SCALES)
    if chart.least_panel_width and not chart.square:
        packed = grid(chart, packed=True)
        if packed.panel_size[0] < _NARROWEST_NAMED:
            names = "; ".join(panel.title for panel in chart.panels)
            notes = [f"The panels are, in order: {names}.", *chart.notes]
            packed = grid(replace(chart, notes=notes), packed=True)
        yield from (replace(packed, scale=scale) for scale in (*_SCALES, 0.4))
    if chart.simpler:
        yield from _grids(chart.simpler.fitted(options.pixels - 2 * _PAD), options)


def printed(chart: Chart, options: Paper) -> Iterator[Spec]:
    """Lay a chart out for files: in one figure if that can fit a page, or else in several."""
    figures = [paper(chart, options)] if fits(chart, options) else pages(chart, options)
    for number, page in enumerate(figures, 1):
        page["layout"]["meta"]["name"] += f"_part-{number}" * (number > 1)
        yield page


def pages(chart: Chart, options: Paper = FULL_PAGE) -> Iterator[Spec]:
    """Lay a chart out for a paper, in several figures if it is too tall for one page."""
    chart = replace(chart.fitted(options.pixels - 2 * _PAD), compact=None)
    whole = paper(chart, options)
    if whole["layout"]["height"] <= options.tallest or len(chart.panels) == 1:
        yield whole
        return
    rows, half = chart.rows, -(-len(chart.rows) // 2)
    if len(rows) == 1:
        half = -(-len(rows[0]) // 2)
        rows, half = [rows[0][:half], rows[0][half:]], 1
    title = chart.title.removesuffix(" (continued)") + " (continued)"
    yield from pages(replace(chart, rows=rows[:half]), options)
    yield from pages(replace(chart, rows=rows[half:], title=title), options)


@dataclass(frozen=True, eq=False)
class _Grid:
    """A grid arranges panels in lines, at `scale` times their usual size.

    It is inset by `pad`, and leaves `above` and `beneath` pixels free for words. If it is
    `packed`, a line holds as many panels as can be read.
    """

    chart: Chart
    width: int
    pad: int
    above: int = 0
    beneath: int = 0
    scale: float = 1
    packed: bool = False

    @property
    def gutter(self) -> int:
        return 18 if self.chart.shared_y else self.chart.left_margin + 8

    @once
    def room(self) -> float:
        """This is the width for the panels and any text beside them, short of a stretched look."""
        chart = self.chart
        available = self.width - chart.left_margin - chart.right_margin - 2 * self.pad
        natural = max(map(len, chart.rows)) * (1.12 * self.scale * chart.panel_width + self.gutter)
        return min(available, natural if chart.square else max(760, 2 * natural / self.scale))

    @once
    def beside(self) -> tuple[list[Spec], int]:
        return _text_columns(self.chart.rows[0][0], self.room)

    @property
    def inner(self) -> float:
        return self.room - self.beside[1]

    @once
    def columns(self) -> int:
        chart, longest = self.chart, max(map(len, self.chart.rows))
        # A square that wrapped would grow taller too, so it rather shrinks a little.
        usual = chart.panel_width * (0.8 if chart.square else 1)
        wanted = max(0 if self.packed else self.scale * usual, chart.least_panel_width)
        fit = max(1, (self.inner + self.gutter) // (wanted + self.gutter))
        return math.ceil(longest / math.ceil(longest / fit))

    @once
    def panel_size(self) -> tuple[float, float]:
        chart = self.chart
        width = (self.inner - self.gutter * (self.columns - 1)) / self.columns
        if chart.square:
            return width, width
        flattest = 56 if self.packed else 70
        least = min(chart.panel_height, max(flattest, *map(axes.least_height, chart.panels)))
        return width, max(least, self.scale * chart.panel_height)

    @once
    def lines(self) -> list[list[Panel]]:
        step, titles = self.columns, axes.short_titles(self.chart.panels, self.panel_size[0])
        rows = [[replace(p, title=titles[p.title]) for p in row] for row in self.chart.rows]
        lines = [row[n : n + step] for row in rows for n in range(0, len(row), step)]
        if self.chart.x_title_once:
            lines[:-1] = [[replace(panel, x_title="") for panel in line] for line in lines[:-1]]
        return lines

    @once
    def bar_lines(self) -> dict[ColourScale, int]:
        """These are the lines under which each colour scale has its bar."""
        return {p.colours: n for n, line in enumerate(self.lines) for p in line if p.colours}

    @once
    def below(self) -> list[int]:
        """This is the height under each line of panels."""
        return [
            max(axes.room_below(panel, self.panel_size[0]) for panel in line)
            + axes.COLOUR_BAR * (number in self.bar_lines.values())
            for number, line in enumerate(self.lines)
        ]

    @once
    def panel_title(self) -> int:
        titled = any(panel.title or panel.detail for panel in self.chart.panels)
        return _PANEL_TITLE if titled else 14 * bool(self.beside[0])

    @property
    def left(self) -> int:
        margins = self.chart.left_margin + self.chart.right_margin + 2 * self.pad
        return self.chart.left_margin + self.pad + round((self.width - margins - self.room) / 2)

    @property
    def overhang(self) -> int:
        """The legend starts this far left of the panels. On a screen the figure stretches."""
        return min(self.chart.left_margin, int(self.inner)) if self.pad else 0

    @once
    def keys(self) -> tuple[int, int]:
        room = self.inner + self.left * bool(self.overhang)
        return legend.arrangement(self.chart.legend, self.inner + self.overhang, room)

    @property
    def top(self) -> int:
        return self.pad + self.above + self.keys[0] + self.panel_title

    @once
    def line_tops(self) -> list[float]:
        steps = (self.panel_size[1] + room + self.panel_title + 8 for room in self.below[:-1])
        return list(itertools.accumulate(steps, initial=0))

    @property
    def plot_height(self) -> float:
        return self.line_tops[-1] + self.panel_size[1]

    @property
    def bottom(self) -> int:
        return self.below[-1] + self.beneath + self.pad

    @property
    def height(self) -> int:
        return round(self.top + self.plot_height + self.bottom)

    def figure(self, ground: str) -> Spec:
        chart, (width, height), inner = self.chart, self.panel_size, self.inner
        left = self.left
        layout: Spec = _base(ground)
        layout |= {"height": self.height, "annotations": [*self.beside[0]]}
        layout["margin"] = {"l": left, "r": round(self.width - left - inner), "t": self.top}
        layout["margin"] |= {"b": self.bottom, "autoexpand": False}
        layout["legend"] |= {"x": -self.overhang / inner, "entrywidth": self.keys[1]}
        layout["legend"]["y"] = 1 + (self.panel_title + 4) / self.plot_height
        scales = {scale: f"coloraxis{n + 1 if n else ''}" for n, scale in enumerate(self.bar_lines)}
        data, numbers = [], itertools.count()
        for row, (line, down) in enumerate(zip(self.lines, self.line_tops, strict=True)):
            y = [max(0, 1 - (down + height) / self.plot_height), 1 - down / self.plot_height]
            spans: dict[ColourScale, list[float]] = {}
            for column, panel in enumerate(line):
                start, number = column * (width + self.gutter), next(numbers)
                x = [start / inner, min(1, (start + width) / inner)]
                labelled = column == 0 or not chart.shared_y
                axes.place(
                    layout, panel, number, axes.Frame(x, y, width, height), labelled=labelled
                )
                for trace in panel.traces:
                    data.append(
                        trace | axes.names(number, "xaxis", "yaxis") | {"showlegend": False}
                    )
                    if panel.colours and trace["type"] == "heatmap":
                        data[-1]["coloraxis"] = scales[panel.colours]
                if panel.colours and self.bar_lines[panel.colours] == row:
                    spans.setdefault(panel.colours, []).extend(x)
            hang = down + height + self.below[row] - axes.COLOUR_BAR + 6
            for scale, (first, *_, last) in spans.items():
                place = (first + last) / 2, 1 - hang / self.plot_height, (last - first) * inner
                axes.colour_bar(layout, scales[scale], scale, *place)
        return {
            "data": data + legend.entries(chart.legend, inner + self.overhang),
            "layout": layout,
        }


def width_with_columns(panel: Panel) -> int:
    """Return the width that a panel needs to show all its columns of text."""
    return _NARROWEST_BESIDE_COLUMNS + sum(itertools.starmap(_column_width, panel.columns.items()))


def _column_width(heading: str, texts: Sequence[str]) -> int:
    return 22 + round(max(map(theme.text_width, (heading, *texts))))


def _text_columns(panel: Panel, width: float) -> tuple[list[Spec], int]:
    """Return annotations for the panel's columns that leave it room enough, and their width."""
    annotations: list[Spec] = []
    taken = 0
    for heading, texts in panel.columns.items():
        needed = _column_width(heading, texts)
        if width - taken - needed < _NARROWEST_BESIDE_COLUMNS:
            break
        common = {"xref": "paper", "x": 1, "xanchor": "left", "xshift": taken + 18}
        annotations.append(
            common
            | {"text": theme.plain(heading), "yref": "paper", "y": 1, "yanchor": "bottom"}
            | {"font": {"color": theme.MUTED}}
        )
        annotations += [
            common | {"text": theme.plain(text), "y": row} for row, text in enumerate(texts)
        ]
        taken += needed
    return annotations, taken


def _base(ground: str) -> Spec:
    return {
        "template": {"layout": {"annotationdefaults": {"showarrow": False}}},
        "font": {"family": theme.FONT, "size": theme.FONT_SIZE, "color": theme.INK},
        "paper_bgcolor": ground,
        "plot_bgcolor": ground,
        "hovermode": "closest",
        "hoverdistance": 12,
        "hoverlabel": {
            "bgcolor": theme.INK,
            "bordercolor": theme.INK,
            "align": "left",
            "font": {"family": theme.FONT, "size": theme.FONT_SIZE, "color": "#ffffff"},
        },
        "dragmode": False,
        "barmode": "overlay",
        "shapes": [],
        "showlegend": True,
        "legend": {
            **{"orientation": "h", "xanchor": "left", "yanchor": "bottom", "maxheight": 10_000},
            **{"bgcolor": theme.CLEAR, "traceorder": "normal"},
            # Hiding a trace here would be state that a copied link does not carry.
            **{"itemclick": False, "itemdoubleclick": False},
        },
    }


def _heading(chart: Chart, width: float) -> list[tuple[Spec, int]]:
    title = [
        ({"text": f"<b>{line}</b>", "font": {"size": _TITLE_SIZE}}, 20)
        for line in theme.wrapped(chart.title, 0.9 * width, _TITLE_SIZE)
    ]
    return title + [
        ({"text": line, "font": {"color": theme.MUTED}}, axes.LINE + 1)
        for line in theme.wrapped(chart.context, width - 4)
    ]


def _margin_text(text: Spec, xshift: float, y: int, yshift: float) -> Spec:
    return {
        **text,
        **{"xref": "paper", "yref": "paper", "x": 0, "y": y, "xshift": xshift, "yshift": yshift},
        **{"xanchor": "left", "yanchor": "top", "align": "left"},
    }
