"""A plan's arrays are assembled into the cells of runs. Nothing is guessed here."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...errors import InputError
from ...paths.patterns import CHECKPOINT_WORDS, PathFields, site_and_layer
from ...prose import natural
from ..cells import UNNAMED_SITE, Cell, in_time, is_embedding
from .manifest import GroupEntry, Manifest
from .plan import PlannedFile, list_position
from .run_file import RunFile
from .sources import Address, StatesInFiles

# Training in parallel, or compiled, puts these in front of every module's name.
_WRAPPERS = re.compile(r"^(?:(?:module|_orig_mod)\.)+(?=[A-Za-z])")
_CHECKPOINT_KEY = re.compile(rf"({CHECKPOINT_WORDS})[-_= ]?([0-9]{{1,18}})(?:/|$)", re.IGNORECASE)


@dataclass(eq=False, slots=True)
class Piece:
    """A piece of a run is one file, or the files that each hold some of the same cells' items."""

    fields: PathFields
    files: list[PlannedFile]
    cells: dict[Cell, StatesInFiles] = field(default_factory=dict)
    item_ids: tuple[str, ...] | None = None

    @property
    def name(self) -> str:
        return self.files[0].file.name

    @property
    def counts_epochs(self) -> bool | None:
        """Tell whether its checkpoints are epochs, or return None if no path or key names one."""
        if self.fields.checkpoint is not None:
            return self.fields.is_epoch
        words = {match[1].lower() for match in _checkpoints_in_keys(self.files[0]).values()}
        return words == {"epoch"} if words else None

    @property
    def is_saved_run(self) -> bool:
        return bool(self.files[0].file.contents.cells)


def assemble(files: Sequence[PlannedFile], faults: list[InputError]) -> list[Piece]:
    """Turn planned files into pieces of runs. A file that cannot be used is added to `faults`."""
    together: dict[object, list[PlannedFile]] = defaultdict(list)
    for planned in files:
        fields = planned.fields
        key: object = planned.file
        if fields.part is not None or fields.item is not None:
            key = fields._replace(part=None, item=None)
        elif any(rule.joins for rule in planned.rules.values()):
            listed = list_position(fields.site, fields.slice, "")
            if listed.number is not None:
                key = fields._replace(site=listed.site, slice=listed.layer)
        together[key].append(planned)
    pieces = []
    numbered = _part_numbers(files)
    for parts in together.values():
        if len(parts) > 1:
            parts.sort(key=lambda p: natural(p.fields.part or p.fields.item or p.file.name))
        try:
            _check_parts(parts, numbered)
            pieces.append(Piece(parts[0].fields, parts, _cells(parts, faults), _item_ids(parts)))
        except InputError as error:
            faults.append(error)
    return [piece for piece in pieces if piece.cells]


def by_group(pieces: Sequence[Piece], study: str, manifest: Manifest) -> dict[str, list[Piece]]:
    """Sort pieces into their groups. The manifest may list those in no group's folder in any."""
    in_folders = {(piece.fields.group, piece.fields.condition) for piece in pieces}
    folders = {group for group, _ in in_folders}

    def lists(name: str, group: GroupEntry, condition: str) -> bool:
        control = group.control or (manifest.control if group.conditions else None)
        return condition in (control, *group.conditions) and (name, condition) not in in_folders

    listed = {
        condition: [
            name for name, entry in manifest.groups.items() if lists(name, entry, condition)
        ]
        for folder, condition in in_folders
        if not folder
    }
    groups: dict[str, list[Piece]] = defaultdict(list)
    for piece in pieces:
        names = [piece.fields.group] if piece.fields.group else listed[piece.fields.condition]
        # A control that is lent to a folder's group still serves the runs beside it.
        lent = not piece.fields.group and folders.issuperset(names) and not all(listed.values())
        for name in dict.fromkeys([*names, *[study] * (lent or not names)]):
            groups[name].append(piece)
    return groups


def unnamed_depths(pieces: Sequence[Piece]) -> dict[tuple[str, str], int]:
    """Count the slices of each condition and site, where they are only numbered from 0."""
    slices: dict[tuple[str, str], set[str]] = defaultdict(set)
    for piece in pieces:
        for cell in () if piece.is_saved_run else piece.cells:
            slices[piece.fields.condition, cell.site].add(cell.slice)
    return {
        key: len(names) for key, names in slices.items() if names == {*map(str, range(len(names)))}
    }


def paired_number(number: int, depth: int, deepest: int, pairing: str) -> int:
    """Return the slice of the deepest stack that a shallower stack's slice is set against.

    >>> [[paired_number(n, 3, 5, how) for n in range(3)] for how in ("first", "last", "depth")]
    [[0, 1, 2], [2, 3, 4], [0, 2, 4]]
    """
    if pairing == "depth" and depth > 1:
        return int(number * (deepest - 1) / (depth - 1) + 0.5)
    return number if pairing == "first" else number + deepest - depth


def renumbered(pieces: Sequence[Piece], pairing: str) -> list[Piece]:
    """Renumber the slices of shallower stacks, so that those to be paired have one name."""
    depths, deepest = unnamed_depths(pieces), defaultdict[str, int](int)
    for (_, site), depth in depths.items():
        deepest[site] = max(deepest[site], depth)

    def paired(condition: str, cell: Cell) -> Cell:
        if not (depth := depths.get((condition, cell.site))):
            return cell
        number = paired_number(int(cell.slice), depth, deepest[cell.site], pairing)
        return cell._replace(slice=str(number))

    return [
        replace(p, cells={paired(p.fields.condition, c): source for c, source in p.cells.items()})
        for p in pieces
    ]


