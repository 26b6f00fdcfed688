"""A plan settles which arrays are states, which run each file is, and how each is read."""

from __future__ import annotations

import filecmp
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from ....errors import InputError
from ....names import file_kind, kind_of
from ....paths.patterns import PathFields, compile_pattern
from ....paths.runs import NamedRun, group_names, name_runs, settle_stamps
from ....paths.tokens import (
    ITEM,
    PART,
    SLICE,
    STEP,
    MarkedPath,
    is_between_epochs,
    mark_cells,
    mark_runs,
)
from ....progress import tracked
from ....prose import series
from .. import array_names
from ..formats.contents import PICKLED
from ..formats.plain_text import NAMES_FILE
from ..manifest import MANIFEST, Manifest
from ..plan import Plan, PlannedFile, Question
from ..run_file import RunFile
from .fixed_models import name_seedless
from .numbering import Numbering
from .rules import attach_ids, attach_rules
from .states import TABLES, TEXT_OR_PICKLE, Candidate, ItemCount, find_states, is_log, is_real

Identity = tuple[tuple[str, ...], Hashable, str]
_SELF_DESCRIBING = (".h5", ".hdf5")
_FEWEST_ITEM_FILES = 8
NO_SEED = "its path gives no condition and seed"
NO_SEED_FIX = (
    f"Name it like control-s0.npz, or give a pattern under [files] in {MANIFEST}. A file with no "
    "seed is a fixed model only if it has the same cells and shapes as the runs."
)


