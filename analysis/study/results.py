"""Everything that can be read from one view, each part computed when it is first used."""

from __future__ import annotations

from dataclasses import dataclass

from analysis.lazy import once
from analysis.study.formats.contents import Cell
from analysis.study.pairs import PairProvider, compute_pairs
from analysis.study.readings import Readings, read_study
from analysis.study.view import View


@dataclass(frozen=True, eq=False)
class Results:
    """`focus` names the cell that one-cell figures show, as in "operand 2, block 4"."""

    view: View
    provider: PairProvider = compute_pairs
    focus: str | None = None

    @once
    def readings(self) -> Readings:
        return read_study(self.view, self.provider)

    @property
    def cell(self) -> Cell:
        """The cell in focus; by default, where a condition's gap is widest."""
        cells = {str(cell): cell for cell in self.view.cells}
        if self.focus in cells:
            return cells[self.focus]
        table = self.readings.conditions
        table = table[table["variant"] == self.view.variants[0].name]
        row = table.sort_values(["gap", "seeds"], kind="stable", na_position="first").iloc[-1]
        return Cell(self.view.checkpoint, row["site"], row["slice"])
