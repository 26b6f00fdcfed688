"""A condition's colour and shape, outside its figures."""

from __future__ import annotations

from dash import html

from analysis.figures.study_parts import condition_style
from analysis.study.model import Condition, Group, Study


def condition_label(
    study: Study, group: Group, condition: Condition, suffix: str = ""
) -> html.Span:
    style = condition_style(study, group, condition)
    mark = html.I(className=f"mark {style.symbol}", style={"background": style.colour})
    return html.Span([mark, condition.title + suffix], className="condition", title=condition.title)
