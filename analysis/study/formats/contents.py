"""What a format's reader reports about a file."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cachetools import LRUCache, cached
from numpy.typing import NDArray

from analysis.errors import InputError

RECENT_BYTES = 256 * 2**20

States = NDArray[Any]


class Cell(NamedTuple):
    """When and where states were read. A run saved without steps has the checkpoint `None`."""

    checkpoint: int | None
    site: str
    slice: str

    def __str__(self) -> str:
        return f"{self.site}, {slice_name(self.slice)}"


def slice_name(name: str) -> str:
    """
    >>> slice_name("3"), slice_name("block 3")
    ('slice 3', 'block 3')
    """
    return f"slice {name}" if name.isdigit() else name


@dataclass(frozen=True)
class Contents:
    """A file's table of contents. No states are read until `read` is called."""

    cells: tuple[Cell, ...]
    read: Callable[[Cell], States]
    condition: str | None = None
    seed: int | None = None
    group: str = ""
    item_ids: tuple[str, ...] | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    skipped: tuple[InputError, ...] = ()


def id_strings(ids: NDArray[Any]) -> tuple[str, ...]:
    return tuple(item.decode() if isinstance(item, bytes) else str(item) for item in ids.tolist())


@cached(
    LRUCache(RECENT_BYTES, getsizeof=lambda states: states.nbytes),
    key=lambda key, load: key,
    lock=threading.Lock(),
)
def recent(key: Hashable, load: Callable[[], States]) -> States:
    """`load()`, kept for a while: one view reads a cell for its digest and for each variant."""
    states = load()
    states.flags.writeable = False
    return states
