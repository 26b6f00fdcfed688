"""A page, its tabs and its colleagues ask for the same study and readings, so these are shared."""

from __future__ import annotations

import threading
from collections.abc import Hashable, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache, TTLCache

from analysis import Readings, View, read_study
from analysis.study.io.loading import folder_version, open_study
from analysis.study.io.stored_study import StoredStudy
from analysis.study.results.pairs import PairProvider

# Nothing is kept for long, so a fault that has passed, as on a network disk, is soon forgotten.
_SECONDS = 120
_MOST_CELLS = 400_000
_MOST_STUDIES = 8
_READINGS_BYTES = 16 * 2**20


class _Kept(NamedTuple):
    version: str
    study: StoredStudy
    readings: LRUCache[Hashable, Readings]


def _cells(kept: _Kept) -> int:
    return max(sum(len(run.cells) for run in kept.study.runs), _MOST_CELLS // _MOST_STUDIES)


def _bytes(readings: Readings) -> int:
    """Each seed dot has a row of the table, and at most a value for each other run."""
    return len(readings.runs) * (200 + 4 * len(readings.view.group.runs)) + 2**16


class RecentStudies:
    """This keeps studies and their readings for as long as their folders stay as they were."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots
        self._kept: TTLCache[Hashable, _Kept] = TTLCache(_MOST_CELLS, _SECONDS, getsizeof=_cells)
        self._lock = threading.Lock()

    def study(self, path: Path, control: Sequence[str], choices: Sequence[str]) -> StoredStudy:
        """Open a study, or return the one that was opened from this version of its folder."""
        key, version = (path, tuple(control), tuple(choices)), folder_version(path, self._roots)
        with self._lock:
            kept = self._kept.get(key)
        if kept and kept.version == version:
            return kept.study
        study = open_study(path, control=control, choices=choices, within=self._roots)
        if version and version == folder_version(path, self._roots):
            with self._lock, suppress(ValueError):  # It is too large to keep.
                self._kept[key] = _Kept(version, study, LRUCache(_READINGS_BYTES, _bytes))
        return study

    def read(self, view: View, provider: PairProvider) -> Readings:
        """Return what `read_study` would, reading a view of a kept study only once."""
        key = (provider, *(getattr(view, part.name) for part in fields(view)))
        with self._lock:
            own = (kept.readings for kept in self._kept.values() if kept.study is view.study)
            known: MutableMapping[Hashable, Readings] = next(own, {})
            readings = known.get(key)
        readings = readings or read_study(view, provider)
        with self._lock:
            if not readings.remarks.met_fault:
                with suppress(ValueError):  # They are too large to keep.
                    known[key] = readings
            # pandas does not promise that threads can share a table.
            runs, conditions = readings.runs.copy(), readings.conditions.copy()
        return replace(readings, view=view, runs=runs, conditions=conditions)
