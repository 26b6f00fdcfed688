"""Where conditions are too many to share a panel, each is drawn with the control in its own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...prose import series
from ...study.model import Condition
from ...study.selection import View
from ..core.chart import Chart, Panel, Spec
from . import parts

# More lines than this in one panel cannot be told apart.
_MOST_LINES = 7
Draw = Callable[[Sequence[Condition]], Panel]


def is_needed(view: View) -> bool:
    return len(view.conditions) > _MOST_LINES


def chart(
    view: View,
    sizes: Mapping[Condition, str],
    rows: Sequence[Draw],
    *,
    legend: Sequence[Spec],
    notes: Sequence[str],
    **fields: Any,
) -> Chart:
    """Make a chart with a panel per condition in each row. A row draws the conditions it is given.

    A panel's title names its condition, so of the conditions only the control joins `legend`.
    """
    control = [c for c in view.conditions if c is view.group.control]
    others = {c: size for c, size in sizes.items() if c not in control}
    empty = [c for c, size in others.items() if size == parts.NO_RUNS]
    if 0 < len(empty) < len(others):
        others = {c: size for c, size in others.items() if c not in empty}
        names = series((c.title for c in empty), most=len(empty), joiner="or")
        notes = [f"No run of {names} has a value here.", *notes]
    if len(same := set(others.values())) == 1 and not next(iter(others)).fixed:
        others, notes = dict.fromkeys(others, ""), [f"Each condition has {same.pop()}.", *notes]

    def panel(draw: Draw, condition: Condition) -> Panel:
        drawn = draw([*control, condition])
        detail = ", ".join(filter(None, [others[condition], drawn.title, drawn.detail]))
        return replace(drawn, title=condition.title, detail=detail)

    return Chart(
        rows=[[panel(draw, condition) for condition in others] for draw in rows],
        legend=[*parts.condition_keys(view, {c: sizes[c] for c in control}), *legend],
        notes=notes,
        panel_height=140,
        x_title_once=True,
        **fields,
    )
