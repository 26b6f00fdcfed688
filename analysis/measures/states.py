"""Every measure starts by checking a run's states for flaws, and centring them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import States
from ..parallel import chunks
from ..prose import series

CONSTANT = "every item has the same state"
_CACHED_VALUES = 2**17
_CENTRE_ITEMS = 8
_SAFE_SQUARES = (1e-20, 1e30)
# By bytes per value: one step of float16, and four of the wider types, which get averaged in.
_ROUNDING = {2: 2.0**-10, 4: 4 * 2.0**-23, 8: 4 * 2.0**-52}

Floats = NDArray[np.floating[Any]]


def flaw(states: States, ids: Sequence[str] | None = None) -> str | None:
    """Return the reason why no measure is defined on these states, or None if there is none."""
    finite = np.isfinite(states)
    if not finite.all():
        rows = np.flatnonzero(~finite.all(axis=1))
        value = "NaN" if np.isnan(states[rows]).any() else "an infinity"
        if len(rows) == len(states):
            return f"every item holds {value}"
        names = series((row if ids is None else ids[row] for row in rows.tolist()), most=3)
        return f"item {names} holds {value}" if len(rows) == 1 else f"items {names} hold {value}"
    return CONSTANT if is_constant(states) else None


def is_constant(states: States) -> bool:
    """Return whether the items differ by no more than the rounding of their number type."""
    first, last = float(states[0, -1]), float(states[-1, -1])
    if abs(first - last) > _slack(states) * max(abs(first), abs(last)):
        return False  # Two values settle nearly every case, without a pass over the matrix.
    return bool(constant_coordinates(states).all())


def constant_coordinates(states: States) -> NDArray[np.bool_]:
    """Return a mask of the coordinates that vary by no more than rounding."""
    high, low = states.max(0).astype(np.float64), states.min(0).astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(high - low <= _slack(states) * np.maximum(np.abs(high), np.abs(low)))


def _slack(states: States) -> float:
    return _ROUNDING.get(states.itemsize, 0.0) if states.dtype.kind == "f" else 0.0


def variance_shares(states: States) -> NDArray[np.float64]:
    """Return each coordinate's share of the variance. They are NaN if a value is not finite."""
    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        variances = _sums_of_squares(states)
        if not _SAFE_SQUARES[0] < variances.sum() < _SAFE_SQUARES[1]:
            variances = _sums_of_squares(_rescaled(states))
        return variances / (variances.sum() or 1)


