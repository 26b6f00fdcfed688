"""These Study charts are drawn as seed dots."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, one_of
from ...measures.variants import Variant
from ...prose import counted, series
from ...study.cells import slice_name
from ...study.results.axis import AxisReadings
from ...study.results.readings import Readings
from ...study.results.references import ReferenceReadings
from ...study.selection import View
from ..core import seed_dots, theme
from ..core.chart import Chart, Panel, key
from . import parts
from .by_layer import Plot, layer_chart

_MOST_SLICE_KEYS = 7
_MOST_DOTTED_SLICES = 13


def to_controls(readings: Readings) -> Chart:
    """Draw each run's mean likeness to the controls, against the control band."""
    view = parts.one_checkpoint(readings.view, "to_controls")
    bands = readings.conditions[["condition", "site", "slice", "variant", "band_low", "band_high"]]
    return _banded(
        readings,
        readings.runs,
        "to_controls",
        "to controls",
        name=parts.name(view, view.measure.name, "to controls"),
        title="Each run against the controls",
        value=f"one run's mean over the controls; {_direction(view)}",
        table=lambda: readings.runs.merge(bands),
        notes=readings.omissions,
    )


def agreement(readings: Readings) -> Chart:
    """Draw every pair of runs within a condition, against the control band."""
    view = parts.one_checkpoint(readings.view, "agreement")
    return _banded(
        readings,
        readings.seed_pairs.quantiles(seed_dots.MOST_DOTS),
        "value",
        "within condition",
        name=parts.name(view, view.measure.name, "seed agreement"),
        title="Agreement among seeds",
        value=f"one pair of runs of the same condition; {_direction(view)}",
        table=lambda: readings.pairs,
        notes=readings.remarks.omissions,
    )


def dose(readings: Readings) -> Chart:
    """Draw likeness to the controls against dose, with one line per layer."""
    view = parts.one_checkpoint(readings.view, "dose")
    doses = {c.name: c.dose for c in view.conditions if c.dose is not None}
    dosed = sorted((c for c in view.conditions if c.name in doses), key=lambda c: doses[c.name])
    if len(dosed) < 2 or view.group.control is None:
        raise InputError(
            "Dose",
            "it needs a control and two conditions with a dose",
            "Name conditions like lam0.1, or give doses in study.toml or in Study.from_arrays.",
        )
    table = readings.runs[readings.runs["condition"].isin(doses)]
    names, label = [c.name for c in dosed], view.group.dose_label
    # A control lacks the loss that λ weighs, but its learning rate, say, is not 0.
    unknown = {c.name: c.title for c in dosed if c.dose_assumed and label != "λ"}
    table = table.assign(
        dose=table["condition"].map({n: doses[n] for n in names if n not in unknown})
    )
    symbols = [parts.condition_style(view.study, view.group, c).symbol for c in dosed]
    shown = parts.drawn(view, table[table["to_controls"].notna()])
    slices = list(dict.fromkeys(shown["slice"]))
    shades = {name: theme.shade(n, len(slices)) for n, name in enumerate(slices)}
    by_panel, y = (
        parts.split(shown, "variant", "site"),
        seed_dots.shared_range(shown["to_controls"]),
    )
    dotted, thinned = len(slices) <= _MOST_DOTTED_SLICES, dict[str, None]()

    def panel(variant: Variant, site: str) -> Panel:
        runs = by_panel[variant.name, site]
        depth, labels = runs["slice"].to_numpy(), runs["run"].to_numpy()
        arrays = (
            parts.positions(runs["condition"].to_numpy(), names),
            runs["to_controls"].to_numpy(np.float64),
            labels + ", " + np.array([slice_name(name) for name in depth], dtype=object),
            parts.seed_jitter(runs),
        )
        behind, lines = [], []
        for name, colour in shades.items():
            at_slice = (array[depth == name] for array in arrays)
            dots = seed_dots.Dots(slice_name(name), theme.Style(colour, "circle"), *at_slice)
            if dotted:
                behind.append(seed_dots.small_dots(dots, 0, 0.24, opacity=0.4))
                thinned.update(dict.fromkeys(seed_dots.thinning_notes([dots])))
            line = seed_dots.mean_line(dots, size=8 if dotted else 5)
            line["marker"]["symbol"] = [symbols[slot] for slot in dots.columns()]
            for slot in (slot for slot in reversed(line["x"][:-1]) if names[slot] in unknown):
                after = line["x"].index(slot) + 1  # A gap keeps it off the line.
                for values in (line["x"], line["y"], line["text"]):
                    values.insert(after, None)
                line["marker"]["symbol"].insert(after, "circle")
            lines.append(line)
        return Panel(
            view.site_title(site),
            behind + lines,
            detail=parts.variant_detail(view, variant),
            ticks=[unknown.get(name, f"{doses[name]:g}") for name in names],
            x_title=f"{label} (evenly spaced)",
            y_title=f"{view.measure.short} to controls",
            short_y_title=view.measure.short,
            y=y,
        )

    rows = [[panel(variant, site) for site in view.sites] for variant in view.variants]
    layers = list(dict.fromkeys(shown["slice"][shown["site"].isin(view.group.layered_sites)]))
    keyed = np.linspace(0, len(layers) - 1, min(len(layers), _MOST_SLICE_KEYS)).round().astype(int)
    undosed = [c.title for c in view.conditions if c.name not in doses]
    return Chart(
        name=parts.name(view, view.measure.name, "dose"),
        title=f"Likeness to the controls against {label}",
        context=view.describe(view.measure.title),
        caption="A line joins the conditions' means at one layer, darker with depth"
        + ", and the dots behind are single runs" * dotted
        + f"; {_direction(view)}.",
        rows=rows,
        table=lambda: table,
        legend=[
            key(slice_name(layers[n]), mode="lines", line={"color": shades[layers[n]], "width": 3})
            for n in keyed
        ],
        notes=[
            *readings.omissions,
            *parts.range_notes(view),
            *list(thinned)[:1],
            *([f"Not shown, for want of a dose: {', '.join(undosed)}."] if undosed else []),
        ],
        panel_width=max(240, 36 * len(dosed)),
    )


