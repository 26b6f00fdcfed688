"""Compare two runs, or two sets of seeds."""

from __future__ import annotations

import itertools
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..display import Displayed, Overview, overview
from ..errors import InputError, expect, wrong_type
from ..lazy import once
from ..names import without_seed
from ..prose import series
from ..stats.design import FEWEST_SEEDS
from . import headline, summary
from .alignment import Alignment
from .alignment import align as align_runs
from .delta import Delta, read_delta
from .deltas import RULES
from .deltas.rule import FIRED, WITHHELD
from .export import Export
from .io.siblings import likely_seeds, readable
from .logs.copies import without_copies
from .logs.loading import load_run, load_side
from .metrics import MetricReadings, read_metrics
from .spread import with_spread
from .thresholds import Thresholds

MAX_SEEDS = 50

ExportOrPath = Export | str | os.PathLike[str]
Side = ExportOrPath | Iterable[ExportOrPath]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """A comparison is what `compare_runs` finds. A notebook shows it as a headline and a table.

    Attributes
    ----------
    a, b : tuple of Export
        Each side's runs, without any copies.
    alignment : Alignment
        How the runs' steps were paired.
    thresholds : Thresholds
        The numbers that the rules used.
    deltas : mapping of str to Delta
        The five deltas: "failure", "convergence", "emergence", "concentration" and "stability".
        Each has a `status` ("fired", "quiet" or "withheld"), the sides' values `a` and `b`, a
        `text` and a `why`. With seeds the values are lists, and there is a `p` and a `verdict`.
        A pair's fired delta has a `spread` if there are other seeds, with a `text`, and `within`
        true if they account for it.
    warnings : tuple of str
        The faults in the files.
    notes : tuple of str
        Remarks on how the runs were read.
    metrics : MetricReadings
        Each logged metric or score, with its verdict and the steps at which the sides differ.

    Examples
    --------
    >>> import tempfile
    >>> from analysis import Recorder
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     recorder = Recorder(f"{folder}/run.json")
    ...     for step in range(20):
    ...         recorder.record([step, 1.0])
    ...     comparison = compare_runs(recorder.save(), recorder.path)
    >>> comparison.withheld
    '3 of 5 deltas were withheld: ΔF, ΔTd and ΔĀ.'
    >>> comparison.deltas["convergence"]
    <Delta 'convergence', quiet: Both paths settled at step 5>
    >>> comparison.table().loc[2:3, ["delta", "path", "value"]]
             delta path  value
    2  convergence    A    5.0
    3  convergence    B    5.0
    """

    a: tuple[Export, ...]
    b: tuple[Export, ...]
    alignment: Alignment
    thresholds: Thresholds
    deltas: Mapping[str, Delta]
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def seeded(self) -> bool:
        """Return whether either side has more than one run."""
        return len(self.a) + len(self.b) > 2

    @property
    def has_logs(self) -> bool:
        """Return whether any run is a log, which has metrics and nothing for the deltas."""
        return any(run.is_log for run in (*self.a, *self.b))

    @once
    def metrics(self) -> MetricReadings:
        """These are the logs' metrics, or the exports' scores, each against seed noise."""
        return read_metrics(self.a, self.b)

    @property
    def shows_metrics(self) -> bool:
        """Return whether the metrics are all there is, or have the seeds for a verdict."""
        enough = min(len(self.a), len(self.b)) >= FEWEST_SEEDS and self.thresholds.corrected
        return self.has_logs or (enough and bool(self.metrics.metrics))

    @property
    def metrics_lead(self) -> bool:
        """Return whether the headline is about the metrics, rather than the deltas."""
        fired = any(delta.status == FIRED for delta in self.deltas.values())
        return self.has_logs or (self.shows_metrics and bool(self.metrics.differing) and not fired)

    @property
    def headline(self) -> str:
        """Return one sentence on the deltas that fired, or else on the metrics that differ."""
        if self.metrics_lead:
            text = self.metrics.headline
        else:
            text = headline.headline(list(self.deltas.values()), self.thresholds)
        return headline.with_failed_seeds(text, self.deltas["failure"], self.thresholds)

    @property
    def withheld(self) -> str:
        """Return one sentence on the deltas that could not be judged."""
        if self.has_logs:
            return "A log holds no trajectory, so the five deltas are withheld."
        return headline.withheld_line(list(self.deltas.values()))

    def table(self) -> pd.DataFrame:
        """Return every run's value of every delta.

        Returns
        -------
        pandas.DataFrame
            One row per delta and run, with `delta`, `path` (A or B), `run`, `file`, `value`,
            `shown` (the value as text), `status` and `text`. Seeds add `p` and `verdict`.
        """
        return pd.DataFrame(
            {
                "delta": name,
                "path": side,
                "run": run.title,
                "file": run.name,
                "value": reading.value,
            }
            | {"shown": delta.rule.shown(reading), "status": delta.status, "text": delta.text}
            | ({"p": delta.p, "verdict": delta.verdict} if self.seeded else {})
            for name, delta in self.deltas.items()
            for side, runs, readings in zip("AB", (self.a, self.b), delta.readings, strict=True)
            for run, reading in zip(runs, readings, strict=True)
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as plain values, which is what `--json` prints.

        Returns
        -------
        dict
            The keys are `headline`, `withheld`, `deltas` (by id), `warnings` and `notes`. Seeds
            and logs add `metrics`.
        """
        extra = ("p", "verdict") if self.seeded else ()
        deltas = {
            name: {key: getattr(delta, key) for key in ("status", "a", "b", "text", "why", *extra)}
            | ({} if delta.steps is None else {"steps": delta.steps})
            | ({} if delta.spread is None else {"spread": delta.spread.to_dict()})
            for name, delta in self.deltas.items()
        }
        return {
            "headline": self.headline,
            "withheld": self.withheld,
            "deltas": deltas,
            "warnings": list(self.warnings),
            "notes": list(self.notes),
        } | ({"metrics": self.metrics.rows()} if self.seeded or self.has_logs else {})


@overview.register
def _overview(comparison: Comparison) -> Overview:
    deltas = comparison.deltas.values()
    a, b = map(summary.side_title, (comparison.a, comparison.b))
    # By itself, the headline would pass off "could not be judged" as "does not differ".
    withheld = [comparison.withheld] if any(delta.status == WITHHELD for delta in deltas) else []
    return Overview(
        f"Comparison of {a} (A) with {b} (B)",
        " ".join([comparison.headline, *withheld]),
        lambda: (
            summary.metric_table(comparison.metrics)
            if comparison.has_logs
            else summary.delta_table(deltas)
        ),
        lambda: [
            *(summary.metric_lines(comparison.metrics) if comparison.shows_metrics else ()),
            *summary.remarks(deltas),
            *comparison.notes,
            *(f"Warning: {warning}" for warning in comparison.warnings),
        ],
    )


def compare_runs(
    a: Side,
    b: Side,
    *,
    align: str = "step",
    thresholds: Thresholds | None = None,
    other_seeds: bool | tuple[Side, Side] = True,
) -> Comparison:
    """Compare two training runs, or two sets of seeds, through the five deltas.

    Parameters
    ----------
    a, b : path or Export, or an iterable of them
        Each side's run, or its seeds, up to 50. With seeds, a delta fires only beyond seed noise.
        A path is an export, a log, or a folder of one condition's.
    align : {"step", "convergence", "instability", "scalarscope"}, default "step"
        How two single runs' steps are paired. Seeds are read whole and unaligned. "scalarscope"
        also turns the corrections off, and so gives the reference readings.
    thresholds : Thresholds, optional
        The numbers in the rules, if not the usual ones.
    other_seeds : bool, or a pair of iterables of paths or Exports, default True
        With one run a side, the seeds against which a fired delta is set. They change no value or
        status, but the headline leaves out what they account for. True finds them beside each run
        that is given as a path. Any that cannot be read are passed over.

    Returns
    -------
    Comparison
        The five deltas, with a headline.

    Raises
    ------
    InputError
        If a side is empty, too long or not made of paths and exports, a file cannot be read,
        `align` is unknown, or `thresholds` or `other_seeds` has the wrong type.

    Examples
    --------
    >>> import tempfile
    >>> from analysis import Recorder
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     steady, zigzag = Recorder(f"{folder}/steady.json"), Recorder(f"{folder}/zigzag.json")
    ...     for step in range(40):
    ...         steady.record([step, 0])
    ...         zigzag.record([step, step % 2 if 20 <= step < 30 else 0])
    ...     comparison = compare_runs(steady.save(), zigzag.save())
    >>> comparison.headline
    'Path B shows 4.84 more oscillation.'
    >>> comparison.deltas["stability"].status
    'fired'
    """
    if thresholds is None:
        thresholds = Thresholds()
    expect("thresholds", thresholds, Thresholds, "a Thresholds, such as Thresholds(timing_floor=5)")
    if isinstance(align, str) and align == "scalarscope":
        thresholds = replace(thresholds, corrected=False)
    if not isinstance(other_seeds, bool) and not (
        isinstance(other_seeds, tuple | list) and len(other_seeds) == 2
    ):
        raise wrong_type("other_seeds", other_seeds, "True, False, or a list for each side")
    warnings: list[str] = []
    a, b = _listed("a", a), _listed("b", b)
    first, second = distinct_runs("A", a, warnings), distinct_runs("B", b, warnings)
    alignment = align_runs(first[0], second[0], align, thresholds)
    notes = [alignment.note] if alignment.note else []
    if any(run.is_log for run in (*first, *second)):
        alignment, notes = Alignment("step", alignment.steps), []
    elif len(first) + len(second) > 2:
        alignment = Alignment("step", alignment.steps)
        notes = ["Each p is for its own delta, with no correction for there being five."]
        notes += (
            ["With seeds, each run is read whole and unaligned."]
            if align not in ("step", "scalarscope")
            else []
        )
    elif are_seeds(first[0], second[0]):
        notes.append(
            "These look like two seeds of one condition, and if so, what fires is seed noise."
        )
    for run in first:
        if any(run.digest == other.digest for other in second):
            warnings.append(f"{run.name}: the same run is on both sides.")
    deltas = {
        name: read_delta(rule, first, second, alignment, thresholds) for name, rule in RULES.items()
    }
    if other_seeds and len(first + second) == 2 and any(d.status == FIRED for d in deltas.values()):
        if other_seeds is True:
            other_seeds = _beside(a[0], first[0]), _beside(b[0], second[0])
        seeds = _with_seeds(first[0], other_seeds[0]), _with_seeds(second[0], other_seeds[1])
        deltas = {name: with_spread(delta, *seeds, thresholds) for name, delta in deltas.items()}
        notes += headline.spread_notes(list(deltas.values()))
    return Comparison(
        first, second, alignment, thresholds, deltas, tuple(dict.fromkeys(warnings)), tuple(notes)
    )


def _beside(given: ExportOrPath, run: Export) -> Iterator[Export]:
    """Yield the seeds that lie beside a run, if it was given as a path."""
    if not isinstance(given, Export):
        files = [file for file in likely_seeds(Path(given), run.run_id) if file != Path(given)]
        yield from (other for other in readable(files, load_run) if are_seeds(run, other))


def _with_seeds(run: Export, others: Side) -> tuple[Export, ...]:
    """Return a run and then its other seeds, without copies or any that cannot be read."""
    if isinstance(others, Iterator):
        others = itertools.islice(others, MAX_SEEDS)
    loaded = readable(
        _listed("other_seeds", others),
        lambda other: other if isinstance(other, Export) else load_run(other),
    )
    return distinct_runs("other_seeds", [run, *itertools.islice(loaded, MAX_SEEDS - 1)], [])


def are_seeds(first: Export, second: Export) -> bool:
    """Return whether two runs' ids, and their conditions too, differ by no more than a seed."""
    named = first.run_id != second.run_id or (first.seed != second.seed and bool(first.condition))
    first_family, second_family = (
        (without_seed(run.run_id), without_seed(run.condition)) for run in (first, second)
    )
    return bool(first.run_id) and named and first_family == second_family


def check_seed_count(name: str, exports: Sequence[object]) -> None:
    """Refuse a side that has no exports, or too many."""
    if not 0 < len(exports) <= MAX_SEEDS:
        raise InputError(f"Path {name}", f"it has {len(exports)} runs, and takes 1 to {MAX_SEEDS}")


def _listed(argument: str, side: object) -> list[ExportOrPath]:
    """Return a side as a list of exports and paths, or refuse it."""
    single = "a path, or an Export from load_export"
    if isinstance(side, Export | str | os.PathLike):
        return [side]
    if isinstance(side, Mapping | bytes) or not np.iterable(side):
        raise wrong_type(argument, side, f"{single}, or a list of them for seeds")
    exports = list(side)
    for index, export in enumerate(exports):
        if not isinstance(export, Export | str | os.PathLike):
            raise wrong_type(f"{argument}[{index}]", export, single)
    return exports


def distinct_runs(name: str, side: Side, warnings: list[str]) -> tuple[Export, ...]:
    """Load one side's runs, and add their faults to `warnings`.

    A copy of a run is not another seed, so it counts once.
    """
    exports = _listed(name.lower(), side)
    check_seed_count(name, exports)
    runs = [run for e in exports for run in ([e] if isinstance(e, Export) else load_side(e))]
    check_seed_count(name, runs)
    logs = without_copies((run for run in runs if run.is_log), warnings)
    if len(conditions := dict.fromkeys(log.condition for log in logs if log.seed is not None)) > 1:
        warnings.append(f"Path {name}: it takes {series(conditions)} as seeds of one condition.")
    kept: dict[bytes, Export] = {}
    for run in (run for run in runs if not run.is_log or run in logs):
        numbers = (run.state, run.speed, run.curvature, run.spectrum.leading)
        content = repr((run.run_id, run.seed, run.is_log and run.digest)).encode() + b"".join(
            x.tobytes() for x in numbers
        )
        if content in kept:
            warnings.append(f"{run.name}: it repeats {kept[content].name}, and counts once.")
        else:
            kept[content] = run
            warnings.extend(run.warnings)
    seeds = Counter((run.title, run.seed) for run in kept.values() if run.seed is not None)
    warnings.extend(
        f"Path {name}: {count} runs are seed {seed} of {title}. They may not be independent."
        for (title, seed), count in seeds.items()
        if count > 1
    )
    return tuple(kept.values())
