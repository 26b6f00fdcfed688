"""A chart holds panels of traces with their words and numbers, not yet laid out for any width."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from ...lazy import once
from . import theme

Spec = dict[str, Any]


@dataclass(frozen=True, eq=False)
class ColourScale:
    """A heatmap's `colours` run evenly from `low` to `high`.

    Panels that hold the same object share one colour bar, under the last of them.
    """

    title: str
    low: float
    high: float
    colours: Sequence[str] = theme.LIKENESS


@dataclass(frozen=True)
class Panel:
    """A panel is one pair of axes with its traces.

    `ticks` label x at 0, 1, 2…, or at `tick_positions`. Without them, x is an ordinary axis.

    `x` and `y` are Plotly axis settings. Every string here is plain text, and traces are markup.

    `columns` of text stand to the right of a lone panel, with an entry at y = 0, 1, 2…, as far as
    there is room for them.

    The panel's heatmap takes `colours`. Labels that would touch are thinned, on either axis.
    Where `y_title` does not fit, `short_y_title` takes its place.
    """

    title: str
    traces: Sequence[Spec]
    detail: str = ""
    ticks: Sequence[str] = ()
    tick_positions: Sequence[float] = ()
    x_title: str = ""
    y_title: str = ""
    short_y_title: str = ""
    x: Spec = field(default_factory=dict)
    y: Spec = field(default_factory=dict)
    shapes: Sequence[Spec] = ()
    annotations: Sequence[Spec] = ()
    footer: Sequence[str] = ()
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    colours: ColourScale | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    """A chart is everything that a figure shows, apart from its size.

    Each of `rows` starts a new line of panels, and wraps when they do not fit. `context` is the
    subtitle on paper, and `detail` the part of it that a page does not show. `caption` says how to
    read the chart, `notes` say what was left out, and `table` gives its numbers.

    With `shared_y`, only the first panel of a line labels the y axis, and with `x_title_once` only
    the last line titles x. `meta` is for the page's script.

    Where a panel would be narrower than `least_panel_width`, the `compact` form is drawn instead,
    if there is one.
    """

    name: str
    title: str
    context: str
    caption: str
    rows: Sequence[Sequence[Panel]]
    table: Callable[[], pd.DataFrame]
    detail: str = ""
    legend: Sequence[Spec] = ()
    notes: Sequence[str] = ()
    panel_width: int = 270
    panel_height: int = 210
    shared_y: bool = True
    square: bool = False
    left_margin: int = 62
    right_margin: int = 10
    x_title_once: bool = False
    meta: Spec = field(default_factory=dict)
    least_panel_width: float = 0
    compact: Callable[[], Chart] | None = None

    @property
    def panels(self) -> list[Panel]:
        return [panel for row in self.rows for panel in row]

    def fitted(self, width: float) -> Chart:
        """Return the fullest form of the chart that can be read at this width."""
        if width - self.left_margin - self.right_margin >= self.least_panel_width:
            return self
        return self.simpler.fitted(width) if self.simpler else self

    @once
    def simpler(self) -> Chart | None:
        """This is the `compact` form, which is drawn only once."""
        return self.compact() if self.compact else None


def forms(fullest: Callable[[], Chart], *compact: Callable[[], Chart]) -> Chart:
    """Draw the fullest form of a chart. Each of the others is drawn if it comes to be needed."""
    chart = fullest()
    return replace(chart, compact=lambda: forms(*compact)) if compact else chart


def file_name(*parts: object) -> str:
    """Join the parts into a telling name that is safe on any file system.

    >>> file_name("My study", "../λ = 0.1", None, "rsa")
    'my-study_λ-0.1_rsa'
    """
    words = (re.sub(r"[^\w.]+", "-", str(part).lower()).strip("-.") for part in parts if part)
    return "_".join(word.encode()[:40].decode(errors="ignore") for word in words if word)


def key(name: str, **look: Any) -> Spec:
    """Return a legend entry that draws nothing."""
    return {"type": "scatter", "x": [None], "y": [None], "name": theme.plain(name, 96), **look}


def marker_key(name: str, style: theme.Style) -> Spec:
    marker = {"color": style.colour, "symbol": style.symbol, "size": style.size(9)}
    return key(name, mode="markers", marker=marker)


def message(text: str) -> Spec:
    """Return an annotation for the middle of a panel that has nothing to draw."""
    return {
        "text": "<br>".join(theme.wrapped(text, 220)),
        **{"xref": "x domain", "yref": "y domain", "x": 0.5, "y": 0.5},
        "font": {"color": theme.MUTED},
    }