def _sums_of_squares(states: States) -> NDArray[np.float64]:
    """Return each coordinate's sum of squares about its mean, from a few rows at a time."""
    first = states[0].astype(np.promote_types(states.dtype, np.float32))
    squares, sums = np.zeros((2, len(first)))
    for rows in chunks(len(states), max(16, _CACHED_VALUES // len(first))):
        differences = states[rows] - first
        squares += np.einsum("ij,ij->j", differences, differences)
        sums += np.ones(len(differences), first.dtype) @ differences
    return np.asarray(squares - sums**2 / len(states))


def _rescaled(states: States) -> Floats:
    """Return the same geometry at a size whose squares neither overflow nor vanish."""
    # Halving keeps the differences finite.
    differences: Floats = states / np.float64(2) - states[0] / np.float64(2)
    return differences / (np.abs(differences).max() or 1)


def rounding(states: States) -> float:
    """Return a bound on the unlikeness between two copies of states that were rounded differently.

    A value's rounding is in proportion to its size, and counts against the spread of the items.
    """
    if states.dtype.kind != "f":
        return 0.0
    sample = np.asarray(states[:: len(states) // 16 + 1, :: states.shape[1] // 512 + 1], np.float64)
    sample = sample / (np.abs(sample).max() or 1)
    deviations = sample - sample.mean(0)
    spread = np.vdot(deviations, deviations)
    share = float(np.finfo(states.dtype).eps) ** 2 / 4
    return (
        float(share * np.vdot(sample, sample) / spread)
        if spread > share * np.vdot(sample, sample) * 100
        else share
    )


def centre(runs: Sequence[States], out: Floats) -> NDArray[np.bool_]:
    """Fill `out` (runs, items, width) with each run's states, centred and at unit norm.

    The result marks the usable runs. The others, which have a `flaw`, are left as zeros.
    """
    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        for states, slot in zip(runs, out, strict=True):
            # Taking off one row first, at the input's full precision, cancels any offset exactly.
            first = states[0].astype(np.promote_types(states.dtype, out.dtype), copy=False)
            np.subtract(states, first, out=slot, casting="same_kind")
        items = out.shape[1]
        out -= np.full((1, items), 1 / items, out.dtype) @ out
        squares = np.vecdot(out, out).sum(1, dtype=np.float64)
        usable = np.array([not is_constant(states) for states in runs])
        in_range = usable & (squares > _SAFE_SQUARES[0]) & (squares < _SAFE_SQUARES[1])
        out *= (np.where(in_range, squares, 1) ** -0.5).astype(out.dtype)[:, None, None]
    for run in np.flatnonzero(~in_range).tolist():
        usable[run] &= np.isfinite(runs[run]).all()
        if usable[run]:
            usable[run] = centre([_rescaled(runs[run])], out[run : run + 1])[0]
        else:
            out[run] = 0
    return usable


def centre_roughly(states: States, room: Floats) -> tuple[bool, Floats, Floats]:
    """Return whether a run is usable, its states near their centre, and their squared lengths.

    It takes one pass, into `room`. States that lie about the origin anyway are not moved, and are
    returned themselves if they have the type of `room`.
    """
    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        precision = np.promote_types(states.dtype, room.dtype)
        few = states[:: -(-len(states) // _CENTRE_ITEMS)].astype(precision)
        near, moved = few.mean(0), room
        if not 2 * near @ near < np.vdot(few, few) / len(few):
            np.subtract(states, near, out=room, casting="same_kind")
        elif states.dtype == room.dtype and states.flags.c_contiguous:
            moved = states
        else:
            room[:] = states
        lengths = np.vecdot(moved, moved)
        in_range = _SAFE_SQUARES[0] < lengths.sum(dtype=np.float64) < _SAFE_SQUARES[1]
    if in_range and not is_constant(states):
        return True, moved, lengths
    return bool(centre([states], room[None])[0]), room, np.vecdot(room, room)


def centred(states: States) -> Floats | None:
    """Return one run's states in float64, centred and at unit norm, or None if they have a flaw."""
    out = np.empty((1, *states.shape))
    return out[0] if centre([states], out)[0] else None


class CentredRows:
    """This gives any rows of what `centre` makes of a run's states, without keeping a copy."""

    def __init__(self, states: States, dtype: np.dtype[Any]) -> None:
        whole = np.empty(states.shape, dtype)
        self.usable = bool(centre([states], whole[None])[0])
        # Centring is a shift and a scaling, which the first item and the farthest from it give.
        far = np.argmax(np.vecdot(whole, whole) - 2 * (whole @ whole[0]))
        with np.errstate(all="ignore"):
            before, after = (np.subtract(x[far], x[0], dtype=np.float64) for x in (states, whole))
            squares = before @ before / (after @ after)
        self._first = whole[0].copy()
        if _SAFE_SQUARES[0] < squares < _SAFE_SQUARES[1] and self.usable:
            self._states, self._scale = states, float(squares) ** -0.5
        else:  # It would overflow or vanish, so the copy is kept. A flawed run's is all zeros.
            self._states = whole if self.usable else np.broadcast_to(self._first, whole.shape)
            self._scale = 1

    def rows(self, rows: slice) -> Floats:
        part = self._states[rows]
        out = np.empty(part.shape, self._first.dtype)
        precision = np.promote_types(part.dtype, out.dtype)
        np.subtract(part, self._states[0], out=out, dtype=precision, casting="same_kind")
        out *= self._scale
        out += self._first
        return out
