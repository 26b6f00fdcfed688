"""Put one group's files together: items in one order, runs by seed, and the control."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study import naming
from analysis.study.formats import RunFile
from analysis.study.formats.contents import Cell
from analysis.study.items import Items
from analysis.study.limits import MAX_RUNS, check_count
from analysis.study.manifest import ConditionEntry, GroupEntry, Manifest
from analysis.study.model import Condition, Group, Run, Source
from analysis.text import natural, series


class Entry(NamedTuple):
    file: RunFile
    condition: str
    seed: int


def build_group(
    name: str, entries: list[Entry], manifest: Manifest, items: Items | None, chosen: str | None
) -> Group:
    warnings: list[str] = []
    ids = _item_order(entries, items)
    runs = _runs(_placeable(entries, ids, items, warnings), ids, manifest, warnings)
    check_count(name, sum(map(len, runs.values())), MAX_RUNS, "runs")

    described = manifest.groups.get(name, GroupEntry())
    named = chosen if chosen in runs else described.control or manifest.control
    try:
        control = _control(name, list(runs), named)
    except InputError as error:
        control = None
        warnings.append(str(error))

    conditions = []
    for condition, members in runs.items():
        entry = manifest.conditions.get(condition, ConditionEntry())
        dose = naming.dose(condition) if entry.dose is None else entry.dose
        if dose is None and naming.is_usual_control(condition):
            dose = 0.0
        conditions.append(Condition(condition, entry.title or condition, dose, tuple(members)))
    conditions.sort(key=lambda c: (c.name != control, c.dose is None, c.dose, natural(c.name)))
    first = None if control is None else conditions[0]
    return Group(name, described.title or name, tuple(conditions), first, ids, tuple(warnings))


def _item_order(entries: list[Entry], items: Items | None) -> tuple[str, ...] | None:
    """The ids that most files carry. Files without ids are taken to follow items.csv."""
    orders = Counter(ids for entry in entries if (ids := entry.file.contents.item_ids))
    if not orders:
        return None
    sets: Counter[frozenset[str]] = Counter()
    for order, count in orders.items():
        sets[frozenset(order)] += count
    usual = sets.most_common(1)[0][0]
    if items is not None and usual == set(items.table.index):
        return tuple(items.table.index)
    return next(order for order, _ in orders.most_common() if usual == set(order))


def _placeable(
    entries: list[Entry], ids: tuple[str, ...] | None, items: Items | None, warnings: list[str]
) -> list[Entry]:
    """Among files with ids, one without can be used only if there is one order it could be in."""
    bare = [entry.file.name for entry in entries if entry.file.contents.item_ids is None]
    if not bare or ids is None or (items is not None and ids == tuple(items.table.index)):
        return entries
    opening = f"{series(bare, most=3)}: no item ids were saved, though other files have them"
    orders = {
        order for entry in entries if set(order := entry.file.contents.item_ids or ()) == set(ids)
    }
    if len(orders) == 1:
        warnings.append(f"{opening}. The rows are taken to be in the order of those files.")
        return entries
    warnings.append(f"{opening}, in several orders. Left out: give their order in items.csv.")
    return [entry for entry in entries if entry.file.contents.item_ids is not None]


def _rows(file: RunFile, ids: tuple[str, ...] | None) -> NDArray[np.intp] | None:
    own = file.contents.item_ids
    if own is None or ids is None or own == ids:
        return None
    row_of = {item: row for row, item in enumerate(own)}
    lacking, extra = [item for item in ids if item not in row_of], sorted(set(own) - set(ids))
    if lacking or extra:
        found = [f"it lacks {series(lacking, most=3)}"] * bool(lacking)
        found += [f"it adds {series(extra, most=3)}"] * bool(extra)
        raise InputError(
            file.name,
            f"its {len(own):,} items are not the {len(ids):,} of the other runs: "
            + "; ".join(found),
            "The file is left out.",
        )
    return np.array([row_of[item] for item in ids])


def _runs(
    entries: list[Entry], ids: tuple[str, ...] | None, manifest: Manifest, warnings: list[str]
) -> dict[str, list[Run]]:
    """Files of one condition and seed are one run, so long as they hold different cells."""
    slice_names = {str(number): name for number, name in enumerate(manifest.slices)}
    found: dict[tuple[str, int], dict[Cell, Source]] = {}
    for file, condition, seed in entries:
        try:
            rows = _rows(file, ids)
        except InputError as error:
            warnings.append(str(error))
            continue
        sources = {
            Cell(*cell[:2], slice_names.get(cell.slice, cell.slice)): Source(file, cell, rows)
            for cell in file.contents.cells
        }
        cells = found.setdefault((condition, seed), {})
        if earlier := next((cells[cell] for cell in sources if cell in cells), None):
            warnings.append(
                f"{file.name}: it repeats seed {seed} of {condition}, which {earlier.file.name} "
                "already holds. A seed counts once, so this file is left out."
            )
        else:
            cells.update(sources)
    runs = defaultdict(list)
    for (condition, seed), cells in sorted(found.items()):
        runs[condition].append(Run(condition, seed, cells))
    return runs


def _control(group: str, conditions: list[str], named: str | None) -> str:
    usual = [name for name in conditions if naming.is_usual_control(name)]
    if named is None and len(usual) == 1:
        return usual[0]
    if named is None and usual:
        problem = f"{series(usual)} could each be the control"
    elif named is None:
        problem = f"no condition is named {series(naming.CONTROL_NAMES, joiner='or')}"
    elif named in conditions:
        return named
    else:
        problem = f"the control '{named}' has no run that can be read"
    choices = series(conditions, joiner="or")
    raise InputError(group, f"there is no control, as {problem}", f"Choose one: {choices}.")
