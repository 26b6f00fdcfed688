"""Build the Dash application: the frame round every page, and the way to each of them."""

from __future__ import annotations

import mimetypes
import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

from dash import ALL, ClientsideFunction, Dash, Input, Output, State, dcc, html
from flask import Response, jsonify, request

from analysis import InputError
from analysis.compare.io.reader import MAX_BYTES
from analysis.errors import choose
from analysis.figures.images import download_script
from analysis.study.results.pairs import PairProvider, compute_pairs
from dashboard.access import Guard, Sharing
from dashboard.catalog import Catalog, bundled
from dashboard.components import notices
from dashboard.components.controls import link
from dashboard.environment import without_dash_variables
from dashboard.pages import compare, home, study
from dashboard.progress import follow_progress
from dashboard.site import Site, parse_query
from dashboard.uploads import Uploads
from dashboard.versions import Snapshot

MAX_REQUEST_BYTES = 2**20
PAGES = {"": home, "study": study, "compare": compare}

_HEADERS = {
    # Dash and Plotly need inline code. Nothing may come from, or go to, another origin.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'self'; form-action 'self'; base-uri 'self'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# Python takes these from the Windows registry, where they are often text/plain. With "nosniff",
# a browser would then refuse the scripts.
_ASSET_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="ICON">
<script>
const early = Object.assign(document.createElement("div"), { id: "early", inert: true });
if (location.pathname.endsWith("/study")) {
  document.documentElement.append(early);
  fetch(`study.answer${location.search}`).then(async (answer) => {
    if (answer.ok) early.innerHTML = await answer.text();
  }).catch(() => null);
}
</script>{%css%}</head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer>
<script>DOWNLOAD</script></body>
</html>"""


@without_dash_variables()
def create_app(
    paths: Sequence[str | os.PathLike[str]] = (),
    *,
    provider: PairProvider = compute_pairs,
    uploads: Uploads | None = None,
    url_prefix: str = "/",
    sharing: Sharing | None = None,
    hosts: Sequence[str] = (),
    token: str | None = None,
) -> Dash:
    """Return an app that serves `paths`, or the samples if there are none.

    With `sharing` it answers any request that has the token. Without, it answers requests
    addressed to localhost or to one of `hosts`: from any account, unless it is given a `token`.
    `Guard` has the rules.
    """
    for suffix, media_type in _ASSET_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    site = Site(Catalog(paths or [bundled("samples")], uploads), provider, url_prefix)
    # The icon is inline, or the browser would ask for it again at each change of address.
    icon = (bundled("assets") / "icon.svg").read_text(encoding="utf-8")
    index = _INDEX.replace("DOWNLOAD", download_script())
    app = Dash(
        __name__,
        title="Seedband",
        update_title=None,
        index_string=index.replace("ICON", f"data:image/svg+xml,{quote(icon)}"),
        assets_folder=str(bundled("assets")),
        url_base_pathname=url_prefix,
        suppress_callback_exceptions=True,
        enable_mcp=False,
        shared_storage=None,
    )
    app.layout = _frame(site, sharing)
    _register_routing(app, site)
    for page in PAGES.values():
        page.register(app, site)

    server = app.server
    server.extensions["site"] = site

    def changes(name: str) -> Response:
        page = choose({"study": study, "compare": compare}, name, "page")
        try:
            now = page.snapshot(site, request.args)
        except InputError:  # Nothing is left to read.
            now = Snapshot({})
        return jsonify(site.versions.news(request.args.get("version", ""), now))

    server.add_url_rule(site.url("changes/<name>"), view_func=changes)
    server.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    follow_progress(server, site.url("progress"), app.callback_map)
    guard = Guard(server.wsgi_app, sharing, hosts, url_prefix, token)
    server.wsgi_app = server.extensions["guard"] = guard
    server.after_request(_add_headers)
    server.register_error_handler(
        InputError, lambda error: Response(str(error), status=400, mimetype="text/plain")
    )
    return app


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _frame(site: Site, sharing: Sharing | None) -> html.Div:
    """Return what surrounds every page: the masthead, the notices and the stores."""
    brand = [html.Img(src=site.url("assets/icon.svg"), alt=""), "Seedband"]
    settings = {
        "sharing": sharing and asdict(sharing),
        "prefix": site.prefix,
        "uploadBytes": MAX_BYTES,
    }
    return html.Div(
        [
            html.Header(
                [
                    link(brand, site.url(), className="brand"),
                    html.Nav(id="pages"),
                    html.Button("Copy link", id="copy-link", className="button"),
                ],
                className="masthead",
            ),
            html.Div(
                "The server did not answer, so this page may not match its controls. "
                "Check that Seedband is still running, then reload.",
                className="offline",
                role="alert",
            ),
            html.Div(id="progress", role="status"),
            html.Div(id="news", role="status"),
            html.Main(notices.waiting("Loading…"), id="page"),
            dcc.Store(id="settings", data=settings),
            *(dcc.Store(id=name) for name in ("route", "width")),
            # Plotly is large. This starts loading it while the server reads the first view.
            html.Div(dcc.Graph(config={"staticPlot": True}), hidden=True),
        ]
    )


def _register_routing(app: Dash, site: Site) -> None:
    """Add the callbacks that show the URL's page, and write its controls back to the URL."""

    def in_browser(name: str, *dependencies: Any, **options: Any) -> None:
        app.clientside_callback(ClientsideFunction("seedband", name), *dependencies, **options)

    in_browser("start", Output("route", "data"), Output("width", "data"), Input("settings", "data"))
    in_browser(
        "writeQuery",
        [Output(store, "data") for store in ("view-query", "detail-query")],
        Input({"param": ALL, "scope": ALL}, "value"),
        [State(store, "data") for store in ("view-query", "detail-query")],
    )

    @app.callback(Output("page", "children"), Output("pages", "children"), Input("route", "data"))
    def show_page(route: dict[str, str]) -> tuple[Any, Any]:
        path = str(route["path"]).removeprefix(site.prefix).strip("/")
        # Choices of how to read a study go along to every page.
        query = parse_query(route["search"])
        kept = {key: query.getlist(key) for key in ("study", "control", "choice")}
        kept = kept if kept["control"] or kept["choice"] else {}
        tabs = [
            link(page.TITLE, site.url(name, kept), aria_current="page" if name == path else "false")
            for name, page in PAGES.items()
        ]
        if path not in PAGES:
            return notices.failed("There is no such page", "Home lists what is being served."), tabs
        return notices.guarded(lambda: PAGES[path].layout(site, query)), tabs