def _part_numbers(files: Sequence[PlannedFile]) -> set[int]:
    return {int(p.fields.part) for p in files if p.fields.part and p.fields.part.isdigit()}


def _check_parts(parts: Sequence[PlannedFile], everywhere: set[int]) -> None:
    """Refuse parts with a gap that other runs fill, and parts that all hold the same items."""
    name, own = parts[0].file.name, _part_numbers(parts)
    counted_up = own and max(everywhere) - min(everywhere) < len(everywhere)
    if counted_up and (missing := {n for n in everywhere - own if n < max(own)}):
        raise InputError(name, f"part {min(missing)} of its states is missing")
    ids = [part.file.item_ids for part in parts]
    if len(ids) > 1 and ids[0] and ids[0] == ids[1]:
        problem = f"it has the same items as {parts[1].file.name}, so they are not parts of one run"
        raise InputError(name, problem, "Put what tells them apart before the seed.")


def _item_ids(parts: Sequence[PlannedFile]) -> tuple[str, ...] | None:
    if parts[0].fields.item is not None:
        return tuple(str(part.fields.item) for part in parts)
    sources: list[RunFile | None] = list(dict.fromkeys(part.ids for part in parts))
    lists = [source.item_ids for source in sources if source and source.item_ids]
    if lists and len(lists) < len(sources):
        raise InputError(parts[0].file.name, "only some of the parts of its states have item ids")
    return lists[0] if len(lists) == 1 else tuple(item for ids in lists for item in ids) or None


def _cells(parts: Sequence[PlannedFile], faults: list[InputError]) -> dict[Cell, StatesInFiles]:
    file = parts[0].file
    if file.contents.cells:
        return {cell: StatesInFiles((Address(file, cell),), None) for cell in file.contents.cells}
    named = [found for planned in parts for found in _matrices(planned, faults)]
    layered = {site for _, site, layer, *_ in named if layer is not None}
    addresses: dict[Cell, list[tuple[int, Address]]] = {}
    for checkpoint, site, layer, position, address in named:
        # An embedding goes before the numbered layers beside it, in this file or in others.
        beside = len(layered) == 1 or (not layered and bool(parts[0].fields.site))
        if layer is None and beside and is_embedding(site):
            site, layer = next(iter(layered), UNNAMED_SITE), site
        cell = Cell(checkpoint, site, layer or "0")
        if cell in addresses and not (address.rule and address.rule.joins):
            raise InputError(file.name, f"two of its arrays are both {cell}")
        addresses.setdefault(cell, []).append((position, address))
    return {cell: _source(held) for cell, held in addresses.items()}


def _source(numbered: list[tuple[int, Address]]) -> StatesInFiles:
    parts = tuple(address for _, address in sorted(numbered, key=lambda part: part[0]))
    shapes = [part.stack[part.number].shape or (0, 0) for part in parts]
    interleaved = bool(parts[0].rule and parts[0].rule.parts == "interleave")
    return StatesInFiles(parts, (sum(rows for rows, _ in shapes), shapes[0][1]), interleaved)


def _checkpoints_in_keys(planned: PlannedFile) -> dict[str, re.Match[str]]:
    """Find the `step_500` that starts each of a file's keys, if its path has no checkpoint.

    Steps 0, 1, 2 are more often positions in a sequence, and so stay names.
    """
    found = {key: match for key in planned.rules if (match := _CHECKPOINT_KEY.match(key))}
    if planned.fields.checkpoint is not None or not found or len(found) < len(planned.rules):
        return {}
    are_steps = all(match[1].lower() in ("step", "iter") for match in found.values())
    numbers = {int(match[2]) for match in found.values()}
    return {} if are_steps and max(numbers) <= len(numbers) else found


def _matrices(
    planned: PlannedFile, faults: list[InputError]
) -> Iterator[tuple[int | None, str, str | None, int, Address]]:
    """Give each matrix's checkpoint, site and layer, and its position among its cell's parts."""
    file, fields, timed = planned.file, planned.fields, _checkpoints_in_keys(planned)
    for key, rule in planned.rules.items():
        address = Address(file, key, rule, planned.masks.get(key), fields.item is not None)
        try:
            count = len(address.stack)
        except InputError as error:
            faults.append(error)
            continue
        # NumPy calls the one unnamed array of an npz `arr_0`.
        name = "" if key == "arr_0" and len(file.arrays) == 1 else _WRAPPERS.sub("", key)
        stem, layer, position, checkpoint = fields.site, fields.slice, 0, fields.checkpoint
        if match := timed.get(key):
            name, checkpoint = key[match.end() :], int(match[2])
        if rule.joins and fields.part is fields.item is None:
            stem, layer, name, number = list_position(stem, layer, name)
            position = number or 0
        if layer is None:
            name, layer = site_and_layer(name)
        site = "/".join(filter(None, (stem, name))) or UNNAMED_SITE
        if not rule.is_stack:
            yield checkpoint, site, layer, position, address
        else:
            site = site if layer is None else f"{site}/{layer}"
            for n in range(count):
                yield checkpoint, site, str(n), position, address._replace(number=n)


def run_metadata(cells: Mapping[Cell, StatesInFiles]) -> Mapping[str, object]:
    """Merge the metadata of a run's files. Where they disagree, the latest checkpoint's holds."""
    place = {step: n for n, step in enumerate(in_time(cell.checkpoint for cell in cells))}
    latest = {
        part.file: place[cell.checkpoint]
        for cell in sorted(cells, key=lambda cell: place[cell.checkpoint])
        for part in cells[cell].parts
    }
    files = sorted(latest, key=latest.__getitem__)
    return {key: value for file in files for key, value in file.contents.metadata.items()}
