"""A study's condition opens in Compare against its controls, with its checkpoints and its logs."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd
from dash import html

from analysis import MEASURES, InputError
from analysis.compare.timeline import logged_stops
from analysis.errors import choose
from analysis.figures.compare.metrics import metrics_chart
from analysis.figures.core.chart import Chart
from analysis.figures.study.parts import condition_style
from analysis.figures.study.training import through_training
from analysis.figures.study.trajectories import shared_plane
from analysis.prose import series
from analysis.study.cells import checkpoint_name
from analysis.study.text.checkpoints import when_it_differs
from dashboard.components import cards, controls, notices, paper
from dashboard.pages import links
from dashboard.pages.compare.answer import metrics_card
from dashboard.pages.compare.clock import clock
from dashboard.pages.compare.condition import OpenedCondition, open_condition
from dashboard.pages.compare.condition_slider import Slider
from dashboard.site import Query, Site
from dashboard.versions import check_download

_SIDE_BY_SIDE, _MOST_BESIDE = 1050, 4


def is_asked(query: Query) -> bool:
    return "condition" in query and not ("a" in query or "b" in query)


def _charts(opened: OpenedCondition, slider: Slider) -> dict[str, Chart]:
    charts = {"plane": replace(shared_plane(opened.paths), meta={"places": slider.places()})}
    view, (_, site, layer) = opened.findings.view, opened.cell
    if opened.metrics.metrics:
        looks = (condition_style(view.study, view.group, c) for c in view.conditions)
        chart = metrics_chart(opened.metrics, None, dict(zip("AB", looks, strict=True)))
        others = ["That does not allow for the study's other conditions."]
        notes = [
            *chart.notes[:1],
            *others * bool(chart.notes and view.group.conditions[2:]),
            *chart.notes[1:],
        ]
        if not slider.logged:
            unit = logged_stops(opened.metrics)[0]
            notes.append(f"These count {unit}s, and the checkpoints {view.group.time_unit}s.")
        if view.excluded:
            notes.append(f"Excluded: {series(view.excluded, most=30)}.")
        charts["metrics"] = replace(chart, notes=notes, meta=chart.meta if slider.logged else {})
    with suppress(InputError):  # The site has only one checkpoint.
        chart = through_training(opened.findings.readings, site, layer)
        slots = list(chart.panels[0].ticks)
        shown = list(map(checkpoint_name, opened.paths.view.checkpoints))
        cursor = [slots.index(shown[n]) if n >= 0 else None for n in slider.reached]
        charts["training"] = replace(chart, meta={"cursor": cursor})
    return charts


def table(site: Site, query: Query, name: str) -> tuple[pd.DataFrame, str]:
    """Return one of the page's tables, and its file's name."""
    opened = open_condition(site, query)
    check_download(query.get("version"), opened.snapshot, opened.asked.ignored)
    charts = _charts(opened, Slider(opened.paths, opened.metrics))
    chart = choose(charts, "metrics" if name == "verdicts" else name, "table")
    if name == "verdicts":
        return opened.metrics.table(), f"{chart.name}_verdicts"
    return chart.table(), chart.name


def fields(site: Site, query: Query) -> list[Any]:
    opened = open_condition(site, query)
    view, findings = opened.findings.view, opened.findings
    study, group = view.study, view.group
    cells = {
        str(cell): view.place(cell)
        for cell in view.at_last_checkpoint.cells
        if cell.slice in view.drawn_slices(cell.site, compared=True)
    }
    always = f"condition measure {paper.PARAMS}"
    return [
        controls.dropdown(
            "Study",
            "study",
            {name: name for name in (*site.catalog.study_names(), opened.asked.name)},
            opened.asked.name,
            scope=f"page {always}",
        ),
        controls.dropdown(
            "Group",
            "group",
            {other.name: other.title for other in study.groups},
            group.name,
            scope=f"page study control choice {always}",
            hidden=len(study.groups) == 1,
        ),
        controls.dropdown(
            f"Against {group.conditions[0].title}",
            "condition",
            {c.name: c.title for c in group.conditions[1:]},
            view.conditions[1].name,
        ),
        controls.dropdown(
            "Cell" if view.site_title(view.sites[0]) else "Layer",
            "cell",
            cells,
            findings.chosen_cell if findings.chosen_cell in cells else None,
            placeholder="Strongest",
            hidden=len(cells) == 1,
        ),
        controls.dropdown(
            "Measure", "measure", {m.name: m.short for m in MEASURES.values()}, view.measure.name
        ),
        *controls.carried(links.parked(query)),
        *controls.carried(
            {
                name: query.getlist(name)
                for name in ("control", "choice", "variant", "exclude", "same_seed")
            }
        ),
    ]


def content(site: Site, query: Query, width: int) -> list[Any]:
    opened, options = open_condition(site, query), paper.paper_of(query)
    findings, view = opened.findings, opened.findings.view
    slider = Slider(opened.paths, opened.metrics)
    version = site.versions.remember(opened.snapshot)

    def csv_url(table: str) -> str:
        return site.url(
            "compare.csv",
            query.to_dict(flat=False)
            | {"table": table, "version": version, "exclude": view.excluded},
        )

    # The plane and the logs stand side by side, so that the slider is seen to move through both.
    beside = (
        ("plane", "metrics")
        if 0 < len(opened.metrics.metrics) <= _MOST_BESIDE
        and width >= _SIDE_BY_SIDE
        and not options
        else ()
    )
    figures = {
        name: cards.figure_card(
            chart, width // 2 - 30 if name in beside else width, csv_url(name), options
        )
        for name, chart in _charts(opened, slider).items()
    }
    pair = [figures.pop(name) for name in beside]
    back = links.to_study(site, query, subject=view.conditions[1].name, cell=str(opened.cell))
    first, second = (condition.title for condition in view.conditions)
    alone = replace(opened.asked.findings.view, conditions=view.conditions, variants=view.variants)
    timing = when_it_differs(findings.readings, view.conditions[1].name) * (
        len(view.checkpoints) > 1
    )
    lead = "No logs lie beside these runs. A metrics.csv beside each would show here."
    if all(opened.logs):
        lead = f"In the logs, Path A is {first} and Path B is {second}. {opened.metrics.headline}"
    elif any(opened.logs):
        lead = f"{second if opened.logs[0] else first} has no log, so the metrics have no verdict."
    warnings = [*paper.paper_warnings(query), *opened.asked.ignored, *opened.faults]
    return [
        html.P(
            [controls.link("← Back to the study", back), " · ", view.describe(view.measure.title)],
            className="eyebrow",
        ),
        html.H1(replace(findings, view=alone).headline[0]),
        html.P(timing, className="lead"),
        html.P(lead, className="lead"),
        notices.warnings([*warnings, *opened.warnings]),
        html.Div(pair, className="pair"),
        *figures.values(),
        metrics_card(opened.metrics, csv_url("verdicts")) if opened.metrics.metrics else None,
        clock(slider.stops, slider.readouts()) if len(slider.stops) > 1 else None,
        notices.drawn_from(
            version, f"{opened.asked.name} {view.group.name} {view.conditions[1].name}"
        ),
    ]
