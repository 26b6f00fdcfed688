"""One group's pieces are put together here: runs by seed, conditions by dose, and the control."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ...conditions import dose_series, find_control
from ...errors import InputError
from ...limits import MAX_RUNS, check_count
from ..cells import Cell
from ..items import Items
from ..model import Condition, Group, Run, arrange
from .assembly import Piece, renumbered, run_metadata
from .item_matching import MatchedItems, match_items
from .manifest import ConditionEntry, GroupEntry, Manifest
from .sources import StatesInFiles

RunCells = dict[tuple[str, int | None], dict[Cell, StatesInFiles]]


def build_group(
    name: str, pieces: list[Piece], manifest: Manifest, items: Items | None, controls: Sequence[str]
) -> tuple[Group, dict[str, tuple[str, ...]]]:
    """Return the group, and the names of its runs' files by label.

    The control is the first of `controls` that the group has, or else the manifest's.
    """
    described = manifest.groups.get(name, GroupEntry())
    if pairing := described.pair or manifest.files.pair:
        pieces = renumbered(pieces, pairing)
    matched = match_items(pieces, items)
    warnings = list(matched.warnings)
    versions = {piece.fields[:2] for piece in pieces if piece.fields.is_version}
    by_run = _cells_by_run(matched, manifest, warnings)
    runs: dict[str, list[Run]] = defaultdict(list)
    file_names = {}
    for condition, seed in sorted(by_run, key=lambda run: (run[0], run[1] or 0)):
        cells = by_run[condition, seed]
        files = list(dict.fromkeys(part.file for source in cells.values() for part in source.parts))
        run = Run(condition, seed, cells, run_metadata(cells), (condition, seed) not in versions)
        runs[condition].append(run)
        file_names[run.label] = tuple(file.name for file in files)
    check_count(name, len(file_names), MAX_RUNS, "runs")

    named = next((c for c in controls if c in runs), described.control or manifest.control)
    try:
        control = find_control(name, {c: len(seeds) for c, seeds in runs.items()}, named)
    except InputError as error:
        control = None
        warnings.append(str(error))

    entries = {
        condition: manifest.conditions.get(condition, ConditionEntry()) for condition in runs
    }
    label, doses = dose_series(runs)
    conditions = arrange(
        (
            Condition.of(
                c, runs[c], entry.title, doses.get(c) if entry.dose is None else entry.dose
            )
            for c, entry in entries.items()
        ),
        control,
    )
    by_position = _by_position([piece.item_ids for piece, _ in matched.pieces])
    usual = any(not p.is_saved_run for p in pieces) and not (
        manifest.axis_orders(2) or manifest.axis_orders(3)
    )
    given = all(
        rule.distances for piece in pieces for file in piece.files for rule in file.rules.values()
    )
    epochs = {piece.counts_epochs for piece in pieces} - {None}
    group = Group(
        name,
        described.title or name,
        conditions,
        None if control is None else conditions[0],
        matched.ids,
        tuple(warnings),
        subset=matched.subset,
        by_position=by_position,
        axes_assumed=usual and not given and by_position and not matched.ids,
        dose_label=manifest.dose_label or label,
        time_unit="epoch" if epochs == {True} else "step",
    )
    return group, file_names


def _by_position(ids_by_file: list[tuple[str, ...] | None]) -> bool:
    """Tell whether rows are matched by position. Ids that only count the rows say no more."""
    lists = set(ids_by_file)
    return None in lists or all(ids == tuple(map(str, range(len(ids or ())))) for ids in lists)


def _cells_by_run(matched: MatchedItems, manifest: Manifest, warnings: list[str]) -> RunCells:
    """Join the pieces of one condition and seed, so long as they hold different cells."""
    slice_names = {str(number): name for number, name in enumerate(manifest.slices)}
    by_run: RunCells = {}
    for piece, rows in matched.pieces:
        condition, seed = piece.fields[:2]
        sources = {
            (cell._replace(slice=slice_names[cell.slice]) if cell.slice in slice_names else cell): (
                replace(source, rows=rows) if rows else source
            )
            for cell, source in piece.cells.items()
        }
        cells = by_run.setdefault((condition, seed), {})
        if earlier := next((cells[cell] for cell in sources if cell in cells), None):
            warnings.append(
                f"{piece.name}: it repeats "
                f"{'' if seed is None else f'seed {seed} of '}{condition}, "
                f"which {earlier.parts[0].file.name} already holds. A seed counts once, so this "
                "file is left out."
            )
        else:
            cells.update(sources)
    for condition in sorted({condition for condition, seed in by_run if seed is not None}):
        if cells := by_run.pop((condition, None), {}):
            warnings.append(
                f"{next(iter(cells.values())).parts[0].file.name}: "
                "it has no seed, though the other "
                f"runs of {condition} do, so it is left out. A fixed model needs a condition of "
                "its own."
            )
    return by_run
