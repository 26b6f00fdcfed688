"""Findings are everything that is said of one view, each part computed when it is first used."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from ...lazy import once
from ..cells import Cell
from ..results.conclusions import Conclusion, conclusions, strongest
from ..results.pairs import PairProvider, compute_pairs
from ..results.readings import Readings, read_study
from ..selection import View
from .details import describe
from .headline import answer
from .hypothesis import read_hypothesis


@dataclass(frozen=True, eq=False)
class Findings:
    """`chosen_cell` names the cell that one-cell figures show, as in "operand 2, block 4".

    `chosen_subject` names the condition or run whose items are shown, in `variant` if the view
    has it and in the classes of the column `by`. `outcome` names a number in the runs' metadata.
    `read` gives the readings, and may remember them.
    """

    view: View
    provider: PairProvider = compute_pairs
    chosen_cell: str | None = None
    chosen_subject: str | None = None
    variant: str | None = None
    by: str | None = None
    outcome: str | None = None
    read: Callable[[View, PairProvider], Readings] = read_study

    @once
    def readings(self) -> Readings:
        return self.read(self.view, self.provider)

    @once
    def hypothesis(self) -> dict[str, object] | None:
        return read_hypothesis(self.view, self.provider)

    @property
    def preregistered(self) -> list[str]:
        return [str(self.hypothesis["text"])] if self.hypothesis else []

    @once
    def conclusions(self) -> list[Conclusion]:
        return conclusions(self.readings)

    @once
    def headline(self) -> list[str]:
        """The answer comes first, and then a paragraph for each of `conclusions`."""
        details = (describe(self.readings, conclusion) for conclusion in self.conclusions)
        return [answer(self.view, self.conclusions), *details]

    def run_table(self) -> pd.DataFrame:
        """List the group's runs, and what the view does with each."""
        view, table = self.view, self.view.study.run_table()
        table = table[table["group"] == view.group.name].dropna(axis=1, how="all")
        status = {run.label: "shown" for run in view.runs}
        status |= dict.fromkeys(self.readings.remarks.left_out, "left out of some or all cells")
        status |= dict.fromkeys(view.excluded, "excluded")
        return table.assign(status=[status.get(label, "not shown") for label in table["run"]])

    @property
    def cell(self) -> Cell:
        return self._focus[0]

    @property
    def subject(self) -> str:
        return self._focus[1]

    @property
    def condition(self) -> str:
        """This is the subject, or its condition if it is a run."""
        return next((r.condition for r in self.view.runs if r.label == self.subject), self.subject)

    @property
    def shown_variant(self) -> str | None:
        return next((v.name for v in self.view.variants if v.name == self.variant), None)

    @once
    def _focus(self) -> tuple[Cell, str]:
        """This is what was asked for, or else the strongest cell and its condition."""
        view, table = self.view, self.readings.conditions
        table = table[table["variant"] == view.variants[0].name]
        cell = {str(cell): cell for cell in view.cells}.get(self.chosen_cell or "")
        owners = {run.label: run.condition for run in view.runs}
        owners |= {c.name: c.name for c in view.conditions if c is not view.group.control}
        owner = owners.get(self.chosen_subject or "")
        if cell:
            table = table[(table["site"] == cell.site) & (table["slice"] == cell.slice)]
        row = strongest(table[table["condition"] == owner] if owner else table)
        subject = self.chosen_subject if owner and self.chosen_subject else row["condition"]
        return Cell(view.checkpoint, row["site"], row["slice"]), subject
