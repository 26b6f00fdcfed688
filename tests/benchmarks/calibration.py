"""Verdicts on simulated studies: false alarms, the gap interval's coverage, and power."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np

from tests.benchmarks.timing import print_header, print_row
from tests.simulation import NO_EFFECT, raises_alarm, simulate

STUDIES, POWER_STUDIES, EFFECTS = 10_000, 300, (0.25, 0.4)


def share(flags):
    mean = np.mean(flags)
    return f"{mean:.1%} ± {np.sqrt(mean * (1 - mean) / len(flags)):.1%}"


def last_gap(readings):
    return readings.conditions.iloc[-1][["gap", "gap_low", "gap_high"]].to_numpy(float)


def no_effect(title):
    rng, alarms, outside = np.random.default_rng(list(NO_EFFECT).index(title)), [], []
    for _ in range(STUDIES):
        readings = simulate(rng, **NO_EFFECT[title])
        alarms.append(raises_alarm(readings))
        outside.append(readings.conditions["position"].isin(["further", "closer"]).any())
    return title, share(alarms), share(outside)


def main():
    rng = np.random.default_rng(0)
    print_header(f"No effect, {STUDIES:,} studies each", "False alarms", "A mean leaves the band")
    with ProcessPoolExecutor() as pool:
        for row in pool.map(no_effect, NO_EFFECT):
            print_row(*row)

    print()
    print_header("Controls, runs", "Seeds", *(f"Coverage, effect {e}" for e in (0, *EFFECTS)))
    for sizes, shared in (
        ((3, 9), False),
        ((5, 5), False),
        ((5, 5), True),
        ((10, 10), False),
        ((10, 10), True),
    ):
        cells = []
        for effect in (0, *EFFECTS):
            design = {"cells": 1, "effect": effect, "shared": shared, "task": 1}
            gaps, lows, highs = np.transpose(
                [last_gap(simulate(rng, sizes, **design)) for _ in range(1000)]
            )
            # The gap is unbiased, so its mean over the studies is the true one.
            cells.append(share((lows <= gaps.mean()) & (gaps.mean() <= highs)))
        print_row(f"{sizes[0]}, {sizes[1]}", "shared" if shared else "separate", *cells)

    print()
    columns = [(effect, shared) for effect in EFFECTS for shared in (False, True)]
    print_header(
        "Seeds a side", *(f"Effect {e}, {'shared' if s else 'separate'} seeds" for e, s in columns)
    )
    for seeds in (3, 4, 5, 6, 8, 12):
        power = (
            np.mean(
                [
                    raises_alarm(simulate(rng, (seeds, seeds), effect=e, shared=s))
                    for _ in range(POWER_STUDIES)
                ]
            )
            for e, s in columns
        )
        print_row(seeds, *(f"{value:.0%}" for value in power))
