"""The tabs under the main figure. Each is computed only when it is opened."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from dash import html

from analysis import InputError
from analysis.figures.study_set import STUDY_FIGURES
from analysis.study.results import Results
from analysis.study.summary import summary_table
from analysis.text import MISSING
from dashboard.components import cards, notices
from dashboard.pages.study.query import Asked
from dashboard.site import Query, Site

_SIDE_BY_SIDE = 960


@dataclass(frozen=True, eq=False)
class Page:
    site: Site
    query: Query
    asked: Asked
    width: int

    @property
    def results(self) -> Results:
        return self.asked.results

    def csv_url(self, table: str, number: int = 0) -> str:
        query = self.query.copy()
        query.update({"table": table, "n": str(number)})
        return self.site.url("study.csv", query)


def figures(name: str, page: Page) -> list[Any]:
    try:
        charts, warnings = STUDY_FIGURES[name](page.results)
    except InputError as error:
        return [notices.not_applicable(error)]
    known = page.results.readings.remarks.warnings if warnings else ()
    paired = len(charts) > 1 and charts[0].square and page.width >= _SIDE_BY_SIDE
    width = page.width // 2 - 30 if paired else page.width
    drawn = [cards.figure_card(c, width, page.csv_url(name, n)) for n, c in enumerate(charts)]
    return [
        notices.warnings([text for text in warnings if text not in known]),
        html.Div(drawn, className="pair" if paired else None),
    ]


def _summary(page: Page) -> list[Any]:
    readings, cell = page.results.readings, page.results.cell
    numbers = readings.conditions
    table = summary_table(readings)[
        (numbers["site"] == cell.site) & (numbers["slice"] == cell.slice)
    ]
    if len(readings.view.variants) == 1:
        table = table.drop(columns=["Variant", "Gap closed"])
    card = cards.table_card(
        "Summary",
        table,
        page.csv_url("conditions"),
        "The gap is how much less alike a condition is to the controls than they are to each "
        "other. The CSV has every cell.",
        numeric=set(table.columns) - {"Condition", "Variant", "Position"},
        detail=f"{readings.view.measure.title} at {cell}",
    )
    return [card]


def run_table(results: Results) -> pd.DataFrame:
    view = results.view
    table = view.study.run_table()
    table = table[table["group"] == view.group.name].dropna(axis=1, how="all")
    shown, left_out = {run.label for run in view.runs}, results.readings.remarks.left_out
    status = dict.fromkeys(shown, "shown") | dict.fromkeys(
        left_out, "left out of some or all cells"
    )
    status |= dict.fromkeys(view.excluded, "excluded")
    return table.assign(status=[status.get(label, "not shown") for label in table["run"]])


def _runs(page: Page) -> list[Any]:
    table = run_table(page.results).drop(columns="group")
    table.columns = pd.Index([name[:1].upper() + name[1:] for name in table.columns])

    def text(column: pd.Series[Any]) -> pd.Series[str]:
        whole = not pd.api.types.is_float_dtype(column) or (column.dropna() % 1 == 0).all()
        words = column.map("{:#.4g}".format) if not whole else column.convert_dtypes().astype(str)
        return words.where(column.notna(), MISSING)

    card = cards.table_card(
        "Runs",
        table.apply(text),
        page.csv_url("runs"),
        "To leave out a run that diverged, pick it under Exclude runs. The figures then say so.",
        numeric=list(table.select_dtypes("number").columns),
    )
    return [card]


@dataclass(frozen=True)
class Tab:
    title: str
    render: Callable[[Page], list[Any]]
    by_cell: bool = False

    def show(self, page: Page) -> list[Any]:
        focus = page.results.focus
        if self.by_cell and focus and focus != str(cell := page.results.cell):
            hidden = notices.warnings([f"The cell {focus} is not in this view. Showing {cell}."])
            return [hidden, *self.render(page)]
        return self.render(page)


TABS = {
    "summary": Tab("Summary", _summary, by_cell=True),
    "agreement": Tab("Seed agreement", partial(figures, "agreement")),
    "dose": Tab("Dose", partial(figures, "dose")),
    "references": Tab("References", partial(figures, "references")),
    "axis": Tab("Anchor axis", partial(figures, "axis")),
    "matrix": Tab("Run × run", partial(figures, "matrix"), by_cell=True),
    "runs": Tab("Runs", _runs),
}


def tab_name(query: Query) -> str:
    name = query.get("tab", "")
    return name if name in TABS else next(iter(TABS))
