"""Comparing the paths with each other tells which run each one names.

Every part that varies is accounted for. Nothing is dropped but a stamp that differs for every run,
and a part that only some conditions have belongs to the condition.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..names import SEPARATORS
from .patterns import LAYER, PathFields
from .tokens import ITEM, MARKS, PART, SEED, SLICE, STAMP, STEP, MarkedPath, parts_of, stamp

_SETTING = re.compile(
    r"(?<![^-_ ,/])(?:[a-z_][a-z_.]*=[^-,/][^,/]*?(?=[,/]|[-_][a-z]\w*=|$)"
    r"|[a-z]+[-_]?(?:[0-9]*\.[0-9]+(?:e-?[0-9]+)?|[0-9]+e-?[0-9]+)(?![^-_ ,/]))",
    re.IGNORECASE,
)
_WORD = re.compile(rf"[^-_ ,/{MARKS}]+")


@dataclass(eq=False, slots=True)
class NamedRun:
    """A path names a `condition` in some `folders`. `rest` is what is left, which may be a site."""

    path: MarkedPath
    folders: tuple[str, ...]
    condition: str
    rest: str = ""
    extra: str = ""

    def fields(self, group: str, site: str) -> PathFields:
        value = {mark: token.value for mark, token in self.path.tokens.items()}
        return PathFields(
            self.condition,
            self.path.seed,
            group,
            int(value[STEP]) if STEP in value else None,
            site,
            value.get(SLICE),
            value.get(PART),
            value.get(ITEM),
            is_epoch=self.path.is_epoch,
            is_version=self.path.says(SEED, "version"),
        )


def settle_stamps(paths: Sequence[MarkedPath]) -> None:
    """Keep a date or hash as words if several runs share it, since it then names something."""
    runs = defaultdict(set)
    for path in paths:
        runs[_dates(path)].add((path.head, path.seed))
    for path in paths:
        if len(runs[_dates(path)]) > 1 and _dates(path):
            path.unmark_stamps()


def name_runs(paths: Sequence[MarkedPath], is_control: Callable[[str], bool]) -> list[NamedRun]:
    """Find the folders and the condition of each path that has a seed.

    `is_control` only breaks the tie between `experiment/seed0/control` and `control/seed0/site`,
    which have the same shape.
    """
    _stamp_job_names(paths)
    _settle_steps(paths, is_control)
    _settle_conditions_named_like_layers(paths, is_control)
    _settle_layers(paths)
    heads = _without_constant_folders({path.head for path in paths}, is_control)
    by_folder = defaultdict(list)
    for path in paths:
        *folders, condition = heads[path.head] or ("",)
        run = NamedRun(path, tuple(f for f in folders if f != condition), condition, path.tail)
        by_folder[run.folders].append(run)
    for runs in by_folder.values():
        _drop_scores(runs)
        conditions = {run.condition for run in runs}
        precedes = any(map(is_control, conditions))
        follows = any(is_control(run.rest.partition("/")[0]) for run in runs)
        if not precedes and (follows or len(conditions) == 1):
            _take_conditions_from_tails(runs)
        else:
            _split_tails(runs)
    return [run for runs in by_folder.values() for run in runs]


def group_names(folders: set[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """Name each group by its folders, without those that all groups lie in, such as `states/`."""
    shared = len(os.path.commonprefix([parts[:-1] for parts in folders]))  # noqa: RUF071
    return {parts: "/".join(parts[shared:]) for parts in folders}


def _dates(path: MarkedPath) -> tuple[str, ...]:
    """A run's number or an epoch beside a step is a stamp whoever shares it."""
    return tuple(
        text
        for text in path.stamps
        if not re.match("[a-z_]{4,}[-_= ]?[0-9]+$|s[-_]?[0-9]+$", text, re.I)
    )


def _in_condition_name(path: MarkedPath, mark: str) -> bool:
    """Tell whether a mark stands among the words that come just before the seed."""
    last = path.marked.partition(SEED)[0].rstrip(SEPARATORS).rpartition("/")[2]
    return mark in last and bool(parts_of(last))


