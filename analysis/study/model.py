"""A study is groups of conditions, and a condition is the runs of one recipe."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import States
from ..conditions import dose_in, dose_series, find_control, is_usual_control
from ..display import Displayed
from ..errors import InputError, choose, expect, one_of, wrong_type
from ..lazy import once
from ..limits import MAX_VALUES, check_count
from ..measures.states import is_constant
from ..prose import natural, series
from .arrays import is_seed, read_arrays
from .cells import Cell, by_depth, in_time
from .classes import Classes
from .items import Items
from .metadata import checked_metadata
from .states import StateSource


@dataclass(frozen=True, eq=False)
class Run:
    """A run is one trained model, with a source of states for each of its cells.

    A `seed` of None makes it a fixed model, such as a pretrained base. Without `true_seed` the
    seed only numbers the run, which then shares it with no other.
    """

    condition: str
    seed: int | None
    cells: Mapping[Cell, StateSource] = field(repr=False)
    metadata: Mapping[str, Any] = field(default_factory=dict, repr=False)
    true_seed: bool = field(default=True, repr=False)

    @property
    def label(self) -> str:
        """The label, such as `control-s0`, names the run in tables and in `exclude`."""
        return self.condition if self.seed is None else f"{self.condition}-s{self.seed}"

    def states(self, site: str, slice: str, checkpoint: int | None = None) -> States:
        """Return one items × width matrix, from the run's last checkpoint unless one is named."""
        if checkpoint is None:
            checkpoint = in_time(cell.checkpoint for cell in self.cells)[-1]
        cell = Cell(checkpoint, str(site), str(slice))
        if cell not in self.cells:
            known = "; ".join([*dict.fromkeys(map(str, self.cells))][:4])
            raise InputError(self.label, f"it has no states at {cell}", f"Its cells start {known}.")
        return self.cells[cell].states()

    def fingerprint(self, cell: Cell) -> object:
        """Return what is equal for two runs that both lack a cell, or hold the same states."""
        try:
            return self.cells[cell].summary().digest if cell in self.cells else None
        except InputError:
            return self


@dataclass(frozen=True, eq=False)
class Condition:
    """A condition is the runs of one recipe, in order of seed.

    `dose_assumed` says that its dose is 0 only because it has a usual name for a control.
    """

    name: str
    title: str
    dose: float | None
    runs: tuple[Run, ...] = field(repr=False)
    dose_assumed: bool = field(default=False, repr=False)

    @classmethod
    def of(
        cls, name: str, runs: Iterable[Run], title: str = "", dose: float | None = None
    ) -> Condition:
        """Make a condition. Without a title or a dose, it takes them from its name."""
        ordered = tuple(sorted(runs, key=lambda run: run.seed or 0))
        assumed = dose is None and name.isalpha() and dose_in(name) == 0
        return cls(name, title or name, dose_in(name) if dose is None else dose, ordered, assumed)

    @property
    def fixed(self) -> bool:
        """A fixed model is its condition's only run."""
        return self.runs[0].seed is None


@dataclass(frozen=True, eq=False)
class Group:
    """A group is conditions that share one control, which comes first when there is one.

    `subset` says so in words if not all the items are used. `by_position` means that some run has
    no item ids, and `axes_assumed` that only convention says which axis holds the items.
    """

    name: str
    title: str
    conditions: tuple[Condition, ...]
    control: Condition | None = field(repr=False)
    item_ids: tuple[str, ...] | None = field(repr=False)
    warnings: tuple[str, ...] = field(default=(), repr=False)
    subset: str = field(default="", repr=False)
    by_position: bool = field(default=False, repr=False)
    axes_assumed: bool = field(default=False, repr=False)
    dose_label: str = field(default="λ", repr=False)
    time_unit: str = field(default="step", repr=False)

    def when(self, checkpoint: int | None) -> str:
        """Name a checkpoint in a sentence, as in "at step 1,500"."""
        return (
            "each run's last checkpoint"
            if checkpoint is None
            else f"{self.time_unit} {checkpoint:,}"
        )

    @property
    def runs(self) -> tuple[Run, ...]:
        return tuple(run for condition in self.conditions for run in condition.runs)

    @property
    def unusual_control(self) -> Condition | None:
        """This is the control, if its name does not say that it is one."""
        return None if self.control is None or is_usual_control(self.control.name) else self.control

    @once
    def layout(self) -> dict[int | None, dict[str, list[str]]]:
        """The layout lists the slices of each site at each checkpoint, over all the runs."""
        slices: dict[int | None, dict[str, dict[str, None]]] = {}
        # The fullest run sets the order, so a run that lacks a slice cannot disturb it.
        for run in sorted(self.runs, key=lambda run: -len(run.cells)):
            for checkpoint, site, name in run.cells:
                slices.setdefault(checkpoint, {}).setdefault(site, {})[name] = None
        return {
            checkpoint: {site: by_depth(list(names)) for site, names in slices[checkpoint].items()}
            for checkpoint in in_time(slices)
        }

    @once
    def layered_sites(self) -> frozenset[str]:
        """These are the sites whose layers need naming: all but a lone array among other sites."""
        held = [(site, names) for sites in self.layout.values() for site, names in sites.items()]
        alone = len({site for site, _ in held}) == 1
        return frozenset(site for site, names in held if alone or names != ["0"])

    @once
    def last_checkpoint(self) -> int | None:
        """This is the latest checkpoint that most controls, and most other runs, have reached."""
        controls = self.control.runs if self.control else ()
        sides = [controls, [run for run in self.runs if run not in controls]]
        held = [[{cell.checkpoint for cell in run.cells} for run in side] for side in sides if side]
        for share in (0.5, 0):
            for step in reversed(self.layout):
                if all(sum(step in steps for steps in side) > share * len(side) for side in held):
                    return step
        return list(self.layout)[-1]


