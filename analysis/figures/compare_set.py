"""The Compare figures by name, in page order."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from analysis.compare.timeline import Timeline
from analysis.figures import compare, deltas
from analysis.figures.chart import Chart
from analysis.figures.trajectory import trajectory

_EVERY_RUN = {
    "trajectory": trajectory,
    "scores": compare.scores,
    "motion": compare.motion,
    "spectrum": compare.spectrum,
    "failures": compare.failures,
}


def compare_figures(timeline: Timeline) -> dict[str, Callable[[], Chart]]:
    """Those that apply to these runs."""
    figures: dict[str, Callable[[], Chart]] = {}
    if timeline.comparison and timeline.comparison.seeded:
        figures["seeds"] = partial(deltas.by_seed, timeline.comparison)
    return figures | {name: partial(draw, timeline) for name, draw in _EVERY_RUN.items()}