def _stamp_job_names(paths: Sequence[MarkedPath]) -> None:
    """A word is a stamp if every run has its own in that place, as with a job's number."""
    runs = defaultdict(set)
    for path in paths:
        for word in _WORD.findall(path.marked):
            runs[word].add((path.head, path.seed))
    own = {word for word, held in runs.items() if len(held) == 1 and not _SETTING.search(word)}
    if not own:
        return
    rest = {
        p: _WORD.sub(lambda word: STAMP if word[0] in own else word[0], p.marked) for p in paths
    }
    places = defaultdict(list)
    for path, text in rest.items():
        places[text, path.name.rpartition(".")[2]].append(path)
    heads = {parts_of(text.partition(SEED)[0]) for text in rest.values()}
    if len(heads) > 1 and all(
        STAMP in text
        and len({path.seed for path in held}) > 1
        and len({tuple(path.tokens.values()) for path in held}) == len(held)
        for (text, _), held in places.items()
    ):
        for path in paths:
            for match in reversed(list(_WORD.finditer(path.marked))):
                if match[0] in own:
                    stamp(path, match)


def _settle_steps(paths: Sequence[MarkedPath], is_control: Callable[[str], bool]) -> None:
    """A step is a checkpoint if all conditions have steps, or it follows a seed with several."""
    heads, stepped, plain, steps = defaultdict(set), defaultdict(set), set(), defaultdict(set)
    for path in paths:
        head = path.head
        heads[head[:-1]].add(head)
        if STEP in path.tokens:
            stepped[head[:-1]].add(head)
            steps[head, path.seed].add(path.tokens[STEP].value)
        else:
            plain.add(head)
    several = {head for (head, _), values in steps.items() if len(values) > 1}
    for path in paths:
        if STEP in path.tokens:
            head = path.head
            everywhere = stepped[head[:-1]] == heads[head[:-1]]
            if _in_condition_name(path, STEP):
                is_checkpoint = everywhere and (len(heads[head[:-1]]) > 1 or is_control(head[-1]))
            else:  # A condition that also has states with no step saved those at the end.
                is_checkpoint = everywhere or head in plain or head in several
            if not is_checkpoint:
                path.move_to_condition(STEP)


def _settle_conditions_named_like_layers(
    paths: Sequence[MarkedPath], is_control: Callable[[str], bool]
) -> None:
    """Beside `seed0/baseline` or `control_s0`, `seed0/l1` and `ft_s0_l1` name no layer."""
    sliced = {path.head for path in paths if SLICE in path.tokens}
    unsliced = {path.head[:-1] for path in paths if path.head not in sliced}
    heads = {
        path.head
        for path in paths
        if SLICE not in path.tokens and path.tail and (not path.head or is_control(path.tail))
    }
    for path in paths if heads or unsliced else ():
        if SLICE in path.tokens and not path.tail:
            in_name = "/" not in path.marked.partition(SEED)[2]
            doubtful = in_name and re.match("(?:l|h|hidden)[-_]?[0-9]", path.tokens[SLICE].text)
            if path.head in heads or (doubtful and path.head[:-1] in unsliced):
                path.unmark(SLICE)


def _settle_layers(paths: Sequence[MarkedPath]) -> None:
    """A layer in the condition's name is a slice only if every condition has several."""
    found, layers = {}, defaultdict(set)
    for path in paths:
        before = path.marked.partition(SEED)[0].rstrip(SEPARATORS)
        match = LAYER.search(before, before.rfind("/") + 1)
        if match is None or SLICE in path.tokens:
            return
        found[path] = match
        layers[parts_of(before[: match.start()] + SLICE + before[match.end() :])].add(match[0])
    if len(layers) > 1 and all(len(names) > 1 for names in layers.values()):
        for path, match in found.items():
            path.mark(SLICE, match, match[0])


def _without_constant_folders(
    heads: set[tuple[str, ...]], is_control: Callable[[str], bool]
) -> dict[tuple[str, ...], tuple[str, ...]]:
    """Drop a last name that says nothing, as in `control/logs/seed0` beside `new/logs/seed0`."""
    children, parents = defaultdict(set), defaultdict(set)
    for head in filter(None, heads):
        children[head[:-1]].add(head[-1])
    for parent, names in children.items():
        if parent and len(names) == 1:
            parents[next(iter(names))].add(parent)
    idle = {
        (*p, name)
        for name, held in parents.items()
        for p in held
        if len(held) > 1 and not is_control(name)
    }
    if not idle:
        return {head: head for head in heads}
    shorter = {head: head[:-1] if head in idle else head for head in heads}
    again = _without_constant_folders(set(shorter.values()), is_control)
    return {head: again[short] for head, short in shorter.items()}


