"""The Compare page reads two training runs, or two sets of seeds, through five deltas."""

from __future__ import annotations

from typing import Any

from dash import Dash, Input, Output, dcc, html, set_props
from flask import Response, jsonify, request

from analysis import InputError
from analysis.compare.alignment import ALIGNMENTS
from analysis.compare.io.reader import MAX_BYTES, check_size
from analysis.compare.metric_reading import step
from analysis.compare.timeline import Timeline, logged_stops
from analysis.errors import choose
from analysis.figures.compare import parts as compare_parts
from analysis.figures.compare.registry import compare_figures
from analysis.figures.core.paper import FULL_PAGE
from analysis.figures.report import compare_report
from dashboard.components import cards, controls, notices
from dashboard.components.controls import attrs
from dashboard.components.paper import figures_menu, paper_of, paper_warnings
from dashboard.pages.compare import of_study
from dashboard.pages.compare.answer import answer, metrics_card, side_card
from dashboard.pages.compare.clock import clock
from dashboard.pages.compare.condition import open_condition
from dashboard.pages.compare.query import alignment, interpret, open_sides, useful_alignments
from dashboard.pages.compare.suggestions import suggestions
from dashboard.site import Query, Site, parse_query
from dashboard.uploads import label_of
from dashboard.versions import Snapshot, check_download

TITLE = "Compare"


def _fields(site: Site, query: Query) -> list[Any]:
    logs = site.catalog.logs()
    served = {
        name: f"{name.removesuffix('/*')} ({count} seeds)"
        for name, count in logs.conditions.items()
    }
    served |= {name: name for name in (*site.catalog.export_ids(), *logs.runs)}

    def picker(side: str) -> list[Any]:
        chosen = [name for name in query.getlist(side.lower()) if name]
        options = served | {name: label_of(name) for name in chosen if name not in served}
        return [
            controls.dropdown(
                f"Open path {side}", side.lower(), options, chosen, placeholder="Choose runs"
            ),
            html.Button(
                "File…",
                className="button",
                title=f"Upload logs or exports as path {side}",
                **attrs(data_upload=side.lower()),
            ),
        ]

    return [
        *picker("A"),
        html.Button("⇄ Swap", id="swap", className="button", title="Swap path A and path B"),
        *picker("B"),
        html.Div(
            controls.dropdown("Alignment", "align", ALIGNMENTS, alignment(query)),
            id="alignment",
            hidden=True,
            style={"display": "contents"},
        ),
    ]


def _offer_alignments(timeline: Timeline | None, chosen: str) -> None:
    """Fit the menu to the open runs, since picking a run does not draw the bar again."""
    useful = useful_alignments(timeline)
    # A menu would drop a value that it does not list, and so rewrite the link.
    options = [{"value": k, "label": v} for k, v in ALIGNMENTS.items() if k in (*useful, chosen)]
    set_props("alignment", {"hidden": not useful})
    set_props({"param": "align", "scope": "view"}, {"options": options})


def layout(site: Site, query: Query) -> list[Any]:
    fields = of_study.fields(site, query) if of_study.is_asked(query) else _fields(site, query)
    # The script sets these two. No callback listens, so they never call the server.
    kept = [
        dcc.Input(id={"param": name, "scope": "detail"}, value=query.get(name))
        for name in ("t", "delta")
    ]
    return [
        controls.bar(
            fields,
            [figures_menu(query)],
            below=html.Div([html.Div(id="clock"), html.Div(id="upload-status", role="status")]),
        ),
        html.Div(kept, hidden=True),
        html.Div(
            [
                html.Div(
                    notices.waiting("Reading the runs…"), id="compare-main", className="result"
                ),
            ],
            className="content",
        ),
        *controls.query_stores(),
    ]


