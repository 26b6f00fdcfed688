"""The top of the Study page: the headline and what to know before trusting it."""

from __future__ import annotations

from typing import Any

from dash import html

from analysis.study.headline import headline
from analysis.study.readings import Readings
from analysis.text import counted
from dashboard.components import notices


def answer(readings: Readings) -> list[Any]:
    view = readings.view
    first, *rest = headline(readings)
    return [
        html.P(
            view.describe(view.measure.title, counted(len(view.runs), "run")), className="eyebrow"
        ),
        html.H1(first),
        html.P(" ".join(rest), className="lead"),
        notices.why(
            view.measure.method,
            "The control band runs from the least to the most alike pair of controls. It is a "
            "picture of seed variation, not a test: a mean can leave it by chance.",
            *readings.remarks.notes,
        ),
        notices.warnings(readings.remarks.warnings),
    ]
