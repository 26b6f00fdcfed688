"""Euclidean distances between items are computed for many runs at once, one tile at a time."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..arrays import States
from ..parallel import chunks, shares, spread
from . import costs
from .rdm import DistanceMatrix
from .states import CentredRows, Floats, centre, centre_roughly, flaw

Tile = tuple[slice, slice]

# Below this share of its items' squared lengths, a float32 squared distance is too much rounding.
_CANCELLATION = 4e-4
_CACHED_VALUES = 350_000
_MOST_VALUES = 2**23


class Distances:
    """This gives several runs' distances between items, for any tile of item pairs.

    It holds no more than the states themselves: nothing of size items², unless that is smaller.
    Runs of one width are kept together, and `run_indices` gives each one's index in `states`.
    `usable` marks those that have no flaw. Where a copy of the states would take too much memory,
    each tile centres its own rows instead, which is a little slower.

    Every run is scaled alike: the root mean square of its distances is `typical`. Its "squares" are
    half the squared distances, and `halves` are half the items' squared lengths. A negative
    distance has a negative square, and `signed` says that some run has one.
    """

    def __init__(self, states: Sequence[States], dtype: type[np.floating[Any]]) -> None:
        self.items = len(states[0])
        self.typical = (self.items - 1) ** -0.5
        self.widest = max(matrix.shape[1] for matrix in states)
        widths = [min(matrix.shape[1], self.items) for matrix in states]
        copy_bytes = self.items * sum(widths) * np.dtype(dtype).itemsize
        crowded = copy_bytes + sum(matrix.nbytes for matrix in states) > costs.MOST_BYTES
        by_width, uncopied = defaultdict[int, list[int]](list), list[int]()
        for run, matrix in enumerate(states):
            copied = not crowded or isinstance(matrix, DistanceMatrix)
            (by_width[widths[run]] if copied else uncopied).append(run)
        self.run_indices = np.array([*itertools.chain(*by_width.values()), *uncopied])
        self.usable = np.empty(len(states), dtype=bool)
        self.signed = any(isinstance(x, DistanceMatrix) and bool(x.min() < 0) for x in states)
        self._states = [states[run] for run in self.run_indices]
        self.halves = np.zeros((len(states), self.items), dtype)
        # Runs of one width are stacked, so that one call multiplies them all. A square stack is
        # for runs at least as wide as their items, and holds their squared distances instead.
        self._stacks: list[tuple[slice, Floats]] = []
        parts, start = [], 0
        for width, runs in by_width.items():
            stack = np.empty((len(runs), self.items, width), dtype)
            self._stacks.append((slice(start, start + len(runs)), stack))
            own = shares(len(runs)) if stack.size > _CACHED_VALUES else [slice(0, len(runs))]
            parts += [(start + part.start, stack[part]) for part in own]
            start += len(runs)
        list(spread(self._fill, parts))
        slots = range(start, len(states))
        self._uncopied = dict(zip(slots, spread(self._prepare, slots), strict=True))

    def tiles(self) -> list[Tile]:
        """Return tiles that cover the upper triangle, the costlier off-diagonal ones first."""
        runs = len(self.run_indices)
        if runs * self.items**2 <= _CACHED_VALUES:  # So little work is not worth sharing out.
            return [(slice(0, self.items), slice(0, self.items))]
        # Narrow states want a tile that stays in cache; wider ones want a large product.
        widest = self.widest if self.widest < self.items or self._uncopied else 0
        side = max(math.isqrt(_CACHED_VALUES // runs), min(2 * widest // 3, 256))
        side = min(side, math.isqrt(_MOST_VALUES // runs), math.ceil(self.items / 3))
        strips = chunks(self.items, max(side, 32))
        return [*itertools.combinations(strips, 2), *zip(strips, strips, strict=True)]

    def squares(self, rows: slice, columns: slice, less: Floats | None = None) -> Floats:
        """Return one tile's squares, as (runs, rows, columns).

        The runs are those of `run_indices`. An item's square with itself is set to `typical`².

        With `less`, which is (runs, items), each square comes less the values of its two items.
        Tiny squares are then not redone in float64, and an item's with itself means nothing.
        """
        shape = (len(self.run_indices), rows.stop - rows.start, columns.stop - columns.start)
        out = np.empty(shape, self.halves.dtype)
        halves = self.halves if less is None else self.halves - less
        multiply = partial(self._multiply, tile=(rows, columns), checked=less is None)
        for slots, stack in self._stacks:
            if stack.shape[2] < self.items:
                multiply(stack[:, rows], stack[:, columns], halves[slots], out[slots])
            elif less is None:
                out[slots] = stack[:, rows, columns]
            else:
                np.subtract(stack[:, rows, columns], less[slots, rows, None], out=out[slots])
                out[slots] -= less[slots, None, columns]
        for slot, run in self._uncopied.items():
            down, one = run.rows(rows)[None], slice(slot, slot + 1)
            across = down if rows == columns else run.rows(columns)[None]
            multiply(down, across, halves[one], out[one])
        return out

    def _prepare(self, slot: int) -> CentredRows:
        run = CentredRows(self._states[slot], self.halves.dtype)
        whole = run.rows(slice(None))
        self.usable[slot], self.halves[slot] = run.usable, np.vecdot(whole, whole) / 2
        return run

    def _fill(self, part: tuple[int, Floats]) -> None:
        first, out = part
        if out.shape[2] == self.items:
            self._fill_squares(first, out)
            return
        for batch in chunks(len(out), 2 * _CACHED_VALUES // out[0].size):
            slots = slice(first + batch.start, first + batch.stop)
            self.usable[slots] = centre(self._states[slots], out[batch])
            self.halves[slots] = np.vecdot(out[batch], out[batch]) / 2

    def _fill_squares(self, first: int, out: Floats) -> None:
        """Find wide runs' squares. These are then scaled, being fewer than the states' values."""
        room: Floats = np.empty(0, out.dtype)
        whole = slice(None), slice(None)
        for slot, squares in enumerate(out, first):
            if isinstance(states := self._states[slot], DistanceMatrix):
                self.usable[slot] = self._adopt(states, squares)
                continue
            if room.shape != states.shape:
                room = np.empty(states.shape, out.dtype)
            self.usable[slot], moved, lengths = centre_roughly(states, room)
            moved, halves = moved[None], lengths[None] / 2
            self._multiply(moved, moved, halves, squares[None], whole, checked=True)
            np.fill_diagonal(squares, 0)
            sums = squares @ np.ones(self.items, out.dtype)
            scale = self.items / (float(sums.sum(dtype=np.float64)) or 1)
            squares *= scale
            np.fill_diagonal(squares, self.typical**2)
            # An item's mean square is its own half and the mean half, about the true centre.
            self.halves[slot] = (sums - sums.mean() / 2) * (scale / self.items)

    def _adopt(self, matrix: DistanceMatrix, out: Floats) -> bool:
        """Fill `out` with the squares of a run given as distances, and say if it is usable."""
        usable = flaw(matrix) is None
        values = np.array(matrix, np.float64) if usable else np.ones(out.shape)
        values /= np.abs(values).max()
        out[:] = values * np.abs(values) * (self.items / np.vdot(values, values))
        np.fill_diagonal(out, self.typical**2)
        return usable

    def _multiply(
        self, down: Floats, across: Floats, halves: Floats, out: Floats, tile: Tile, checked: bool
    ) -> None:
        """Fill `out` with a tile's squares, from the states of its rows and of its columns."""
        rows, columns = tile
        left, right = halves[:, rows], halves[:, columns]
        diagonal = out.reshape(len(out), -1)[:, :: out.shape[1] + 1] if rows == columns else out[:0]
        # A few runs at a time, so that the products are still in the cache when they are used.
        for runs in chunks(len(out), _CACHED_VALUES // out[0].size):
            part = np.matmul(down[runs], across[runs].mT, out=out[runs])
            np.subtract(left[runs, :, None], part, out=part)
            part += right[runs, None, :]
        if checked:
            diagonal[:] = np.inf
            doubtful = out.min((1, 2)) < _CANCELLATION * np.maximum(left.max(1), right.max(1))
            for run in np.flatnonzero(doubtful):
                out[run] = _in_double(down[run], across[run])
            diagonal[:] = self.typical**2


def _in_double(left: Floats, right: Floats) -> Floats:
    """Return half the squared distances in float64, for a tile with near-duplicate items."""
    left, right = left.astype(np.float64, copy=False), right.astype(np.float64, copy=False)
    squares: Floats = np.vecdot(left, left)[:, None] / 2 - left @ right.T
    squares += np.vecdot(right, right) / 2
    np.maximum(squares, 0, out=squares)
    return squares
