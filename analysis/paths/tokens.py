"""A path is cut into its numbered parts, such as a seed or a step, and the words between them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from ..conditions import is_usual_control
from ..names import SEED_WORDS, SEPARATORS, kind_of, numbered
from .patterns import CHECKPOINT_WORDS, LAYER, site_and_layer

# Each numbered part is replaced by a mark that no printable name can hold.
# A number that is `HELD` is only kept from the other marks, and ends up as part of a name.
SEED, STEP, SLICE, PART, ITEM, STAMP, HELD = MARKS = "\1\2\3\4\5\6\7"
_START, _END = f"(?<![^{SEPARATORS}])", f"(?![^{SEPARATORS}])"


_DECIMAL = r"[0-9]{1,18}(?:\.[0-9]{1,9})?"
# Only steps are written as 1_500, 20k or 1e4. `ckpt_7b` is a size, and `epoch_1_100` two numbers.
_LARGE = (
    r"(?:(?<=step|iter)|(?<=(?:step|iter)[-_= ]))"
    rf"(?:[0-9]{{1,3}}(?:_[0-9]{{3}}){{0,4}}_[0-9]00|{_DECIMAL}(?:e[0-9]|[kmb]))"
)
_STEP = re.compile(
    rf"{_START}(?:{CHECKPOINT_WORDS})[-_= ]?({_LARGE}|{_DECIMAL}){_END}",
    re.IGNORECASE,
)
_POWERS = {"k": "e3", "m": "e6", "b": "e9"}
_VERSION = numbered("version")
_RUN = numbered("run|rep")
_NAMED_SEEDS = (numbered(SEED_WORDS), _RUN, _VERSION)
_BARE_SEED = re.compile(r"(?<![^/])([0-9]{1,18})(?![^/])")
_TRAILING_SEED = re.compile(rf"(?<=[-_])([0-9]{{1,18}})(?=/|$|[-_]{HELD})")


def numbered_part(words: str) -> re.Pattern[str]:
    """Match one of `words` with its number, or else `1-of-3`, or a range that ends the path."""
    return re.compile(
        rf"{_START}(?:(?:{words})[-_= ]?|(?=[0-9]+-(?:of-[0-9]|[0-9]+$)))"
        rf"([0-9]{{1,9}}(?:(?:-|[-_]?of[-_]?)[0-9]+)?){_END}",
        re.IGNORECASE,
    )


PART_WORDS = "shard|part|chunk|batch|rank"
_PART = numbered_part(PART_WORDS)
_UNTRAINED = re.compile(rf"{_START}(?:init|initial|untrained){_END}", re.IGNORECASE)
_FINAL = re.compile(rf"{_START}final(?![^/])", re.IGNORECASE)
_TIME = r"[0-9]{2}[-:_]?[0-9]{2}[-:_]?[0-9]{2}"
_STAMP = re.compile(
    rf"{_START}(?<!seed[-_=])(?:20[0-9]{{2}}-?[01][0-9]-?[0-3][0-9](?:[-_T /]{_TIME})?"
    r"|(?:[0-9]{1,2}[-_]){2}(?:20)?[0-9]{2}(?:[-_][0-9]{1,2}){3}"
    rf"|(?=[0-9a-f]*[0-9][a-f])[0-9a-f]{{6,40}}"
    rf"|(?=[a-z0-9]*[0-9][a-z]+[0-9][a-z0-9]*)(?![a-z]{{2,}}[0-9]+[a-z]{{2,}}[0-9]+{_END})[a-z0-9]{{8}}){_END}"
)


class Token(NamedTuple):
    """A numbered part was written as `text`, in which `value` starts at `start`."""

    text: str
    value: str
    start: int = 0


@dataclass(eq=False, slots=True)
class MarkedPath:
    """`marked` is a path without its suffix, with a mark for each of its `tokens`.

    `stamps` are the texts behind its stamp marks, in order. Without `has_pattern`, no pattern
    of a manifest can say how it is read.
    """

    name: str
    marked: str
    tokens: dict[str, Token]
    stamps: tuple[str, ...] = ()
    has_pattern: bool = True
    is_epoch: bool = False

    @property
    def seed(self) -> int | None:
        return int(self.tokens[SEED].value) if SEED in self.tokens else None

    @property
    def head(self) -> tuple[str, ...]:
        """These are the folders and the name before the seed, without their numbered parts."""
        return parts_of(self.marked.partition(SEED)[0])

    @property
    def tail(self) -> str:
        """This is what follows the seed, without its numbered parts."""
        return "/".join(parts_of(self.marked.partition(SEED)[2]))

    def mark(self, mark: str, match: re.Match[str], value: str | None = None) -> None:
        """Put a mark for the matched text. Its value is the match's number, unless one is given."""
        if mark == PART and PART in self.tokens:  # The items are cut twice, as by rank and batch.
            value = f"{self.tokens[PART].value}/{match[1]}"
            self.has_pattern = False
        self.tokens[mark] = (
            Token(match[0], match[1], match.start(1) - match.start())
            if value is None
            else Token(match[0], value)
        )
        self.marked = self.marked[: match.start()] + mark + self.marked[match.end() :]

    def unmark(self, mark: str) -> None:
        """Take a numbered part for plain words after all."""
        if token := self.tokens.pop(mark, None):
            self.marked = self.marked.replace(mark, token.text)

    def unmark_stamps(self) -> None:
        for text in self.stamps:
            self.marked = self.marked.replace(STAMP, text, 1)
        self.stamps = ()

    def move_to_condition(self, mark: str) -> None:
        """Take a numbered part for words of the condition's name, wherever it stands."""
        before, _, after = self.marked.partition(mark)
        self._to_condition(before, after, self.tokens.pop(mark).text)
        self.is_epoch &= STEP in self.tokens

    def name_condition(self, match: re.Match[str]) -> None:
        """Take the matched text for words of the condition's name, wherever it stands."""
        self._to_condition(self.marked[: match.start()], self.marked[match.end() :], match[0])

    def _to_condition(self, before: str, after: str, words: str) -> None:
        head, seed, tail = before.partition(SEED)
        if seed:
            self.marked = f"{head.rstrip(SEPARATORS)}_{words}-{SEED}{tail}{after}"
            self.has_pattern = False
        else:
            self.marked = before + words + after

    def says(self, mark: str, word: str) -> bool:
        return mark in self.tokens and word in self.tokens[mark].text.lower()

    def pattern(self) -> str:
        """Write the pattern that this path and its fellows share."""
        fields = {SLICE: "slice", PART: "part", ITEM: "item"}
        fields[SEED] = "version" if self.says(SEED, "version") else "seed"
        fields[STEP] = "epoch" if self.is_epoch else "checkpoint"
        text = re.sub(f"[{{}}{STAMP}]", "*", self.marked)
        for mark, token in self.tokens.items():
            text = text.replace(mark, f"{token.text[: token.start]}{{{fields[mark]}}}")
        return text + self.name[self.name.rindex(".") :]


