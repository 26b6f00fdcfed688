"""From a folder to a `Study`. Only the files' tables of contents are read."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import TypeVar

from analysis.errors import InputError
from analysis.files import Roots, regular_file, walk
from analysis.study import naming
from analysis.study.formats import FORMATS, is_run_file, open_run_file
from analysis.study.grouping import Entry, build_group
from analysis.study.items import ITEMS, read_items
from analysis.study.limits import MAX_FILES, check_count
from analysis.study.manifest import MANIFEST, Manifest, read_manifest
from analysis.study.model import Study
from analysis.text import series

Parsed = TypeVar("Parsed")


def load_study(
    path: str | os.PathLike[str], *, control: str | None = None, within: Roots = None
) -> Study:
    """Open a folder of runs. Files that cannot be used are named in `Study.warnings`.

    `control` names the control of every group that has such a condition. With `within`, links
    that lead outside those folders are not followed.
    """
    folder = Path(os.path.abspath(path))
    if not os.path.isdir(folder):
        found = (
            "it is a file, not a folder" if os.path.exists(folder) else "there is no such folder"
        )
        raise InputError(path, found, "A study is a folder with one file per run.")
    roots = None if within is None else [root.resolve() for root in within]
    skipped: list[InputError] = []
    names = _file_names(folder, roots, skipped)

    def companion(wanted: str, read: Callable[[Path, str], Parsed]) -> Parsed | None:
        name = next((name for name in names if name.lower() == wanted), None)
        return None if name is None else read(regular_file(folder / name, name, roots), name)

    # A broken manifest stops the study: without it, the control or the axis could be wrong.
    manifest = companion(MANIFEST, read_manifest) or Manifest()
    try:
        items = companion(ITEMS, read_items)
    except InputError as error:
        items = None
        skipped.append(error)

    entries: dict[str, list[Entry]] = defaultdict(list)
    for name in filter(is_run_file, names):
        try:
            entry = _entry(folder, name, roots)
        except InputError as error:
            skipped.append(error)
            continue
        skipped.extend(entry.file.contents.skipped)
        for group in _groups_of(entry, manifest) or [folder.name]:
            entries[group].append(entry)
    if not entries:
        why = " ".join(map(str, skipped[:3])) or (
            f"A study is a folder of {series(FORMATS, joiner='or')} files, such as control-s0.npz."
        )
        raise InputError(folder.name, "it holds no run that can be read", why)

    conditions = {entry.condition for group in entries.values() for entry in group}
    if control is not None and control not in conditions:
        known = f"The conditions are {series(sorted(conditions), most=12)}."
        raise InputError(folder.name, f"there is no condition '{control}' to be the control", known)
    order = [name for name in dict.fromkeys([*manifest.groups, *entries]) if name in entries]
    groups = [build_group(name, entries[name], manifest, items, control) for name in order]
    inputs = (name for name in names if is_run_file(name) or name.lower() in (MANIFEST, ITEMS))
    paths = tuple(folder / name for name in inputs)
    return Study(folder.name, tuple(groups), manifest, items, paths, tuple(skipped))


def has_manifest(file_names: list[str]) -> bool:
    return any(name.lower() == MANIFEST for name in file_names)


def _file_names(top: Path, roots: Roots, skipped: list[InputError]) -> list[str]:
    """Relative names of the study's files. A folder with its own manifest is another study."""
    names: list[str] = []
    for folder, below, files in walk(top, roots, skipped):
        if folder != top and has_manifest(files):
            below.clear()
        else:
            prefix = folder.relative_to(top)
            names.extend((prefix / name).as_posix() for name in files)
    check_count(top.name, sum(map(is_run_file, names)), MAX_FILES, "run files")
    return names


def _entry(folder: Path, name: str, roots: Roots) -> Entry:
    file = open_run_file(folder / name, name, roots)
    contents = file.contents
    if not contents.cells:
        raise InputError(name, "it holds no states")
    if contents.item_ids and len(set(contents.item_ids)) < len(contents.item_ids):
        raise InputError(name, "its item ids are not distinct")
    if contents.condition is None or contents.seed is None:
        return Entry(file, *naming.condition_and_seed(name))
    return Entry(file, contents.condition, contents.seed)


def _groups_of(entry: Entry, manifest: Manifest) -> list[str]:
    """A run's group is its folder and the group it was saved with; else the manifest's say."""
    folders = PurePosixPath(entry.file.name).parent.parts
    parts = [part for part in folders if part != entry.condition]
    saved = entry.file.contents.group
    if saved and saved not in parts:
        parts.append(saved)
    if parts:
        return ["/".join(parts)]
    return [
        name
        for name, group in manifest.groups.items()
        if entry.condition in (group.control, *group.conditions)
        or (group.control is None and group.conditions and entry.condition == manifest.control)
    ]
