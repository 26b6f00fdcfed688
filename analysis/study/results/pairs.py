"""Readings ask a provider for pairs of runs, so that a caller can put a cache in between."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...arrays import States
from ...measures import Measure, pairwise
from ...measures.undefined import UndefinedError

# Part of every cache key: raise it whenever a measure's or a variant's results change.
ALGORITHM_VERSION = 4


@dataclass(frozen=True)
class Member:
    """A member's states are loaded only when needed. Equal keys mean equal states."""

    key: str
    load: Callable[[], States]


@dataclass(frozen=True, eq=False)
class PairRequest:
    """`wanted` is a symmetric mask. `topic` says what the members are, such as one cell's runs."""

    measure: Measure
    members: tuple[Member, ...]
    wanted: NDArray[np.bool_]
    topic: str


# Gives the wanted pairs and the diagonal, where NaN marks a member with no defined value.
PairProvider = Callable[[PairRequest], NDArray[np.float64]]


def compute_pairs(
    request: PairRequest, compute: Callable[..., NDArray[np.float64]] = pairwise
) -> NDArray[np.float64]:
    """Compute the pairs, with no cache. `compute` may stand in for `pairwise` elsewhere."""
    loaded = {}
    for number, member in enumerate(request.members):
        try:
            loaded[number] = member.load()
        except UndefinedError:
            continue
    block = np.ix_(list(loaded), list(loaded))
    matrix = np.full(request.wanted.shape, np.nan)
    matrix[block] = compute(loaded.values(), request.measure.name, wanted=request.wanted[block])
    return matrix


def once_each(request: PairRequest, provider: PairProvider) -> NDArray[np.float64]:
    """Ask `provider` about each distinct member once. A frozen layer is the same in every run."""
    distinct = {member.key: member for member in request.members}
    if len(distinct) == len(request.members):
        return provider(request)
    row_of = {key: row for row, key in enumerate(distinct)}
    rows = np.array([row_of[member.key] for member in request.members])
    wanted = np.zeros((len(distinct), len(distinct)), dtype=bool)
    wanted[*rows[np.argwhere(request.wanted).T]] = True
    values = provider(replace(request, members=tuple(distinct.values()), wanted=wanted))
    return values[np.ix_(rows, rows)]


def why_undefined(member: Member, measure: Measure) -> str:
    """Say why a measure has no value for a member."""
    try:
        return measure.why_undefined(member.load())
    except UndefinedError as error:
        return str(error)
