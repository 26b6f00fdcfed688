"""The figures that the pages show, as Plotly figures laid out for a paper."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec

import plotly.graph_objects as go

from analysis.figures import layout, matrix, study
from analysis.figures.chart import Chart

Arguments = ParamSpec("Arguments")


def _drawn(chart: Callable[Arguments, Chart]) -> Callable[Arguments, go.Figure]:
    @functools.wraps(chart)
    def draw(*arguments: Arguments.args, **options: Arguments.kwargs) -> go.Figure:
        return layout.figure(chart(*arguments, **options))

    return draw


to_controls = _drawn(study.to_controls)
agreement = _drawn(study.agreement)
dose = _drawn(study.dose)
reference = _drawn(study.reference)
axis_checks = _drawn(study.axis_checks)
run_matrix = _drawn(matrix.run_matrix)
