"""From a URL's query to the runs that it asks for."""

from __future__ import annotations

from dataclasses import dataclass

from analysis import Export, InputError, compare_runs
from analysis.compare.alignment import ALIGNMENTS
from analysis.compare.comparison import check_seed_count, distinct_runs
from analysis.compare.timeline import Timeline
from dashboard.site import Query, Site


@dataclass(frozen=True, eq=False)
class Asked:
    """`timeline` is None when neither side has a run. `refused` holds each side's bad files."""

    timeline: Timeline | None
    refused: dict[str, list[str]]
    warnings: list[str]


def alignment(query: Query) -> str:
    mode = query.get("align", "")
    return mode if mode in ALIGNMENTS else "step"


def interpret(site: Site, query: Query) -> Asked:
    """A file that is refused leaves every other one loaded."""
    runs: dict[str, list[Export]] = {"A": [], "B": []}
    refused: dict[str, list[str]] = {"A": [], "B": []}
    warnings = []
    for side in runs:
        names = [name for name in query.getlist(side.lower()) if name]
        if names:
            check_seed_count(side, names)
        for name in names:
            try:
                runs[side].append(site.catalog.export(name))
            except InputError as error:
                refused[side].append(str(error))
    if query.get("align", "step") not in ALIGNMENTS:
        warnings.append(f"The link names the alignment '{query['align']}', which is not known.")
    if runs["A"] and runs["B"]:
        comparison = compare_runs(runs["A"], runs["B"], align=alignment(query))
        return Asked(Timeline.of(comparison), refused, [*warnings, *comparison.warnings])
    a, b = (distinct_runs(side, own, warnings) if own else () for side, own in runs.items())
    return Asked(Timeline(a, b) if a or b else None, refused, warnings)
