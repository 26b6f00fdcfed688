"""A URL's query asks for a view."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

from analysis import MEASURES, VARIANTS, InputError, Study, class_columns, outcome_names, select
from analysis.prose import series
from analysis.study.cells import checkpoint_name
from analysis.study.io.plan import Question, UnansweredError
from analysis.study.model import Group
from analysis.study.selection import slice_names
from analysis.study.text.findings import Findings
from dashboard.site import Query, Site
from dashboard.versions import Snapshot

LAYER_PARAMS = ("from_layer", "to_layer")


@dataclass(frozen=True, eq=False)
class Asked:
    """`ignored` says which parts of the link no longer match the study.

    `absent` says which chosen sites the checkpoint lacks, and `questions` are those that the
    link leaves open. `snapshot` identifies the files as they were read.
    """

    name: str
    findings: Findings
    ignored: list[str]
    absent: list[str]
    questions: list[Question]
    snapshot: Snapshot


def default_variants(study: Study) -> list[str]:
    """Add `drop-axis` to `full` only where the study anchors a coordinate."""
    return ["full"] if study.axis is None else ["full", "drop-axis"]


def usable_variants(study: Study, group: Group) -> dict[str, str]:
    """Return the variants' names and titles. Two of them need the study's concept."""
    try:
        has_concept = study.concept_values(group) is not None
    except InputError:
        has_concept = False
    return {v.name: v.title for v in VARIANTS.values() if has_concept or not v.needs_concept}


def site_names(group: Group) -> list[str]:
    steps = (group.last_checkpoint, *group.layout)
    return list(dict.fromkeys(site for step in steps for site in group.layout[step]))


def interpret(site: Site, query: Query) -> Asked:
    """Read a link. It outlives changes to the folder, so what is gone is reported and skipped."""
    ignored = []

    def known(param: str, options: Collection[str], kind: str = "") -> list[str]:
        for value in query.getlist(param):
            if value not in options:
                ignored.append(f"The link names the {kind or param} '{value}', which is not here.")
        return [value for value in query.getlist(param) if value in options]

    def first(param: str, options: Collection[str], kind: str = "") -> str | None:
        return next(iter(known(param, options, kind)), None)

    name = query.get("study") or next(iter(site.catalog.study_names()), None)
    if name is None:
        raise InputError("Study", "no study is being served", "Home says how to add one.")
    try:
        study = site.catalog.study(name, query.getlist("control"), query.getlist("choice"))
    except InputError:
        study = site.catalog.study(name, (), query.getlist("choice"))
        known("control", ())
    if not study.groups:
        raise UnansweredError(tuple(study.plan.questions))
    group = study.group(first("group", [group.name for group in study.groups]))
    steps = {checkpoint_name(step): step for step in group.layout}
    step = first("checkpoint", steps) or checkpoint_name(group.last_checkpoint)
    sites = known("site", site_names(group))
    absent = [name for name in sites if name not in group.layout[steps[step]]]
    start, end = (first(param, slice_names(group), "layer") for param in LAYER_PARAMS)
    view = select(
        study,
        group=group.name,
        measure=first("measure", MEASURES) or "rsa",
        variants=known("variant", usable_variants(study, group)) or default_variants(study),
        checkpoint=step,
        sites=[name for name in sites if name not in absent],
        conditions=known("condition", [condition.name for condition in group.conditions]),
        exclude=known("exclude", [run.label for run in group.runs], "run"),
        count_same_seed=query.get("same_seed") == "1",
        chance=query.get("chance") == "1",
        layers=(start, end),
    )
    unsaved = f"This checkpoint has no states at {series(absent)}. Showing {series(view.sites)}."
    # A link may call a numbered layer a slice, as tables do.
    cell = re.sub(r", slice (?=\d+$)", ", layer ", query.get("cell", "")) or None
    findings = Findings(
        *(view, site.provider, cell, query.get("subject"), query.get("as")),
        by=first("by", class_columns(study), "column of classes"),
        outcome=first("outcome", outcome_names(group)) if "outcome" in query else None,
        read=site.catalog.recent.read,
    )
    return Asked(
        name,
        findings,
        ignored,
        [unsaved] if absent else [],
        study.plan.questions,
        Snapshot.of_group(study, group),
    )


def unmet(findings: Findings) -> dict[str, str]:
    """Say, by parameter, which choices of a cell, subject or variant are not in the view."""
    cell, subject, variant = findings.chosen_cell, findings.chosen_subject, findings.variant
    texts = {}
    if cell and cell != str(findings.cell):
        texts["cell"] = (
            f"The cell {cell} is not in this view. Showing {findings.view.place(findings.cell)}."
        )
    if subject and subject != findings.subject:
        texts["subject"] = f"{subject} is not in this view. Showing {findings.subject}."
    if variant and not findings.shown_variant:
        texts["as"] = f"Add the variant {variant} under Variants to see its items."
    return texts
