"""A comparison's headline says which deltas fired, and a second line which were withheld."""

from __future__ import annotations

from collections.abc import Sequence

from ..prose import counted, sentence, series
from .delta import Delta
from .deltas import FAILURE
from .deltas.rule import FIRED, WITHHELD
from .thresholds import Thresholds


def headline(deltas: Sequence[Delta], thresholds: Thresholds) -> str:
    """Return one sentence on the deltas that fired, leaving out what other seeds account for."""
    if all(delta.status == WITHHELD for delta in deltas):
        reasons = dict.fromkeys(delta.text.removeprefix("Withheld: ") for delta in deltas)
        return f"Nothing could be judged: {'; '.join(reasons)}."
    fired = [delta for delta in deltas if delta.status == FIRED]
    if not fired:
        return "No meaningful divergence observed between paths."
    findings = [
        delta
        for delta in fired
        if not (thresholds.corrected and delta.spread and delta.spread.within)
    ]
    of_runs = [delta for delta in findings if not delta.about_evaluators]
    # That a run failed is worth knowing even if its other seeds do too.
    lead = _failure_like_seeds(fired[0]) if fired[0] not in findings else ""
    if not findings:
        return sentence(f"{lead}{'; ' * bool(lead)}no divergence beyond what seeds do alone")
    if not of_runs:
        return (
            "No meaningful divergence between the runs; "
            "the evaluator setups differ (spectrum concentration)."
        )
    clauses = [lead, of_runs[0].text]
    if of_runs[1:]:
        clauses.append(f"the paths also differ in {_subjects(of_runs[1:], thresholds)}")
    if len(of_runs) < len(findings):
        clauses.append("apart from the runs, the evaluator setups differ")
    return "; ".join(filter(None, clauses)) + "."


def with_failed_seeds(text: str, failure: Delta, thresholds: Thresholds) -> str:
    """Add that some seeds failed, which is worth knowing even where no test can weigh it."""
    if (
        not (thresholds.corrected and failure.seeded and failure.p is not None)
        or failure.status == FIRED
    ):
        return text
    counts = [
        f"{failed} of {counted(len(readings), 'run')} of Path {side}"
        for side, readings in zip("AB", failure.readings, strict=True)
        if (failed := sum(reading.value is not None for reading in readings))
    ]
    return f"{text.removesuffix('.')}; {series(counts)} failed." if counts else text


def _subjects(deltas: Sequence[Delta], thresholds: Thresholds) -> str:
    of_scores = [delta for delta in deltas if delta.rule.of_scores and thresholds.corrected]
    titles = [delta.rule.title for delta in deltas if delta not in of_scores]
    if of_scores:
        titles.append(f"the {series(delta.rule.title for delta in of_scores)} of their scores")
    return series(titles)


def _failure_like_seeds(delta: Delta) -> str:
    if delta.rule is not FAILURE:
        return ""
    if delta.a is not None and delta.b is not None:
        return "Both paths failed"
    return f"Path {'B' if delta.a is None else 'A'} failed, but whether a run fails varies by seed"


def spread_notes(deltas: Sequence[Delta]) -> list[str]:
    """Return a sentence on the fired deltas that other seeds account for, if there are any."""
    within = [delta.rule.symbol for delta in deltas if delta.spread and delta.spread.within]
    return [f"{series(within)} fired, but within the spread of other seeds."] if within else []


def withheld_line(deltas: Sequence[Delta]) -> str:
    """Return a sentence on how many deltas were withheld.

    It keeps "nothing could be judged" from reading as "nothing differs".
    """
    withheld = [delta.rule.symbol for delta in deltas if delta.status == WITHHELD]
    if len(withheld) == len(deltas):
        return f"All {len(deltas)} deltas were withheld, so nothing could be judged."
    if not withheld:
        return f"All {len(deltas)} deltas were judged; none was withheld."
    verb = "was" if len(withheld) == 1 else "were"
    return f"{len(withheld)} of {len(deltas)} deltas {verb} withheld: {series(withheld)}."