def _drop_scores(runs: Sequence[NamedRun]) -> None:
    """Drop a number that every run has its own of, such as its accuracy."""
    if not all(_SETTING.search(run.rest) for run in runs):
        return
    values = defaultdict(set)
    for run in runs:
        for word in _SETTING.findall(run.rest):
            place = run.path.seed, run.path.tokens.get(STEP)
            values[_setting_name(word), run.condition].add((word, place))

    def is_score(name: str, condition: str) -> bool:
        found = values.get((name, condition), set())
        words, places = {word for word, _ in found}, {place for _, place in found}
        return len(found) == len(places) and len(words) >= max(3, 0.6 * len(places))

    conditions = {run.condition for run in runs}
    scores = {name for name, _ in values if all(is_score(name, c) for c in conditions)}
    for run in runs:
        for word in _SETTING.findall(run.rest):
            if _setting_name(word) in scores:
                head, _, tail = run.path.marked.partition(SEED)
                run.path.marked = head + SEED + tail.replace(word, STAMP, 1)
                run.rest = run.path.tail


def _setting_name(word: str) -> str:
    return re.sub("[0-9].*", "", word)


def _take_conditions_from_tails(runs: Sequence[NamedRun]) -> None:
    """With one name before every seed, the first name that varies after it is the condition."""
    tails = [run.rest.split("/") for run in runs]
    depth = next(
        (n for n, names in enumerate(zip(*tails, strict=False)) if len(set(names)) > 1), None
    )
    for run, names in zip(runs, tails, strict=True):
        at = 0 if depth is None else depth
        if _is_attached(run.path) and at == 0 and run.condition:
            _extend(
                run,
                names[0] if depth is not None or _SETTING.search(names[0]) else "",
                "/".join(names[1:]),
            )
        elif names[at] and (depth is not None or not run.condition):
            run.folders = (*run.folders, *filter(None, [run.condition]))
            run.condition, run.rest = names[at], "/".join(names[at + 1 :])


def _is_attached(path: MarkedPath) -> bool:
    """Tell whether the tail starts in the same file or folder name as the seed."""
    return bool(path.marked.partition(SEED)[2].partition("/")[0].strip(SEPARATORS + MARKS))


def _extend(run: NamedRun, extra: str, rest: str) -> None:
    """Make `extra` part of a run's condition, joined as it was written."""
    if extra := extra.strip(SEPARATORS).replace("/", "_"):
        joiner = "," if "=" in run.condition and "=" in extra else "_"
        run.condition, run.extra = joiner.join(filter(None, (run.condition, extra))), extra
    run.rest = rest.strip(SEPARATORS)


def _split_tails(runs: Sequence[NamedRun]) -> None:
    """What follows the seed is a site if all conditions have it, and else the condition's."""
    settings = {}
    for run in runs:
        # A file's own name may be a module's, such as `stage1.0`.
        text = (
            run.rest if _is_attached(run.path) or "=" in run.rest else run.rest.rpartition("/")[0]
        )
        settings[run] = _SETTING.findall(text)
        for word in settings[run]:
            run.rest = "/".join(parts_of(run.rest.replace(word, STAMP, 1)))
    seeds: dict[str, dict[str, set[int | None]]] = defaultdict(lambda: defaultdict(set))
    for run in runs:
        seeds[run.condition][run.rest].add(run.path.seed)
    common = set.intersection(*(set(by_rest) for by_rest in seeds.values()))
    for run in runs:
        by_rest, attached = seeds[run.condition], _is_attached(run.path)
        extra, rest = "", run.rest
        if (
            attached
            and len(by_rest) > 1
            and sum(map(len, by_rest.values())) == len(set().union(*by_rest.values()))
        ):
            extra, _, rest = run.rest.partition("/")  # It splits the condition's seeds.
        elif run.rest not in common:
            extra, rest = _beyond_common(run.rest, common, attached=attached)
            if not common and not attached and len(by_rest) > 1:
                extra, _, rest = run.rest.rpartition("/") if "/" in run.rest else (run.rest, "", "")
        joiner = "," if any("=" in word for word in settings[run]) else "_"
        _extend(run, joiner.join(filter(None, [*settings[run], extra])), rest)
        run.extra = extra


def _beyond_common(rest: str, common: set[str], *, attached: bool) -> tuple[str, str]:
    """Split a tail into what only some conditions have, and the site that all of them have."""
    for site in sorted(filter(None, common), key=len, reverse=True):
        for pattern in (
            f"(.+)[{SEPARATORS}]{re.escape(site)}",
            f"{re.escape(site)}[{SEPARATORS}](.+)",
        ):
            if match := re.fullmatch(pattern, rest):
                return match[1], site
    if attached and (not common or "" in common):
        first, _, others = rest.partition("/")
        return first, others
    return "", rest
