"""A series is the numbers that stand in one place of many paths, such as the 500 of `seed0/500`.

Its words may not say what it counts. This finds such series, and marks them once that is known.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from ..prose import natural
from .tokens import (
    HELD,
    PART,
    PART_WORDS,
    SEED,
    SLICE,
    STEP,
    MarkedPath,
    mark_seeds,
    numbered_part,
    parts_of,
)

MARK_OF = {
    "seeds": SEED,
    "steps": STEP,
    "epochs": STEP,
    "layers": SLICE,
    "parts": PART,
    "names": HELD,
}
RANK_WORDS = "rank|gpu|worker"
_PART = numbered_part(f"{PART_WORDS}|{RANK_WORDS}")
_TIME_WORDS = "(?:step|epoch|iter|iteration|update|checkpoint|ckpt)s?|ep|it"
_NUMBER = re.compile(
    rf"(?<![^-_/])(?<![0-9]-)(?<![0-9]e-)(?:{_TIME_WORDS})?([0-9]{{1,15}})k?(?=$|[/_]|-[a-z])",
    re.IGNORECASE,
)
_COUNTS_OTHERWISE = re.compile(
    rf"(?<![a-z])(?:(?:layer|block|slice|{PART_WORDS}|{RANK_WORDS})s?|arr|l|version)[-_/]$",
    re.IGNORECASE,
)
_TIME = re.compile(
    rf"(?<![a-z])({_TIME_WORDS})[-_/]?#|#k?[-_](steps|epochs|iters)(?![a-z])", re.IGNORECASE
)
_Place = tuple[tuple[str, ...], str, bool, bool, tuple[int, int]]


@dataclass(eq=False)
class Series:
    """`found` has each path's number. They follow one `word`, which may be "", in one `group`.

    They are `alone` if each is the whole name of a file or folder.
    """

    group: tuple[str, ...]
    word: str = ""
    before_seed: bool = False
    alone: bool = False
    found: dict[MarkedPath, re.Match[str]] = field(default_factory=dict)

    @cached_property
    def values(self) -> set[str]:
        return {_value(match) for match in self.found.values()}

    @cached_property
    def numbers(self) -> set[int]:
        return {int(value) for value in self.values if value.isdigit()}

    @cached_property
    def owners(self) -> set[tuple[str, ...]]:
        """These are the different folders and names that come before the numbers."""
        return {parts_of(match.string[: match.start()]) for match in self.found.values()}

    @cached_property
    def lists(self) -> list[list[MarkedPath]]:
        """Each of these is one run's paths that differ in nothing but this number, in its order."""
        lists: dict[Hashable, dict[str, MarkedPath]] = defaultdict(dict)
        for path, match in self.found.items():
            around = match.string[: match.start()], match.string[match.end() :]
            lists[around, path.name.rpartition(".")[2], *path.tokens.values()][_value(match)] = path
        order = {value: n for n, value in enumerate(sorted(self.values, key=natural))}
        return [[own[v] for v in sorted(own, key=order.__getitem__)] for own in lists.values()]

    @property
    def time_word(self) -> str:
        """This is the word that says that the numbers count time, as in `epochs/5`, or else ""."""
        match = next(iter(self.found.values()))
        said = _TIME.search(f"{match.string[: match.start(1)]}#{match.string[match.end(1) :]}")
        return (said[1] or said[2]).lower() if said else ""

    @property
    def has_number_below(self) -> bool:
        """Tell whether a file or folder further down is also named by a number alone."""
        match = next(iter(self.found.values()))
        return any(map(str.isdigit, match.string[match.end() :].split("/")))

    def value(self, path: MarkedPath) -> str:
        return _value(self.found[path])

    def place(self, path: MarkedPath) -> str:
        """Write a path with `#` for its number, which is how a manifest names the series."""
        match = self.found[path]
        marked = f"{match.string[: match.start(1)]}#{match.string[match.end(1) :]}"
        copy = replace(path, marked=marked, tokens=dict(path.tokens))
        copy.unmark_stamps()
        for mark in path.tokens:
            copy.unmark(mark)
        return copy.marked + path.name[path.name.rindex(".") :]

    def mark_as(self, meaning: str) -> None:
        """Mark the numbers as seeds, steps, epochs, layers or parts, or keep them as names."""
        mark = MARK_OF[meaning]
        for path, match in self.found.items():
            if mark == HELD and match.re is _PART and self.word:
                path.name_condition(match)
            elif mark == SLICE:
                path.mark(mark, match, match[0])
            elif mark != HELD or HELD not in path.tokens:
                path.mark(mark, match, _value(match) if _in_thousands(match) else None)
                path.has_pattern &= not _in_thousands(match)
                path.is_epoch |= meaning == "epochs"

    def allows(self, meaning: str) -> bool:
        """Tell whether the numbers can mean this. A path has only one seed, step and layer."""
        mark = MARK_OF[meaning]
        return mark in (PART, HELD) or not any(mark in path.tokens for path in self.found)


