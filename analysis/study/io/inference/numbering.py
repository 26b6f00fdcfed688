"""What a series of numbers in the paths counts is settled from the numbers and the files.

Checkpoints and layers hold the same items, and parts do not. A run's checkpoints have one shape,
and no model has a layer 500. Where that does not decide, there is a question.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple

from ....errors import InputError
from ....paths.patterns import LAYER
from ....paths.series import (
    RANK_WORDS,
    Series,
    bare_seeds,
    bare_series,
    part_series,
    reseed,
    unseed,
)
from ....paths.tokens import PART_WORDS, SEED, MarkedPath, counts_up, parts_of
from ....prose import series as in_words
from .. import array_names
from ..manifest import MANIFEST, NumberRule
from ..plan import Answer, Member, Question
from ..run_file import RunFile
from .evidence import arrays_agree
from .states import TEXT_OR_PICKLE, is_real

# The deepest language models have about this many layers.
_DEEPEST = 128
_NO_LAYER = 1000
_LISTS_TRIED = 20
# These words say what a file holds, and so nothing of its number.
_CONTENT = re.compile(
    "|acts?|activations?|states?|hidden|feat(?:ure)?s?|emb(?:edding)?s?|reps?|model|snapshot"
)
_WORDS = {
    "layers": "Layers",
    "steps": "Training steps",
    "epochs": "Epochs",
    "seeds": "Seeds, each of a separate run",
    "parts": "Parts of each run's items, to be joined",
    "names": "Part of a name, such as a setting's value",
}
# One meaning is a decision, several are a question, and none leaves the numbers to their names.
Meanings = tuple[str, ...]
_TIMES = ("steps", "epochs")


class _Sample(NamedTuple):
    """These are one run's `paths` of a series, and the array that may be states in each."""

    paths: list[MarkedPath]
    members: list[Member]

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [file.arrays[key].shape for file, key in self.members]

    @property
    def axis(self) -> int:
        """The items are likeliest to lie along this axis."""
        shape = self.shapes[0]
        return int(len(shape) == 3 and shape[1] > shape[0])

    @property
    def lengths(self) -> list[int]:
        return [shape[self.axis] for shape in self.shapes]

    def has_same_items(self) -> bool:
        first, second = (member.file.item_ids for member in self.members[:2])
        if first and second:
            return 2 * len(set(first) & set(second)) > len(first)
        return len(set(self.shapes)) == 1 and arrays_agree(self.members, self.axis)


