"""Read a study's runs against their controls."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from analysis.commands import output
from analysis.errors import InputError, choose
from analysis.study.headline import headline
from analysis.study.loading import load_study
from analysis.study.measures import MEASURES
from analysis.study.model import Study
from analysis.study.readings import Readings, read_study
from analysis.study.summary import summary_table
from analysis.study.variants import VARIANTS
from analysis.study.view import View, checkpoint_name, select
from analysis.tables import csv_text, records
from analysis.text import MISSING


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, help="a folder with one file per run")
    add("--control", metavar="NAME", help="the control condition, if it has no usual name")
    add("--measure", action="append", metavar="M", help=f"{', '.join(MEASURES)} (default: rsa)")
    add("--variant", action="append", metavar="V", help=f"{', '.join(VARIANTS)} (default: full)")
    add("--group", action="append", metavar="NAME", help="default: every group")
    add("--site", action="append", default=[], metavar="NAME", help="default: every site")
    add("--checkpoint", metavar="STEP", help="a step, or 'all' (default: each group's last)")
    add("--exclude", action="append", default=[], metavar="RUN", help="such as lam0.1-s3")
    add("--count-same-seed", action="store_true", help="pair runs with controls of their own seed")
    add("--json", action="store_true", help="print JSON instead of text")
    add("--csv", type=Path, metavar="FILE", help="also write the table of conditions")
    parser.epilog = "--measure, --variant, --group, --site and --exclude may be repeated."


def run(options: argparse.Namespace) -> str:
    study = load_study(options.path, control=options.control)
    readings = [read_study(view) for view in _views(study, options)]
    warnings = list(dict.fromkeys(text for one in readings for text in one.remarks.warnings))
    if not any(one.view.group.control for one in readings) and len(study.runs) > 1:
        warnings.append("Name the control with --control.")
    conditions = _joined([one.conditions for one in readings])
    if not conditions["seeds"].any():
        raise InputError(study.name, "no run can be measured", " ".join(warnings[:3]))
    if options.csv:
        output.save(options.csv, csv_text(conditions), inputs=study.paths)
    if not options.json:
        return output.as_text([*map(_text, readings), "\n".join(f"Warning: {w}" for w in warnings)])
    return output.as_json(
        {
            "runs": records(_joined([one.runs for one in readings])),
            "conditions": records(conditions),
            "warnings": warnings,
            "notes": list(dict.fromkeys(text for one in readings for text in one.notes)),
        }
    )


def _views(study: Study, options: argparse.Namespace) -> Iterator[View]:
    """A name need only exist in one of the groups that are read."""
    groups = [study.group(name) for name in options.group] if options.group else study.groups
    for label in options.exclude:
        choose({run.label: run for group in groups for run in group.runs}, label, "run")
    steps = {checkpoint_name(step): step for group in groups for step in group.layout}
    if options.checkpoint not in (None, "all"):
        choose(steps, options.checkpoint, "checkpoint")
    places = [
        (group, step)
        for group in groups
        for step in (group.layout if options.checkpoint else [group.last_checkpoint])
        if options.checkpoint in (None, "all", checkpoint_name(step))
    ]
    for site in options.site:
        choose({name: name for group, step in places for name in group.layout[step]}, site, "site")
    for group, step in places:
        sites = [site for site in group.layout[step] if site in options.site or not options.site]
        for measure in dict.fromkeys(options.measure or ["rsa"]) if sites else ():
            yield select(
                study,
                group=group.name,
                measure=measure,
                variants=options.variant or "full",
                checkpoint=checkpoint_name(step),
                sites=sites,
                exclude=[run.label for run in group.runs if run.label in options.exclude],
                count_same_seed=options.count_same_seed,
            )


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)


def _text(readings: Readings) -> str:
    view = readings.view
    places = readings.conditions[["site", "slice"]].rename(columns=str.title)
    table = pd.concat([places, summary_table(readings)], axis=1)[readings.conditions["seeds"] > 0]
    if len(view.variants) == 1:
        table = table.drop(columns="Variant")
    return output.as_text(
        [
            view.describe(view.measure.title, *(variant.phrase for variant in view.variants)),
            "\n".join(headline(readings)),
            output.columns(table.loc[:, (table != MISSING).any()]),
            "\n".join(readings.notes),
        ]
    )
