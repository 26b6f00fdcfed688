"""Likeness to the controls is drawn through training."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, one_of
from ...measures.variants import Variant
from ...prose import series
from ...stats.permutation import DIFFERS, TOO_FEW
from ...study.cells import Cell, checkpoint_name, slice_name
from ...study.model import Condition
from ...study.results.onset import parting
from ...study.results.readings import Readings
from ...study.selection import View, named_layer
from ...study.text.checkpoints import disagreements
from ..core import seed_dots, theme
from ..core.chart import Chart, Panel, Spec, key
from . import panel_each, parts

MOST_SLICES = 6
_MOST_MARKED = 14
_MOST_SEEDS = 30
_VERDICT_KEYS = [
    key(words, mode="markers", marker={"symbol": symbol, "size": 8, "color": theme.INK})
    for words, symbol in (
        ("Filled: differs", "circle"),
        ("Hollow: not shown to differ", "circle-open"),
    )
]


def timed_sites(view: View) -> list[str]:
    """Return the view's sites that were saved at more than one checkpoint."""
    if view.group.control is None:
        raise InputError("Training", "runs are read against the controls, and there is no control")
    sites = [s for s in view.sites if sum(s in held for held in view.group.layout.values()) > 1]
    if not sites:
        fix = "Save a site at several checkpoints to see when a condition parts from its controls."
        raise InputError("Training", "no site in view has more than one checkpoint", fix)
    return sites


def through_training(
    readings: Readings,
    site: str | None = None,
    slice: str | int | None = None,
    alone: Readings | None = None,
) -> Chart:
    """Draw one site of readings of every checkpoint. `slice` is always among those shown.

    With the readings of one checkpoint `alone`, it says where their verdicts disagree.
    """
    view, sites = readings.view, timed_sites(readings.view)
    if len(view.checkpoints) < 2:
        fix = 'Read them all: read_study(study, checkpoint="all").'
        raise InputError("through_training", "only one checkpoint was read", fix)
    site = one_of(view.sites, sites[0] if site is None else site, "site")
    if site not in sites:
        fix = f"Choose a cell of {series(sites, joiner='or')}."
        raise InputError("Training", f"{site} was saved at only one checkpoint", fix)
    reached = {cell.checkpoint for run in view.runs for cell in run.cells if cell.site == site}
    steps = [step for step in view.checkpoints if step in reached]
    at_site = readings.runs[readings.runs["site"] == site]
    names = dict.fromkeys(name for step in steps[::-1] for name in view.group.layout[step][site])
    chosen = None if slice is None else named_layer(list(names), slice)
    others = at_site[at_site["condition"] != getattr(view.group.control, "name", None)]
    compared = set(others.loc[others["to_controls"].notna(), "slice"])
    if chosen is not None and compared and chosen not in compared:
        problem = f"no condition can be set against the controls at {slice_name(chosen)}"
        raise InputError("Training", problem, "Choose another layer.")
    ranged = view.in_range(list(names))
    slices = [name for name in ranged if name in compared] or ranged
    apart = panel_each.is_needed(view)
    shown = _some(slices, chosen if chosen in slices else None, 1 if apart else MOST_SLICES)

    def placed(table: pd.DataFrame) -> pd.DataFrame:
        table = table[(table["site"] == site) & table["slice"].isin(shown)]
        table = table[
            np.array([(None if pd.isna(s) else s) in reached for s in table["checkpoint"]], bool)
        ]
        return table.assign(
            slot=[steps.index(None if pd.isna(s) else s) for s in table["checkpoint"]]
        )

    runs, conditions, parted = map(placed, (readings.runs, readings.conditions, parting(readings)))
    y = seed_dots.shared_range(runs["to_controls"], conditions["band_low"], conditions["band_high"])
    tables = [parts.split(table, "variant", "slice") for table in (runs, conditions, parted)]
    sizes = parts.condition_sizes(view, runs, "to_controls")
    seeds = max(len(condition.runs) for condition in view.conditions)
    dotted = len(steps) <= _MOST_MARKED and seeds <= _MOST_SEEDS

    def panel(variant: Variant, name: str, drawn: Sequence[Condition]) -> Panel:
        named = [condition.name for condition in drawn]
        here = (table[variant.name, name] for table in tables)
        dots, summary, since = (table[table["condition"].isin(named)] for table in here)
        band = summary.drop_duplicates("slot")
        return Panel(
            "" if apart or site not in view.group.layered_sites else slice_name(name),
            [
                seed_dots.ribbon(band["slot"], band["band_low"], band["band_high"]),
                *_lines(replace(view, conditions=tuple(drawn)), dots, summary, dotted=dotted),
            ],
            detail=parts.variant_detail(view, variant),
            ticks=[checkpoint_name(step) for step in steps],
            x_title=f"{view.group.time_unit.capitalize()} (evenly spaced)",
            y_title=f"{view.measure.short} to controls",
            short_y_title=view.measure.short,
            y=y,
            shapes=_onset_lines(view, since),
        )

    notes = [
        *_since(view, parted, layered=len(shown) > 1),
        *(disagreements(alone, readings, site) if alone else ()),
        *readings.omissions,
    ]
    if few := int((conditions["verdict"] == TOO_FEW).sum()):
        notes.append(f"At {few} of the points there are too few seeds for a verdict.")
    if len(shown) < len(slices):
        notes.append(f"This is {len(shown)} of {len(slices)} layers; the CSV has all.")
    place = view.place(Cell(None, site, shown[0])) if apart else view.site_title(site)
    keys = [
        *_VERDICT_KEYS,
        *[seed_dots.BAND_KEY] * bool(conditions["band_low"].notna().any()),
        *[key("Differs from here on", mode="lines", line=theme.GUIDE)] * bool(len(parted)),
    ]
    make: Callable[..., Chart]
    if apart:
        rows = [partial(panel, variant, shown[0]) for variant in view.variants]
        make = partial(panel_each.chart, view, sizes, rows, legend=keys)
    else:
        make = partial(
            Chart,
            rows=[[panel(v, name, view.conditions) for name in shown] for v in view.variants],
            legend=[*parts.condition_keys(view, sizes), *keys],
            panel_height=190,
            x_title_once=True,
        )
    return make(
        name=parts.name(view, view.measure.name, "training", site),
        title="Through training",
        detail=place,
        context=view.describe(view.measure.title, place),
        caption="A line joins a condition's means, and "
        + ("the dots are its runs. " if dotted else "the ribbon spans its runs. ")
        + "A filled marker says that the condition differs there, corrected over every "
        "checkpoint." + " From a dotted line on, it differs at every one." * bool(len(parted)),
        table=partial(_table, readings),
        notes=[*notes, *parts.range_notes(view)],
        panel_width=max(230 if apart else 170, min(420, 14 * len(steps))),
        least_panel_width=max(130, 10 * min(len(steps), _MOST_MARKED)),
    )


