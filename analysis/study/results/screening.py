"""Screening finds which runs of a view can be measured in each cell, and why the others cannot."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...arrays import States
from ...errors import InputError, wrong_type
from ...measures import Measure
from ...measures.rdm import ONLY_DISTANCES, DistanceMatrix
from ...measures.states import CONSTANT
from ...measures.undefined import UndefinedError
from ...measures.variants import FULL, Variant
from ...prose import series
from ..cells import Cell
from ..model import Run
from ..selection import View
from ..states import Summary
from .pairs import Member, PairProvider, PairRequest, why_undefined

_ABSENT = "no states were saved"


@dataclass(frozen=True)
class Remarks:
    """Remarks are what a reader must know besides the numbers.

    `warnings` are faults in the input. `notes` are normal, such as a run that lacks a cell.
    `omissions` name the runs that a figure does not show, and `blank` says why a cell has none.
    `left_out` labels the runs that are missing from some cell, and `items` are the item counts.
    `met_fault` says that a file could not be read, which another reading might not find.
    """

    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    omissions: tuple[str, ...]
    blank: Mapping[Cell, str]
    left_out: frozenset[str]
    items: tuple[int, ...]
    met_fault: bool = False


class Screening:
    """A screening collects the reasons for leaving runs out, as a reading goes through cells."""

    def __init__(self, view: View, provider: PairProvider) -> None:
        if not callable(provider):
            raise wrong_type("provider", provider, 'options by keyword, such as measure="cka"')
        self.view = view
        self._provider = provider
        self._faults: dict[tuple[str, str], dict[Cell, None]] = defaultdict(dict)
        self._warnings: dict[str, None] = dict.fromkeys(view.warnings)
        self._lacking: dict[str, dict[Cell, None]] = defaultdict(dict)
        self._blank: dict[Cell, str] = {}
        self._dominated: dict[Cell, tuple[str, int, float]] = {}
        self._shapes: Counter[tuple[int, int]] = Counter()
        self._met_fault = False

    def warn(self, message: object) -> None:
        self._warnings[str(message)] = None

    def leave_out(self, run: Run, cell: Cell, why: str) -> None:
        self._faults[why, run.label][cell] = None

    def usable(self, cell: Cell) -> list[Run]:
        """Return the runs whose states here are sound and have the group's number of items."""
        summaries: dict[Run, Summary] = {}
        having = {run.condition for run in self.view.runs if cell in run.cells}
        for run in self.view.runs:
            try:
                if cell in run.cells:
                    summaries[run] = run.cells[cell].summary()
                elif run.condition in having or not having:
                    self.leave_out(run, cell, _ABSENT)
                else:  # A shallower network lacks the cell, and no run of it is missing.
                    self._lacking[run.condition][cell] = None
            except InputError as error:
                self._met_fault = True
                self.leave_out(run, cell, f"{error.source} cannot be read, as {error.problem}")
        if summaries and all(summary.flaw == CONSTANT for summary in summaries.values()):
            self._blank[cell] = CONSTANT
            return []
        items = self._usual_count(summaries)
        runs = []
        for run, summary in summaries.items():
            if summary.items != items:
                why = f"{summary.items:,} items were saved, where other runs have {items:,}"
                why += ", so it may be transposed" if summary.width == items else ""
                self.leave_out(run, cell, why)
            elif summary.flaw:
                self.leave_out(run, cell, summary.flaw)
            else:
                runs.append(run)
                if summary.dominant:
                    self._dominated[cell] = (run.label, *summary.dominant)
        self._shapes.update((summaries[run].items, summaries[run].width) for run in runs)
        if not runs:
            self._blank[cell] = "no run can be measured"
        return runs

    def pairs(
        self,
        runs: Sequence[Run],
        cell: Cell,
        variant: Variant,
        wanted: NDArray[np.bool_],
        *,
        measure: Measure | None = None,
        others: Sequence[Member] = (),
    ) -> NDArray[np.float64]:
        """Return the wanted pairs among `runs` and then `others`."""
        measure = measure or self.view.measure
        members = (*(self.member(run, cell, variant) for run in runs), *others)
        topic = repr((cell, variant.name, len(others)))
        try:
            matrix = self._provider(PairRequest(measure, members, wanted | wanted.T, topic))
            for number in np.flatnonzero(np.isnan(matrix.diagonal()[: len(runs)])).tolist():
                why = why_undefined(members[number], measure)
                self.leave_out(
                    runs[number], cell, why if variant is FULL else f"{variant.phrase}, {why}"
                )
        except InputError as error:  # A file changed after it was found usable.
            self._met_fault = True
            self.warn(error)
            return np.full(wanted.shape, np.nan)
        return matrix

    def remarks(self) -> Remarks:
        everywhere = set(self.view.cells) - {c for c, why in self._blank.items() if why == CONSTANT}
        alike: dict[tuple[str, str], list[str]] = defaultdict(list)
        for (why, label), cells in self._faults.items():
            whole = len(cells) > 1 and everywhere <= set(cells)
            alike[why, "in every cell" if whole else f"at {self._places(list(cells))}"].append(
                label
            )
        warnings, notes = list(self._warnings), []
        for (why, where), labels in alike.items():
            if why == _ABSENT:
                notes.append(f"{series(labels)}: {why} {where.replace('every', 'any')}.")
            else:
                warnings.append(f"{series(labels)}: {why}. Left out {where}.")
        if constant := [cell for cell in self._blank if cell not in everywhere]:
            message = (
                f"At {self._places(constant)}, {CONSTANT} in every run, so nothing is measured."
            )
            (notes if everywhere else warnings).append(message)
        if self._dominated and [variant.name for variant in self.view.variants] != ["standardised"]:
            label, coordinate, share = max(self._dominated.values(), key=lambda found: found[2])
            warnings.append(
                f"At {self._places(list(self._dominated))}, one coordinate holds over half the "
                f"variance ({share:.0%} in coordinate {coordinate} of {label}). That alone can "
                "make unrelated runs look alike, so check the standardised variant."
            )
        omitted = {
            "Excluded": self.view.excluded,
            "Could not be read": self.view.study.unread,
            "Left out where missing or undefined": dict.fromkeys(run for _, run in self._faults),
        }
        omissions = [f"{how}: {series(runs, most=30)}." for how, runs in omitted.items() if runs]
        notes += self._lacking_cells()
        if fixed := [c.title for c in self.view.conditions if c.fixed]:
            notes.append(f"Read as a fixed model, for having no seed: {series(fixed)}.")
        counts = sorted({items for items, _ in self._shapes})
        omissions += filter(None, [self.view.group.subset])
        if self._shapes and self.view.group.axes_assumed:
            self._state_axes(counts, warnings, notes)
        if counts and counts[-1] > (most := self.view.measure.most_items):
            omissions.append(
                f"{self.view.measure.title} uses {most:,} of the {counts[-1]:,} items, "
                "the same random ones in every run."
            )
        return Remarks(
            tuple(warnings),
            tuple(notes),
            tuple(omissions),
            dict(self._blank),
            frozenset(run for _, run in self._faults),
            tuple(counts),
            self._met_fault,
        )

    def _lacking_cells(self) -> list[str]:
        """Say which cells whole conditions lack. Where the control does, nothing else matters."""
        control = self.view.group.control
        uncompared = self._lacking.get(control.name, {}) if control else {}
        texts = (
            [f"No control has states at {self._places(list(uncompared))}."] if uncompared else []
        )
        alike: dict[str, list[str]] = defaultdict(list)
        for condition in self.view.conditions:
            if cells := [c for c in self._lacking.get(condition.name, ()) if c not in uncompared]:
                alike[self._places(cells)].append(condition.title)
        return texts + [
            f"No run of {series(titles, most=30, joiner='or')} has states at {places}."
            for places, titles in alike.items()
        ]

    def _state_axes(self, counts: list[int], warnings: list[str], notes: list[str]) -> None:
        """Nothing in these files says which axis holds the items, so say which was taken."""
        widths = sorted({width for _, width in self._shapes})
        sizes = [
            series((f"{n:,}" for n in sizes_seen), most=3, joiner="or")
            for sizes_seen in (counts, widths)
        ]
        text = f"Rows were taken as items: {sizes[0]} items, {sizes[1]} wide."
        fix = "If the items are the columns, say so with axes under [files] in study.toml."
        if len(counts) > 1 and len(widths) == 1:
            warnings.append(
                f"{text} Items that vary while the width does not look transposed. {fix}"
            )
        else:
            notes.append(f"{text} {fix}")

    def _usual_count(self, summaries: dict[Run, Summary]) -> int:
        """Return the number of items that the ids give, or else that most runs have."""
        if self.view.group.item_ids:
            return len(self.view.group.item_ids)
        # Controls are in every view, so where two agree, hiding a condition changes nothing.
        control = self.view.group.control
        controls = Counter(s.items for r, s in summaries.items() if control and r in control.runs)
        everyone = Counter(summary.items for summary in summaries.values())
        return max(everyone, key=lambda items: (controls[items] // 2, everyone[items]), default=0)

    def member(self, run: Run, cell: Cell, variant: Variant) -> Member:
        source, anchor = run.cells[cell], self.view.anchor

        def load() -> States:
            states = source.states()
            if variant is not FULL and isinstance(states, DistanceMatrix):
                raise UndefinedError(ONLY_DISTANCES)
            return variant.apply(states, anchor)

        return Member(
            f"{source.summary().digest} {variant.name} {'' if variant is FULL else anchor.key}",
            load,
        )

    def _places(self, cells: list[Cell]) -> str:
        timed = len(self.view.checkpoints) > 1
        names = [
            self.view.place(cell) + (f", {self.view.group.when(cell.checkpoint)}" if timed else "")
            for cell in cells
        ]
        if not any(", " in name for name in names):
            return series(names, most=3)
        more = f"; and {len(cells) - 3} more" if len(cells) > 4 else ""
        return "; ".join(names[: 3 if more else 4]) + more