class Planner:
    """A planner holds what the steps share. `open_file` indexes a file by its name.

    `listed_items` is the number of rows in items.csv, and `is_control` knows the control's names.
    """

    def __init__(
        self,
        manifest: Manifest,
        open_file: Callable[[str], RunFile],
        listed_items: int | None,
        is_control: Callable[[str], bool],
    ) -> None:
        self._manifest, self._open = manifest, open_file
        self._listed_items, self._is_control = listed_items, is_control
        self._plan = Plan()
        self._paths: dict[str, MarkedPath] = {}
        self._stated: dict[str, PathFields] = {}
        self._counts: dict[RunFile, ItemCount] = {}
        self._opened: dict[str, Candidate] = {}

    def plan(self, names: Sequence[str], study: str) -> Plan:
        """Plan those files of a folder named `study` whose formats may hold states."""
        names = [name for name in names if self._apply_path_rules(name)]
        names = self._mark(names)
        seeded = [n for n in names if n in self._stated or self._paths[n].seed is not None]
        seedless = [n for n in names if n not in self._stated and self._paths[n].seed is None]
        saved = self._saved_runs([n for n in seedless if n.lower().endswith(_SELF_DESCRIBING)])
        saved_names = {file.name for file in saved}
        seedless = [name for name in seedless if name not in saved_names]

        candidates = self._find_states(seeded, saved)
        saved += [c.file for c in self._opened.values() if c.file.contents.cells]
        # Files that the manifest names are still evidence for how the others are named.
        paths = [self._paths[c.file.name] for c in candidates if not self._manifest.files.pattern]
        inferred = [path for path in paths if path.seed is not None]
        runs = self._without_copies(name_runs(inferred, self._is_control))
        declared = _without_job_folders({file: self._declared(file) for file in saved})
        layouts = [*runs, *(NamedRun(self._paths[f.name], at, "") for f, at in declared.items())]
        if layouts or not candidates:
            fixed = self._fixed_models(
                seedless, layouts, tables=any(c.is_table for c in candidates)
            )
            runs += fixed
            seedless = sorted(set(seedless) - {run.path.name for run in fixed})
        self._list_files(runs, declared, [c for c in candidates if c.pinned], study)
        used = attach_ids(self._plan.files, self._id_files(seedless), self._paths)
        for name in seedless:
            if name not in used:
                report_seedless(self._plan, name)
        attach_rules(self._plan, self._opened, self._counts, self._manifest)
        return self._plan

    def _apply_path_rules(self, name: str) -> bool:
        """Read a path by the manifest, and tell whether the file is still to be looked at."""
        files = self._manifest.files
        if any(compile_pattern(pattern).fullmatch(name) for pattern in files.ignore):
            self._plan.ignore(name, f"{MANIFEST} says to ignore it")
            return False
        if fields := next(
            filter(None, (rule.read(name) for rule in self._manifest.path_rules)), None
        ):
            self._stated[name] = fields
        elif files.pattern:
            self._plan.ignore(name, f"it does not match the pattern in {MANIFEST}")
        return bool(fields) or not files.pattern

    def _mark(self, names: Sequence[str]) -> list[str]:
        """Mark the paths' numbered parts, and name the files that no question holds back."""
        paths = mark_runs(names, self._item_files(names))
        if not self._manifest.files.pattern:
            numbering = Numbering(
                self._manifest.numbers,
                self._open,
                self._stated,
                self._listed_items,
                self._is_control,
            )
            paths = numbering.settle(paths)
            self._plan.questions += numbering.questions
        between = {p for p in paths if is_between_epochs(p) and p.name not in self._stated}
        for name in sorted(path.name for path in between):
            problem = "its epoch is not a whole number, as a checkpoint must be"
            self._plan.faults.append(InputError(name, problem, "Name it by its step."))
        paths = [path for path in paths if path not in between]
        mark_cells(paths)
        settle_stamps(paths)
        self._paths = {path.name: path for path in paths}
        return list(self._paths)

    def _item_files(self, names: Sequence[str]) -> set[str]:
        """Find folders with a file per item, by the shapes in one of the files."""
        folders = defaultdict(list)
        for name in names:
            folders[name.rpartition("/")[0], name.rpartition(".")[2]].append(name)
        found: set[str] = set()
        for (folder, _), held in folders.items():
            with suppress(InputError):
                if (
                    folder
                    and len(held) >= _FEWEST_ITEM_FILES
                    and all(_is_one_item(self._open(n)) for n in (held[0], held[-1]))
                ):
                    found.update(name for name in held if not _names_items(name))
        return found

    def _saved_runs(self, names: Sequence[str]) -> list[RunFile]:
        files = []
        for name in names:
            with suppress(InputError):
                if (file := self._open(name)).contents.cells:
                    files.append(file)
        return files

    def _identities(self, names: Sequence[str]) -> dict[str, Identity]:
        """Give each file's folders, its run and its tail, as far as they are known yet.

        A file that lies beside one which the manifest names is judged as part of that run.
        """
        paths, identities = self._paths, dict[str, Identity]()
        by_pattern = self._manifest.files.pattern
        beside = {(paths[name].head, paths[name].seed): f for name, f in self._stated.items()}
        for name in names:
            path, stated = paths[name], self._stated.get(name)
            if fields := stated or beside.get((path.head, path.seed)):
                tail = stated.site if stated and (by_pattern or path.seed is None) else path.tail
                identities[name] = (fields.group,), fields[:3], tail
            else:
                identities[name] = path.head[:-1], (path.head, path.seed), path.tail
        return identities

    def _candidate(self, name: str, identity: Identity) -> Candidate:
        tokens, fields = self._paths[name].tokens, self._stated.get(name)
        step, layer = (tokens[mark].value if mark in tokens else None for mark in (STEP, SLICE))
        candidate = Candidate(
            self._open(name), *identity, (step, layer), PART in tokens, ITEM in tokens
        )
        if fields:
            candidate.cell, candidate.pinned = (fields.checkpoint, fields.slice), True
            candidate.part, candidate.one_item = fields.part is not None, fields.item is not None
        candidate.is_table = name.lower().endswith(TABLES)
        candidate.is_log = candidate.is_table and not fields and is_log(candidate.file)
        self._opened[name] = candidate
        return candidate

    def _open_seeded(self, names: Sequence[str]) -> dict[tuple[str, ...], list[Candidate]]:
        """Open files, folder by folder. A table is opened only if its run has no binary states."""
        identities = self._identities(names)
        unlikely = {
            name
            for name, (_, _, tail) in identities.items()
            if name.lower().endswith(TEXT_OR_PICKLE) or array_names.NOT_STATES.fullmatch(tail)
        }
        by_folder, with_binary, unopened = defaultdict(list), set(), {}
        for name in tracked(sorted(names, key=unlikely.__contains__), "Opening files"):
            folders, run, tail = identities[name]
            if name in unlikely and run in with_binary and name not in self._stated:
                is_evidence = array_names.LABELS.fullmatch(tail) or "mask" in tail
                if not (is_evidence or _names_items(name)):
                    why = "it lies beside its run's states, and is a table or named as no states"
                    self._leave_out(name, why)
                    continue
            try:
                candidate = self._candidate(name, identities[name])
            except InputError as error:
                unopened[name] = error
                holds_states = True  # No log may stand in for a broken file.
            else:
                by_folder[folders].append(candidate)
                holds_states = bool(candidate.file.contents.cells) or any(
                    len(array.shape) > 1 and is_real(array)
                    for array in candidate.file.arrays.values()
                )
            if holds_states and name not in unlikely:
                with_binary.add(run)
        self._report_unopened(unopened, identities)
        return by_folder

    def _report_unopened(
        self, errors: dict[str, InputError], identities: dict[str, Identity]
    ) -> None:
        """Report files that would not open. Weights beside the states are no loss to a study.

        They need PyTorch, and are often whole pickled models. If any file of that name did open,
        the others may be damaged states.
        """
        runs = {candidate.run for candidate in self._opened.values() if not candidate.is_table}
        opened = set(map(file_kind, self._opened))
        for name, error in errors.items():
            is_weights = array_names.WEIGHTS_FILE.fullmatch(kind := file_kind(name))
            is_spare = identities[name][1] in runs and kind not in opened
            if is_weights and is_spare and name not in self._stated:
                self._leave_out(name, f"it is named as a model's weights, and {error.problem}")
            else:
                self._plan.faults.append(error)

    def _find_states(self, names: Sequence[str], saved: Sequence[RunFile]) -> list[Candidate]:
        """Open the seeded files, and return those that hold states, but for Seedband's own."""
        by_folder = self._open_seeded(names)
        own = [c for c in self._opened.values() if c.file.contents.cells]
        saved, saved_runs = [*saved, *(c.file for c in own)], {c.run for c in own}
        binary_counts = set(_saved_count(saved[0]) if saved else ())
        listed = self._listed_items or next(iter(binary_counts), None)
        # Folders of tables come last, to be held against the binary states' number of items.
        for folders in sorted(by_folder, key=lambda f: all(c.is_table for c in by_folder[f])):
            candidates = by_folder[folders]
            count = find_states(candidates, self._manifest, listed, "/".join(folders))
            if isinstance(count, Question):
                self._plan.questions.append(count)
                continue
            if count and not saved and any(c.keys and not c.is_table for c in candidates):
                binary_counts.add(count.items)
            for candidate in candidates:
                doubtful = not candidate.pinned and (
                    candidate.is_table or candidate.run in saved_runs
                )
                allowed = {*binary_counts, *self._manifest.files.items}
                self._counts[candidate.file] = count or ItemCount(0)
                if doubtful and candidate.keys and binary_counts and not _fits(candidate, allowed):
                    candidate.keys.clear()
                    why = f"it does not have the {min(binary_counts):,} items of the other states"
                    self._leave_out(candidate.file.name, why)
                else:
                    self._report(candidate, count)
        return [candidate for candidate in self._opened.values() if candidate.keys]

    def _report(self, candidate: Candidate, count: ItemCount | None) -> None:
        """List whatever of a file is left out, and why."""
        plan, file = self._plan, candidate.file
        for key, why in file.contents.skipped.items():
            error = InputError(file.name, f"'{key}' is skipped, as {why}" if key else why)
            (plan.ignored if why == PICKLED and key else plan.faults).append(error)
        if candidate.keys:
            others = [
                key
                for key, array in file.arrays.items()
                if array.shape and key not in candidate.keys
            ]
            for key in (*file.contents.ignored, *others):
                hint = "; to see classes, list them in items.csv"
                hint *= bool(array_names.LABELS.fullmatch(key)) and not self._listed_items
                plan.ignore(file.name, f"'{key}' is not read as states{hint}")
        elif candidate.is_log:
            self._leave_out(file.name, "it is a training log, with a row for each step or epoch")
        elif file.arrays and not file.contents.cells:
            items = f"{count.items:,} items" if count else "items"
            why = f"it holds no array of {items} × width, other than weights, labels or tokens"
            masks = any(array.dtype.kind in "biu" for array in file.arrays.values())
            (plan.ignore if masks or file.item_ids else self._leave_out)(file.name, why)

    def _leave_out(self, name: str, why: str) -> None:
        self._plan.ignore(name, why)
        self._plan.strays[name] = self._paths[name].pattern()

    def _without_copies(self, runs: list[NamedRun]) -> list[NamedRun]:
        """Leave out a file such as `control-s0 (1)`: one seed's second file, under an odd name."""
        seeds, plain = defaultdict(set), {}
        for run in runs:
            seeds[run.folders, run.condition].add(run.path.seed)
            if not run.extra:
                plain[run.path.head, run.path.seed, run.rest] = run
        kept = []
        for run in runs:
            twin = plain.get((run.path.head, run.path.seed, run.rest)) if run.extra else None
            if (
                twin
                and run.path.name not in self._stated
                and len(seeds[run.folders, run.condition]) == 1
            ):
                first, second = (self._opened[r.path.name].file for r in (twin, run))
                if filecmp.cmp(first.stamp.path, second.stamp.path, shallow=False):
                    self._plan.ignore(
                        second.name, "it is an identical copy of another file of its run"
                    )
                    continue
                if len(seeds[twin.folders, twin.condition]) > 1:
                    problem = f"only seed {run.path.seed} has such a file, beside {first.name}"
                    self._plan.faults.append(InputError(second.name, problem, "It is left out."))
                    continue
            kept.append(run)
        return kept

    def _declared(self, file: RunFile) -> tuple[str, ...]:
        """Return the folders of a saved run's group, from its path and from its own attributes."""
        contents, path = file.contents, self._paths[file.name]
        folders = PurePosixPath(file.name).parent.parts
        if path.seed == contents.seed is not None and path.head:
            *above, last = path.head
            # In `exp/seed0.h5` the folder only looks like the condition.
            folders = (*above, *[last] * (last in folders))
        parts = [part for part in folders if part != contents.condition]
        return (*parts, *[contents.group] * bool(contents.group and contents.group not in parts))

    def _fixed_models(
        self, names: Sequence[str], layouts: Sequence[NamedRun], *, tables: bool
    ) -> list[NamedRun]:
        """Find seedless files that are laid out like runs and hold states."""
        paths = [self._paths[n] for n in names if tables or not n.lower().endswith(TABLES)]
        paths = [path for path in paths if not _names_items(path.name)]
        by_folder = defaultdict(list)
        for run in name_seedless(paths, layouts):
            with suppress(InputError):
                identity = run.folders, (run.folders, run.condition), run.rest
                by_folder[run.folders].append((run, self._candidate(run.path.name, identity)))
        fixed = []
        usual = Counter(self._counts.values()).most_common(1)
        for folders, held in by_folder.items():
            listed = self._listed_items or (usual[0][0].items if usual else None)
            count = find_states([c for _, c in held], self._manifest, listed, "/".join(folders))
            if isinstance(count, Question) and not layouts:
                self._plan.questions.append(count)
            for run, candidate in held:
                if candidate.keys and isinstance(count, ItemCount):
                    self._counts[candidate.file] = usual[0][0] if usual else count
                    fixed.append(run)
        return fixed

    def _id_files(self, seedless: Sequence[str]) -> list[RunFile]:
        files = [c.file for c in self._opened.values() if c.file.item_ids and not c.file.arrays]
        for name in seedless:
            if _names_items(name):
                with suppress(InputError):
                    files.append(self._open(name))
        return [file for file in files if file.item_ids and not file.contents.cells]

    def _list_files(
        self,
        runs: Sequence[NamedRun],
        declared: dict[RunFile, tuple[str, ...]],
        pinned: Sequence[Candidate],
        study: str,
    ) -> None:
        """Give each file its fields. Its name is its site only where a run has several kinds."""
        groups = group_names({*(run.folders for run in runs), *declared.values()})
        rests: dict[Hashable, set[str]] = defaultdict(set)
        for run in runs:
            rests[run.folders, run.condition, run.path.seed, run.path.tokens.get(STEP)].add(
                run.rest
            )
        several = any(len(names) > 1 for names in rests.values())
        kinds = dict.fromkeys(kind_of(run.rest) for run in runs if run.rest)
        if len(kinds) > 1 and not several:
            problem = f"runs' files are named {series(kinds, most=3)}, and are compared as one site"
            fix = "Check that they hold the same items and layer."
            self._plan.faults.append(InputError(study, problem, fix))
        files = self._plan.files
        for run in (run for run in runs if run.path.name not in self._stated):
            fields = run.fields(groups[run.folders], run.rest * several)
            pattern = run.path.pattern() if run.path.has_pattern else None
            named = fields._replace(condition=fields.condition or study)
            files.append(PlannedFile(self._opened[run.path.name].file, named, pattern))
        files += [PlannedFile(c.file, self._stated[c.file.name]) for c in pinned]
        for file, folders in declared.items():
            fields = PathFields(str(file.contents.condition), file.contents.seed, groups[folders])
            files.append(PlannedFile(file, fields))


