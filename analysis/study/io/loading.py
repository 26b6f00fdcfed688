"""A folder is planned and then loaded as a `Study`. States stay on disk until they are needed."""

from __future__ import annotations

import gc
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import xxhash

from ...conditions import is_usual_control
from ...errors import InputError, as_names, as_path, by_cause, one_of
from ...files import Roots, Stamp, regular_file, stamper, walk
from ...limits import MAX_FILES, check_count
from ...paths.tokens import mark_paths
from ...prose import counted, series
from ..items import Items
from .assembly import Piece, assemble, by_group, unnamed_depths
from .formats import FORMATS, format_of
from .grouping import build_group
from .inference.fixed_models import strays_among
from .inference.planning import Planner, report_seedless
from .inference.states import TABLES
from .items import ITEMS, read_items
from .manifest import MANIFEST, Manifest, read_manifest
from .plan import Answer, Plan, Question, UnansweredError
from .run_file import RunFile, open_run_file
from .stored_study import StoredStudy

Parsed = TypeVar("Parsed")
Controls = str | Sequence[str] | Mapping[str, str] | None


def load_study(
    path: str | os.PathLike[str], *, control: Controls = None, within: Roots = None
) -> StoredStudy:
    """Open a folder of runs. States stay on disk until they are needed.

    Parameters
    ----------
    path : path
        A folder of files such as `control-s0.npz`, with an optional study.toml and items.csv.
    control : str, list of str or dict, optional
        The control of every group that has such a condition. Of several names, a group takes the
        first that it has. `{group: name}` gives each group its own.
    within : list of paths, optional
        Links that lead outside these folders are not followed.

    Returns
    -------
    Study
        Its `warnings` name the files that could not be used.

    Raises
    ------
    InputError
        If there is no such folder, no run in it can be read, or its study.toml is broken. Also if
        the files can be read in more than one way: the message then gives the lines for each.

    Examples
    --------
    >>> study = load_study("samples/colour-anchoring")
    >>> [group.name for group in study.groups]
    ['short', 'long']
    """
    study = open_study(path, control=control, within=within)
    if study.plan.questions:
        raise UnansweredError(tuple(study.plan.questions))
    return study


