"""The catalog knows what lies in the served folders, and is the only way from a URL to a file."""

from __future__ import annotations

import os
import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cachetools import LRUCache, cached

from analysis import Export, InputError
from analysis.compare.io.reader import peek_run_id
from analysis.compare.io.siblings import is_json_file, likely_seeds
from analysis.compare.logs.finding import Log, group_logs, logs_in, name_chart_runs, peek_log
from analysis.compare.logs.formats import may_be_log
from analysis.compare.logs.loading import load_side, read_file, read_runs
from analysis.files import Stamp, is_inside, reading, regular_file, walk
from analysis.study.io.loading import could_be_run, has_manifest
from analysis.study.io.stored_study import StoredStudy
from dashboard.recent import RecentStudies
from dashboard.uploads import FOLDER, PREFIX, Uploads, label_of

REMEMBERED_BYTES = 1024 * 2**20
_SEEDS = re.compile(r"(.+)/\*([0-9]{0,18})")
_DEEPEST_CONDITION = 8
_WHERE_LISTED = "Home lists everything that is served."


def bundled(name: str) -> Path:
    """Return the path of `assets` or `samples`.

    They are inside the package once it is installed, and beside it in a checkout.
    """
    inside = Path(__file__).resolve().parent / name
    return inside if inside.is_dir() else inside.parent.parent / name


def _load(stamp: Stamp, name: str, known_as: str) -> list[Export]:
    return read_file(stamp.path, name, known_as)


def _bytes_held(runs: list[Export]) -> int:
    points = sum(len(metric.steps) for run in runs for metric in run.metrics.values())
    return max(sum(run.size for run in runs), 16 * points) + 2**16


# Parsing is most of a long run's cost, so recent ones are kept until their file changes.
_remembered = cached(
    LRUCache(REMEMBERED_BYTES, getsizeof=_bytes_held),
    condition=threading.Condition(),
)(_load)


def _read(path: Path, name: str, known_as: str | None = None) -> list[Export]:
    with reading(name, "a log or an export"):
        stamp = Stamp.of(path.resolve())
    return (_remembered if stamp.settled else _load)(stamp, name, known_as or str(path))


class LoggedRun(NamedTuple):
    """`condition` is the name that stands for the run and its fellow seeds."""

    title: str
    condition: str


class ServedLogs(NamedTuple):
    """`conditions` maps each name that stands for a condition's seeds to their number.

    `runs` maps the name of each single run, which may have several files, to what it is.
    """

    conditions: dict[str, int]
    runs: dict[str, LoggedRun]


