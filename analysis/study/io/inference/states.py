"""An array holds states if it has an axis for the items, whose number the runs' arrays share."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from ....delimited import first_row
from ....errors import InputError
from ....measures.rdm import condensed_items
from ....names import kind_of
from .. import array_names
from ..formats.contents import StoredArray
from ..manifest import Manifest
from ..plan import Answer, Question, list_position
from ..run_file import RunFile

TABLES = (".csv", ".tsv")
TEXT_OR_PICKLE = (*TABLES, ".pkl", ".pickle")
# Without other evidence, states are wider than the other arrays and this many times as large.
_MAIN = 4
_TIME_COLUMN = re.compile(
    r"(?:\w*[/_ ])?(?:global|time)?(?:step|epoch|iter|iteration|update)s?", re.IGNORECASE
)


@dataclass(eq=False, slots=True)
class Candidate:
    """A file may hold states of a `run`, which is not yet fully named. `keys` are those that do.

    `tail` is what its path says of its content, and `cell` tells it from the run's other files,
    apart from its `part`. A `pinned` file is one that the manifest names.
    """

    file: RunFile
    folders: tuple[str, ...]
    run: Hashable
    tail: str
    cell: tuple[Hashable, str | None]
    part: bool = False
    one_item: bool = False
    pinned: bool = False
    is_table: bool = False
    is_log: bool = False
    beside_matrices: bool = False
    keys: list[str] = field(default_factory=list)

    def shape(self, key: str) -> tuple[int, ...]:
        shape = self.file.arrays[key].shape
        return (1, *shape) if self.one_item and (len(shape) == 1 or shape[0] != 1) else shape


class ItemCount(NamedTuple):
    """A folder's runs have `items` items. `source` says what gives that, if anything states it."""

    items: int
    source: str = ""


@dataclass(eq=False)
class _Kind:
    """The arrays of one name, in all of a folder's runs, could have any of `lengths` items."""

    members: list[tuple[Candidate, str]] = field(default_factory=list)
    lengths: set[int] = field(default_factory=set)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.members[0][0].shape(self.members[0][1])

    @property
    def label(self) -> str:
        candidate, key = self.members[0]
        return candidate.file.name + (f" ('{key}')" if key else "")


def is_real(array: StoredArray) -> bool:
    return array.dtype.kind in "fc" or array.is_bfloat16


def is_log(table: RunFile) -> bool:
    """Tell whether a table's rows are moments of training: it has steps, and no coordinates."""

    def titles() -> list[str]:
        with table.stamp.path.open(encoding="utf-8-sig", errors="replace") as file:
            return [title.strip() for title in first_row(file.read(2**14))]

    try:
        row = table.remember("titles", lambda: table.read(titles))
    except InputError:  # The start may end within a long row.
        return False
    numbered = sum(bool(re.fullmatch("[a-zA-Z]*_?[0-9]+", title)) for title in row)
    of_items = any(map(array_names.IDS.fullmatch, row)) or 2 * numbered > len(row)
    return any(map(_TIME_COLUMN.fullmatch, row)) and not of_items


def holds_distances(candidate: Candidate, key: str, manifest: Manifest) -> bool:
    """Tell whether an array is distances by its format, the manifest, or its name and shape."""
    array = candidate.file.arrays[key]
    if array.distances or (manifest.files.distances and array.shape):
        return True
    if not array.shape or candidate.one_item or candidate.part:
        return False
    fits = array.shape[-2:] == array.shape[-1:] * 2 or condensed_items(array.shape[-1]) is not None
    alone = len(array.shape) == len(candidate.file.arrays) == 1 and is_real(array)
    alone = alone and not candidate.beside_matrices
    # A condition's own name, such as `dist_shift`, says nothing of what its files hold.
    words = f"{' '.join(candidate.folders)} {candidate.tail} {key}"
    return fits and (alone or bool(array_names.DISTANCES.fullmatch(words)))