def _some(slices: list[str], chosen: str | None, most: int) -> list[str]:
    """Pick evenly spaced layers, back from the last. The chosen one is always among them."""
    if len(slices) <= most:
        return slices
    places = np.linspace(len(slices) - 1, 0, most - bool(chosen)).round().astype(int)
    return [name for n, name in enumerate(slices) if n in places or name == chosen]


def _table(readings: Readings) -> pd.DataFrame:
    """Give each run's value beside its condition's readings, which is all that is drawn."""
    onsets = parting(readings).rename(columns={"checkpoint": "differs_from"})
    conditions = readings.conditions.rename(columns={"to_controls": "mean_to_controls"})
    return readings.runs.merge(conditions.merge(onsets, how="left"), how="left")


def _lines(view: View, runs: pd.DataFrame, summary: pd.DataFrame, *, dotted: bool) -> list[Spec]:
    """Draw each condition. Where hollow markers would crowd and look filled, most are left out."""
    behind, lines = list[Spec](), list[Spec]()
    rows: Any = summary[summary["verdict"] == DIFFERS]
    differing = set(zip(rows["condition"], rows["slot"], strict=True))
    for condition, dots in zip(
        view.conditions, parts.condition_dots(view, runs, "to_controls", runs["slot"]), strict=True
    ):
        columns, colour = dots.columns(), dots.style.colour
        if dotted:
            behind.append(seed_dots.small_dots(dots, 0, 0.3, opacity=0.4))
        elif condition is not view.group.control:
            low, high = ([end(dots.values[n]) for n in columns.values()] for end in (min, max))
            behind.append(seed_dots.ribbon(list(columns), low, high, colour))
        stride = 1 if len(columns) <= _MOST_MARKED else len(columns) // 5
        filled = [(condition.name, slot) in differing for slot in columns]
        hollow = [8 * ((n + len(lines)) % stride == 0) for n in range(len(columns))]
        sizes = np.where(filled, 8 if stride == 1 else 4.5, hollow)
        line = seed_dots.mean_line(dots)
        line["marker"] |= {
            "color": [colour if differs else "#ffffff" for differs in filled],
            "size": [dots.style.size(size) for size in sizes.tolist()],
            "line": {"color": colour, "width": (1.3 * (sizes > 0)).tolist()},
            "opacity": 1,
        }
        lines.append(line)
    return behind + lines


def _onset_lines(view: View, since: pd.DataFrame) -> list[Spec]:
    """Draw a line at each onset. Those at one checkpoint are set slightly apart."""
    styles = {c.name: parts.condition_style(view.study, view.group, c) for c in view.conditions}
    nudges = 0.06 * since.groupby("slot").cumcount()
    return [
        {
            "type": "line",
            "x0": slot,
            "x1": slot,
            "y0": 0,
            "y1": 1,
            "yref": "y domain",
            "layer": "below",
        }
        | {"line": {"color": styles[name].colour, "dash": "dot", "width": 1.3}, "opacity": 1}
        for name, slot in zip(since["condition"], since["slot"] - nudges, strict=True)
    ]


def _since(view: View, parted: pd.DataFrame, *, layered: bool) -> list[str]:
    """Name each condition's first onset in the first variant. The dotted lines show the rest."""
    parted = parted[parted["variant"] == view.variants[0].name]
    parted = parted[parted["slot"] == parted.groupby("condition")["slot"].transform("min")]
    titles = {condition.name: condition.title for condition in view.conditions}
    texts = []
    for name, rows in parted.sort_values("slot", kind="stable").groupby("condition", sort=False):
        when = view.group.when(None if pd.isna(step := rows["checkpoint"].iloc[0]) else int(step))
        layers = f" at {series(rows['slice'].map(slice_name), most=len(rows))}" * layered
        texts.append(f"{titles[str(name)]} from {when}{layers}")
    words = ", ".join(
        filter(None, ["First lasting difference", view.variant_phrase(view.variants[0])])
    )
    return [f"{words}: {'; '.join(texts)}."] if texts else []