@lru_cache(maxsize=65_536)
def parts_of(marked: str) -> tuple[str, ...]:
    """Split marked text at its folders, and take the marks out.

    >>> parts_of(f"exp/{STEP}/ft_{STAMP}_lr1-")
    ('exp', 'ft_lr1')
    """
    plain = (re.sub(f"[-_. ,]*[{MARKS}]", "", part).strip(SEPARATORS) for part in marked.split("/"))
    return tuple(filter(None, plain))


def mark_paths(names: Sequence[str], item_files: Collection[str]) -> list[MarkedPath]:
    """Find each path's numbered parts, from the names alone.

    Each of `item_files` holds one item, and is named for it.
    """
    paths = mark_runs(names, item_files)
    mark_cells(paths)
    return paths


def mark_runs(names: Sequence[str], item_files: Collection[str]) -> list[MarkedPath]:
    """Do the first half of `mark_paths`: the stamps, the named steps and the seeds."""
    paths = [_without_stamps_and_step(name, one_item=name in item_files) for name in names]
    mark_seeds(paths)
    if all(path.seed is None for path in paths):  # The seeds may look like dates.
        dated = [path for path in paths if "".join(path.stamps).isdigit()]
        for path in dated:
            path.unmark_stamps()
        mark_seeds(dated)
    return paths


