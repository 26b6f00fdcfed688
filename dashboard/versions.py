"""One page is one reading of the files. This notices when they change, and says how."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import xxhash
from cachetools import LRUCache

from analysis import InputError
from analysis.lazy import once
from analysis.prose import sentence, series
from analysis.study.io.stored_study import StoredStudy
from analysis.study.model import Group

_REMEMBERED_NAMES = 200_000


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`parts` has a fingerprint for each run, and for any other file that a page depends on.

    `checkpoints` are those that the runs have, in words and in order.
    """

    parts: Mapping[str, Hashable]
    checkpoints: tuple[str, ...] = ()

    @classmethod
    def of_group(cls, study: StoredStudy, group: Group) -> Snapshot:
        files = study.file_names[group.name]
        owned = {
            name for runs in study.file_names.values() for run in runs.values() for name in run
        }
        parts: dict[str, Hashable] = {
            label: tuple(study.stamps.get(name) for name in names) for label, names in files.items()
        }
        parts |= {name: stamp for name, stamp in study.stamps.items() if name not in owned}
        steps = (step for step in group.layout if step is not None)
        return cls(parts | dict.fromkeys(study.unread), tuple(map(group.when, steps)))

    @once
    def version(self) -> str:
        return xxhash.xxh3_64_hexdigest(repr(list(self.parts.items())).encode(errors="replace"))

    def since(self, old: Snapshot) -> str:
        """Say what has changed since an older snapshot."""
        added = [name for name in self.parts if name not in old.parts]
        kinds = {
            "new": [name for name in added if self.parts[name] is not None],
            "unreadable": [name for name in added if self.parts[name] is None],
            "changed": [
                name for name, part in self.parts.items() if old.parts.get(name, part) != part
            ],
            "removed": [name for name in old.parts if name not in self.parts],
            "newly saved": [step for step in self.checkpoints if step not in old.checkpoints],
        }
        return " ".join(
            sentence(f"{kind}: {series(names)}") for kind, names in kinds.items() if names
        )


class Versions:
    """This remembers the snapshots that recent pages were drawn from."""

    def __init__(self) -> None:
        self._known: LRUCache[str, Snapshot] = LRUCache(
            _REMEMBERED_NAMES, getsizeof=lambda snapshot: min(len(snapshot.parts) + 1, 10_000)
        )
        self._lock = threading.Lock()

    def remember(self, snapshot: Snapshot) -> str:
        with self._lock:
            self._known[snapshot.version] = snapshot
        return snapshot.version

    def news(self, version: str, now: Snapshot) -> str | None:
        """Say what has changed since `version`, or return None if nothing has."""
        if version == now.version:
            return None
        with self._lock:
            old = self._known.get(version)
        return f"The files have changed on disk. {now.since(old) if old else ''}".strip()


def check_download(version: str | None, now: Snapshot, faults: list[str]) -> None:
    """Refuse a download that would not be what its link asks for, or what its page shows."""
    if faults:
        raise InputError("The download", "its link is out of date", " ".join(faults))
    if version not in (None, now.version):
        problem = "the files have changed since its page was drawn"
        raise InputError("The download", problem, "Download it again from the redrawn page.")
