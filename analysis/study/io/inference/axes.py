"""Each kind of array gets a rule for its axes, its parts and its padding, or else a question."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....errors import InputError
from ....limits import MAX_VALUES
from ....paths.patterns import site_and_layer
from ....paths.series import RANK_WORDS
from ....prose import natural, series
from ..formats.contents import StoredArray
from ..manifest import KEPT_AXES, ArrayRule
from ..plan import Answer, Member, PlannedFile, Question, list_position
from ..run_file import RunFile
from .evidence import MOST_MATRICES, arrays_agree, in_order_of_depth, neighbours_agree, sample_of
from .numbering import cannot_be_layers
from .states import ItemCount

USUAL_AXES = {2: "items width", 3: "slices items width"}
_TOKENS = "items tokens width"
_PART_WORDS = re.compile("shard|batch|chunk|part", re.IGNORECASE)
_RANK = re.compile(f"(?:{RANK_WORDS})[-_= ]?0*[01](?![0-9])", re.IGNORECASE)
_POOL_WORDS = {"mean": "averaged", "last": "at the last one", "first": "at the first one"}


@dataclass(frozen=True, eq=False)
class ArrayKind:
    """These are a group's arrays of one name and number of axes. `rule` is what is known of them.

    `first` are those that make up one list, or one cell's parts, in one run, and `shapes` theirs.
    """

    rule: ArrayRule
    first: list[tuple[PlannedFile, str]]
    shapes: list[tuple[int, ...]]
    count: ItemCount
    one_layer: bool

    @property
    def topic(self) -> str:
        return f"{self.rule.group}:{self.rule.site}:{self.rule.key}:{len(self.shapes[0])}"

    def question(self, about: str, problem: str, answers: Sequence[Answer]) -> Question:
        planned, key = self.first[0]
        what = f"'{key}'" if key else "it"
        return Question(
            f"{about}:{self.topic}", planned.file.name, f"{what} {problem}", tuple(answers)
        )

    def lines(self, **values: str) -> dict[str, Any]:
        names = self.rule.model_dump(include={"group", "site", "key"})
        return {"arrays": [{field: name for field, name in names.items() if name} | values]}


def decide(kind: ArrayKind) -> ArrayRule | Question:
    """Complete a kind's rule from the evidence, or ask about what it leaves open."""
    rule = kind.rule
    if rule.distances:
        shape = kind.shapes[0]
        square = len(shape) > 1 and shape[-1] == shape[-2]
        return rule.filled(axes=rule.axes or USUAL_AXES[min(3, len(shape) + (not square))])
    parts = rule.parts or _parts(kind)
    if isinstance(parts, Question):
        return parts
    joined = parts in ("join", "interleave") and len(kind.shapes) > 1
    shape = _joined_shape(kind.shapes) if joined else kind.shapes[0]
    axes = rule.axes or (_axes_of_parts(kind) if joined and len(shape) == 3 else _axes(kind, shape))
    if isinstance(axes, Question):
        return axes
    pooled = [axis for axis in axes.split() if axis not in KEPT_AXES]
    if pooled and not rule.pool:
        problem = f"has shape {shape}, with an axis '{pooled[0]}' to pool"
        answers = [_answer(kind, shape, axes, pool) for pool in _POOL_WORDS]
        return kind.question("pool", problem, answers)
    return rule.filled(axes=axes, parts=parts)


def find_mask(
    planned: PlannedFile, key: str, rule: ArrayRule, beside: Sequence[RunFile]
) -> tuple[str, Member] | None:
    """Find the name and place of the array that marks padding, in a file or in those `beside` it.

    It is items × positions of 0 and 1, with each item's ones in one stretch.
    """
    lengths = list(zip((rule.axes or "").split(), planned.file.arrays[key].shape, strict=False))
    pooled = [length for axis, length in lengths if axis not in KEPT_AXES]
    if not pooled or planned.fields.item is not None:
        return None
    shape = dict(lengths)["items"], math.prod(pooled)
    ranked: list[tuple[bool, bool, int, str, Member]] = []
    for file in (planned.file, *beside):
        for name, array in file.arrays.items():
            label = name or re.sub(r"\.\w+$", "", file.name.rpartition("/")[2])
            if len({list_position("", None, text).number for text in (key, name)} - {None}) > 1:
                continue  # It is another batch's.
            member = Member(file, name)
            if rule.mask and ArrayRule(key=rule.mask).names(label):
                return rule.mask, member
            stated = bool(re.search("att(?:ention|n)_?mask", label, re.IGNORECASE))
            if not rule.mask and (
                stated or (array.shape == shape and _is_padding(member, array, label))
            ):
                ranked.append((not stated, "mask" not in label.lower(), len(ranked), label, member))
    if rule.mask:
        raise InputError(planned.file.name, f"its mask '{rule.mask}' is missing")
    return min(ranked)[3:] if ranked else None