def arrange(conditions: Iterable[Condition], control: str | None) -> tuple[Condition, ...]:
    """Order a group's conditions: the control, then by dose, then by name.

    A fixed model that was saved without checkpoints stands at each of the others' checkpoints.
    """
    ordered = sorted(
        conditions, key=lambda c: (c.name != control, c.dose is None, c.dose, natural(c.name))
    )
    ordered = _with_last_checkpoints(ordered)
    if not any(condition.fixed for condition in ordered):
        return tuple(ordered)
    timeless = {
        c for c in ordered if c.fixed and all(cell.checkpoint is None for cell in c.runs[0].cells)
    }
    others = dict.fromkeys(
        cell for c in ordered if c not in timeless for r in c.runs for cell in r.cells
    )
    if all(cell.checkpoint is None for cell in others):
        return tuple(ordered)

    def at_every_checkpoint(run: Run) -> Run:
        saved = ((cell, run.cells.get(cell._replace(checkpoint=None))) for cell in others)
        return replace(run, cells={cell: source for cell, source in saved if source} or run.cells)

    return tuple(
        replace(c, runs=(at_every_checkpoint(c.runs[0]),)) if c in timeless else c for c in ordered
    )


def _with_last_checkpoints(conditions: list[Condition]) -> list[Condition]:
    """Where runs stop at different steps, make each one's last a checkpoint that they all have.

    A few runs behind or ahead of a common last step do not count as that.
    """
    seeded = [c.runs for c in conditions if not c.fixed]
    last = {
        run: in_time(cell.checkpoint for cell in run.cells)[-1] for runs in seeded for run in runs
    }
    usual = [step for step, _ in Counter(last.values()).most_common(1)]
    if all(2 * sum(last[run] in usual for run in runs) > len(runs) for runs in seeded):
        return conditions

    def with_last(run: Run) -> Run:
        final = {
            c._replace(checkpoint=None): s
            for c, s in run.cells.items()
            if c.checkpoint == last[run]
        }
        return replace(run, cells={**run.cells, **final})

    return [c if c.fixed else replace(c, runs=tuple(map(with_last, c.runs))) for c in conditions]


def seed_keys(runs: Sequence[Run]) -> list[int | None]:
    """Return numbers that are equal for two runs only if they share a seed."""
    return [run.seed if run.true_seed else -(2**63) + n for n, run in enumerate(runs)]


def seed_column(runs: Sequence[Run]) -> NDArray[Any]:
    """Return the runs' seeds for a table: whole numbers, with None for a fixed model."""
    seeds = [run.seed for run in runs]
    return np.array(seeds, dtype=object if None in seeds else np.int64)


@dataclass(frozen=True)
class Hypothesis:
    """A preregistered hypothesis names one condition and cell before any result is seen."""

    condition: str
    site: str
    slice: str | int
    group: str | None = None
    checkpoint: int | None = None
    variant: str = "full"
    measure: str = "rsa"