def mark_cells(paths: Sequence[MarkedPath]) -> None:
    """Do the second half of `mark_paths`: the parts and the layer that follow each seed."""
    seeded = [path for path in paths if SEED in path.tokens]
    _mark_parts(seeded)
    for path in seeded:
        _mark_layer(path, path.marked.index(SEED))
    _mark_ends(seeded)
    for path in paths:
        path.unmark(HELD)


def mark_seedless(path: MarkedPath, start: int, *, layers: bool) -> None:
    """Mark a part and a layer from `start` on, in a path that has no seed."""
    if match := _PART.search(path.marked, start):
        path.mark(PART, match)
    _mark_layer(path, start, layers=layers)


def counts_up(values: Collection[str]) -> bool:
    """Tell whether numbers could be those of parts, which start at 0 or 1, or are ranges.

    >>> counts_up(["1", "2"]), counts_up(["0-of-2"]), counts_up(["32", "64"])
    (True, True, False)
    """
    numbers = {int(value) if value.isdigit() else 0 for value in values}
    return 0 in numbers or max(numbers) == len(numbers)


def _mark_ends(paths: Sequence[MarkedPath]) -> None:
    """Beside a run's numbered checkpoints, `init` is step 0 and `final` names no site."""
    unstepped = [path for path in paths if STEP not in path.tokens]
    stepped = {(p.head, p.seed): p for p in paths if STEP in p.tokens} if unstepped else {}
    for path in unstepped if stepped else ():
        if fellow := stepped.get((path.head, path.seed)):
            start = path.marked.index(SEED)
            if match := _UNTRAINED.search(path.marked, start):
                path.mark(STEP, match, "0")
                path.has_pattern, path.is_epoch = False, fellow.is_epoch
            elif match := _FINAL.search(path.marked, start):
                path.marked = path.marked[: match.start()] + path.marked[match.end() :]
                path.has_pattern = False


def _mark_parts(paths: Sequence[MarkedPath]) -> None:
    """Mark the parts that follow the seed. In `batch32` and `rank8` the number is a setting."""

    def parts(path: MarkedPath) -> dict[str, re.Match[str]]:
        found = _PART.finditer(path.marked, path.marked.index(SEED))
        return {match.string[match.start() : match.start(1)]: match for match in found}

    by_word = defaultdict(list)
    for path in paths:
        for word in parts(path):
            by_word[word].append(path)
    for word, held in by_word.items():
        matches = {path: match for path in held if (match := parts(path).get(word))}
        values = {match[1] for match in matches.values()}
        for path, match in matches.items():
            if not re.match("batch|rank", word, re.IGNORECASE) or counts_up(values):
                path.mark(PART, match)
            elif len(values) > 1:
                path.name_condition(match)


def _mark_layer(path: MarkedPath, start: int, *, layers: bool = True) -> None:
    """Mark a layer from `start` on, and any run's number that the seed makes idle."""
    while match := _VERSION.search(path.marked, start):
        stamp(path, match)
    if layers and SLICE not in path.tokens and (match := _layer_in(path.marked, start)):
        path.mark(SLICE, match, match[0].replace("/", "."))


def _layer_in(marked: str, start: int) -> re.Match[str] | None:
    if match := LAYER.search(marked, start):
        return match
    _, layer = site_and_layer(marked[start:])
    return re.compile(rf"(?<![^./]){layer}(?![^./])").search(marked, start) if layer else None


def stamp(path: MarkedPath, match: re.Match[str]) -> None:
    """Take the matched text for a stamp, which says nothing about the run."""
    earlier = path.marked.count(STAMP, 0, match.start())
    path.stamps = (*path.stamps[:earlier], match[0], *path.stamps[earlier:])
    path.marked = path.marked[: match.start()] + STAMP + path.marked[match.end() :]


def is_between_epochs(path: MarkedPath) -> bool:
    """Tell whether a run's file is named like `epoch_0.5`, for a checkpoint that has no number."""
    found = _STEP.finditer(path.marked.partition(SEED)[2]) if STEP not in path.tokens else ()
    return any("." in match[1] and "epoch" in match[0].lower() for match in found)


def _step_number(match: re.Match[str]) -> str | None:
    """Write a step such as `1_500` or `1.5B` in digits, if it is whole."""
    if (text := match[1].lower()).isdigit():
        return text
    number = Decimal(text[:-1] + _POWERS.get(text[-1], text[-1]))
    return str(int(number)) if number == int(number) < 10**18 else None


