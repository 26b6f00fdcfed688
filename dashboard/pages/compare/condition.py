"""A link to a study's condition opens its runs, its controls and their logs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from werkzeug.datastructures import MultiDict

from analysis import Export, InputError, MetricReadings, Trajectories, read_study, read_trajectories
from analysis.compare.logs.finding import find_logs
from analysis.compare.metrics import read_metrics
from analysis.lazy import once
from analysis.study.cells import Cell
from analysis.study.model import Condition
from analysis.study.results.conclusions import at_last_checkpoint, strongest
from analysis.study.text.findings import Findings
from dashboard.pages import links
from dashboard.pages.study.query import Asked, interpret
from dashboard.site import Query, Site
from dashboard.versions import Snapshot


@dataclass(frozen=True, eq=False)
class OpenedCondition:
    """`findings` are of one condition at every checkpoint, corrected over the whole group.

    `logs` are those of the controls and of the condition, and `faults` say why any are missing.
    """

    asked: Asked
    findings: Findings
    logs: tuple[list[Export], list[Export]]
    faults: list[str]

    @once
    def cell(self) -> Cell:
        """This is the chosen cell, or else the strongest of those saved at the most checkpoints."""
        view, layouts = self.findings.view, self.findings.view.group.layout.values()
        if self.findings.chosen_cell == str(self.findings.cell):
            return self.findings.cell
        counts = {site: sum(site in layout for layout in layouts) for site in view.sites}
        sites = [site for site, count in counts.items() if count == max(counts.values())]
        table = at_last_checkpoint(self.findings.readings)
        table = table[table["site"].isin(sites) & (table["condition"] == view.conditions[1].name)]
        row = strongest(table) if len(table) else self.findings.cell._asdict()
        return Cell(view.checkpoint, row["site"], row["slice"])

    @once
    def paths(self) -> Trajectories:
        view, (_, site, layer) = self.findings.view, self.cell
        return read_trajectories(
            view, view.conditions[1].name, site, layer, None, self.findings.provider
        )

    @once
    def metrics(self) -> MetricReadings:
        return read_metrics(*self.logs)

    @once
    def warnings(self) -> tuple[str, ...]:
        """These are the faults in the two conditions' runs, and in the study as a whole."""
        view, warnings = self.findings.view, self.findings.readings.remarks.warnings
        shown = {condition.name for condition in view.conditions}
        others = [run.label for run in view.group.runs if run.condition not in shown]
        if not (warnings and others):
            return warnings
        # The findings screen every condition for the correction, and one warning may name several.
        alone = replace(view, excluded=(*view.excluded, *others))
        return read_study(alone, self.findings.provider).remarks.warnings

    @property
    def snapshot(self) -> Snapshot:
        own = self.asked.snapshot
        logs = {log.name: log.digest for side in self.logs for log in side}
        return Snapshot({**own.parts, **logs}, own.checkpoints)


def open_condition(site: Site, query: Query) -> OpenedCondition:
    """Read a link to one condition. A name that is gone gives the group's first."""
    kept = [
        (name, value)
        for name, value in query.items(multi=True)
        if name in (*links.READING, "cell", "condition")
    ]
    asked = interpret(site, MultiDict(kept))
    view = asked.findings.view
    if view.group.control is None or len(view.conditions) < 2:
        fix = "Choose its control on the Study page."
        raise InputError(asked.name, "it needs a control and another condition", fix)
    view = replace(
        view.through_training, conditions=view.conditions[:2], variants=view.variants[:1]
    )
    faults: list[str] = []
    found = find_logs(site.catalog.locate(asked.name), within=site.catalog.roots)
    first, second = (_logs(site, asked, found, c, faults) for c in view.conditions)
    return OpenedCondition(asked, replace(asked.findings, view=view), (first, second), faults)


def _logs(
    site: Site,
    asked: Asked,
    found: Mapping[str, Mapping[int | None, tuple[Path, ...]]],
    condition: Condition,
    faults: list[str],
) -> list[Export]:
    """Open the logs of a condition's runs in view, and not those of its name in another group."""
    view, group = asked.findings.view, asked.findings.view.group.name
    name = f"{group}/{condition.name}"
    if name not in found:
        name = condition.name
        paths = [path for held in found.get(name, {}).values() for path in held]
        if not paths or (view.study.groups[1:] and not all(group in path.parts for path in paths)):
            return []
    try:
        logs = site.catalog.folder_runs(asked.name, name)
    except InputError as error:
        faults.append(str(error))
        return []
    seeds = {run.seed for run in view.runs if run.condition == condition.name}
    kept = [log for log in logs if log.seed in seeds]
    faults += [warning for log in kept for warning in log.warnings]
    return kept
