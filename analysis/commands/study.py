"""Read a study's runs against their controls."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ..errors import InputError, choose
from ..measures import MEASURES
from ..measures.variants import VARIANTS
from ..study.cells import checkpoint_name
from ..study.io.loading import load_study
from ..study.model import Study
from ..study.results.conclusions import strongest
from ..study.selection import View, named_layer, select, slice_names
from ..study.text.findings import Findings
from ..study.text.summary import placed_summary
from ..tables import csv_text, records
from . import output

if TYPE_CHECKING:
    from ..figures.core.paper import Paper


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, help="a folder with one file per run")
    add("--control", action="append", metavar="NAME", help="the control, if it has no usual name")
    add("--measure", action="append", metavar="M", help=f"{', '.join(MEASURES)} (default: rsa)")
    add("--variant", action="append", metavar="V", help=f"{', '.join(VARIANTS)} (default: full)")
    add("--group", action="append", metavar="NAME", help="default: every group")
    add("--condition", action="append", default=[], metavar="NAME", help="default: every one")
    add("--site", action="append", default=[], metavar="NAME", help="default: every site")
    add("--checkpoint", metavar="STEP", help="a step, or 'all' (default: each group's last)")
    add("--exclude", action="append", default=[], metavar="RUN", help="such as lam0.1-s3")
    add("--count-same-seed", action="store_true", help="pair runs with controls of their own seed")
    add("--chance", action="store_true", help="add each measure's chance level")
    add("--layers", nargs=2, metavar=("FIRST", "LAST"), help="the layers that figures draw")
    add("--at", metavar="LAYER", help="the layer of one-layer figures (default: the strongest)")
    output.add_file_arguments(parser, "the table of conditions")
    parser.epilog = (
        "--control, --measure, --variant, --group, --condition, --site and --exclude may be "
        "repeated."
    )


def run(options: argparse.Namespace) -> str:
    paper = output.paper_of(options) if options.report or options.figures else None
    study = load_study(options.path, control=options.control)
    views = [Findings(view) for view in _views(study, options)]
    if options.at:
        _check_layer([names for f in views for names in _layers(f.view).values()], options.at)
    readings = [findings.readings for findings in views]
    warnings = list(
        dict.fromkeys(text for reading in readings for text in reading.remarks.warnings)
    )
    if not any(reading.view.group.control for reading in readings) and len(study.runs) > 1:
        warnings.append("Name the control with --control.")
    conditions = _joined([reading.conditions for reading in readings])
    if not conditions["seeds"].any():
        raise InputError(study.name, "no run can be measured", " ".join(warnings[:3]))
    if options.csv:
        output.save(options.csv, csv_text(conditions), inputs=study.paths)
    if paper:
        _draw(views, options, paper, study.paths)
    if not options.json:
        return output.as_text([*map(_text, views), "\n".join(f"Warning: {w}" for w in warnings)])
    return output.as_json(
        {
            "runs": records(_joined([reading.runs for reading in readings])),
            "conditions": records(conditions),
            "warnings": warnings,
            "headlines": [
                {"group": findings.view.group.name, "measure": findings.view.measure.name}
                | {"sentences": [*findings.preregistered, *findings.headline]}
                for findings in views
            ],
            "hypothesis": next(
                (findings.hypothesis for findings in views if findings.hypothesis), None
            ),
            "notes": list(dict.fromkeys(text for reading in readings for text in reading.notes)),
        }
    )


def _draw(
    views: list[Findings], options: argparse.Namespace, paper: Paper, inputs: Iterable[Path]
) -> None:
    # Plotly is slow to import, so only now.
    from ..figures.core.layout import printed
    from ..figures.report import study_report
    from ..figures.study.registry import every_chart

    # Of the figures, only the one through training spans checkpoints, and it reads them itself.
    views = [
        Findings(findings.view.at_last_checkpoint)
        if len(findings.view.checkpoints) > 1
        else findings
        for findings in views
    ]
    if options.at:
        views = [_at_layer(findings, options.at) for findings in views]
    if options.report:
        output.save(options.report, study_report(views, paper), inputs=inputs)
    if options.figures:
        charts = (chart for findings in views for chart in every_chart(findings))
        output.save_figures(options, [page for chart in charts for page in printed(chart, paper)])


def _layers(view: View) -> dict[str, list[str]]:
    """Give the layers of each site that some run in view has at the last checkpoint."""
    view = replace(view.at_last_checkpoint, layers=None)
    return {site: view.drawn_slices(site) for site in view.sites}


def _layer(names: list[str], given: str) -> str | None:
    """Return the layer of this name or number, or None if it is not among these."""
    with suppress(InputError):
        return named_layer(names, given)
    return None


def _check_layer(places: Sequence[list[str]], given: str) -> None:
    """Refuse a layer that none of these sites or groups has."""
    if not any(_layer(names, given) for names in places):
        named_layer(list(dict.fromkeys(name for names in places for name in names)), given)


def _at_layer(findings: Findings, given: str) -> Findings:
    """Choose the strongest of the sites that have a layer. With none, the choice is as it was."""
    layers = {site: _layer(names, given) for site, names in _layers(findings.view).items()}
    table = findings.readings.conditions
    table = table[table["variant"] == findings.view.variants[0].name]
    table = table[table["slice"] == table["site"].map(layers)]
    if table.empty:
        return findings
    row = strongest(table)
    return Findings(findings.view, chosen_cell=str(findings.view.cell(row["site"], row["slice"])))


def _views(study: Study, options: argparse.Namespace) -> Iterator[View]:
    """Select a view per group and measure. A name need only exist in one of the groups."""
    groups = [study.group(name) for name in options.group] if options.group else study.groups
    for label in options.exclude:
        choose({run.label: run for group in groups for run in group.runs}, label, "run")
    steps = {checkpoint_name(step): step for group in groups for step in group.layout}
    if options.checkpoint not in (None, "all"):
        choose(steps, options.checkpoint, "checkpoint")
    for name in options.condition:
        choose({c.name: c for group in groups for c in group.conditions}, name, "condition")
    groups = [
        g
        for g in groups
        if not options.condition or any(c.name in options.condition for c in g.conditions)
    ]
    for end in options.layers or ():
        _check_layer(list(map(slice_names, groups)), end)
    sites_by_group = {}
    for group in groups:
        named = [s for s in group.layout if options.checkpoint in ("all", checkpoint_name(s))]
        held = named if options.checkpoint else [group.last_checkpoint]
        sites_by_group[group] = dict.fromkeys(site for step in held for site in group.layout[step])
    for site in options.site:
        choose(
            {name: name for site_names in sites_by_group.values() for name in site_names},
            site,
            "site",
        )
    for group, site_names in sites_by_group.items():
        sites = [site for site in site_names if site in options.site or not options.site]
        for measure in dict.fromkeys(options.measure or ["rsa"]) if sites else ():
            yield select(
                study,
                group=group.name,
                measure=measure,
                variants=options.variant or "full",
                checkpoint=options.checkpoint,
                sites=sites,
                exclude=[run.label for run in group.runs if run.label in options.exclude],
                count_same_seed=options.count_same_seed,
                chance=options.chance,
                layers=options.layers
                and tuple(_layer(slice_names(group), end) for end in options.layers),
                conditions=[c.name for c in group.conditions if c.name in options.condition],
            )


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)


def _text(findings: Findings) -> str:
    view, readings = findings.view, findings.readings
    return output.as_text(
        [
            view.describe(view.measure.title, *map(view.variant_phrase, view.variants)),
            "\n".join([*findings.preregistered, *findings.headline]),
            output.columns(placed_summary(readings)),
            "\n".join(readings.notes),
        ]
    )