class Catalog:
    """A catalog opens the served studies, exports and logs by name.

    A name is a path relative to a served folder, or a served folder's own name. The logs of a
    condition are named `<served folder>/<condition>/*`, and seed 3's `…/<condition>/*3`.
    """

    def __init__(
        self, paths: Sequence[str | os.PathLike[str]], uploads: Uploads | None = None
    ) -> None:
        self.served: dict[str, Path] = {}
        for path in paths:
            if not os.path.exists(path):
                raise InputError(path, "there is no such folder or file")
            root = Path(path).resolve()
            if root not in self.served.values():
                name = root.name.lstrip(".") or "root"
                self.served[f"{name}~{len(self.served) + 1}" if name in self.served else name] = (
                    root
                )
        self.roots = list(self.served.values())
        self.recent = RecentStudies(self.roots)
        self._uploads = uploads

    def locate(self, name: str) -> Path:
        """Return the path that a name leads to.

        Every miss gets the same message, so that it tells nothing of files elsewhere.
        """
        parts = PurePosixPath(name).parts
        if parts and "\0" not in name and not any(part.startswith((".", "/")) for part in parts):
            by_folder_name = (
                [self.served[parts[0]].joinpath(*parts[1:])] if parts[0] in self.served else []
            )
            for path in (*by_folder_name, *(root.joinpath(*parts) for root in self.roots)):
                if is_inside(Path(os.path.realpath(path)), self.roots) and os.path.exists(path):
                    return path
        raise InputError(name, "it is not in the served folders", _WHERE_LISTED)

    def study(
        self, name: str, control: Sequence[str] = (), choices: Sequence[str] = ()
    ) -> StoredStudy:
        """Open what can be read of a study, given a link's `control` and `choices`."""
        path = self.locate(name)
        if not path.is_dir():
            raise InputError(name, "it is a file", "A study is a folder with one file per run.")
        return self.recent.study(path, control, choices)

    def study_names(self) -> list[str]:
        """Return the names of folders with a manifest, and of served folders with other runs."""
        names: dict[Path, str] = {}
        for served, folder, files in self._folders():
            root = self.served[served]
            if has_manifest(files):
                names.setdefault(folder, self._name(served, folder))
            elif not any(owner in names for owner in (folder, *folder.parents)):
                prefix = folder.relative_to(root)
                possible = (name for name in files if could_be_run((prefix / name).as_posix()))
                if not all(self._peek(folder / name) for name in possible):
                    names[root] = served
        return list(names.values())

    def export(self, name: str) -> Export:
        """Return the one run, an export or a log, that a name stands for."""
        first, *others = self.runs(name)
        if others:
            raise InputError(label_of(name), f"it stands for {1 + len(others)} runs, and not one")
        return first

    def runs(self, name: str) -> list[Export]:
        """Return the runs that a name stands for: a file's, a folder's or a condition's."""
        label = label_of(name)
        if self._uploads and name.startswith(PREFIX):
            if (path := self._uploads.locate(name)).suffix == FOLDER:
                return self._uploads.folder_runs(name, _read)
            return load_side(path, name=label, read=partial(_read, known_as=label))
        if match := _SEEDS.fullmatch(name):
            return self._seeds(name, match[1], int(match[2]) if match[2] else None)
        return load_side(self.locate(name), name=label, within=self.roots, read=_read)

    def logs(self) -> ServedLogs:
        """List the served logs. Only the start of a file is read, and only when it has changed."""
        listed = ServedLogs({}, {})
        for served, root in self.served.items():
            logs = self._logs_in(root)
            top = root if root.is_dir() else root.parent
            for file, log in logs.items():
                name = self._name(served, top / file)
                if len(log.runs) > 1:
                    seeds = Counter(run.condition for run in name_chart_runs(log.runs).values())
                    listed.conditions.update({f"{name}/{c}/*": n for c, n in seeds.items()})
            files = group_logs(top, logs, all_folders=True)
            seeds = Counter(run.condition for run in files)
            for run, held in files.items():
                condition = f"{served}/{run.condition}/*"
                if seeds[run.condition] > 1:
                    listed.conditions[condition] = seeds[run.condition]
                name = condition + ("" if run.number is None else str(run.number))
                if len(held) == 1:
                    name = self._name(served, top / held[0])
                listed.runs[name] = LoggedRun(run.title, condition)
        return listed

    def folder_runs(self, name: str, condition: str) -> list[Export]:
        """Return one condition's logs in a served folder, as `find_logs` groups that folder."""
        path = self.locate(name)
        return load_side(path, condition=condition, name=name, within=self.roots, read=_read)

    def upload(self, file_name: str, content: bytes) -> str:
        if self._uploads is None:
            raise InputError(file_name, "this server takes no uploads")
        return self._uploads.add(file_name, content)

    def upload_folder(self, files: object) -> list[str]:
        if self._uploads is None:
            raise InputError("The folder", "this server takes no uploads")
        return self._uploads.add_folder(files)

    def export_ids(self) -> dict[str, str]:
        """Return each served export's run id by name, or "" if the file's start has none."""
        paths = [(served, root) for served, root in self.served.items() if root.is_file()]
        paths += [(served, folder / f) for served, folder, files in self._folders() for f in files]
        return {
            self._name(served, path): run_id
            for served, path in paths
            if is_json_file(path, self.roots) and (run_id := peek_run_id(path)) is not None
        }

    def seeds_beside(self, name: str, run: Export) -> list[str]:
        """Return the names of a run's likely seeds, including the run itself."""
        if run.is_log:
            return self._logged_seeds(name)
        if name.startswith(PREFIX) or (path := self.locate(name)) in self.roots or path.is_dir():
            return [name]
        seeds = likely_seeds(path, run.run_id, self.roots)
        return [str(PurePosixPath(name).with_name(seed.name)) for seed in seeds]

    def _logs_in(self, root: Path) -> dict[str, Log]:
        if root.is_dir():
            return logs_in(root, self.roots)
        return {root.name: log} if (log := self._peek(root)) else {}

    def _peek(self, path: Path) -> Log | None:
        if may_be_log(path.name):
            with suppress(InputError, OSError):
                return peek_log(Stamp.of(regular_file(path, path.name, self.roots)))
        return None

    def _seeds(self, name: str, place: str, number: int | None) -> list[Export]:
        """Open a condition's logs, or one seed's. `place` ends with the condition."""
        served, _, condition = place.partition("/")
        if (root := self.served.get(served)) and root.is_dir():
            files = {
                run: held
                for run, held in group_logs(root, self._logs_in(root), all_folders=True).items()
                if run.condition == condition and number in (None, run.number)
            }
            if files:
                return read_runs(root, files, served, _read)
        # Otherwise it is a condition in a file of several runs, and may itself hold a slash.
        for slash in list(re.finditer("/", place))[::-1][:_DEEPEST_CONDITION]:
            file, condition = place[: slash.start()], place[slash.end() :]
            with suppress(InputError):
                is_file = self.locate(file).is_file()
                if is_file and number is None:
                    break
        else:
            raise InputError(name, "it is not in the served folders", _WHERE_LISTED)
        return self.folder_runs(file, condition)

    def _logged_seeds(self, name: str) -> list[str]:
        """Return the names of the single runs that are seeds of the same condition as this one."""
        runs = {} if name.startswith(PREFIX) else self.logs().runs
        if name not in runs:
            return [name]
        return [other for other, run in runs.items() if run.condition == runs[name].condition]

    def _folders(self) -> Iterator[tuple[str, Path, list[str]]]:
        for served, root in self.served.items():
            for folder, _, files in walk(root, self.roots, []):
                yield served, folder, files

    def _name(self, served: str, path: Path) -> str:
        """Return the shortest name that leads back to `path`."""
        relative = path.relative_to(self.served[served])
        short = relative.as_posix()
        if relative.parts and not short.startswith(PREFIX) and self.locate(short) == path:
            return short
        return (served / relative).as_posix()
