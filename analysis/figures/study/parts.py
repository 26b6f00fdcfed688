"""The Study charts share conditions' styles, their wording and the layers that they draw."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ...errors import InputError
from ...measures.variants import Variant
from ...study.cells import Cell, slice_labels
from ...study.model import Condition, Group, Study
from ...study.selection import View
from ..core import theme
from ..core.chart import Spec, file_name, marker_key
from ..core.seed_dots import Dots

# Row labels are cut to the first of these lengths that leaves their panel room enough.
LABEL_LETTERS = (44, 28, 20, 13)
NO_RUNS = "n = 0"
_LEGEND_LETTERS = 60


def condition_style(study: Study, group: Group, condition: Condition) -> theme.Style:
    """Give a condition the same look in every figure and group, whatever else is shown.

    A dose series is one hue, from light to dark.
    """
    if condition is group.control:
        return theme.CONTROL
    others = {
        c.name: (c.name if c.dose is None else (g.dose_label,), c.dose or 0)
        for g in study.groups
        for c in g.conditions
        if c is not g.control
    }
    family, dose = others[condition.name]
    doses = sorted({amount for other, amount in others.values() if other == family})
    hue = theme.colour(list(dict.fromkeys(other for other, _ in others.values())).index(family))
    colour = theme.tint(hue, doses.index(dose), len(doses)) if len(doses) > 1 else hue
    return theme.Style(colour, theme.symbol(list(others).index(condition.name)))


def condition_sizes(view: View, runs: pd.DataFrame, value: str) -> dict[Condition, str]:
    """Say how many runs of each condition have a value. It is a range if the cells differ."""
    place = [column for column in ("site", "slice", "variant", "checkpoint") if column in runs]
    counts = runs.groupby(["condition", *place], dropna=False)[value].count()
    spans = {
        name: "n = " + "–".join(map(str, dict.fromkeys((by_cell.min(), by_cell.max()))))
        for name, by_cell in counts[counts > 0].groupby("condition")
    }
    return {c: "fixed" if c.fixed else spans.get(c.name, NO_RUNS) for c in view.conditions}


def condition_keys(view: View, sizes: Mapping[Condition, str]) -> list[Spec]:
    """Make the legend of these conditions, each with its size."""
    titles = theme.distinct([condition.title for condition in sizes], _LEGEND_LETTERS)
    return [
        marker_key(
            f"{title} ({'control, ' * (condition is view.group.unusual_control)}{size})",
            condition_style(view.study, view.group, condition),
        )
        for (condition, size), title in zip(sizes.items(), titles, strict=True)
    ]


def drawn(view: View, table: pd.DataFrame, *, compared: bool = True) -> pd.DataFrame:
    """Keep a table's rows at the layers that figures draw."""
    cells = {(s, name) for s in view.sites for name in view.drawn_slices(s, compared=compared)}
    return table[
        np.array([c in cells for c in zip(table["site"], table["slice"], strict=True)], bool)
    ]


def range_notes(view: View) -> list[str]:
    """Say so if a chosen range hides some layers."""
    saved = view.at_last_checkpoint
    layers = (view.group.layout[view.checkpoint][site] for site in saved.sites)
    hidden = any(view.in_range(names) != names for names in layers)
    return ["A range of layers is drawn; any verdict is corrected over all of them."] * hidden


def name(view: View, *parts: object) -> str:
    group = view.group.name if len(view.study.groups) > 1 else None
    step = (
        len(view.checkpoints) == 1
        and view.checkpoint is not None
        and f"{view.group.time_unit} {view.checkpoint}"
    )
    control = view.group.unusual_control
    return file_name(view.study.name, group, step, control and f"vs {control.name}", *parts)


def split(table: pd.DataFrame, *columns: str) -> Mapping[tuple[str, ...], pd.DataFrame]:
    """Split a table by these columns. Any other key gives an empty table."""

    class Parts(dict[tuple[str, ...], pd.DataFrame]):
        def __missing__(self, key: tuple[str, ...]) -> pd.DataFrame:
            return table.iloc[:0]

    return Parts((tuple(map(str, key)), part) for key, part in table.groupby(list(columns)))


def one_checkpoint(view: View, figure: str) -> View:
    """Return a view for a figure that has no axis of time, and refuse one of several steps."""
    if len(view.checkpoints) > 1:
        problem = f"it draws one checkpoint, and {len(view.checkpoints)} were read"
        raise InputError(figure, problem, "Read one of them, or draw through_training.")
    return view


def positions(names: Iterable[object], order: Sequence[object]) -> np.typing.NDArray[np.intp]:
    place = {name: number for number, name in enumerate(order)}
    return np.array([place[name] for name in names], dtype=np.intp)


def condition_dots(view: View, table: pd.DataFrame, value: str, slots: Iterable[int]) -> list[Dots]:
    """Make a series per condition from a table of runs, or of quantiles of pairs of runs."""
    along, values = np.fromiter(slots, np.intp), table[value].to_numpy(np.float64)
    conditions, names = table["condition"].to_numpy(), table["run"].to_numpy()
    if "other" in table:
        names = names + " and " + table["other"].to_numpy()
    jitter = seed_jitter(table) if "seed" in table else pd.factorize(names)[0]

    def whole(own: np.typing.NDArray[np.bool_]) -> dict[int, tuple[int, float]]:
        totals = zip(table["count"][own].tolist(), table["mean"][own].tolist(), strict=True)
        return dict(zip(along[own].tolist(), totals, strict=True))

    return [
        Dots(
            condition.title,
            condition_style(view.study, view.group, condition),
            *(array[conditions == condition.name] for array in (along, values, names, jitter)),
            whole=whole(conditions == condition.name) if "other" in table else None,
        )
        for condition in view.conditions
    ]


def seed_jitter(runs: pd.DataFrame) -> np.typing.NDArray[np.intp]:
    """Return the number that fixes where each run's dot sits sideways."""
    return np.array([seed or 0 for seed in runs["seed"].tolist()], np.intp)


def label_margin(labels: Iterable[str]) -> int:
    """Return the left margin that a chart needs for these labels of its rows."""
    return max(62, round(max(map(theme.text_width, labels), default=0)) + 8)


def label_room(labels: Iterable[str], least_panel_width: float = 0) -> Spec:
    """Return the fields of a chart with these labels of rows, which must not dwarf its panels."""
    margin = label_margin(labels)
    return {"left_margin": margin, "least_panel_width": max(least_panel_width, 1.3 * margin)}


def slice_axis(view: View, site: str, slices: Sequence[str]) -> Spec:
    """Return a panel's ticks and x title for a site's layers. A lone array is no layer 0."""
    if site not in (layered := view.group.layered_sites):
        return {"ticks": [site if layered else " "], "x_title": "Layer" * bool(layered)}
    labels = slice_labels(slices)
    numbered = labels != list(slices) or all(label.isdigit() for label in labels)
    return {"ticks": labels, "x_title": "Layer" * numbered}


def cell_names(site: str, slices: Sequence[str], variant: Variant) -> Spec:
    """Name each slice's cell for the page's script, which opens the one under a chosen mark."""
    return {
        "cells": [theme.plain(Cell(None, site, name)) for name in slices],
        "variant": variant.name,
    }


def variant_detail(view: View, variant: Variant) -> str:
    return view.variant_phrase(variant) and variant.title.lower()
