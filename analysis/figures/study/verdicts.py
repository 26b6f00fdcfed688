"""Verdicts are drawn as grids of squares: conditions by layers, and measures by layers."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from ...errors import InputError
from ...lazy import once
from ...measures import MEASURES
from ...prose import number, p_value
from ...stats.permutation import DIFFERS, NOT_FOUND, TOO_FEW
from ...study.results.measure_check import MeasureCheck
from ...study.results.readings import Readings
from ...study.selection import View
from ...study.text.measures import measure_sentences
from ...study.text.phrases import name_of_test, shift_interval, shift_number
from ..core import theme
from ..core.chart import Chart, Panel, Spec, forms, key
from . import parts

_ROW = 26
# A square needs this many pixels to hold its number, its mark, or only the mark of a difference.
_NUMBERED, _MARKED, _DENSE = 50, 11, 4
_MOST_NUMBERED = 13
# A panel needs this many pixels for enough of its heading to tell it from the others.
_LEAST_HEADED = 72
_MARKS = {DIFFERS: "●", NOT_FOUND: "○", TOO_FEW: "×"}
_SYMBOLS = {DIFFERS: "circle", NOT_FOUND: "circle-open", TOO_FEW: "x-thin"}
# The shade deepens up to this shift. It is the same in every figure, so that they compare.
_DEEPEST = 2.0


def _depth(shift: float) -> float:
    return 0.06 + 0.94 * min(shift / _DEEPEST, 1)


def _shade(shift: float) -> str:
    """A translucent shade reads on the white ground and on the dark one."""
    return "rgba(128,137,153,0.1)" if math.isnan(shift) else f"rgba(196,81,26,{_depth(shift):.2f})"


def _ink(shift: float) -> str:
    return theme.ON_DARK if _depth(shift) > 0.8 else theme.INK


SHADE_KEYS = [
    key(name, mode="markers", marker={"symbol": "square", "size": 15, "color": _shade(shift)})
    for name, shift in (("Shift 0.25", 0.25), ("Shift 1", 1), ("Shift ≥ 2", _DEEPEST))
]


def verdict_grid(readings: Readings) -> Chart:
    """Draw each condition's verdict at each layer, for the view's first variant."""
    view, variant = parts.one_checkpoint(readings.view, "verdict_grid"), readings.view.variants[0]
    table = _judged(readings.conditions[readings.conditions["variant"] == variant.name])
    titles = {c.name: c.title for c in view.conditions if c is not view.group.control}
    return _grid(
        view,
        [[_Squares(view, site, table, "condition", titles) for site in view.sites]],
        table,
        titles,
        name=parts.name(view, view.measure.name, "verdicts", variant.name),
        title="Verdicts",
        detail=view.variant_phrase(variant),
        context=view.describe(view.measure.title, view.variant_phrase(variant)),
        caption="A square is one layer of one condition, shaded by its shift. Its mark is the "
        f"verdict, corrected over all conditions and {view.cell_noun}s.",
        notes=readings.remarks.omissions,
    )


def measure_grid(check: MeasureCheck) -> Chart:
    """Draw each measure's verdict on each condition and layer."""
    view, table = parts.one_checkpoint(check.view, "measure_grid"), _judged(check.conditions)
    titles = {measure.name: measure.short for measure in MEASURES.values()}
    by_condition = parts.split(table, "condition")
    rows = [
        [
            _Squares(view, site, by_condition[c.name,], "measure", titles, c.title)
            for site in view.sites
        ]
        for c in view.conditions
        if c is not view.group.control
    ]
    return _grid(
        view,
        rows if len(view.sites) > 1 else [[only for (only,) in rows]],
        table,
        titles,
        name=parts.name(view, "measures", view.variants[0].name),
        title="Do the measures agree?",
        detail=view.variant_phrase(view.variants[0]),
        context=view.describe(view.variant_phrase(view.variants[0])),
        caption=" ".join(measure_sentences(check))
        + " Each measure is corrected by itself, so choose one "
        "before looking rather than the one that differs.",
        notes=check.omissions,
    )


def _judged(table: pd.DataFrame) -> pd.DataFrame:
    table = table[table["verdict"].notna()]
    if table.empty:
        raise InputError("Verdicts", "they need a control and another condition")
    return table


def _grid(
    view: View,
    rows: list[list[_Squares]],
    table: pd.DataFrame,
    titles: Mapping[str, str],
    *,
    notes: Sequence[str],
    **words: Any,
) -> Chart:
    layers = max(len(grid.slices) for row in rows for grid in row)
    shown = set(parts.drawn(view, table)["verdict"])

    def form(square: int, letters: int) -> Chart:
        labels = theme.distinct(list(titles.values()), letters)
        marker = {"color": "#858d9c", "size": 8, "line": {"color": "#858d9c", "width": 1.3}}
        marks = [
            key(verdict.capitalize(), mode="markers", marker=marker | {"symbol": symbol})
            for verdict, symbol in _symbols(square).items()
            if verdict in shown
        ]
        room = parts.label_room(labels, square * layers)
        if rows[0][0].heading and not view.site_title(view.sites[0]):  # Many share the labels.
            room["least_panel_width"] = max(square * layers, _LEAST_HEADED)
        unmarked = square == _DENSE and NOT_FOUND in shown
        return Chart(
            rows=[[grid.panel(labels, square) for grid in row] for row in rows],
            table=lambda: table,
            legend=marks + SHADE_KEYS * bool(table["shift"].notna().any()),
            notes=[
                *["Where a square has no mark, no difference was found."] * unmarked,
                *notes,
                *parts.range_notes(view),
            ],
            panel_width=max(260, layers * (_NUMBERED + 4 if square == _NUMBERED else 18)),
            panel_height=(_ROW if len(titles) < 7 else 24 if square == _NUMBERED else 20)
            * len(titles),
            x_title_once=True,
            **room,
            **words,
        )

    longest, *shorter = parts.LABEL_LETTERS
    ladder = [(_NUMBERED, longest), (_NUMBERED, shorter[0])] * (layers <= _MOST_NUMBERED)
    ladder += [(_MARKED, letters) for letters in parts.LABEL_LETTERS[:3]]
    ladder += [(_DENSE, letters) for letters in shorter]
    return forms(*(partial(form, *step) for step in ladder))