def bare_seeds(paths: Sequence[MarkedPath]) -> dict[tuple[str, ...], list[MarkedPath]]:
    """Sort the paths whose seed is a number with no word into their groups."""
    groups = defaultdict(list)
    for path in paths:
        if SEED in path.tokens and path.tokens[SEED].text.isdigit():
            groups[path.head[:-1]].append(path)
    return groups


def unseed(group: tuple[str, ...], paths: Sequence[MarkedPath]) -> Series:
    """Take back the marks of bare seeds, and return their numbers as a series."""
    series = Series(group)
    for path in paths:
        start = path.marked.index(SEED)
        path.unmark(SEED)
        match = re.compile("([0-9]+)").match(path.marked, start)
        assert match, "A bare seed is a number."
        series.found[path] = match
    return series


def reseed(series: Series, meaning: str) -> None:
    """Give the numbers that `unseed` took back a meaning. If not seeds, look for others."""
    series.mark_as("seeds" if meaning == "seeds" else "names")
    if meaning != "seeds":
        mark_seeds(list(series.found))
    for path in series.found if meaning not in ("seeds", "names") else ():
        path.tokens[MARK_OF[meaning]] = path.tokens.pop(HELD)
        path.marked = path.marked.replace(HELD, MARK_OF[meaning])
        path.is_epoch |= meaning == "epochs"


def part_series(paths: Sequence[MarkedPath]) -> Iterator[Series]:
    """Yield the series that are named like parts, each as the marking of the last has left it."""
    return _one_by_one(paths, _PART)


def bare_series(paths: Sequence[MarkedPath]) -> Iterator[Series]:
    """Yield the other series, with the largest numbers first. A path's step rules out others."""
    return _one_by_one(paths, _NUMBER)


def _one_by_one(paths: Sequence[MarkedPath], pattern: re.Pattern[str]) -> Iterator[Series]:
    found = _series(paths, pattern)
    for key in sorted(found, key=lambda key: -max(found[key].numbers, default=0)):
        series = found[key]
        if any(match.string != path.marked for path, match in series.found.items()):
            series = _series(list(series.found), pattern).get(key, Series(()))
        if series.found:
            yield series


def _series(paths: Sequence[MarkedPath], pattern: re.Pattern[str]) -> dict[Hashable, Series]:
    found: dict[Hashable, Series] = {}
    for path in paths:
        for key, match in _places(path.marked, pattern):
            if key not in found:
                found[key] = Series(*key[:4])
            found[key].found[path] = match
    return found


@lru_cache(maxsize=65_536)
def _places(text: str, pattern: re.Pattern[str]) -> list[tuple[_Place, re.Match[str]]]:
    """Find a path's numbers, each with what it shares with the others of its series."""
    places, seed = [], text.find(SEED)
    for match in pattern.finditer(text):
        before, after = text[: match.start(1)], text[match.end() :]
        before_seed = match.start() < seed
        lead = parts_of(text[: match.start() if before_seed or seed < 0 else seed])
        alone = before[-1:] in ("", "/") and after[:1] in ("", "/")
        if pattern is _PART:
            word, position = _last_word(before[match.start() :]), (0, 0)
        elif _COUNTS_OTHERWISE.search(before) or (STEP in text and not before_seed):
            continue
        else:
            # Until a condition has been named, the word before a number may be its name.
            word = _last_word(before) if lead and not before_seed else ""
            position = after.count("/"), len(_NUMBER.findall(after.partition("/")[0]))
        places.append(((lead[:-1], word, before_seed, alone, position), match))
    return places


def _last_word(text: str) -> str:
    return re.split("[^a-z]", re.sub("[-_= ]$", "", text.lower()))[-1]


def _in_thousands(match: re.Match[str]) -> bool:
    return match[0][-1] in "kK"


def _value(match: re.Match[str]) -> str:
    return str(int(match[1]) * 1000) if _in_thousands(match) else match[1]
