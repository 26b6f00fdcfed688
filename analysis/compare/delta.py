"""A delta is decided by its rule, by the export contract and, with seeds, by a test."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..prose import series
from . import contract
from .alignment import Alignment, align
from .deltas import CONCENTRATION, concentration
from .deltas.rule import FIRED, QUIET, WITHHELD, Paired, Reading, Rule, scaled
from .export import BY_STEP, Export
from .seeds import judge_seeds, ranks_higher
from .thresholds import Thresholds

Value = float | list[float | None] | None
_ONE_PAIR = "This is one run against one, so it may be seed noise."


class Spread(NamedTuple):
    """A spread is how far the seeds of two single runs differ among themselves in one delta.

    Each side's `readings` start with its own run's. `within` is true if the seeds account for the
    difference between the two runs.
    """

    readings: tuple[tuple[Reading, ...], tuple[Reading, ...]]
    within: bool
    text: str

    def to_dict(self) -> dict[str, object]:
        a, b = ([reading.value for reading in side] for side in self.readings)
        return {"a": a, "b": b, "within": self.within, "text": self.text}


@dataclass(frozen=True)
class Delta:
    """A delta is the result of one rule on two runs, or on two sets of seeds.

    `readings` has a tuple for each side, with one reading per run. `p` and `verdict` are set only
    with seeds, and `spread` only where a pair fires and has other seeds.
    """

    rule: Rule
    status: str
    text: str
    readings: tuple[tuple[Reading, ...], tuple[Reading, ...]]
    reasons: tuple[str, ...]
    cautions: tuple[str, ...] = ()
    about_evaluators: bool = False
    steps: int | None = None
    p: float | None = None
    verdict: str | None = None
    spread: Spread | None = None

    def __repr__(self) -> str:
        return f"<Delta {self.rule.id!r}, {self.status}: {self.text}>"

    @property
    def seeded(self) -> bool:
        return max(map(len, self.readings)) > 1

    @property
    def a(self) -> Value:
        return self._values(0)

    @property
    def b(self) -> Value:
        return self._values(1)

    @property
    def paragraphs(self) -> list[str]:
        """Return the paragraphs that explain the delta: both sides' values, and then the rule."""
        sides = [
            f"Path {name}: "
            + series(
                (
                    self.rule.shown(reading)
                    + (f" ({reading.detail})" if reading.detail and not self.seeded else "")
                    for reading in side
                ),
                most=50,
            )
            + "."
            for name, side in zip("AB", self.readings, strict=True)
        ]
        return [" ".join(sides), *self.reasons]

    @property
    def remarks(self) -> list[str]:
        """Return what a tile says under its values: what seeds can do alone, and the cautions."""
        if self.spread:
            return [self.spread.text, *self.cautions]
        alone = self.status == FIRED and not (self.seeded or self.about_evaluators)
        return [*[_ONE_PAIR] * alone, *self.cautions]

    @property
    def why(self) -> str:
        return " ".join([*self.paragraphs, *self.remarks])

    def brief(self, side: int) -> str:
        """Return a side's value as text, or the range of its seeds' values. A is 0 and B is 1."""
        return self.rule.span(self.readings[side])

    def _values(self, side: int) -> Value:
        values = [reading.value for reading in self.readings[side]]
        return values if self.seeded else values[0]


def read_delta(
    rule: Rule,
    a: Sequence[Export],
    b: Sequence[Export],
    alignment: Alignment,
    thresholds: Thresholds,
) -> Delta:
    """Apply a rule to the two sides, within what the export contract allows."""
    runs = [*a, *b]
    delta = _checked(_by_rule(rule, a, b, alignment, thresholds), a, b, alignment, thresholds)
    if thresholds.corrected:
        delta = replace(
            delta, reasons=(*delta.reasons, *_reference(delta, a, b, alignment, thresholds))
        )
    contract_reason = contract.withholding(rule, runs)
    by_checkpoint = _by_checkpoint(rule, runs)
    if contract_reason or (by_checkpoint and delta.status == WITHHELD and delta.p is None):
        unrestricted = delta
        if by_checkpoint:
            first, second = ([replace(run, step_axis=BY_STEP) for run in side] for side in (a, b))
            unrestricted = _by_rule(rule, first, second, alignment, thresholds)
        reasons = (
            *delta.reasons,
            f"Without the export contract it would say: {unrestricted.text}.",
        )
        text = f"Withheld: {contract_reason}" if contract_reason else delta.text
        return Delta(rule, WITHHELD, text, delta.readings, reasons)
    if delta.status != FIRED:
        return delta
    delta = replace(
        delta,
        cautions=(*delta.cautions, *contract.cautions(rule, a, b, delta.readings, thresholds)),
    )
    if contract.is_about_evaluators(rule, runs):
        reasons = (f"{delta.text}.", *delta.reasons)
        return replace(
            delta, text=contract.EVALUATORS_DIFFER, reasons=reasons, about_evaluators=True
        )
    return delta


