"""This module lists the Compare figures by name, in page order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ...compare.comparison import Comparison
from ...compare.timeline import Timeline
from ..core import layout
from ..core.chart import Chart, Spec
from ..core.paper import Paper
from . import deltas
from . import over_time as compare
from .metrics import metrics_chart
from .tiles import headline_figure
from .trajectory import trajectory

_EVERY_RUN = {
    "trajectory": trajectory,
    "scores": compare.scores,
    "motion": compare.motion,
    "spectrum": compare.spectrum,
    "failures": compare.failures,
}


def compare_figures(timeline: Timeline) -> dict[str, Callable[[], Chart]]:
    """Return, by name, a function that draws each figure that applies to these runs."""
    if timeline.has_logs:
        return {"metrics": partial(metrics_chart, timeline.metrics)}
    comparison, figures = timeline.comparison, dict[str, Callable[[], Chart]]()
    if comparison and comparison.seeded:
        figures["seeds"] = partial(deltas.by_seed, comparison)
    if comparison and comparison.shows_metrics:
        figures["metrics"] = partial(_scores_as_metrics, timeline)
    return figures | {
        name: partial(draw, timeline)
        for name, draw in _EVERY_RUN.items()
        if not (name == "scores" and "metrics" in figures)
    }


def _scores_as_metrics(timeline: Timeline) -> Chart:
    """The slider stretches runs of unequal length, so it has no place on their own steps."""
    chart = metrics_chart(timeline.metrics)
    return chart if all(track.scale == 1 for track in timeline.tracks) else replace(chart, meta={})


def paper_figures(comparison: Comparison, paper: Paper) -> list[Spec]:
    """Return the headline with its tiles, and then every other figure."""
    charts = (draw() for draw in compare_figures(Timeline.of(comparison)).values())
    pages = (page for chart in charts for page in layout.printed(chart, paper))
    return [headline_figure(comparison, paper), *pages]