def _without_job_folders(
    declared: dict[RunFile, tuple[str, ...]],
) -> dict[RunFile, tuple[str, ...]]:
    """Drop the last folder of saved runs if each holds a single run, and so is no group."""
    runs = {(folders, f.contents.condition, f.contents.seed) for f, folders in declared.items()}
    single = len(runs) == len(set(declared.values())) == len({run[1:] for run in runs}) > 1
    if not single or any(file.contents.group for file in declared):
        return declared
    return _without_job_folders({file: folders[:-1] for file, folders in declared.items()})


def report_seedless(plan: Plan, name: str) -> None:
    """List a file that is no run. Text is written for many reasons, and so gets no warning."""
    text = name.lower().endswith((*TEXT_OR_PICKLE, ".txt"))
    (plan.ignored if text else plan.faults).append(InputError(name, NO_SEED, NO_SEED_FIX))


def _names_items(name: str) -> bool:
    last = name.rpartition("/")[2].lower()
    return bool(array_names.IDS_FILE.fullmatch(name) or NAMES_FILE.fullmatch(last))


def _is_one_item(file: RunFile) -> bool:
    shapes = [array.shape for array in file.arrays.values() if array.shape and is_real(array)]
    named = re.search(r"(?:seed|[-_]s)[-_]?[0-9]", file.name.rpartition("/")[2])
    return bool(shapes) and not named and all(len(s) == 1 or s[0] == 1 for s in shapes)


def _saved_count(file: RunFile) -> list[int]:
    """Return a saved run's number of items, if it can be read."""
    with suppress(InputError):
        locate = next(iter(file.contents.cells.values()))
        return [
            len(file.item_ids or ()) or file.remember("items", lambda: file.read(locate).shape[0])
        ]
    return []


def _fits(candidate: Candidate, counts: set[int]) -> bool:
    return any(not counts.isdisjoint(candidate.shape(key)[:-1]) for key in candidate.keys)