def find_states(
    candidates: Sequence[Candidate], manifest: Manifest, listed_items: int | None, scope: str
) -> ItemCount | Question | None:
    """Fill in the `keys` of one folder's candidates, and return their number of items."""
    kinds, counts = _kinds(candidates, manifest)
    if not kinds:
        return None
    known = _stated_count(candidates, manifest, listed_items, counts, kinds)
    if known is None:
        runs = len({candidate.run for candidate in candidates})
        usual = [k for k in kinds if 2 * len({c.run for c, _ in k.members}) > runs] or kinds
        usual = [kind for kind in usual if not kind.members[0][0].is_table] or usual
        options = _likeliest(usual, counts)
        if len(options) > 1:
            return _count_question(options, scope)
        known = ItemCount(next(iter(options), 0))
    fitting = [kind for kind in kinds if known.items in kind.lengths]
    fitting = fitting or [kind for kind in kinds if known.items == kind.shape[-1]] or kinds
    for kind in kinds:
        for candidate, key in kind.members:
            if kind in fitting or _is_demanded(candidate, key, manifest):
                candidate.keys.append(key)
    return known


def _is_demanded(candidate: Candidate, key: str, manifest: Manifest) -> bool:
    if key and any(fnmatchcase(key, glob) for glob in manifest.files.keys):
        return True
    ruled = (rule for rule in manifest.arrays if rule.names(key) and rule.read is not False)
    return (bool(manifest.files.pattern) and len(candidate.file.arrays) == 1) or any(
        rule.key or (rule.site and kind_of(candidate.tail) == rule.site) for rule in ruled
    )


