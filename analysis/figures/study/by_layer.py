"""Runs' values are drawn against the layer, in the fullest form that there is room for.

That is seed dots, or else a line for each condition, or else a panel for each condition.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...lazy import once
from ...measures.variants import FULL, Variant
from ...prose import sentence
from ...study.cells import Cell
from ...study.model import Condition
from ...study.results.screening import Remarks
from ...study.selection import View
from ..core import seed_dots, theme
from ..core.chart import Chart, Panel, Spec, forms, key, message
from . import panel_each, parts

# A column of dots needs this many pixels, and a panel of them is never wider than this.
_COLUMN, _WIDEST = 7, 1100
_SMALL_PANEL = 135
_MOST_DOTTED_LAYERS = 8
_CHANCE_KEY = key("Chance", mode="lines", line=theme.GUIDE)


@dataclass(frozen=True, eq=False)
class Plot:
    """A plot is one site's `value` for the runs, or pairs of runs, in `table`.

    `y_titles` are the axis's full title and its short one. `levels` is indexed by layer, and may
    have `band_low`, `band_high` and `chance`. With `compared`, the layers are those that a control
    and another run both have.
    """

    view: View
    remarks: Remarks
    site: str
    table: pd.DataFrame
    value: str
    y_titles: tuple[str, str]
    y: Spec
    variant: Variant = FULL
    detail: str = ""
    levels: pd.DataFrame | None = None
    compared: bool = False

    @once
    def slices(self) -> list[str]:
        return self.view.drawn_slices(self.site, compared=self.compared)

    @once
    def dots(self) -> dict[Condition, seed_dots.Dots]:
        slots = parts.positions(self.table["slice"].to_numpy(), self.slices)
        series = parts.condition_dots(self.view, self.table, self.value, slots)
        return dict(zip(self.view.conditions, series, strict=True))

    @once
    def guides(self) -> dict[str, Any]:
        """These are the levels that have any value, in the order of the layers."""
        levels = pd.DataFrame(self.levels).reindex(self.slices).dropna(axis=1, how="all")
        return {str(name): column.to_numpy(np.float64) for name, column in levels.items()}

    def panel(self, conditions: Sequence[Condition], *, lines: bool) -> Panel:
        view, slices = self.view, self.slices
        blank = [self.remarks.blank.get(Cell(view.checkpoint, self.site, name)) for name in slices]
        notes = [_sideways_note(slot, why) for slot, why in enumerate(blank) if why and not lines]
        if not np.isfinite(self.table[self.value].to_numpy(np.float64)).any():
            notes = [message(sentence(next(filter(None, blank), "nothing can be measured")))]
        return Panel(
            view.site_title(self.site),
            [*self._behind(lines=lines), *self._marks(conditions, lines=lines)],
            detail=self.detail,
            **parts.slice_axis(view, self.site, slices),
            y_title=self.y_titles[0],
            short_y_title=self.y_titles[1],
            y=self.y,
            annotations=notes,
        )

    def _behind(self, *, lines: bool) -> list[Spec]:
        slots, traces = np.arange(len(self.slices)), []
        if "band_low" in self.guides:
            draw = seed_dots.ribbon if lines else seed_dots.band
            traces.append(draw(slots, self.guides["band_low"], self.guides["band_high"]))
        if "chance" in self.guides:
            levels = self.guides["chance"].repeat(2).tolist()
            traces.append(
                {"type": "scatter", "mode": "lines", "name": "Chance", "line": theme.GUIDE}
                | {"x": (slots[:, None] + [-0.5, 0.5]).ravel().tolist(), "hoverinfo": "skip"}
                | {"y": [None if np.isnan(level) else level for level in levels]}
            )
        return traces

    def _marks(self, conditions: Sequence[Condition], *, lines: bool) -> list[Spec]:
        """Draw the runs and then the means. Each says which items a click on it opens."""
        series, layers = [self.dots[condition] for condition in conditions], len(self.slices)
        largest = 8.5 if len(series) == len(self.dots) else 6
        size = float(np.clip(900 / (layers * len(series)), 5, largest))
        marks = (
            seed_dots.seed_lines(series, layers)
            if lines
            else seed_dots.seed_dots(series, size=size)
        )
        runs, means = marks[: len(series)], marks[len(series) :]
        cells = parts.cell_names(self.site, self.slices, self.variant)
        for mean, condition in zip(means, conditions, strict=True):
            if condition is not self.view.group.control:  # It has no items but its own to show.
                mean["meta"] = cells | {"condition": theme.plain(condition.name)}
        if lines:  # The control's range would only repeat the band.
            repeated = self.view.group.control if "band_low" in self.guides else None
            runs = [run for run, c in zip(runs, conditions, strict=True) if c is not repeated]
        elif "other" not in self.table:  # A pair of runs has no items of its own.
            runs = [run | {"meta": cells} for run in runs]
        return runs + means


def layer_chart(
    rows: Sequence[Sequence[Plot]],
    sizes: Mapping[Condition, str],
    *,
    value: str,
    caption: str,
    notes: Sequence[str],
    **words: Any,
) -> Chart:
    """Draw rows of plots. `value` says in words what one run's value is, and `caption` the rest."""
    plots = [plot for row in rows for plot in row]
    view, layers = plots[0].view, max(len(plot.slices) for plot in plots)
    guides = {name for plot in plots for name in plot.guides}
    guide_keys = [seed_dots.BAND_KEY] * ("band_low" in guides) + [_CHANCE_KEY] * (
        "chance" in guides
    )

    def wording(*, lines: bool) -> dict[str, Any]:
        reading = (
            f"A value is {value}. Lines join conditions' means, and ribbons span their values."
            if lines
            else f"A dot is {value}. Large markers are conditions' means, and bars their ranges."
        )
        thinned = seed_dots.thinning_notes(dots for plot in plots for dots in plot.dots.values())
        return words | {
            "caption": f"{reading} {caption}",
            "notes": [*notes, *parts.range_notes(view), *thinned * (not lines)],
        }

    def together(*, lines: bool) -> Chart:
        roomy = layers * max(28, 10 * len(view.conditions) + 12)
        return Chart(
            rows=[[plot.panel(view.conditions, lines=lines) for plot in row] for row in rows],
            legend=[*parts.condition_keys(view, sizes), *guide_keys],
            panel_width=max(260, min(420, 8 * layers) if lines else roomy),
            least_panel_width=0 if lines else needed,
            **wording(lines=lines),
        )

    def apart() -> Chart:
        lines = layers > _MOST_DOTTED_LAYERS
        return panel_each.chart(
            view,
            sizes,
            [partial(plot.panel, lines=lines) for plot in plots],
            legend=guide_keys,
            panel_width=250,
            least_panel_width=_SMALL_PANEL,
            **wording(lines=lines),
        )

    needed = _COLUMN * layers * len(view.conditions)
    return forms(
        *[partial(together, lines=False)] * (needed <= _WIDEST),
        apart if panel_each.is_needed(view) else partial(together, lines=True),
    )


def _sideways_note(slot: int, why: str) -> Spec:
    return {
        "text": "<br>".join(theme.wrapped(why, 100)),
        **{"x": slot, "y": 0.5, "yref": "y domain", "textangle": -90},
        "font": {"color": theme.MUTED},
    }