def _without_stamps_and_step(name: str, *, one_item: bool) -> MarkedPath:
    path = MarkedPath(name, name[: name.rindex(".")], {})
    if one_item:
        folder, slash, item = path.marked.rpartition("/")
        path.marked, path.tokens[ITEM] = folder + slash + ITEM, Token(item, item)
    if steps := [match for match in _STEP.finditer(path.marked) if _step_number(match)]:
        path.has_pattern = steps[-1][1].isdigit()
        path.mark(STEP, steps[-1], None if path.has_pattern else _step_number(steps[-1]))
        path.is_epoch = path.says(STEP, "epoch")
        # In `epoch=3-step=400` the epoch says nothing more.
        for match in steps[-2::-1]:
            if path.marked[match.end() :].lstrip(SEPARATORS).startswith((STEP, STAMP)):
                stamp(path, match)
    while found := _STAMP.search(path.marked):
        stamp(path, found)
    return path


def mark_seeds(paths: Sequence[MarkedPath]) -> None:
    """Mark each path's seed. How the seeds are written is decided from all the paths."""
    named, bare = {}, {}
    for path in paths:
        for pattern in _NAMED_SEEDS:
            if matches := list(pattern.finditer(path.marked)):
                # In `seed0/vit_s16`, the word "seed" outranks the letter.
                named[path] = max(reversed(matches), key=lambda match: "seed" in match[0].lower())
                break
        if match := _BARE_SEED.search(path.marked):
            bare[path] = match
    # In `vit_s16/run0` and `vit_s16/run1`, the number that varies is the seed.
    lettered = {path: match for path, match in named.items() if "seed" not in match[0].lower()}
    runs = {path: match for path in lettered if (match := _RUN.search(path.marked))}
    letters = {path: lettered[path] for path in runs if lettered[path].re is not _RUN}
    if _most_numbers(letters) == 1 < _most_numbers(runs) and len(letters) < len(runs):
        named |= {path: runs[path] for path in letters}
    if _most_numbers(named) > 1 and not named.keys().isdisjoint(bare):
        chosen = named  # Beside `ft-s0/3.npy` and `ft-s1/3.npy`, a bare number is a layer.
    elif bare.keys() - named.keys():
        # Beside `control/0/acts.npy`, the seed of `net_s2/0/acts.npy` is 0. Beside
        # `control/0/1.npy`, that of `net_s2/1.npy` is 2.
        endings = {_ending(bare[path]) for path in bare.keys() - named.keys()}
        chosen = (
            named | bare | {p: match for p, match in named.items() if _ending(match) in endings}
        )
    else:
        chosen = named
    trailing = {}
    for path in paths:
        match = None if path in chosen else _TRAILING_SEED.search(path.marked)
        others = (other for kind in (_PART, LAYER) for other in kind.finditer(path.marked))
        if match and all(other.end() != match.end() for other in others):
            trailing[path] = match
    # Two files such as `resnet_18` and `resnet_50` are two models.
    names = (part for p, match in trailing.items() for part in parts_of(p.marked[: match.start()]))
    many = len(trailing) > max(2, len(chosen)) and _most_numbers(trailing) > 1
    if many or (not chosen and any(map(is_usual_control, names))):
        chosen |= trailing
    repeats, varying = [], set()
    for path, match in chosen.items():
        path.mark(SEED, match)
        if match.re in _NAMED_SEEDS:
            for other in reversed(list(match.re.finditer(path.marked))):
                place = other.string[: other.start(1)]
                if int(other[1]) == path.seed:
                    repeats.append((path, other, place))
                else:
                    varying.add(place)
    # `seed0/control-s0` gives its seed twice, but `data_seed0_seed0` beside `data_seed1_seed0` not.
    for path, repeat, place in repeats:
        if place not in varying:
            stamp(path, repeat)


def _ending(match: re.Match[str]) -> str:
    return kind_of(match.string[match.end() :])


def _most_numbers(matches: dict[MarkedPath, re.Match[str]]) -> int:
    """Count the numbers that follow one and the same name, where they are most."""
    numbers = defaultdict(set)
    for path, match in matches.items():
        numbers[parts_of(path.marked[: match.start()])].add(match[1])
    return max(map(len, numbers.values()), default=0)