def readings_of(
    rule: Rule, runs: Sequence[Export], steps: int, thresholds: Thresholds
) -> tuple[Reading, ...]:
    """Read each run by itself. A corrected value that is a sum is scaled to `steps` steps."""
    scale = rule.summed and thresholds.corrected
    return tuple(
        scaled(rule.read(run, thresholds), run.steps, steps if scale else run.steps) for run in runs
    )


def _checked(
    delta: Delta,
    a: Sequence[Export],
    b: Sequence[Export],
    alignment: Alignment,
    thresholds: Thresholds,
) -> Delta:
    """Quieten a corrected delta that does not fire the same way in its rule's check."""
    rule, check = delta.rule, delta.rule.check
    shifted = alignment.anchors and isinstance(rule.judge, Paired)
    if delta.status != FIRED or not thresholds.corrected or check is None or shifted:
        return delta
    steps = min(run.steps for run in (*a, *b))
    first, second = ([check.read(run, steps, thresholds) for run in side] for side in (a, b))
    if delta.seeded:
        status = judge_seeds(rule, first, second, thresholds).status
    else:
        status = check.judge(first[0], second[0], thresholds).status
    if status == FIRED and ranks_higher(first, second) == ranks_higher(*delta.readings):
        return delta
    second_look = f"Read that way, Path A has {rule.span(first)} and Path B {rule.span(second)}."
    text = check.text.format(steps=steps)
    reasons = (*delta.reasons, f"{text}. {second_look}")
    return replace(delta, status=QUIET, text=text, reasons=reasons, cautions=())


def _reference(
    delta: Delta,
    a: Sequence[Export],
    b: Sequence[Export],
    alignment: Alignment,
    thresholds: Thresholds,
) -> list[str]:
    """Return a sentence on what the uncorrected rule says, if that is something else."""
    plain = replace(thresholds, corrected=False)
    other = _by_rule(delta.rule, a, b, align(a[0], b[0], alignment.mode, plain), plain)
    if (other.status, other.a, other.b) == (delta.status, delta.a, delta.b):
        return []
    values = f"A: {other.brief(0)}; B: {other.brief(1)}"
    return [f"Without the corrections, the reference rule would say: {other.text} ({values})."]


def _by_checkpoint(rule: Rule, runs: Sequence[Export]) -> bool:
    return rule is CONCENTRATION and any(run.by_item for run in runs)


def _by_rule(
    rule: Rule,
    a: Sequence[Export],
    b: Sequence[Export],
    alignment: Alignment,
    thresholds: Thresholds,
) -> Delta:
    runs = [*a, *b]
    by_checkpoint = _by_checkpoint(rule, runs)
    reasons = (concentration.explain_by_checkpoint if by_checkpoint else rule.explain)(thresholds)
    steps = min(run.steps for run in runs)
    per_run = readings_of(rule, a, steps, thresholds), readings_of(rule, b, steps, thresholds)
    unpaired = contract.withholding(rule, runs) if by_checkpoint else ""
    if why_not := _lacking(per_run, a, b) or unpaired:
        return Delta(rule, WITHHELD, f"Withheld: {why_not}", per_run, reasons)
    if len(runs) > 2:
        status, text, p, verdict, why, caution = judge_seeds(rule, *per_run, thresholds)
        cautions = (caution,) if caution else ()
        return Delta(rule, status, text, per_run, (reasons[0], why), cautions, p=p, verdict=verdict)

    if by_checkpoint:
        outcome = concentration.by_checkpoint(a[0], b[0], thresholds)
    elif isinstance(rule.judge, Paired):
        outcome = rule.judge.judge(a[0], b[0], alignment, thresholds)
    else:
        outcome = rule.judge(per_run[0][0], per_run[1][0], thresholds)
    readings, cautions = ((outcome.a,), (outcome.b,)), (outcome.caution,) if outcome.caution else ()
    # Aligning can leave a run with no values in the steps that both have.
    if why_not := _lacking(readings, a, b):
        return Delta(rule, WITHHELD, f"Withheld: {why_not} in the aligned steps", readings, reasons)
    return Delta(
        rule, outcome.status, outcome.text, readings, reasons, cautions, steps=outcome.steps
    )


def _lacking(readings: Sequence[Sequence[Reading]], *sides: Sequence[Export]) -> str:
    """Return what the runs lack for the rule, or "" if all of them can be read."""
    everyone = [run for side in sides for run in side]
    reasons = [
        f"{f'Path {name}' if len(everyone) == 2 else contract.file_label(run, everyone)} "
        + reading.lacking
        for name, side_readings, runs in zip("AB", readings, sides, strict=True)
        for reading, run in zip(side_readings, runs, strict=True)
        if reading.lacking
    ]
    return series(reasons, most=2)
