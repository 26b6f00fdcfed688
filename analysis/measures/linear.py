"""Linear R² is the held-out R² of a ridge map between two runs, averaged over both directions.

The held-out predictions of any Y are HY, for one matrix H that depends only on X. So the error is
the inner product of (I − H)ᵀ(I − H) with YYᵀ: one vector per run and side, and no fit per pair.
That vector costs items³, so a few narrow runs of many items are predicted pair by pair instead.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..arrays import States
from ..parallel import chunks, spread
from .costs import Cost
from .states import Floats, centred, flaw

FOLDS = 5
RIDGE = 0.01
# A source's vector is dear and is made once. A target's is made again for each lot of sources.
_HELD_VALUES = 2**26
_TARGETS_PER_SOURCE = 1 / 4
# A pair's work besides its products is about that of this many more coordinates.
_LEAST_WIDTH = 16
LINEAR_COST = Cost(shared=int(8 * _HELD_VALUES * (1 + _TARGETS_PER_SOURCE)))


def linear(states: Sequence[States], wanted: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return the linear R² of each two runs, leaving out some of those that are not wanted."""
    usable = [run for run, matrix in enumerate(states) if flaw(matrix) is None]
    items = len(states[0])
    explained, needed = np.full(wanted.shape, np.nan), wanted | np.eye(len(wanted), dtype=bool)
    block = np.ix_(usable, usable)
    widths = np.array([states[run].shape[1] + _LEAST_WIDTH for run in usable], np.float64)
    if 2 * FOLDS * (widths @ needed[block] @ widths) < len(usable) * items**2:
        explained[block] = _pair_by_pair([states[run] for run in usable], needed[block])
        return (explained + explained.T) / 2
    upper = np.flatnonzero(np.triu(np.ones((items, items), dtype=bool)))

    def packed(runs: list[int], *, errors: bool) -> Floats:
        """Return the upper triangle of each run's (I − H)ᵀ(I − H) if `errors`, or else of YYᵀ.

        One side's diagonal is halved, so that twice the triangles' product is the whole matrices'.
        """
        out = np.empty((len(runs), items * (items + 1) // 2))

        def fill(row: int) -> None:
            x = np.asarray(centred(states[runs[row]]))
            factor = _residual_maker(x).T if errors else x
            square = factor @ factor.T
            square[np.diag_indices(items)] *= 0.5 if errors else 1
            square.take(upper, out=out[row], mode="wrap")  # The default mode would copy.

        list(spread(fill, range(len(runs))))
        return out

    held = 2 * _HELD_VALUES // items**2
    for sources in (usable[part] for part in chunks(len(usable), held)):
        errors = packed(sources, errors=True)
        others = [run for run in usable if needed[sources, run].any()]
        for part in chunks(len(others), int(held * _TARGETS_PER_SOURCE)):
            products = errors @ packed(others[part], errors=False).T
            explained[np.ix_(sources, others[part])] = 1 - 2 * products
        del errors  # These must be gone before the next are made.
    return (explained + explained.T) / 2


def _pair_by_pair(states: Sequence[States], needed: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return the share of each column's run that each row's run explains, where it is needed."""
    runs, explained = list(spread(centred, states)), np.where(needed, 1.0, np.nan)

    def predict(source: int) -> None:
        for test, train, left, right in _folds(np.asarray(runs[source])):
            for target in np.flatnonzero(needed[source]).tolist():
                y = np.asarray(runs[target])
                known = y[train]
                errors = y[test] - known.mean(0) - left @ (right @ known)
                explained[source, target] -= np.vdot(errors, errors)

    list(spread(predict, range(len(runs))))
    return explained


def _residual_maker(x: Floats) -> Floats:
    """Return I − H, where row i of H predicts item i from the items outside its fold."""
    maker = np.eye(len(x))
    for test, train, left, right in _folds(x):
        maker[test, train] = -1 / len(train) - left @ right
    return maker


def _folds(x: Floats) -> Iterator[tuple[slice, NDArray[np.intp], Floats, Floats]]:
    """Yield each fold's items, the others, and two factors of the ridge map from these to those."""
    fold = np.arange(len(x)) % FOLDS
    for number in range(FOLDS):
        test, train = slice(number, None, FOLDS), np.flatnonzero(fold != number)
        fitted, held_out = x[train], x[test] - x[train[0]]
        fitted -= x[train[0]]
        mean = np.full(len(train), 1 / len(train)) @ fitted
        fitted -= mean
        held_out -= mean
        wide = x.shape[1] > len(train)
        gram = fitted @ fitted.T if wide else fitted.T @ fitted
        gram[np.diag_indices_from(gram)] += RIDGE * np.trace(gram) / len(gram) or 1
        if wide:
            yield test, train, np.eye(len(held_out)), np.linalg.solve(gram, fitted @ held_out.T).T
        else:
            yield test, train, np.linalg.solve(gram, held_out.T).T, fitted.T