@dataclass(frozen=True, eq=False, repr=False)
class Study(Displayed):
    """A study is many runs' hidden states for the same items.

    Make one with `Study.from_arrays`, or open a folder with `load_study`.

    Attributes
    ----------
    name, title, description : str
        The name goes into figures' file names, and the title into their subtitles.
    groups : tuple of Group
        Each has its conditions, and one of them as its control.
    items : Items or None
        The table that describes the items.
    references : dict
        Each reference's name, and the item columns whose distances make its geometry.
    concept, axis : str or None, int or None
        The item column that a probe predicts, and the coordinate that it was anchored to.
    hypothesis : Hypothesis or None
        The one test that was chosen in advance.
    warnings, unread : tuple of str
        What could not be used, and the runs of which nothing could.
    """

    name: str
    title: str
    groups: tuple[Group, ...]
    items: Items | None = None
    description: str = ""
    references: Mapping[str, Sequence[str]] = field(default_factory=dict)
    concept: str | None = None
    axis: int | None = None
    hypothesis: Hypothesis | None = None
    warnings: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()

    @staticmethod
    def from_arrays(
        runs: Mapping[str, Mapping[Any, Any]],
        control: str | None = None,
        items: pd.DataFrame | None = None,
        *,
        name: str = "study",
        doses: Mapping[str, float] | None = None,
        references: Mapping[str, Sequence[str]] | None = None,
        concept: str | None = None,
        axis: int | None = None,
        metadata: Mapping[str, Mapping[Any, Mapping[str, Any]]] | pd.DataFrame | None = None,
    ) -> Study:
        """Make a study from NumPy arrays or PyTorch tensors. They are copied.

        Parameters
        ----------
        runs : dict
            `{condition: {seed: states}}`. States are items × width, slices × items × width, or
            `{slice: array}`, with the same items in the same order in every run. Wrap stacks or
            dicts of slices in `{site: ...}` for several sites, and in `{step: ...}` for
            checkpoints. Give two runs one seed only if they really shared it. A seed of None is
            a fixed model, such as a pretrained base.
        control : str, optional
            The condition that the others are read against. By default it is the one named
            `control`, `ctrl`, `baseline` or `lam0`, or else `base` or `pretrained`.
        items : DataFrame, optional
            One row per item, in the order of the arrays' rows. The ids are its `id` column or its
            index. `label` names an item and `colour` draws it. A column of text, or a `label`
            whose values repeat, sorts the items into classes.
        name : str
            What figures call the study.
        doses : dict, optional
            Each condition's dose. A name such as `lam0.1` needs none.
        references : dict, optional
            `{name: columns of items}`, for `read_references`.
        concept : str, optional
            The column of `items` that a probe predicts.
        axis : int, optional
            The coordinate that the concept was anchored to.
        metadata : dict or DataFrame, optional
            What else is known of the runs, such as accuracy: `{condition: {seed: {name: value}}}`,
            or a row per run with `condition` and `seed` columns.

        Returns
        -------
        Study

        Raises
        ------
        InputError
            If an argument has another form, the runs' items differ in number, no condition is
            the control, or the metadata names a run that is not there.

        Examples
        --------
        >>> x = np.random.default_rng(0).normal(size=(6, 40, 8))
        >>> Study.from_arrays({"control": dict(enumerate(x[:3])), "new": dict(enumerate(x[3:]))})
        <Study 'study': 2 conditions, 6 runs, 1 cell>
        """
        table = None
        if items is not None:
            expected = "a DataFrame with a row per item"
            table = Items.of("items", expect("items", items, pd.DataFrame, expected))
        arrays = read_arrays(runs, table)
        if control is None and len(arrays) > 1:
            control = find_control("control", {c: len(seeds) for c, seeds in arrays.items()}, None)
        control = one_of(arrays, next(iter(arrays)) if control is None else control, "control")
        label, dose_of = (
            ("dose", _checked_doses(doses, arrays)) if doses is not None else dose_series(arrays)
        )
        known = checked_metadata(metadata, {(c, seed) for c in arrays for seed in arrays[c]})
        conditions = arrange(
            (
                Condition.of(
                    condition,
                    (
                        Run(condition, seed, cells, known.get((condition, seed), {}))
                        for seed, cells in seeds.items()
                    ),
                    dose=dose_of.get(condition),
                )
                for condition, seeds in arrays.items()
            ),
            control,
        )
        if axis is not None and not (is_seed(axis) and axis >= 0):
            raise InputError("axis", f"it is {axis!r}", "Expected a coordinate's index, from 0.")
        name = expect("name", name, str, "text")
        ids = None if table is None else tuple(table.table.index)
        group = Group(
            name, name, conditions, conditions[0], ids, by_position=True, dose_label=label
        )
        study = Study(
            name,
            name,
            (group,),
            table,
            references=_checked_references(references),
            concept=concept if concept is None else expect("concept", concept, str, "a column"),
            axis=axis,
        )
        for columns in study.references.values():
            study.reference_values(group, columns)  # To refuse a wrong column now.
        if concept:
            study.item_values(group, [concept])
        return study

    @property
    def runs(self) -> tuple[Run, ...]:
        return tuple(run for group in self.groups for run in group.runs)

    def group(self, name: str | None = None) -> Group:
        """Return the group of that name, or the first."""
        return (
            self.groups[0]
            if name is None
            else choose({g.name: g for g in self.groups}, name, "group")
        )

    def run_table(self) -> pd.DataFrame:
        """Return one row per run, with the plain values of its metadata. No states are read."""
        rows = []
        for group in self.groups:
            for run in group.runs:
                row: dict[str, object] = {"group": group.name, "run": run.label}
                row |= {"condition": run.condition, "seed": run.seed, "cells": len(run.cells)}
                for key, value in run.metadata.items():
                    if isinstance(value, str | int | float):
                        row.setdefault(key, value)
                rows.append(row)
        return pd.DataFrame(rows).assign(seed=pd.array([run.seed for run in self.runs], "Int64"))

    def item_values(self, group: Group, columns: Sequence[str]) -> NDArray[np.float64]:
        """Return (items, columns) of magnitudes, in the order of a group's items.

        Numbers that name classes are refused, unless there are only two and so no order to assume.
        """
        items = self._items_for(series(columns))
        values = items.numbers(columns, group.item_ids)
        for column in columns:
            if items.holds_classes(column) and len(items.classes(column).names) > 2:
                problem = f"column '{column}' names classes, which have no magnitude"
                raise InputError(items.name, problem, "If it is a quantity, give it another name.")
        return values

    def item_classes(self, group: Group, by: str | None, count: int | None = None) -> Classes:
        """Sort a group's items by a column, or by the default one. The runs have `count` items."""
        items = self._items_for("classes")
        if by is None and not items.class_columns:
            fix = "Add a column of text, or a label, whose values repeat."
            raise InputError(items.name, "no column sorts the items into classes", fix)
        column = items.class_columns[0] if by is None else expect("by", by, str, "a column")
        classes = items.classes(column, group.item_ids)
        if count not in (None, len(classes.codes)):
            raise items.count_mismatch(len(classes.codes), count or 0)
        if group.item_ids and items.table.index.intersection(list(group.item_ids)).empty:
            raise InputError(items.name, f"it has no row for item {series(group.item_ids, most=3)}")
        if not classes.repeat:
            why = "most have one of their own" if classes.names[1:] else "it needs two values"
            problem = f"column '{classes.column}' does not sort the runs' items into classes"
            raise InputError(items.name, f"{problem}: {why}")
        return classes

    def reference_values(self, group: Group, columns: Sequence[str]) -> NDArray[np.floating[Any]]:
        """Return coordinates whose distances are a reference's, in the order of a group's items.

        A column of classes adds 0 within a class and 1 between. An item in no class is all NaN.
        """
        items = self._items_for(series(columns))
        numeric = [column for column in columns if not items.holds_classes(column)]
        parts: list[NDArray[np.floating[Any]]] = []
        if numeric or not columns:
            parts.append(items.numbers(numeric, group.item_ids))
        for classes in (self.item_classes(group, c) for c in columns if c not in numeric):
            size = len(classes.codes) * len(classes.names)
            check_count(f"column '{classes.column}'", size, MAX_VALUES, "items × classes")
            parts.append(classes.indicators())
        return np.hstack(parts)

    def concept_values(self, group: Group) -> NDArray[np.float64]:
        """Return the concept's value for each of a group's items."""
        if self.concept is None:
            fix = "Name a column of items under [concept] in study.toml, or in Study.from_arrays."
            raise InputError(self.name, "the study names no concept", fix)
        values = self.item_values(group, [self.concept])
        if is_constant(values):
            raise InputError(f"concept '{self.concept}'", "it has the same value for every item")
        return values[:, 0]

    def _items_for(self, wanted: str) -> Items:
        if self.items is None:
            fix = "Add items.csv to the folder, or pass items to Study.from_arrays."
            raise InputError(self.name, f"it has no table of items to give {wanted}", fix)
        return self.items


def _checked_doses(doses: object, conditions: Iterable[str]) -> dict[str, float]:
    if not isinstance(doses, Mapping | None):
        raise wrong_type("doses", doses, "{condition: number}")
    for condition, dose in (doses or {}).items():
        one_of(conditions, condition, "condition")
        if not (isinstance(dose, Real) and math.isfinite(dose)):
            raise InputError(f"doses[{condition!r}]", f"it is {dose!r}", "Expected a number.")
    return {condition: float(dose) for condition, dose in (doses or {}).items()}


def _checked_references(references: object) -> dict[str, tuple[str, ...]]:
    expected = '{name: columns of items}, such as {"colour": ["r", "g", "b"]}'
    if not isinstance(references, Mapping | None):
        raise wrong_type("references", references, expected)
    columns_of = {}
    for name, columns in (references or {}).items():
        if not isinstance(columns, Iterable):
            raise wrong_type(f"references[{name!r}]", columns, "a list of columns of items")
        columns_of[str(name)] = (columns,) if isinstance(columns, str) else tuple(map(str, columns))
    return columns_of
