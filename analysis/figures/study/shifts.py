"""Shifts are drawn as a forest plot against the controls, and as a matrix between conditions."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
import pandas as pd

from ...errors import InputError
from ...prose import series
from ...study.results.conclusions import UNMEASURED, conclusions
from ...study.results.readings import Readings
from ...study.results.shifts import ShiftMatrix
from ...study.text.phrases import controls_name, shift_number
from ..core import theme
from ..core.chart import Chart, Panel, forms
from . import parts, verdicts
from .forest import Estimate, forest_chart

FOREST_TITLE = "How far each condition moved"
_ROW = 30


def forest(readings: Readings) -> Chart:
    """Draw each condition's shift and interval at its strongest cell, the greatest first."""
    view = parts.one_checkpoint(readings.view, "forest")
    measured = [
        conclusion for conclusion in conclusions(readings) if conclusion.verdict != UNMEASURED
    ]
    shifts = [conclusion.strongest["shift"] for conclusion in measured]
    if np.isnan(shifts).all():
        problem = "no condition has one: it needs a control, and seeds that differ"
        raise InputError("Shifts", problem, "Each seeded side needs at least two seeds.")
    ranked = [measured[n] for n in np.argsort(np.negative(shifts), kind="stable")]
    variant, phrase = view.variants[0], view.variant_phrase(view.variants[0])
    estimates = [
        Estimate(
            c.condition.title,
            parts.condition_style(view.study, view.group, c.condition).colour,
            c.strongest,
            verdicts.hover(view, c.condition.title, c.strongest),
            {"cell": theme.plain(c.cell), "variant": variant.name}
            | {"condition": theme.plain(c.condition.name)},
        )
        for c in ranked
    ]
    lacking = [c.condition.title for c in ranked if math.isnan(c.strongest["shift"])]
    cell, several = view.cell_noun, len(view.whole.cells) > 1
    places = [theme.shorten(view.place(c.cell), 26) for c in ranked]
    titles: dict[str, list[str]] = {}
    for conclusion in ranked:
        titles.setdefault(view.place(conclusion.cell), []).append(conclusion.condition.title)
    by_place = [f"{place} for {series(names, most=len(names))}" for place, names in titles.items()]
    return forest_chart(
        estimates,
        {f"Strongest {cell}": places} if several else {},
        [f"Strongest {cell}: {'; '.join(by_place)}."] * several,
        name=parts.name(view, view.measure.name, "shifts", variant.name),
        title=FOREST_TITLE,
        detail=phrase,
        context=view.describe(view.measure.title, phrase),
        caption=f"The shift is how far a condition's average geometry lies from "
        f"{controls_name(view)}, where 1 is the distance between two seeds. "
        + f"Each is at the condition's strongest {cell}{', among them all' * bool(view.layers)}. "
        * several
        + f"The verdict is corrected over all conditions{f' and {cell}s' * several}, and the 95% "
        "interval is not.",
        table=lambda: pd.DataFrame([conclusion.strongest for conclusion in ranked]),
        notes=[*_no_shift(lacking), *readings.remarks.omissions],
    )


def shift_matrix(matrix: ShiftMatrix) -> Chart:
    """Draw the shift between every two conditions, in one cell."""
    view, values = matrix.view, matrix.values.to_numpy()
    if np.isnan(values).all():
        problem = f"no two conditions have a shift at {matrix.cell}"
        raise InputError("Shifts", problem, "Each seeded side needs two seeds that differ.")
    known = np.isfinite(values).any(0)
    every, values = np.array([c.title for c in view.conditions], object), values[known][:, known]
    titles, lacking = every[known].tolist(), every[~known].tolist()
    rows, columns = np.nonzero(np.isfinite(values))
    shifts = values[rows, columns].tolist()
    numbers = list(map(shift_number, shifts))
    hovers = [
        f"<b>{theme.plain(titles[a], 60)}</b> and <b>{theme.plain(titles[b], 60)}</b><br>{text}"
        for a, b, text in zip(rows, columns, numbers, strict=True)
    ]
    squares = verdicts.squares(columns.tolist(), rows.tolist(), shifts, [], hovers)
    fixed = view.group.control and view.group.control.fixed
    unit = "seeds of the conditions concerned" if fixed else "control seeds"
    place = view.place(matrix.cell, matrix.variant)

    def form(letters: int, *, numbered: bool) -> Chart:
        labels = theme.distinct(titles, letters)
        trace = squares | {"text": numbers if numbered else []}
        square = max(map(theme.text_width, numbers)) + 8 if numbered else 12
        return Chart(
            name=parts.name(
                view, view.measure.name, "shift matrix", *matrix.cell[1:], matrix.variant.name
            ),
            title="The shift between conditions",
            detail=place,
            context=view.describe(view.measure.title, place),
            caption="A square is the distance between two conditions' average geometries, where 1 "
            f"is the distance between two {unit}. It describes, and tests nothing.",
            rows=[[Panel("", [trace], ticks=labels, **verdicts.grid_axes(labels))]],
            table=matrix.values.reset_index,
            legend=verdicts.SHADE_KEYS,
            notes=[*_no_shift(lacking), *matrix.remarks.omissions],
            panel_width=max(260, 56 * len(titles)),
            panel_height=(_ROW if numbered else 18) * len(titles),
            **parts.label_room(labels, square * len(titles)),
        )

    return forms(
        *(partial(form, letters, numbered=True) for letters in parts.LABEL_LETTERS[:3]),
        *(partial(form, letters, numbered=False) for letters in parts.LABEL_LETTERS[1:]),
    )


def _no_shift(titles: list[str]) -> list[str]:
    return [f"There is no shift for {series(titles, most=len(titles))}."] if titles else []