def _symbols(square: int) -> dict[str, str]:
    """A small ring would look like a dot, so the densest grid leaves it out."""
    return {v: symbol for v, symbol in _SYMBOLS.items() if square > _DENSE or v != NOT_FOUND}


def squares(
    x: Sequence[int],
    y: Sequence[int],
    shifts: Sequence[float],
    texts: Sequence[str],
    hovers: Sequence[str],
) -> Spec:
    """Draw squares that are shaded by their shifts. Their texts never shrink."""
    inks = list(map(_ink, shifts))
    return {
        **{"type": "bar", "name": "Shifts", "x": x, "base": [row - 0.44 for row in y]},
        **{"y": [0.88] * len(x), "width": 0.94, "hovertemplate": "%{hovertext}<extra></extra>"},
        "marker": {"color": list(map(_shade, shifts)), "line": {"width": 0}, "cornerradius": 3},
        **{"text": texts, "textposition": "inside", "insidetextanchor": "middle", "textangle": 0},
        **{"insidetextfont": {"color": inks}, "constraintext": "none"},
        "hovertext": hovers,
    }


def grid_axes(labels: Sequence[str]) -> Spec:
    """Return a panel's `x` and `y` for a grid of squares with these rows."""
    rows = {"tickvals": list(range(len(labels))), "ticktext": list(map(theme.plain, labels))}
    y = {"range": [len(labels) - 0.5, -0.5], "showgrid": False, "showline": False}
    return {"x": {"showline": False, "ticks": ""}, "y": y | rows}


@dataclass(frozen=True, eq=False)
class _Squares:
    """These are one site's verdicts, with a row for each of the `titles` of the column `by`."""

    view: View
    site: str
    table: pd.DataFrame
    by: str
    titles: Mapping[str, str]
    heading: str = ""

    @once
    def slices(self) -> list[str]:
        return self.view.drawn_slices(self.site, compared=True)

    @once
    def rows(self) -> list[Any]:
        here = (self.table["site"] == self.site) & self.table["slice"].isin(self.slices)
        return list(self.table[here].to_dict("records"))

    @once
    def trace(self) -> Spec:
        rows = self.rows
        return squares(
            parts.positions((row["slice"] for row in rows), self.slices).tolist(),
            parts.positions((row[self.by] for row in rows), list(self.titles)).tolist(),
            [row["shift"] for row in rows],
            [],
            [hover(self.view, self.titles[row[self.by]], row) for row in rows],
        ) | {
            "customdata": [theme.plain(row["condition"]) for row in rows],
            "meta": parts.cell_names(self.site, self.slices, self.view.variants[0]),
        }

    def panel(self, labels: Sequence[str], square: int) -> Panel:
        traces = [self.trace | {"text": list(map(_label, self.rows))}]
        if square < _NUMBERED:
            traces = [self.trace | {"width": 0.9}, self._marks(square)]
        names = filter(None, [self.view.site_title(self.site), self.heading])
        title, detail, *_ = *names, "", ""
        x_axis = parts.slice_axis(self.view, self.site, self.slices)
        return Panel(title, traces, detail, **x_axis, **grid_axes(labels))

    def _marks(self, square: int) -> Spec:
        symbols, rows = _symbols(square), self.rows
        marked = [n for n, row in enumerate(rows) if row["verdict"] in symbols]
        inks = [_ink(rows[n]["shift"]) for n in marked]
        return {
            **{"type": "scatter", "mode": "markers", "name": "Verdicts", "hoverinfo": "skip"},
            "x": [self.trace["x"][n] for n in marked],
            "y": [round(self.trace["base"][n]) for n in marked],
            "marker": {
                "symbol": [symbols[rows[n]["verdict"]] for n in marked],
                **{"size": 6 if square == _MARKED else 2.6, "color": inks},
                "line": {"color": inks, "width": 0.9},
            },
        }


def _label(row: Any) -> str:
    mark = f'<span style="font-size:17px">{_MARKS[row["verdict"]]}</span>'
    text = f" {shift_number(row['shift'])}" if pd.notna(row["shift"]) else ""
    return mark + (f"<b>{text}</b>" if row["verdict"] == DIFFERS else text)


def hover(view: View, title: str, row: Any) -> str:
    """Describe one condition's readings in one cell."""
    place = theme.plain(view.layer_title(row["site"], row["slice"]), 40)
    lines = [f"<b>{theme.plain(title, 60)}</b> at {place}: {row['verdict']}"]
    if pd.notna(row["shift"]):
        interval = shift_interval(row)
        lines.append(f"shift {shift_number(row['shift'])}" + f" ({interval})" * bool(interval))
    if row["clumped"]:
        lines.append("its seeds, or another condition's, fall into clumps")
    elif row["tested"] and row["verdict"] != TOO_FEW:
        lines.append(f"adjusted p {p_value(row['p_adjusted'])}, {name_of_test(row)}")
    lines.append(f"to controls {number(row['to_controls'])}, within {number(row['within'])}")
    if pd.notna(row["band_low"]):
        lines.append(f"band {number(row['band_low'])} to {number(row['band_high'])}")
    return "<br>".join(lines) + (f", chance {number(row['chance'])}" if "chance" in row else "")
