"""A card shows a figure, a table or some text on the page, with its downloads."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import quote

import pandas as pd
from dash import dcc, html
from flask import Response

from analysis.figures.core import layout
from analysis.figures.core.chart import Chart
from analysis.figures.core.paper import FULL_PAGE, Paper
from analysis.tables import csv_text
from dashboard.components import notices
from dashboard.components.controls import attrs

MOST_ROWS = 200
_TOO_TALL = (
    "At this width the figure is taller than a printed page. Choose a wider size, or fewer "
    "conditions, sites or variants."
)
_GRAPH: Any = {
    **{"displayModeBar": False, "displaylogo": False, "showSendToCloud": False},
    **{"responsive": True, "doubleClick": False, "showTips": False},
}


def figure_card(
    chart: Chart, width: int, csv_url: str, paper: Paper | None, meanwhile: Any = None
) -> html.Figure:
    """Return a card that shows a chart at this width, or else as `paper` will print it.

    The paper layout travels with the figure, so a download holds exactly the numbers shown.
    `meanwhile` stands in its place until Plotly has drawn it.
    """
    printed = layout.paper(chart, paper or FULL_PAGE)
    figure = printed if paper else layout.screen(chart, width)
    size, meta = {"height": figure["layout"]["height"]}, printed["layout"]["meta"] | chart.meta
    if paper:
        size["width"] = paper.pixels
    else:
        size |= (
            {"maxWidth": width, "margin": "auto"} if chart.square else {}
        )  # It must not stretch.
        # Where both have the same form, only the legend's traces need be sent again.
        same = layout.on_paper(chart, FULL_PAGE) is chart.fitted(width)
        shared = sum(len(panel.traces) for panel in chart.fitted(width).panels) * same
        meta["paper"] = {"shared": shared, **printed, "data": printed["data"][shared:]}
    figure["layout"]["meta"] = meta
    too_tall = paper and not layout.fits(chart, paper)
    chart = layout.on_paper(chart, paper) if paper else chart.fitted(width)
    words: list[Any] = [chart.caption, *(html.Strong(f" {note}") for note in chart.notes)]
    return html.Figure(
        [
            heading(chart.title, *image_buttons(), file_link("CSV", csv_url), detail=chart.detail),
            notices.warnings([_TOO_TALL]) if too_tall else None,
            html.Div(
                dcc.Graph(figure=figure, config=_GRAPH, style=size),
                className="printed" if paper else None,
            ),
            html.Div(meanwhile, className="meanwhile") if meanwhile else None,
            html.Figcaption(words, hidden=bool(paper and paper.caption)),
        ],
        className="card",
        key=f"{chart.title} {width} {paper}",  # A reused graph would keep its old size.
    )


def table_card(
    title: str,
    table: pd.DataFrame,
    csv_url: str,
    caption: str,
    *,
    numeric: Collection[str] = (),
    detail: str = "",
) -> html.Section:
    """Return a card that shows the first rows of a table, whose cells are already text."""
    classes = ["number" if column in numeric else None for column in table.columns]
    head = html.Tr(
        [
            html.Th(column, className=css_class)
            for column, css_class in zip(table.columns, classes, strict=True)
        ]
    )
    rows = [
        html.Tr(
            [
                html.Td(value, className=css_class)
                for value, css_class in zip(row, classes, strict=True)
            ]
        )
        for row in table.head(MOST_ROWS).to_numpy().tolist()
    ]
    if len(table) > MOST_ROWS:
        caption += f" These are the first {MOST_ROWS} of {len(table):,} rows; the CSV has them all."
    return html.Section(
        [
            heading(title, file_link("CSV", csv_url), detail=detail),
            html.Div(
                html.Table([html.Thead(head), html.Tbody(rows)]), className="scroll", tabIndex=0
            ),
            html.P(caption, className="caption"),
        ],
        className="card",
    )


def heading(title: str, *actions: Any, detail: str = "") -> html.Div:
    words = html.H2([title, html.Small(f" {detail}") if detail else None])
    return html.Div([words, html.Div(actions, className="actions")], className="card-head")


def facts(values: Mapping[str, Any]) -> html.Dl:
    return html.Dl(
        [part for term, value in values.items() for part in (html.Dt(term), html.Dd(value))]
    )


def image_buttons() -> list[html.Button]:
    about = "Copy the title and caption of the saved figure"
    caption = html.Button("Copy caption", className="button", title=about, **attrs(data_caption=""))
    return [caption] + [
        html.Button(
            image_format.upper(),
            className="button",
            title=f"Download this figure as {image_format.upper()}",
            **attrs(data_download=image_format),
        )
        for image_format in ("png", "svg")
    ]


def text_card(title: str, body: html.P | html.Pre) -> html.Section:
    copy = html.Button("Copy", className="button", **attrs(data_copy=""))
    return html.Section([heading(title, copy), body], className="card text")


def file_link(label: str, url: str, *, primary: bool = False) -> html.A:
    return html.A(
        label, href=url, download="", className="button" + (" primary" if primary else "")
    )


def csv_response(table: pd.DataFrame, name: str) -> Response:
    return download(csv_text(table), f"{name}.csv", "text/csv")


def download(text: str, name: str, mimetype: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(text, mimetype=mimetype, headers={"Content-Disposition": disposition})
