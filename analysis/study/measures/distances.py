"""Euclidean distances between items, for many runs at once, one tile of item pairs at a time."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.parallel import WORKERS, chunks, spread
from analysis.study.measures.states import Floats, centre

Tile = tuple[slice, slice]

# Below this share of its items' squared lengths, a float32 squared distance is too much rounding.
_CANCELLATION = 4e-4
_CACHED_VALUES = 350_000
_MOST_VALUES = 2**23


class Distances:
    """Holds the centred states, and nothing of size items².

    Every run is scaled alike: the root mean square of its distances is `typical`.
    """

    def __init__(self, states: Sequence[NDArray[Any]], dtype: type[np.floating[Any]]) -> None:
        self.items = len(states[0])
        self.typical = (self.items - 1) ** -0.5
        by_width = defaultdict(list)
        for run, matrix in enumerate(states):
            by_width[matrix.shape[1]].append(run)
        self.widest = max(by_width)
        # Runs of one width are stacked, so that one call multiplies them all.
        self.order = np.concatenate(list(by_width.values()))
        self.sound = np.empty(len(states), dtype=bool)
        self._halves = np.empty((len(states), self.items), dtype)
        self._stacks: list[tuple[slice, Floats]] = []
        parts, start = [], 0
        for width, runs in by_width.items():
            stack = np.empty((len(runs), self.items, width), dtype)
            self._stacks.append((slice(start, start + len(runs)), stack))
            most = min(math.ceil(len(runs) / WORKERS), 2 * _CACHED_VALUES // stack[0].size)
            parts += [(start + part.start, stack[part]) for part in chunks(len(runs), most)]
            start += len(runs)

        def fill(part: tuple[int, Floats]) -> None:
            first, out = part
            slots = slice(first, first + len(out))
            self.sound[slots] = centre([states[run] for run in self.order[slots]], out)
            self._halves[slots] = np.vecdot(out, out) / 2

        list(spread(fill, parts))

    def tiles(self) -> list[Tile]:
        """Tiles that cover the upper triangle, the costlier ones off the diagonal first."""
        runs = len(self.order)
        # Narrow states want a tile that stays in cache; wide ones want a large product.
        side = max(math.isqrt(_CACHED_VALUES // runs), min(self.widest // 4, 256))
        side = min(side, math.isqrt(_MOST_VALUES // runs), math.ceil(self.items / 3))
        strips = chunks(self.items, max(side, 32))
        return [*itertools.combinations(strips, 2), *zip(strips, strips, strict=True)]

    def tile(self, rows: slice, columns: slice) -> Floats:
        """(runs in `order`, rows, columns). An item's distance to itself is given as `typical`."""
        left, right = self._halves[:, rows], self._halves[:, columns]
        squares = np.empty((*left.shape, right.shape[1]), left.dtype)
        for slots, stack in self._stacks:
            np.matmul(stack[:, rows], stack[:, columns].mT, out=squares[slots])
        np.subtract(left[:, :, None], squares, out=squares)
        squares += right[:, None, :]
        self._blank_diagonal(squares, rows, columns)
        doubtful = squares.min((1, 2)) < _CANCELLATION * np.maximum(left.max(1), right.max(1))
        for slots, stack in self._stacks:
            for run in np.flatnonzero(doubtful[slots]):
                squares[slots][run] = _in_double(stack[run, rows], stack[run, columns])
        self._blank_diagonal(squares, rows, columns)
        return np.sqrt(squares, out=squares)

    def _blank_diagonal(self, squares: Floats, rows: slice, columns: slice) -> None:
        if rows == columns:
            squares.reshape(len(squares), -1)[:, :: squares.shape[1] + 1] = self.typical**2


def _in_double(left: Floats, right: Floats) -> Floats:
    """Half the squared distances, for a tile that holds near-duplicate items."""
    left, right = left.astype(np.float64, copy=False), right.astype(np.float64, copy=False)
    squares: Floats = np.vecdot(left, left)[:, None] / 2 - left @ right.T
    squares += np.vecdot(right, right) / 2
    np.maximum(squares, 0, out=squares)
    return squares