def control_choice(group: str, condition: str = "") -> str:
    """Name the choice of a group's control, as a URL holds it."""
    return f"control:{group}:{condition}"


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Pause the cycle collector, whose passes over a large, growing index double its time."""
    if running := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


@_without_collecting()
def open_study(
    path: str | os.PathLike[str],
    *,
    control: Controls = None,
    choices: Collection[str] = (),
    within: Roots = None,
) -> StoredStudy:
    """Load what can be read of a folder, which has no group at all if questions touch everything.

    `choices` answer questions and choose groups' controls. Stale ones are passed over.
    """
    folder = Path(os.path.abspath(as_path("path", path)))
    if not os.path.isdir(folder):
        problem = (
            "it is a file, not a folder" if os.path.exists(folder) else "there is no such folder"
        )
        raise InputError(path, problem, "A study is a folder with one file per run.")
    by_name = dict(control) if isinstance(control, Mapping) else {}
    chosen = [] if control is None else as_names("control", by_name.values() or control)
    roots = None if within is None else [root.resolve() for root in within]
    listing = Plan()
    names = _file_names(folder, roots, listing.faults, listing.ignored)

    stamps: dict[str, Stamp] = {}

    def companion(wanted: str, read: Callable[[Path, str], Parsed]) -> Parsed | None:
        name = next((name for name in names if name.lower() == wanted), None)
        if name is None:
            return None
        stamps[name] = Stamp.of(regular_file(folder / name, name, roots))
        return read(stamps[name].path, name)

    # A broken manifest stops the study: without it, the control or the axis could be wrong.
    manifest = companion(MANIFEST, read_manifest) or Manifest()
    try:
        items = companion(ITEMS, read_items)
    except InputError as error:
        items = None
        listing.faults.append(error)
    readable = []
    for name in names:
        if name.lower() in (MANIFEST, ITEMS):
            continue
        if format_of(name):
            readable.append(name)
        else:
            listing.ignore(name, "it is not in a format that holds states")

    open_file, asked = cache(partial(open_run_file, stamper(folder, roots))), list[Question]()
    while True:
        plan, pieces = _plan(readable, folder.name, manifest, items, chosen, open_file)
        fresh = [question for question in plan.questions if question not in asked]
        asked += fresh
        answers = [a for q in fresh for a in q.answers if q.choice(a) in choices]
        if not answers:
            break
        for answer in answers:
            manifest = manifest.with_lines(answer.lines)
    plan.faults[:0], plan.ignored[:0] = listing.faults, listing.ignored

    groups, file_names = [], {}
    for name in _in_order(pieces, manifest):
        conditions = {piece.fields.condition for piece in pieces[name]}
        picked = [c for c in conditions if control_choice(name, c) in choices]
        picked += ([by_name[name]] if name in by_name else []) if by_name else chosen
        group, file_names[name] = build_group(name, pieces[name], manifest, items, picked)
        groups += [group] if group.conditions else []
    if not groups and not plan.questions:
        raise InputError(
            folder.name, "it holds no run that can be read", _advice(plan.faults, plan.ignored)
        )
    if not plan.questions:
        _check_controls(
            folder.name, {g.name: [c.name for c in g.conditions] for g in groups}, chosen, by_name
        )

    used = {name for runs in file_names.values() for files in runs.values() for name in files}
    unused = {error.source for error in plan.ignored} - used
    failed = filter(
        format_of, [*(e.source for e in plan.faults), *(q.source for q in plan.questions)]
    )
    return StoredStudy(
        folder.name,
        manifest.title or folder.name,
        tuple(groups),
        items,
        description=manifest.description,
        references=manifest.references,
        concept=manifest.concept.column,
        axis=manifest.concept.axis,
        hypothesis=manifest.hypothesis,
        warnings=tuple(by_cause(plan.faults)),
        unread=tuple(name for name in failed if name not in used and name.lower() != ITEMS),
        manifest=manifest,
        plan=plan,
        questions=tuple(asked),
        folder=folder,
        inputs=tuple(name for name in names if name not in unused or could_be_run(name)),
        file_names=file_names,
        stamps=stamps | {planned.file.name: planned.file.stamp for planned in plan.files},
    )


def folder_version(folder: Path, roots: Roots) -> str | None:
    """Return a name that changes with anything that `open_study` reads, without reading it.

    The result is None if a further change might not show, as just after a write.
    """
    faults, ignored, stamp_of = list[InputError](), list[InputError](), stamper(folder, roots)
    seen: list[object] = []
    for name in _file_names(folder, roots, faults, ignored):
        seen.append(name)
        if format_of(name) or name.lower() in (MANIFEST, ITEMS):
            with suppress(InputError, OSError):  # The lack of a stamp is a version too.
                seen.append(stamp := stamp_of(name))
                if not stamp.settled:
                    return None
    return xxhash.xxh3_128_hexdigest(repr([*seen, *map(str, faults + ignored)]).encode())


def has_manifest(file_names: list[str]) -> bool:
    """Tell whether a folder's files include a study.toml."""
    return any(name.lower() == MANIFEST for name in file_names)


def could_be_run(name: str) -> bool:
    """Tell whether a file may hold states. Text counts only with a seed in its path."""
    if name.lower().endswith((*TABLES, ".txt")):
        return format_of(name) is not None and mark_paths([name], ())[0].seed is not None
    return format_of(name) is not None


