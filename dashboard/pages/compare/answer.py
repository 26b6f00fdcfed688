"""The top of the Compare page shows the runs, the headline and the five tiles."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from dash import html

from analysis import Comparison, Export, MetricReadings
from analysis.compare.comparison import MAX_SEEDS, are_seeds
from analysis.compare.delta import Delta
from analysis.compare.deltas.rule import FIRED
from analysis.compare.io.siblings import seed_offer
from analysis.compare.summary import metric_table, side_title
from analysis.figures.compare import deltas
from analysis.figures.compare.parts import STYLES
from analysis.figures.compare.tiles import headline_figure
from analysis.figures.core.paper import FULL_PAGE
from analysis.prose import series
from dashboard.components import cards, notices
from dashboard.components.controls import attrs, link
from dashboard.components.marks import mark
from dashboard.components.paper import paper_of
from dashboard.site import Query, Site


def side_card(side: str, runs: Sequence[Export], refused: Sequence[str]) -> html.Div:
    """Return the card that names a side's runs, teachers and layout, and takes dropped files."""
    body: list[Any] = [
        html.P("Choose a run above, or drop logs, exports or a folder here.", className="hint")
    ]
    if runs:
        teachers = dict.fromkeys(teacher.label for run in runs for teacher in run.teachers)
        facts = {
            "Runs": series((run.title for run in runs), most=8) if len(runs) > 1 else "",
            "Condition": series(
                dict.fromkeys(run.condition for run in runs if run.run_id and run.condition), most=2
            ),
            "Teachers": series(teachers) or "none recorded" * (not runs[0].is_log),
            "Layout": series(dict.fromkeys(run.layout for run in runs), most=3, joiner="or"),
        }
        body = [cards.facts({term: text[:400] for term, text in facts.items() if text})]
    title = html.H2(
        [
            html.Span([mark(STYLES[side]), f"Path {side}"], className="condition"),
            html.Small(side_title(runs) if runs else ""),
        ]
    )
    return html.Div(
        [title, *body, notices.warnings(refused)],
        className="card side",
        **attrs(data_drop=side.lower()),
    )


def answer(
    site: Site, query: Query, comparison: Comparison, csv_url: str, report_url: str
) -> list[Any]:
    """Return the headline, its downloads and the five tiles."""
    report = cards.file_link("Report", report_url)
    downloads = [*cards.image_buttons(), cards.file_link("CSV", csv_url), report]
    tiles = [] if comparison.has_logs else list(map(_tile, comparison.deltas.values()))
    beneath = [comparison.withheld, *comparison.notes]
    if comparison.shows_metrics and not comparison.metrics_lead:
        beneath.append(comparison.metrics.headline)
    words = [
        html.H1(comparison.headline),
        html.P(" ".join(beneath), className="lead"),
        _seed_offer(site, query, comparison),
    ]
    return [
        html.Section(
            [
                html.Div(
                    [html.Div(words), html.Div(downloads, className="actions")], className="verdict"
                ),
                html.Div(tiles, className="tiles") if tiles else None,
            ],
            id="deltas",
            **attrs(
                data_figure=json.dumps(headline_figure(comparison, paper_of(query) or FULL_PAGE))
            ),
        )
    ]


def metrics_card(metrics: MetricReadings, csv_url: str) -> html.Section:
    """Return the table of each metric's verdict and final values."""
    return cards.table_card(
        "Metrics",
        metric_table(metrics),
        csv_url,
        "A verdict is for the steps that both sides reach. A final value is the mean at each run's "
        "own end"
        + ", over the shared seeds" * metrics.paired
        + ", and its interval is not corrected.",
        numeric=("Adjusted p", "Final A", "Final B", "B − A"),
    )


def _tile(delta: Delta) -> html.Div:
    values = cards.facts({side: delta.brief(n) for n, side in enumerate("AB")})
    evidence = html.Button("Show evidence", className="evidence", **attrs(data_delta=delta.rule.id))
    return html.Div(
        [
            html.Div(
                [html.B(delta.rule.symbol), html.Span(deltas.status_line(delta))],
                className="status",
            ),
            html.H2(delta.rule.title.capitalize()),
            html.P(deltas.reading_line(delta), className="reading"),
            values,
            *(html.P(line, className="hint") for line in (deltas.test_line(delta), *delta.remarks)),
            html.Div(
                [notices.why(*delta.paragraphs), evidence if delta.status == FIRED else None],
                className="foot",
            ),
        ],
        className=f"tile {delta.status}",
    )


def _seed_offer(site: Site, query: Query, comparison: Comparison) -> html.P | None:
    if comparison.seeded or len(query.getlist("a")) + len(query.getlist("b")) > 2:
        return None
    first, second = comparison.a[0], comparison.b[0]
    a = site.catalog.seeds_beside(query["a"], first)[:MAX_SEEDS]
    b = site.catalog.seeds_beside(query["b"], second)[:MAX_SEEDS]
    if are_seeds(first, second):
        both = list(dict.fromkeys([*a, *b]))[:MAX_SEEDS]
        text = f"Put all {len(both)} on Path A, and choose another condition's seeds as Path B"
        return html.P(link(text, site.url("compare", {"a": both})), className="offer")
    if not (offer := seed_offer(a, b)):
        return None
    seeded = link(f"Compare {len(a)} against {len(b)} seeds", site.url("compare", {"a": a, "b": b}))
    return html.P([f"{offer} ", seeded], className="offer")