def _is_padding(member: Member, array: StoredArray, label: str) -> bool:
    def check() -> bool:
        values = member.file.read(array.read)
        changes = np.count_nonzero(np.diff(values != 0, axis=1), axis=1)
        return bool(np.isin(values, (0, 1)).all() and changes.max() == 1)

    named = "mask" in label.lower()
    if re.search("type|segment", label) or not (named or array.dtype.kind in "biu"):
        return False
    return member.file.remember(("padding", member.key), check)


def _parts(kind: ArrayKind) -> str | Question | None:
    """Decide whether several arrays are the layers of one set of items, or parts of that set."""
    (planned, key), shapes = kind.first[0], kind.shapes
    fields, count = planned.fields, len(shapes)
    total = _joined_shape(shapes)
    joined = _parts_answer(kind, "join", f"{count} batches, to join in order", total)
    if fields.item is not None:
        return "join"
    if fields.part is not None:
        if count == 1 or planned.ids or not _RANK.search(planned.file.name):
            return "join"
        if "/" in fields.part:
            problem = "its items are cut both by rank and into batches, so their order is unknown"
            raise InputError(planned.file.name, problem, "Save item_ids in each file.")
        dealt = _parts_answer(
            kind,
            "interleave",
            "items dealt to the ranks in turn, as a distributed sampler does",
            total,
        )
        return kind.question("parts", f"is one of {count} ranks, with no item ids", [dealt, joined])
    if count == 1 or len({shape[-1] for shape in shapes}) > 1:
        return None
    lengths = [shape[0] for shape in shapes]
    if len(set(lengths)) > 1:  # Layers all have the same items.
        return "join"
    if _PART_WORDS.search(key) or (kind.count.source and kind.count.items == sum(lengths)):
        return "join"
    if (kind.count.source and kind.count.items in shapes[0][:-1]) or arrays_agree(
        [Member(planned.file, key) for planned, key in kind.first]
    ):
        _refuse_steps_as_keys(kind)
        return "layers"
    layers = _parts_answer(kind, "layers", f"{count} layers of the same items", shapes[0], count)
    problem = f"is one of {count} arrays of shape {shapes[0]} that agree only at chance"
    return kind.question("parts", problem, [joined, layers])


def _refuse_steps_as_keys(kind: ArrayKind) -> None:
    """Arrays that are named 0, 500 and 1000 are no layers."""
    names = [key.rpartition("/")[2] for _, key in kind.first]
    if all(map(str.isdecimal, names)) and cannot_be_layers([int(name) for name in names]):
        problem = f"its arrays {series(names, most=4)} are numbered like training steps, not layers"
        fix = "Name them like step_500, and they are read as checkpoints."
        raise InputError(kind.first[0][0].file.name, problem, fix)


def _parts_answer(
    kind: ArrayKind, parts: str, words: str, shape: tuple[int, ...], slices: int = 1
) -> Answer:
    items = shape[0]
    return Answer(
        parts, f"{items:,} items: {words}", kind.lines(parts=parts), slices, items, shape[-1]
    )


def _joined_shape(shapes: list[tuple[int, ...]], axis: int = 0) -> tuple[int, ...]:
    return (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])


def _axes_of_parts(kind: ArrayKind) -> str | Question:
    """Parts with three axes are batches of tokens, or stacks of layers over some of the items."""
    (planned, key), (items, source) = kind.first[0], kind.count
    batches, stacks = _joined_shape(kind.shapes), _joined_shape(kind.shapes, 1)
    if _cannot_be_a_stack(kind) or len({shape[0] for shape in kind.shapes}) > 1:
        answers = [_answer(kind, batches, _TOKENS, pool) for pool in _POOL_WORDS]
    else:
        named = "batch" in f"{planned.file.name} {key}".lower()
        if items == stacks[1] if source else not named and _planes_agree(kind):
            return USUAL_AXES[3]
        answers = [_answer(kind, batches, _TOKENS, pool) for pool in ("mean", "last")]
        answers.append(_answer(kind, stacks, USUAL_AXES[3], None))
    problem = f"is one of {len(kind.shapes)} parts, and has shape {kind.shapes[0]}"
    return kind.question("axes", problem, answers)


def _planes_agree(kind: ArrayKind) -> bool:
    planned, key = kind.first[0]
    file, array = planned.file, planned.file.arrays[key]
    with suppress(InputError):
        return array.size <= MAX_VALUES and file.remember(
            ("planes", key),
            lambda: neighbours_agree([*map(sample_of, file.read(array.read)[:MOST_MATRICES])]),
        )
    return False