def _kinds(candidates: Sequence[Candidate], manifest: Manifest) -> tuple[list[_Kind], Counter[int]]:
    """Sort the arrays that could be states by name, and count the lengths of the others."""
    kinds: dict[Hashable, _Kind] = defaultdict(_Kind)
    lists: dict[Hashable, dict[Hashable, list[tuple[int, ...]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    counts: Counter[int] = Counter()
    real = {
        c.run
        for c in candidates
        if any(len(a.shape) > 1 and is_real(a) for a in c.file.arrays.values())
    }
    for candidate in candidates:
        candidate.beside_matrices = candidate.run in real
        keys = {} if candidate.is_log else candidate.file.arrays
        is_model = 2 * sum(key.endswith((".weight", ".bias")) for key in keys) > max(4, len(keys))
        for key, array in keys.items():
            shape = candidate.shape(key) if array.shape else ()
            distances = holds_distances(candidate, key, manifest)
            if manifest.files.keys and key:
                wanted = any(fnmatchcase(key, glob) for glob in manifest.files.keys)
            else:
                numbers = is_real(array) or (array.dtype.kind in "iu" and candidate.run not in real)
                named = is_model or array_names.NOT_STATES.fullmatch(key or candidate.tail)
                wanted = (numbers and not named) or _is_demanded(candidate, key, manifest)
            if wanted and (len(shape) > 1 or distances):
                site, layer, name, _ = list_position(candidate.tail, candidate.cell[1], key)
                kind = kind_of(site), kind_of(name), len(shape), distances, candidate.is_table
                kinds[kind].members.append((candidate, key))
                lists[kind][candidate.run, candidate.cell[0], site, layer, name].append(shape)
            elif shape and not is_real(array) and not candidate.part:
                counts[shape[0]] += 1
    for name_of_kind, found in kinds.items():
        candidate, key = found.members[0]
        distances = holds_distances(candidate, key, manifest)
        orders = manifest.axis_orders(len(found.shape), key, candidate.folders)
        votes = Counter(
            length
            for shapes in lists[name_of_kind].values()
            for length in _lengths(
                shapes, orders, distances=distances, joined=candidate.part or candidate.one_item
            )
        )
        found.lengths = {
            length for length, count in votes.items() if 2 * count > max(votes.values())
        }
    return list(kinds.values()), counts


def _lengths(
    shapes: list[tuple[int, ...]], orders: list[str], *, distances: bool, joined: bool
) -> set[int]:
    """Return the numbers of items that one array, or a list of them, could hold."""
    first = shapes[0]
    if distances:
        return {first[-1] if first[-2:] == first[-1:] * 2 else condensed_items(first[-1]) or 0}
    stated = [order.split().index("items") for order in orders]
    axes = stated or range(min(2, len(first) - 1))
    summed = {sum(shape[axis] for shape in shapes) for axis in axes}
    return summed if joined else summed | {first[axis] for axis in axes}


def _stated_count(
    candidates: Sequence[Candidate],
    manifest: Manifest,
    listed_items: int | None,
    counts: Counter[int],
    kinds: list[_Kind],
) -> ItemCount | None:
    """Return the number of items that the manifest, ids, items.csv or labels give."""
    ids = Counter(len(c.file.item_ids) for c in candidates if c.file.item_ids and not c.part)
    labels = Counter(
        array.shape[0]
        for c in candidates
        for key, array in c.file.arrays.items()
        if array.shape and not c.part and array_names.LABELS.fullmatch(key or c.tail)
    )
    stated = [
        *(ItemCount(n, "items by study.toml") for n in manifest.files.items),
        *(ItemCount(n, "item ids") for n, _ in ids.most_common()),
        *([ItemCount(listed_items, "rows in items.csv")] if listed_items else []),
        *(ItemCount(n, "labels") for n, _ in labels.most_common()),
    ]
    for count in stated:
        if any(count.items in kind.lengths for kind in kinds):
            return count
    # Labels may be the training set's, so they do not show that an array is transposed.
    return next(
        (c for c in stated if c.source != "labels" and any(c.items == k.shape[-1] for k in kinds)),
        None,
    )


def _likeliest(kinds: list[_Kind], counts: Counter[int]) -> dict[int, list[_Kind]]:
    """Return the numbers of items that the evidence leaves open, with the arrays that fit each."""
    fitting: dict[int, list[_Kind]] = {}
    for length in sorted({length for kind in kinds for length in kind.lengths}, reverse=True):
        fitting[length] = [kind for kind in kinds if length in kind.lengths]
    options: dict[int, list[_Kind]] = {}
    for length, held in fitting.items():
        if held not in options.values() and not any(
            set(held) < set(other) for other in fitting.values()
        ):
            options[length] = held
    if len(options) < 2:
        return options
    # A weight matrix has a row for each coordinate of some states, and tokens a row for each item.
    widths = {kind.shape[-1] for kind in kinds if kind not in fitting.get(kind.shape[-1], ())}
    options = {n: held for n, held in options.items() if n not in widths} or options
    options = {n: held for n, held in options.items() if counts[n]} or options
    sizes = {
        n: sum(c.file.arrays[key].size for kind in held for c, key in kind.members)
        for n, held in options.items()
    }
    wide = {n: max(kind.shape[-1] for kind in held) for n, held in options.items()}
    main = max(sizes, key=sizes.__getitem__)
    return {
        n: held
        for n, held in options.items()
        if _MAIN * sizes[n] > sizes[main] or wide[n] >= wide[main]
    }


def _count_question(options: dict[int, list[_Kind]], scope: str) -> Question:
    answers = [
        Answer(
            str(items),
            f"{items:,} items, in {kinds[0].label}; the others are not states",
            {"files": {"items": items}},
            len(kinds),
            items,
            kinds[0].shape[-1],
        )
        for items, kinds in list(options.items())[:3]
    ]
    kinds = [kind for held in options.values() for kind in held]
    shapes = " and ".join(str(held[0].shape) for held in options.values())
    if len(ends := {kind.shape[1:] for kind in kinds}) == 1 and len(end := ends.pop()) == 1:
        lines = {"arrays": [{"axes": "width items"}]}
        words = f"{end[0]:,} items, as the columns of every array"
        answers = [
            *answers[:2],
            Answer("columns", words, lines, len(kinds), end[0], kinds[0].shape[0]),
        ]
    problem = f"its run has arrays of shapes {shapes}, and nothing says how many items there are"
    return Question(f"items:{scope}", kinds[0].members[0][0].file.name, problem, tuple(answers))
