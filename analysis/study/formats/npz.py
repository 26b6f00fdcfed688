"""Read npz files: one `(slices, items, width)` or `(items, width)` array per site."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from analysis.errors import InputError
from analysis.lazy import once
from analysis.study.formats.contents import Cell, Contents, States, id_strings, recent
from analysis.study.limits import (
    MAX_CELLS,
    MAX_ITEMS,
    MAX_SLICES,
    MAX_VALUES,
    check_count,
    check_states,
)

ID_KEYS = ("item_ids", "ids")
# A larger stack is read a slice at a time, so that memory follows the cell.
WHOLE_BYTES = 4 * 2**20


@dataclass(frozen=True, eq=False)
class _Member:
    path: Path
    entry: zipfile.ZipInfo
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    column_major: bool
    header_bytes: int

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def slice(self, number: int) -> States:
        if len(self.shape) == 3 and self.nbytes > WHOLE_BYTES and not self.column_major:
            return recent((self, number), partial(self._part, number))
        whole = recent(self, self.whole)
        return whole[number] if whole.ndim == 3 else whole

    def whole(self) -> States:
        with self._open() as stream:
            return npy.read_array(stream, allow_pickle=False)

    def _part(self, number: int) -> States:
        size = self.nbytes // self.shape[0]
        start = self._verified_start
        stored = self.entry.compress_type == zipfile.ZIP_STORED
        with self.path.open("rb") if stored else self._open() as stream:
            stream.seek((start if stored else 0) + self.header_bytes + number * size)
            return np.frombuffer(stream.read(size), self.dtype).reshape(self.shape[1:])

    @once
    def _verified_start(self) -> int:
        """The member's offset in the file, after one pass to its end, where zip checks it."""
        with self.path.open("rb") as raw, zipfile.ZipFile(raw) as archive:
            stream = archive.open(self.entry)
            start = raw.tell()
            while stream.read(WHOLE_BYTES):
                pass
            return start

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with zipfile.ZipFile(self.path) as archive, archive.open(self.entry) as stream:
            yield stream


def index(path: Path, name: str) -> Contents:
    with zipfile.ZipFile(path) as archive:
        entries = [entry for entry in archive.infolist() if entry.filename.endswith(".npy")]
        check_count(name, len(entries), MAX_CELLS, "arrays")
        members = {entry.filename[:-4]: _header(path, archive, entry) for entry in entries}

    addresses: dict[Cell, tuple[_Member, int]] = {}
    item_ids, skipped = None, []
    for site, member in members.items():
        if site.lower() in ID_KEYS:
            item_ids = _item_ids(member, site, name)
        elif len(member.shape) >= 2:
            try:
                slices = _slices(member, site, name)
            except InputError as error:
                skipped.append(error)
                continue
            addresses.update({Cell(None, site, str(n)): (member, n) for n in range(slices)})
            check_count(name, len(addresses), MAX_CELLS, "cells")
    if not addresses:
        raise skipped[0] if skipped else InputError(name, "it holds no items × width array")
    return Contents(
        cells=tuple(addresses),
        read=lambda cell: _Member.slice(*addresses[cell]),
        item_ids=item_ids,
        skipped=tuple(skipped),
    )


def _header(path: Path, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> _Member:
    with archive.open(entry) as stream:
        first = npy.read_magic(stream) == (1, 0)
        read = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
        shape, column_major, dtype = read(stream)
        return _Member(path, entry, shape, dtype, column_major, stream.tell())


def _slices(member: _Member, site: str, name: str) -> int:
    if len(member.shape) > 3:
        raise InputError(
            name,
            f"'{site}' has shape {member.shape}",
            "Pool it to (items, width) or (slices, items, width).",
        )
    check_states(name, f"'{site}'", member.shape[-2:], member.dtype)
    if member.header_bytes + member.nbytes != member.entry.file_size:
        raise InputError(name, f"'{site}' declares shape {member.shape}, which its data do not fit")
    if member.column_major:
        check_count(name, math.prod(member.shape), MAX_VALUES, "values in a column-major array")
    slices = member.shape[0] if len(member.shape) == 3 else 1
    check_count(name, slices, MAX_SLICES, f"slices at '{site}'")
    return slices


def _item_ids(member: _Member, key: str, name: str) -> tuple[str, ...]:
    # Carrying on without the ids would pair rows by position, which may be wrong.
    if member.dtype.hasobject or len(member.shape) != 1:
        raise InputError(
            name,
            f"'{key}' is not a plain list of item ids (pickled arrays are never loaded)",
            "Save it as np.asarray(ids, dtype=str).",
        )
    check_count(name, member.shape[0], MAX_ITEMS, "item ids")
    check_count(name, member.nbytes, MAX_VALUES, "bytes of item ids")
    return id_strings(member.whole())