def _is_ordered(kind: ArrayKind) -> bool:
    planned, key = kind.first[0]
    file, array = planned.file, planned.file.arrays[key]
    if array.size // (array.shape[0] if array.part else 1) > MAX_VALUES:
        return True  # It is refused for its size.

    def check() -> bool:
        picks = np.linspace(0, array.shape[0] - 1, MOST_MATRICES).round().astype(int).tolist()
        whole = None if array.part else array.read()
        return in_order_of_depth(
            [sample_of(array.read(n) if whole is None else whole[n]) for n in picks]
        )

    with suppress(InputError):
        return file.remember(("ordered", key), lambda: file.read(check))
    return True


def _axes(kind: ArrayKind, shape: tuple[int, ...]) -> str | Question:
    items, source = kind.count
    fitting = [n for n, length in enumerate(shape) if source and length == items]
    reason = ", which can be read in more than one way"
    contradiction = f", but there are {items:,} {source}"
    options: list[tuple[str, str | None]]
    if len(shape) == 2:
        if fitting != [1]:
            return USUAL_AXES[2]
        options, reason = [("width items", None), (USUAL_AXES[2], None)], contradiction
    elif len(shape) == 3 and _cannot_be_a_stack(kind):
        options = [(_TOKENS, pool) for pool in _POOL_WORDS]
    elif len(shape) == 3:
        # Another array of the run may show that the first axis is the items'.
        possible = not fitting and shape[0] <= shape[1] and (items != shape[0] or items == shape[1])
        if 1 in fitting or (possible and (shape[0] < MOST_MATRICES or _is_ordered(kind))):
            return USUAL_AXES[3]
        stack = "items slices width" if fitting == [0] else USUAL_AXES[3]
        options = [(_TOKENS, "mean"), (_TOKENS, "last"), (stack, None)]
        if fitting == [2]:
            options[:2] = [("slices width items", None)]
        reason = contradiction if fitting else reason
    elif len(shape) <= 6:
        positions = " ".join("yxzt"[: len(shape) - 2])
        options = [(f"items width {positions}", "mean"), (f"items {positions} width", "mean")]
        options += [(f"slices {_TOKENS}", "mean")] * (len(shape) == 4)
    else:
        problem = f"it holds an array of shape {shape}, which has too many axes"
        raise InputError(kind.first[0][0].file.name, problem)
    answers = [_answer(kind, shape, *option) for option in options]
    return kind.question("axes", f"has shape {shape}{reason}", answers)


def _cannot_be_a_stack(kind: ArrayKind) -> bool:
    """Tell whether a three-axis array is one layer or one item, or lies beside its mask."""
    planned = kind.first[0][0]
    masked = any(
        array.shape == kind.shapes[0][:2] and (array.dtype.kind in "biu" or "mask" in key.lower())
        for key, array in planned.file.arrays.items()
    )
    return kind.one_layer or masked or planned.fields.item is not None


def _answer(kind: ArrayKind, shape: tuple[int, ...], axes: str, pool: str | None) -> Answer:
    names = axes.split()
    size = dict(zip(names, shape, strict=True))
    items, width, slices = size["items"], size["width"], size.get("slices", 1)
    pooled = [
        f"{length:,}" for axis, length in zip(names, shape, strict=True) if axis not in KEPT_AXES
    ]
    words = f"{items:,} items, {width:,} wide"
    if pooled and "tokens" in names:
        words = f"{items:,} items, each {pooled[0]} tokens of {width:,}, {_POOL_WORDS[str(pool)]}"
    elif pooled:
        where = "first" if names[1] == "width" else "last"
        each = f"{width:,} channels ({where}) at {' × '.join(pooled)} positions"
        words = f"{items:,} items, each {each}, {_POOL_WORDS[str(pool)]}"
    if "slices" in size:
        words = f"{slices:,} layers of {words}"
    values = {"axes": axes} | ({"pool": pool} if pool else {})
    return Answer(
        "-".join([*names, *filter(None, [pool])]), words, kind.lines(**values), slices, items, width
    )


def first_of_kind(members: Sequence[tuple[PlannedFile, str]]) -> list[tuple[PlannedFile, str]]:
    """Return the arrays that make up one list, or one cell's parts, in the first run."""
    lists: dict[Hashable, dict[Hashable, tuple[PlannedFile, str]]] = defaultdict(dict)
    # Where only some runs were saved in parts, those have the most to settle.
    run = next((p for p, _ in members if p.fields.part is not None), members[0][0]).fields[:4]
    for planned, key in members:
        fields = planned.fields
        if fields[:4] == run:
            site, layer, name, number = list_position(fields.site, fields.slice, key)
            lists[site, layer, name].setdefault((number, fields.part, fields.item), (planned, key))
    first = next(iter(lists.values()))
    return [first[place] for place in sorted(first, key=lambda place: natural(str(place)))]


def is_one_layer(planned: PlannedFile, key: str) -> bool:
    """Tell whether an array is named as a layer, so that it cannot be a stack of them."""
    return planned.fields.slice is not None or (
        site_and_layer(key)[1] is not None and key != "arr_0"
    )
