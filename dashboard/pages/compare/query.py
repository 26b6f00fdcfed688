"""This module opens the runs that a URL's query asks for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from analysis import Export, InputError, compare_runs
from analysis.compare.alignment import ALIGNMENTS
from analysis.compare.comparison import are_seeds, check_seed_count, distinct_runs
from analysis.compare.io.siblings import readable
from analysis.compare.timeline import Timeline
from dashboard.site import Query, Site
from dashboard.versions import Snapshot


@dataclass(frozen=True, eq=False)
class OpenedRuns:
    """This holds the runs that a query names, and what went wrong in opening them.

    `timeline` is None when neither side has a run. `refused` has a message for each bad file, by
    side.
    """

    timeline: Timeline | None
    refused: dict[str, list[str]]
    warnings: list[str]
    snapshot: Snapshot


def alignment(query: Query) -> str:
    mode = query.get("align", "")
    return mode if mode in ALIGNMENTS else "step"


def useful_alignments(timeline: Timeline | None) -> list[str]:
    """List the alignments that can change how these runs are read."""
    if timeline is None or timeline.comparison is None or timeline.has_logs:
        return []
    if timeline.comparison.seeded or any(run.by_item for run in (*timeline.a, *timeline.b)):
        return ["step", "scalarscope"]  # These are never shifted, but are corrected or not.
    return list(ALIGNMENTS)


def _other_seeds(site: Site, name: str, run: Export) -> Iterator[Export]:
    """Yield the seeds beside a run. No file is read unless the comparison asks for them."""
    beside = readable(site.catalog.seeds_beside(name, run), site.catalog.export)
    yield from (other for other in beside if are_seeds(run, other))


class Sides(NamedTuple):
    """By side, these are the runs, the refusals, and the first name that could be opened."""

    runs: dict[str, list[Export]]
    refused: dict[str, list[str]]
    opened_as: dict[str, str]

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot({run.name: run.digest for side in self.runs.values() for run in side})


def open_sides(site: Site, query: Query) -> Sides:
    """Open the runs that a query names. A refused file leaves the others loaded."""
    runs: dict[str, list[Export]] = {"A": [], "B": []}
    refused: dict[str, list[str]] = {"A": [], "B": []}
    opened_as: dict[str, str] = {}
    for side in runs:
        names = [name for name in query.getlist(side.lower()) if name]
        try:
            if names:
                check_seed_count(side, names)
        except InputError as error:
            refused[side].append(str(error))
            continue
        for name in names:
            try:
                held = [*runs[side], *site.catalog.runs(name)]
                check_seed_count(side, held)
                runs[side] = held
                opened_as.setdefault(side, name)
            except InputError as error:
                refused[side].append(str(error))
    return Sides(runs, refused, opened_as)


def interpret(site: Site, query: Query) -> OpenedRuns:
    """Open and compare the runs that a query names."""
    runs, refused, opened_as = sides = open_sides(site, query)
    warnings = []
    if query.get("align", "step") not in ALIGNMENTS:
        warnings.append(f"The link names the alignment '{query['align']}', which is not known.")
    if runs["A"] and runs["B"]:
        first, second = (_other_seeds(site, opened_as[side], runs[side][0]) for side in runs)
        comparison = compare_runs(
            runs["A"], runs["B"], align=alignment(query), other_seeds=(first, second)
        )
        warnings += comparison.warnings
        # The page shows a refusal on its side's card, which no download has.
        left_out = [f"Left out of Path {side}: {why}" for side in runs for why in refused[side]]
        comparison = replace(comparison, warnings=(*left_out, *warnings))
        return OpenedRuns(Timeline.of(comparison), refused, warnings, sides.snapshot)
    a, b = (distinct_runs(side, runs[side], warnings) if runs[side] else () for side in runs)
    return OpenedRuns(Timeline(a, b) if a or b else None, refused, warnings, sides.snapshot)