def _content(site: Site, query: Query, width: int) -> list[Any]:
    opened = interpret(site, query)
    timeline = opened.timeline
    _offer_alignments(timeline, alignment(query))
    runs = {"A": timeline.a, "B": timeline.b} if timeline else {"A": (), "B": ()}
    sides = html.Div(
        [side_card(side, runs[side], opened.refused[side]) for side in runs], className="sides"
    )
    if timeline is None:
        about = "Open a log or a geometry export on each side, or several seeds a side."
        return [
            html.H1("Compare two training runs"),
            html.P(about, className="lead"),
            sides,
            suggestions(site),
        ]

    version = site.versions.remember(opened.snapshot)
    link = query.to_dict(flat=False) | {"version": version}

    def csv_url(table: str) -> str:
        return site.url("compare.csv", link | {"table": table})

    top: list[Any] = [
        html.H1(f"Open path {'B' if timeline.a else 'A'} to compare them.", className="verdict")
    ]
    if timeline.comparison:
        table = "verdicts" if timeline.has_logs else "deltas"
        top = answer(
            site, query, timeline.comparison, csv_url(table), site.url("compare.html", link)
        )
    figures: list[Any] = [
        cards.figure_card(draw(), width, csv_url(name), paper_of(query))
        for name, draw in compare_figures(timeline).items()
    ]
    if timeline.comparison and timeline.comparison.shows_metrics:
        after = list(compare_figures(timeline)).index("metrics") + 1
        figures.insert(after, metrics_card(timeline.metrics, csv_url("verdicts")))
    if timeline.has_logs:
        unit, stops = logged_stops(timeline.metrics)
        readouts = [f"{unit} {step(stop)}" for stop in stops]
    else:
        readouts = timeline.readouts(stops := timeline.stops())
    return [
        sides,
        notices.warnings([*paper_warnings(query), *opened.warnings]),
        *top,
        *figures,
        clock(stops.tolist(), readouts),
        notices.drawn_from(version, repr([query.getlist(side) for side in "ab"])),
    ]


def snapshot(site: Site, query: Query) -> Snapshot:
    if of_study.is_asked(query):
        return open_condition(site, query).snapshot
    return open_sides(site, query).snapshot


def register(app: Dash, site: Site) -> None:
    @app.callback(
        Output("compare-main", "children"), Input("view-query", "data"), Input("width", "data")
    )
    def show_comparison(search: str, pixels: int) -> Any:
        query = parse_query(search)
        content = of_study.content if of_study.is_asked(query) else _content
        return notices.guarded(lambda: content(site, query, max(280, int(pixels))))

    def to_download() -> Timeline:
        opened, query = interpret(site, request.args), request.args
        # The page names a refused file beside its links, and gives them its version.
        refused = [] if "version" in query else [*opened.refused["A"], *opened.refused["B"]]
        if "version" not in query and query.get("align", "step") not in ALIGNMENTS:
            refused.append(f"There is no alignment '{query['align']}'.")
        check_download(query.get("version"), opened.snapshot, refused)
        if opened.timeline is None:
            raise InputError("Compare", "no run could be opened")
        return opened.timeline

    def download_compare_csv() -> Response:
        name = request.args.get("table", "")
        if of_study.is_asked(request.args):
            return cards.csv_response(*of_study.table(site, request.args, name))
        timeline = to_download()
        if name in ("deltas", "verdicts") and timeline.comparison:
            table = (timeline.comparison if name == "deltas" else timeline.metrics).table()
            return cards.csv_response(table, compare_parts.name(timeline, name))
        chart = choose(compare_figures(timeline), name, "table")()
        return cards.csv_response(chart.table(), chart.name)

    def download_compare_report() -> Response:
        timeline = to_download()
        if timeline.comparison is None:
            raise InputError("Compare", "a report needs a run on each side")
        name = compare_parts.name(timeline, "report")
        report = compare_report(timeline.comparison, paper_of(request.args) or FULL_PAGE)
        return cards.download(report, f"{name}.html", "text/html")

    def upload() -> Response:
        name = request.args.get("name", "")
        # Another site's page cannot send this type without asking first, which is refused.
        if request.mimetype != "application/octet-stream":
            raise InputError(name, "an upload must be sent as application/octet-stream")
        check_size(name, request.content_length or 0)
        request.max_content_length = MAX_BYTES
        return jsonify(name=site.catalog.upload(name, request.get_data()))

    def upload_folder() -> Response:
        return jsonify(site.catalog.upload_folder(request.get_json()))

    app.server.add_url_rule(site.url("upload-folder"), view_func=upload_folder, methods=["POST"])
    app.server.add_url_rule(site.url("compare.csv"), view_func=download_compare_csv)
    app.server.add_url_rule(site.url("compare.html"), view_func=download_compare_report)
    app.server.add_url_rule(site.url("upload"), view_func=upload, methods=["POST"])
