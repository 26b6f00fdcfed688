"""The gap: how much less alike a condition is to the controls than they are to each other."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

CONFIDENCE = 0.95


class Gap(NamedTuple):
    gap: float = math.nan
    gap_low: float = math.nan
    gap_high: float = math.nan


def row_means(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Means along the last axis that skip NaN, and are NaN where there is nothing else."""
    with np.errstate(invalid="ignore"):
        means: NDArray[np.float64] = np.nansum(values, -1) / np.isfinite(values).sum(-1)
    return means


def gap(controls: NDArray[np.float64], cross: NDArray[np.float64]) -> Gap:
    """The gap in likeness, with a jackknife interval that leaves out one run at a time.

    `controls` is controls × controls and `cross` is runs × controls, with NaN for each pair that
    does not count. The interval needs three controls and two runs.
    """
    cross = cross[np.isfinite(cross).any(1)]
    runs, count = cross.shape
    if count < 2 or not runs:
        return Gap()
    dots, among = row_means(cross), row_means(controls)
    estimate = float(among.mean() - dots.mean())
    if count < 3 or runs < 2:
        return Gap(estimate)

    counted = np.isfinite(cross)
    values = np.where(counted, cross, 0)
    dots_without = (values.sum(1)[:, None] - values) / (counted.sum(1)[:, None] - counted)
    among_without = (among.sum() - 2 * among) / (count - 2)
    replicates = (among_without - dots_without.mean(0), (dots.sum() - dots) / (runs - 1))
    variances = [float((len(side) - 1) * side.var()) for side in replicates]
    variance = sum(variances)
    if not variance > 0:
        return Gap(estimate, estimate, estimate)
    # Welch's degrees of freedom, as each side's variance rests on only a few runs.
    freedom = 1 / (
        (variances[0] / variance) ** 2 / (count - 1) + (variances[1] / variance) ** 2 / (runs - 1)
    )
    reach = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * math.sqrt(variance)
    return Gap(estimate, estimate - reach, estimate + reach)
