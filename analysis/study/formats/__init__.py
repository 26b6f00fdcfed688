"""Run files. A new format is one `index` function and one line in `FORMATS`."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import xxhash
from cachetools import LRUCache

from analysis.errors import InputError
from analysis.files import Roots, Stamp, reading, regular_file
from analysis.study.formats import native, npz
from analysis.study.formats.contents import Cell, Contents, States
from analysis.study.measures.states import dominant_coordinate, flaw


@dataclass(frozen=True)
class Format:
    kind: str
    index: Callable[[Path, str], Contents]


FORMATS = {
    ".h5": Format("an HDF5 run", native.index),
    ".hdf5": Format("an HDF5 run", native.index),
    ".npz": Format("an npz file", npz.index),
}
REMEMBERED_CELLS = 500_000


@dataclass(frozen=True)
class Summary:
    """What is worth remembering about one cell's states once they have been read."""

    digest: str
    items: int
    width: int
    flaw: str | None
    dominant: tuple[int, float] | None


@dataclass(frozen=True, eq=False)
class RunFile:
    """One version of one file. `name` is how messages refer to it."""

    name: str
    stamp: Stamp
    kind: str
    contents: Contents
    _summaries: dict[Cell, Summary] = field(default_factory=dict, repr=False)

    def read(self, cell: Cell) -> States:
        with reading(self.name, self.kind):
            self._check_unchanged()
            states = self.contents.read(cell)
            self._check_unchanged()
        ids = self.contents.item_ids
        if ids is not None and len(ids) != len(states):
            raise InputError(self.name, f"it has {len(ids):,} item ids but {len(states):,} rows")
        return states

    def summary(self, cell: Cell) -> Summary:
        if cell not in self._summaries:
            states = self.read(cell)
            items, width = states.shape
            why = flaw(states, self.contents.item_ids)
            self._summaries[cell] = Summary(
                digest(states), items, width, why, dominant_coordinate(states)
            )
        return self._summaries[cell]

    def _check_unchanged(self) -> None:
        if Stamp.of(self.stamp.path) != self.stamp:
            raise InputError(self.name, "it changed while the study was open", "Load it again.")


def digest(array: States) -> str:
    hasher = xxhash.xxh3_128(f"{array.dtype.str}{array.shape}".encode())
    hasher.update(np.ascontiguousarray(array).view(np.uint8).data)
    return hasher.hexdigest()


_opened: LRUCache[tuple[str, Stamp], RunFile] = LRUCache(
    REMEMBERED_CELLS, getsizeof=lambda file: len(file.contents.cells) + 50
)
_opened_lock = threading.Lock()


def is_run_file(name: str) -> bool:
    return Path(name).suffix.lower() in FORMATS


def open_run_file(path: Path, name: str, roots: Roots) -> RunFile:
    """Index a file, or reuse the index and digests of the same version of it."""
    form = FORMATS[path.suffix.lower()]
    with reading(name, form.kind):
        stamp = Stamp.of(regular_file(path, name, roots))
        settled = stamp.settled
        with _opened_lock:
            known = _opened.get((name, stamp))
        file = known or RunFile(name, stamp, form.kind, form.index(stamp.path, name))
    if settled:
        with _opened_lock:
            _opened[name, stamp] = file
    return file
