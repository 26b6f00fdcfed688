"""The other seeds of two single runs show how much of a fired delta a change of seed can do."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from . import contract
from .alignment import Alignment
from .delta import Delta, Spread, read_delta, readings_of
from .deltas.rule import FIRED, Reading
from .export import Export
from .seeds import values_of
from .series import ROUNDING
from .thresholds import Thresholds


def with_spread(
    delta: Delta, a: Sequence[Export], b: Sequence[Export], thresholds: Thresholds
) -> Delta:
    """Add to a fired delta how far seeds differ. Each side is its run and then its other seeds.

    The pair stands beyond its seeds only if the sides' seeds do not overlap, and the two runs are
    further apart than any two seeds of one side. Every run is read whole and unaligned.
    """
    if delta.status != FIRED:
        return delta
    rule, steps = delta.rule, min(a[0].steps, b[0].steps)
    sides, readings = [], []
    for run, *others in (a, b):
        runs = [run, *(other for other in others if not contract.withholding(rule, [run, other]))]
        read = dict(zip(runs, readings_of(rule, runs, steps, thresholds), strict=True))
        sides.append([seed for seed in runs if not read[seed].lacking])
        readings.append(tuple(read[seed] for seed in sides[-1]))
    if {run.digest for side in sides for run in side} <= {a[0].digest, b[0].digest}:
        return delta
    first, second = map(values_of, readings)
    widest = max(_gap(side.min(), side.max()) for side in (first, second))
    overlap = first.min() <= second.max() and second.min() <= first.max()
    if _gap(first[0], second[0]) <= widest + ROUNDING:
        within, verdict = True, "Seeds alone differ this much"
    elif overlap:
        within, verdict = True, "The two sides' seeds overlap"
    else:
        within, verdict = False, "This is more than these seeds differ, which is no test"
    # A stretch can stand out although the runs' means do not.
    if within and delta.steps and not any(_fires(delta, side, thresholds) for side in sides):
        within, verdict = (
            False,
            "Neither run has such a stretch against its other seeds, which is no test",
        )
    ranges = _ranges(delta, readings)
    if {run.digest for run in sides[0]} == {run.digest for run in sides[1]}:
        ranges = f"all {len(first)} give {rule.span(readings[0])}"
    text = f"{verdict}: {ranges}."
    return replace(delta, spread=Spread((readings[0], readings[1]), within, text))


def _gap(first: float, second: float) -> float:
    """Return how far apart two values are. Never is infinitely far from any number."""
    return 0 if first == second else math.inf if np.isinf(first + second) else abs(first - second)


def _fires(delta: Delta, seeds: Sequence[Export], thresholds: Thresholds) -> bool:
    run, *others = seeds
    return any(
        read_delta(
            delta.rule, [run], [other], Alignment("step", (run.steps, other.steps)), thresholds
        ).status
        == FIRED
        for other in others
    )


def _ranges(delta: Delta, readings: Sequence[Sequence[Reading]]) -> str:
    return "; ".join(
        f"{name}'s {len(side)} seeds give {delta.rule.span(side)}"
        if len(side) > 1
        else f"{name} has no other seed"
        for name, side in zip("AB", readings, strict=True)
    )