def _plan(
    names: list[str],
    study: str,
    manifest: Manifest,
    items: Items | None,
    chosen: Collection[str],
    open_file: Callable[[str], RunFile],
) -> tuple[Plan, dict[str, list[Piece]]]:
    """Make the plan, and check what only its assembled cells can show."""
    controls = {*chosen, manifest.control, *(group.control for group in manifest.groups.values())}

    def is_control(name: str) -> bool:
        return name in controls or is_usual_control(name)

    listed = None if items is None else len(items.table)
    plan = Planner(manifest, open_file, listed, is_control).plan(names, study)
    groups = by_group(assemble(plan.files, plan.faults), study, manifest)
    for name, pieces in groups.items():
        if strays := strays_among(pieces, {*controls, *manifest.conditions}):
            groups[name] = [piece for piece in pieces if piece not in strays]
            for planned in (planned for piece in strays for planned in piece.files):
                plan.files = [other for other in plan.files if other is not planned]
                report_seedless(plan, planned.file.name)
        paired = (
            manifest.files.pair
            or manifest.slices
            or (name in manifest.groups and manifest.groups[name].pair)
        )
        if not paired and (question := _pairing_question(name, groups[name])):
            plan.questions.append(question)
            groups[name] = []
    return plan, {name: pieces for name, pieces in groups.items() if pieces}


def _pairing_question(group: str, pieces: list[Piece]) -> Question | None:
    """Ask how to pair stacks of different depth, whose slices have only numbers."""
    depths: dict[str, dict[int, str]] = defaultdict(dict)
    for (condition, site), depth in unnamed_depths(pieces).items():
        depths[site].setdefault(depth, condition)
    for site, conditions in depths.items():
        if len(conditions) > 1:
            few, many = min(conditions), max(conditions)
            piece = next(p for p in pieces if p.fields.condition == conditions[few])
            shape = next((s.shape for cell, s in piece.cells.items() if cell.site == site), None)
            ways = {
                "first": f"From the first: its layers 0 to {few - 1} meet 0 to {few - 1}",
                "last": f"From the last: its layers 0 to {few - 1} meet {many - few} to {many - 1}",
                "depth": f"By relative depth: its first and last layers meet 0 and {many - 1}",
            }
            answers = tuple(
                Answer(way, words, {"groups": {group: {"pair": way}}}, few, *(shape or (0, 0)))
                for way, words in ways.items()
            )
            problem = (
                f"{conditions[few]} has {counted(few, 'unnamed layer')} and {conditions[many]} "
                f"has {many}, which can be paired in more than one way"
            )
            return Question(f"pair:{group}", piece.name, problem, answers)
    return None


def _in_order(groups: Mapping[str, list[Piece]], manifest: Manifest) -> list[str]:
    """List the manifest's groups first, and a group with nothing to compare last."""
    names = [name for name in dict.fromkeys([*manifest.groups, *groups]) if name in groups]
    return sorted(names, key=lambda name: len({p.fields.condition for p in groups[name]}) < 2)


def _check_controls(
    study: str, groups: Mapping[str, list[str]], chosen: Sequence[str], by_group: Mapping[str, str]
) -> None:
    conditions = sorted({name for names in groups.values() for name in names})
    for name in chosen:
        if name not in conditions:
            known = f"The conditions are {series(conditions, most=12)}."
            raise InputError(study, f"there is no condition '{name}' to be the control", known)
    for group, name in by_group.items():
        one_of(groups[one_of(groups, group, "group")], name, "condition")


def _file_names(
    top: Path, roots: Roots, faults: list[InputError], ignored: list[InputError]
) -> list[str]:
    """List a study's files by relative name. A folder with its own manifest is another study."""
    names: list[str] = []
    for folder, below, files in walk(top, roots, faults):
        prefix = "" if folder == top else f"{folder.relative_to(top).as_posix()}/"
        if prefix and has_manifest(files):
            below.clear()
            ignored.append(
                InputError(prefix, f"it has its own {MANIFEST}, and so is another study")
            )
        else:
            names.extend(prefix + name for name in files)
    check_count(
        top.name, sum(format_of(name) is not None for name in names), MAX_FILES, "run files"
    )
    return names


def _advice(faults: list[InputError], ignored: list[InputError]) -> str:
    telling = faults or [
        error for error in ignored if format_of(error.source) or error.source.endswith("/")
    ]
    formats = series(FORMATS, most=12, joiner="or")
    kinds = {error.problem: error for error in reversed(telling)}
    return (
        " ".join(map(str, list(kinds.values())[::-1][:3]))
        or f"Runs are {formats} files, such as control-s0.npz."
    )