def reference(readings: ReferenceReadings, name: str) -> Chart:
    """Draw each run's RSA with one reference geometry."""
    view = parts.one_checkpoint(readings.view, "reference")
    if not readings.names:
        problem = " ".join(readings.remarks.warnings[:1]).rstrip(".") or "the study names none"
        fix = "List columns of items as references, in study.toml or in Study.from_arrays."
        raise InputError("References", problem, fix)
    one_of(readings.names, name, "reference")
    table, classes = readings.runs[readings.runs["reference"] == name], readings.classes[name]
    shown = parts.drawn(view, table, compared=False)
    by_panel, y = (
        parts.split(shown, "variant", "site"),
        seed_dots.shared_range(shown["to_reference"]),
    )

    def plot(variant: Variant, site: str) -> Plot:
        return Plot(
            *(view, readings.remarks, site, by_panel[variant.name, site], "to_reference"),
            *((f"RSA with {name}", "RSA"), y, variant, parts.variant_detail(view, variant)),
        )

    return layer_chart(
        [[plot(variant, site) for site in view.sites] for variant in view.variants],
        parts.condition_sizes(view, shown, "to_reference"),
        name=parts.name(view, "reference", name),
        title=f"Against the reference: {name}",
        context=view.describe("RSA"),
        value="the correlation between one run's distances and the reference's",
        caption="Higher is more like the reference."
        + f" In it, {series(classes)} gives 0 within a class and 1 between." * bool(classes),
        table=lambda: table,
        notes=readings.remarks.omissions,
    )


def axis_checks(readings: AxisReadings) -> Chart:
    """Draw the anchor coordinate's share of the variance, and its cosine with the probe."""
    view = parts.one_checkpoint(readings.view, "axis_checks")
    table = parts.drawn(view, readings.runs, compared=False)
    checks = {"variance_share": ("share of variance", ("Share of variance", "Share"))}
    words = f"the share of one run's variance that lies along coordinate {view.anchor.axis}"
    if table["probe_cosine"].notna().any():
        checks["probe_cosine"] = ("probe alignment", ("|cosine| with probe", "|cosine|"))
        words += f", or how closely a ridge probe for {view.study.concept} points along it"
    by_site = parts.split(table, "site")

    def plot(site: str, value: str) -> Plot:
        runs, (detail, titles) = by_site[site,], checks[value]
        y = seed_dots.shared_range([0], table[value], table[f"{value}_chance"])
        chance = runs.groupby("slice")[f"{value}_chance"].mean().to_frame("chance")
        return Plot(
            view, readings.remarks, site, runs, value, titles, y, detail=detail, levels=chance
        )

    return layer_chart(
        [[plot(site, value) for site in view.sites] for value in checks],
        parts.condition_sizes(view, table, "variance_share"),
        name=parts.name(view, "axis checks"),
        title="Checks on the anchor axis",
        context=view.describe(),
        value=words,
        caption="The dotted line is what a random direction would give.",
        table=lambda: readings.runs,
        notes=readings.remarks.omissions,
    )


def _banded(
    readings: Readings, values: pd.DataFrame, column: str, between: str, /, **words: Any
) -> Chart:
    view, compared = readings.view, column == "to_controls"
    values, conditions = (
        parts.drawn(view, t, compared=compared) for t in (values, readings.conditions)
    )
    levels = [name for name in ("band_low", "band_high", "chance") if name in conditions]
    titles = f"{view.measure.short} {between}", view.measure.short
    bands = conditions.drop_duplicates(["site", "slice", "variant"])
    y = seed_dots.shared_range(values[column], bands[levels])
    by_panel, strips = parts.split(values, "variant", "site"), parts.split(bands, "variant", "site")

    def plot(variant: Variant, site: str) -> Plot:
        return Plot(
            *(view, readings.remarks, site, by_panel[variant.name, site], column, titles, y),
            variant=variant,
            detail=parts.variant_detail(view, variant),
            levels=strips[variant.name, site].set_index("slice")[levels],
            compared=compared,
        )

    # There is a row per run that was measured, whether or not it has a control to be set against.
    measured = conditions.loc[conditions.index.repeat(conditions["seeds"])]
    return layer_chart(
        [[plot(variant, site) for site in view.sites] for variant in view.variants],
        parts.condition_sizes(view, measured, "seeds"),
        context=view.describe(view.measure.title),
        caption=_band_words(readings),
        **words,
    )


def _band_words(readings: Readings) -> str:
    pairs = readings.conditions["band_pairs"]
    if (control := readings.view.group.control) and control.fixed:
        return "There is no control band, as the control is a fixed model."
    if not pairs.any():
        return "There is no control band: it needs two controls."
    fewest, most = int(pairs[pairs > 0].min()), int(pairs.max())
    count = (f"{fewest} to " if fewest < most else "") + counted(most, "pair")
    return f"The grey band spans {count} of controls."


def _direction(view: View) -> str:
    return f"{'higher' if view.measure.high_is_alike else 'lower'} is more alike"
