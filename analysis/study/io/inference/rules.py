"""Each planned file gets its item ids, and a rule for each of its arrays of states."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from ....errors import InputError
from ....names import kind_of
from ....paths.tokens import PART, STEP, MarkedPath
from .. import array_names
from ..manifest import MANIFEST, ArrayRule, Manifest
from ..plan import Plan, PlannedFile, Question
from ..run_file import RunFile
from .axes import ArrayKind, decide, find_mask, first_of_kind, is_one_layer
from .states import Candidate, ItemCount, holds_distances

Members = list[tuple[PlannedFile, str]]


def attach_ids(
    files: Sequence[PlannedFile], id_files: Sequence[RunFile], paths: Mapping[str, MarkedPath]
) -> set[str]:
    """Give each file its own ids or its run's nearest, and name the files of ids that serve."""
    by_folder = defaultdict(list)
    for file in id_files:
        by_folder[file.name.rpartition("/")[0]].append(file)
    used = set()
    for planned in files:
        planned.ids = planned.file if planned.file.item_ids else None
        folder, path = planned.file.name, paths[planned.file.name]
        while by_folder and not planned.ids and folder:
            folder = folder.rpartition("/")[0]
            for file in by_folder.get(folder, ()):
                other = paths[file.name]
                same_run = other.seed is None or (other.seed, other.head) == (path.seed, path.head)
                if same_run and all(
                    other.tokens.get(m) in (None, path.tokens.get(m)) for m in (PART, STEP)
                ):
                    planned.ids = file
                    used.add(file.name)
    return used


def attach_rules(
    plan: Plan,
    opened: Mapping[str, Candidate],
    counts: Mapping[RunFile, ItemCount],
    manifest: Manifest,
) -> None:
    """Decide how each kind of array is read. A file with no rule in the end leaves the plan."""
    kinds: dict[ArrayRule, dict[int, Members]] = defaultdict(lambda: defaultdict(list))
    known: dict[Hashable, ArrayRule] = {}
    for planned in plan.files:
        candidate, fields = opened.get(planned.file.name), planned.fields
        for key in candidate.keys if candidate else ():
            assert candidate
            axes, distances = len(candidate.shape(key)), holds_distances(candidate, key, manifest)
            name = fields.group, fields.site, key, axes, distances
            if name not in known:
                known[name] = manifest.rule_for(*name[:4]).filled(distances=distances or None)
            kinds[known[name]][axes].append((planned, key))
    rare = _rare_kinds(plan.files, kinds)
    neighbours = _neighbours(opened)
    for rule, by_axes in kinds.items():
        for members in by_axes.values():
            planned, key = members[0]
            try:
                if rule.read is False or rule in rare:
                    why = (
                        "most runs of its condition have no such array"
                        if rule in rare
                        else f"{MANIFEST} says not to read it"
                    )
                    for planned, key in members:
                        plan.ignore(
                            planned.file.name, f"'{key}' is left out, as {why}" if key else why
                        )
                    continue
                if rule.distances and array_names.SIMILARITIES.fullmatch(
                    f"{planned.fields.site} {key}"
                ):
                    raise InputError(
                        planned.file.name, f"'{key}' is named as similarities, not distances"
                    )
                first = first_of_kind(members)
                shapes = [opened[p.file.name].shape(k) for p, k in first]
                kind = ArrayKind(
                    rule, first, shapes, counts[planned.file], is_one_layer(planned, key)
                )
                decided = decide(kind)
            except InputError as error:
                plan.faults.append(error)
                continue
            if isinstance(decided, Question):
                plan.questions.append(decided)
            else:
                _apply(plan, decided, members, opened, neighbours)
    for planned in plan.files:  # Slices keep the order of their file.
        planned.rules = {
            key: planned.rules[key] for key in planned.file.arrays if key in planned.rules
        }
    plan.files = [p for p in plan.files if p.rules or p.file.contents.cells]


def _apply(
    plan: Plan,
    rule: ArrayRule,
    members: Members,
    opened: Mapping[str, Candidate],
    neighbours: Mapping[Hashable, list[Candidate]],
) -> None:
    for planned, key in members:
        beside = neighbours.get(_place(opened[planned.file.name]), []) if rule.pool else []
        try:
            mask = find_mask(planned, key, rule, [c.file for c in beside]) if rule.pool else None
        except InputError as error:
            plan.faults.append(error)
            continue
        planned.rules[key] = rule.filled(mask=kind_of(mask[0])) if mask else rule
        if mask:
            planned.masks[key] = mask[1]


def _place(candidate: Candidate) -> Hashable:
    return candidate.run, candidate.file.name.rpartition("/")[0]


def _neighbours(opened: Mapping[str, Candidate]) -> dict[Hashable, list[Candidate]]:
    """List the files without states in each run's folders, as one of them may hold a mask."""
    by_place = defaultdict(list)
    for candidate in opened.values():
        if not candidate.keys:
            by_place[_place(candidate)].append(candidate)
    return by_place


def _rare_kinds(
    files: Sequence[PlannedFile], kinds: Mapping[ArrayRule, Mapping[int, Members]]
) -> set[ArrayRule]:
    """Find the kinds of array that most runs of every condition lack, and no run depends on."""
    seeds = defaultdict(set)
    for planned in files:
        seeds[planned.fields.group, planned.fields.condition].add(planned.fields.seed)
    having: dict[ArrayRule, dict[tuple[str, str], set[int | None]]] = {}
    for rule, by_axes in kinds.items():
        having[rule] = defaultdict(set)
        for planned, _ in (member for members in by_axes.values() for member in members):
            having[rule][planned.fields.group, planned.fields.condition].add(planned.fields.seed)
    usual = {
        rule
        for rule in kinds
        if any(2 * len(held) > len(seeds[c]) for c, held in having[rule].items())
    }
    covered = {(c, seed) for rule in usual for c, held in having[rule].items() for seed in held}
    covered |= {
        ((p.fields.group, p.fields.condition), p.fields.seed)
        for p in files
        if p.file.contents.cells
    }
    return {
        rule
        for rule in kinds.keys() - usual
        if not rule.read
        and all((c, seed) in covered for c, held in having[rule].items() for seed in held)
    }