class Numbering:
    """This settles a folder's series. The manifest has `rules` for some, and `stated` files.

    The other arguments are those of `Planner`.
    """

    def __init__(
        self,
        rules: Sequence[NumberRule],
        open_file: Callable[[str], RunFile],
        stated: Collection[str],
        listed_items: int | None,
        is_control: Callable[[str], bool],
    ) -> None:
        self._rules, self._open, self._stated = rules, open_file, stated
        self._listed_items, self._is_control = listed_items, is_control
        self._layouts: dict[tuple[str, ...], list[MarkedPath]] = {}
        self._waiting: set[MarkedPath] = set()
        self._only_text = False
        self.questions: list[Question] = []

    def settle(self, paths: Sequence[MarkedPath]) -> list[MarkedPath]:
        """Mark what the series count, and return the paths that wait for no answer."""
        self._only_text = all(path.name.lower().endswith(TEXT_OR_PICKLE) for path in paths)
        for group, held in bare_seeds(paths).items():
            series = unseed(group, held)
            reseed(series, self._meaning(series, self._of_seeds) or "seeds")
        for find, judge in ((part_series, self._of_parts), (bare_series, self._of_numbers)):
            self._layouts = defaultdict(list)
            for path in {path.marked: path for path in paths if SEED in path.tokens}.values():
                self._layouts[path.head[:-1]].append(path)
            for series in find([path for path in paths if path not in self._waiting]):
                # Among seeded runs, files with no seed are read only as those runs' files are.
                is_stray = self._layouts and all(path.seed is None for path in series.found)
                if not is_stray and (meaning := self._meaning(series, judge)):
                    series.mark_as(meaning)
        return [path for path in paths if path not in self._waiting]

    def _meaning(self, series: Series, judge: Callable[[Series], Meanings]) -> str | None:
        """Return the meaning that the manifest or else the evidence gives, or ask for it."""
        for rule in self._rules:
            start, _, _ = rule.path.partition("#")
            if any(p.name.startswith(start) and series.place(p) == rule.path for p in series.found):
                if not series.allows(rule.are):
                    problem = f"the # of {rule.path} cannot be {rule.are}, as the path has others"
                    raise InputError(MANIFEST, problem)
                return rule.are
        meanings = () if self._waiting.issuperset(series.found) else judge(series)
        meanings = tuple(filter(series.allows, meanings))
        if len(meanings) == 1:
            return meanings[0]
        sample = self._sample(series) if meanings else None
        if sample and sample.paths[0].name not in self._stated:
            self.questions.append(_question(series, sample, meanings))
            self._waiting.update(p for p in series.found if p.name not in self._stated)
        return None

    def _of_seeds(self, series: Series) -> Meanings:
        """Seeds such as 0, 500, 1000 may be one run's steps, and 64, 128, 256 a setting."""
        numbers = series.numbers
        if all(n % 50 == 0 for n in numbers) and series.allows("steps"):
            return "seeds", "steps", "names"
        # In `depth/2/0`, with nothing to compare `depth` with, the seed may be the second number.
        owner, *others = series.owners
        is_lone = not others and not (owner and self._is_control(owner[-1]))
        if (is_lone and series.has_number_below) or all(
            n > 16 and n.bit_count() == 1 for n in numbers
        ):
            return "seeds", "steps", "names"
        return ("seeds",)

    def _of_parts(self, series: Series) -> Meanings:
        """Tell `control_shard0_seed1`, which is a part of a run, from `lora_rank1_seed1`."""
        is_usual = not series.before_seed and re.fullmatch(f"|{PART_WORDS}", series.word)
        if not (counts_up(series.values) and _has_several(series)):
            return ()
        sample, whole = self._sample(series), self._whole_items(series)
        if not sample:
            return () if is_usual else ("parts",)
        # Batches of tokens may have that length along another axis than their items'.
        if {whole} == set(sample.lengths) and (
            len(sample.shapes[0]) == 2 or sample.has_same_items()
        ):
            return ("names",)
        if is_usual:  # `1-500` and `2-1000` are no ranges of items, but an epoch and a step.
            is_pair = not series.word and not _are_ranges([*map(series.value, sample.paths)])
            return ("names",) if is_pair and sample.has_same_items() else ()
        if whole == sum(sample.lengths):
            return ("parts",)
        has_ids = all(member.file.item_ids for member in sample.members)
        if len({shape[-1] for shape in sample.shapes}) > 1:
            return ("names",) if series.before_seed else ()
        if sample.has_same_items():
            return ("names",) if has_ids else ("parts", "names")
        # In `part1/control-s0` the folder may be an experiment with items of its own.
        match = series.found[sample.paths[0]]
        later = match.string[match.end() :].partition(SEED)[0].partition("/")[2]
        is_group = series.before_seed and series.word in ("part", "batch") and parts_of(later)
        is_setting = re.fullmatch(RANK_WORDS, series.word) and 0 not in series.numbers
        return ("parts", "names") if is_group or (is_setting and not has_ids) else ("parts",)

    def _of_numbers(self, series: Series) -> Meanings:
        """Tell checkpoints from layers, and from names, where no word like `step` does."""
        numbers, is_cell = series.numbers, series.alone and not series.before_seed
        too_deep, is_round = cannot_be_layers(numbers), all(n % 50 == 0 for n in numbers)
        if not (is_cell or self._in_all_conditions(series)):
            return ()
        if series.time_word and not series.before_seed:
            return ("epochs",) if series.time_word.startswith("ep") else ("steps",)
        if not _has_several(series):
            return ("steps" if is_round else "names",) if too_deep and is_cell else ()
        if series.before_seed:
            meanings = self._of_settings(series, too_deep=too_deep)
        elif too_deep:
            # Sizes such as 224 and 384 may be a setting, and `imagenet_1k` is a name.
            is_plain = bool(_CONTENT.fullmatch(series.word))
            is_step = is_plain and is_round and series.owners != {()}
            is_doubtful = (is_plain and series.alone) or (is_round and 0 in numbers)
            meanings = ("steps",) if is_step else (*_TIMES, "names") * is_doubtful
        else:
            meanings = _of_small_numbers(series) if is_cell else ()
        sample = self._sample(series) if meanings else None
        if not sample or _could_be_checkpoints(series, sample, too_deep=too_deep):
            return meanings
        are_widths = {shape[-1] for shape in sample.shapes} == numbers
        return ("names",) if is_cell and (max(numbers) >= _NO_LAYER or are_widths) else ()

    def _of_settings(self, series: Series, *, too_deep: bool) -> Meanings:
        """Before the seed it is a setting, unless the control has several, or they run 0, 500."""
        in_control = any(owner and self._is_control(owner[-1]) for owner in series.owners)
        from_zero = too_deep and 0 in series.numbers
        if in_control and from_zero and series.alone:
            return ("steps",)
        return (*["layers"] * (not too_deep), *_TIMES, "names") if in_control or from_zero else ()

    def _in_all_conditions(self, series: Series) -> bool:
        """A number that only some conditions have belongs to their names."""
        return len(series.owners) > 1 and not self._other_states(series)

    def _other_states(self, series: Series) -> Member | None:
        """Return states of one of the group's conditions that has no number of the series."""
        having = {path.head for path in series.found}
        others = (path for path in self._layouts.get(series.group, ()) if path.head not in having)
        return next(filter(None, map(self._states, islice(others, _LISTS_TRIED))), None)

    def _whole_items(self, series: Series) -> int | None:
        """Return the number of items by items.csv, or by a run that is not cut into parts."""
        if self._listed_items or not (member := self._other_states(series)):
            return self._listed_items
        return _Sample([], [member]).lengths[0]

    def _sample(self, series: Series) -> _Sample | None:
        """Find a run with several files of the series that may hold states."""
        lists = (
            paths for paths in series.lists if len(paths) > 1 and self._may_be_states(paths[0])
        )
        for paths in islice(lists, _LISTS_TRIED):
            if first := self._states(paths[0]):
                with suppress(InputError):
                    files = [self._open(path.name) for path in paths]
                    arrays = [file.arrays.get(first.key) for file in files]
                    if all(array and len(array.shape) > 1 for array in arrays):
                        return _Sample(paths, [Member(file, first.key) for file in files])
        return None

    def _may_be_states(self, path: MarkedPath) -> bool:
        is_text = path.name.lower().endswith(TEXT_OR_PICKLE)
        return (self._only_text or not is_text) and not array_names.NOT_STATES.fullmatch(path.tail)

    def _states(self, path: MarkedPath) -> Member | None:
        """Return a file's first array that may be states."""
        with suppress(InputError):
            file = self._open(path.name) if self._may_be_states(path) else None
            for key, array in file.arrays.items() if file else ():
                named = array_names.NOT_STATES.fullmatch(key)
                if file and len(array.shape) > 1 and is_real(array) and not named:
                    return Member(file, key)
        return None


