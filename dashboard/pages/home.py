"""Home: what is being served."""

from __future__ import annotations

from typing import Any

from dash import Dash, html

from analysis import InputError
from analysis.study.model import Group, Study
from analysis.text import counted, series
from dashboard.components import cards, notices
from dashboard.components.controls import link
from dashboard.components.marks import condition_label
from dashboard.pages.compare.suggestions import suggestions
from dashboard.site import Query, Site

TITLE = "Home"


def register(app: Dash, site: Site) -> None:
    """Home has no callbacks."""


def layout(site: Site, query: Query) -> html.Div:
    studies: list[Any] = [_study_card(site, name) for name in site.catalog.study_names()]
    exports = site.catalog.export_ids()
    sections: list[Any] = [html.H2("Studies", className="section"), *studies] * bool(studies)
    if exports:
        every = link(f"Choose among {counted(len(exports), 'export')}", site.url("compare"))
        sections += [html.H2("Training runs to compare", className="section"), suggestions(site)]
        sections.append(html.P(every, className="offer"))
    nothing = notices.empty(
        f"There is nothing to show in {series(site.catalog.served, joiner='or')}",
        "A study is a folder with one file per run, such as ",
        html.Code("control-s0.npz"),
        ", and a geometry export is a JSON file. Add some and reload, or start Seedband with no "
        "path to see the samples.",
    )
    return html.Div(
        [
            html.H1("Did the change alter the model's geometry by more than a change of seed?"),
            html.P(
                "Study sets many runs' hidden states against those of control seeds. Compare "
                "reads two training runs, or two sets of seeds, side by side.",
                className="lead",
            ),
            *(sections or [nothing]),
        ],
        className="content home",
    )


def _study_card(site: Site, name: str) -> html.Section:
    try:
        study = site.catalog.study(name)
    except InputError as error:
        return html.Section([cards.heading(name), notices.warnings([str(error)])], className="card")
    opener = link("Open study", site.url("study", {"study": name}), className="button primary")
    problems = [*study.warnings, *(text for group in study.groups for text in group.warnings)]
    detail = f"{name} · " * (name != study.title) + counted(len(study.runs), "run")
    return html.Section(
        [
            cards.heading(study.title, opener, detail=detail),
            html.P(study.manifest.description, className="description"),
            html.Div([_group(site, name, study, g) for g in study.groups], className="groups"),
            notices.warnings(problems),
        ],
        className="card",
    )


def _group(site: Site, name: str, study: Study, group: Group) -> html.Div:
    sites = group.layout[group.last_checkpoint]
    slices = list(dict.fromkeys(layer for layers in sites.values() for layer in layers))
    facts: dict[str, Any] = {
        "Conditions": [
            condition_label(study, group, c, f" × {len(c.runs)}") for c in group.conditions
        ],
        "Control": group.control.name if group.control else "not chosen",
        "Sites": _listed(list(sites)),
        "Slices": _listed(slices),
    }
    if steps := [f"{step:,}" for step in group.layout if step is not None]:
        facts["Checkpoints"] = _listed(steps)
    title = link(group.title, site.url("study", {"study": name, "group": group.name}))
    return html.Div([html.H3(title) if len(study.groups) > 1 else None, cards.facts(facts)])


def _listed(names: list[str]) -> str:
    if len(names) > 6:
        return f"{names[0]} · {names[1]} … {names[-1]} ({len(names):,} in all)"
    return " · ".join(names)