def cannot_be_layers(numbers: Collection[int]) -> bool:
    """Tell whether numbers go beyond any model's depth. A very deep one's would leave few gaps."""
    return max(numbers) >= _NO_LAYER or max(numbers) > max(_DEEPEST, 2 * len(numbers))


def _has_several(series: Series) -> bool:
    """Tell whether most of the files are one of several in their run."""
    return 2 * sum(len(paths) for paths in series.lists if len(paths) > 1) > len(series.found)


def _are_ranges(values: Sequence[str]) -> bool:
    """Tell whether each of some values such as `0-32` starts where the last one ends."""
    ends = [[int(n) for n in re.findall("[0-9]+", value)] for value in values]
    return "of" in values[0] or all(b[0] - a[-1] in (0, 1) for a, b in pairwise(ends))


def _of_small_numbers(series: Series) -> Meanings:
    """These are layers, unless they are as round as 10, 20, 30, or layers may lie below them."""
    path, match = next(iter(series.found.items()))
    if any(word.start() < match.start(1) < word.end() for word in LAYER.finditer(match.string)):
        return ()
    below = match.string[match.end() :]
    is_round = max(series.numbers) > _DEEPEST or all(n % 5 == 0 for n in series.numbers)
    if LAYER.search(below if not is_round else path.marked[max(0, path.marked.find(SEED)) :]):
        return (*_TIMES, "names")
    return ("layers", *_TIMES) if is_round or series.has_number_below else ()


def _could_be_checkpoints(series: Series, sample: _Sample, *, too_deep: bool) -> bool:
    """Checkpoints have one shape. Where the numbers would suit batches, they must also agree."""
    gaps = {b - a for a, b in pairwise(int(series.value(path)) for path in sample.paths)}
    suits_batches = not too_deep or gaps in ({1}, {sample.lengths[0]})
    return len(set(sample.shapes)) == 1 and (not suits_batches or sample.has_same_items())


def _question(series: Series, sample: _Sample, meanings: Meanings) -> Question:
    place, shape = series.place(sample.paths[0]), sample.shapes[0]
    slices = shape[0] if sample.axis else 1
    answers = tuple(
        Answer(
            meaning,
            _WORDS[meaning],
            {"numbers": [{"path": place, "are": meaning}]},
            len(sample.paths) if meaning == "layers" else slices,
            sum(sample.lengths) if meaning == "parts" else sample.lengths[0],
            shape[-1],
        )
        for meaning in meanings
    )
    values = in_words(map(series.value, sample.paths), most=4)
    problem = f"it has shape {shape}, and nothing says what {values} count in {place}"
    return Question(f"numbers:{place}", sample.paths[0].name, problem, answers)
