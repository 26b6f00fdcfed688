"""A small sample of one run can tell layers from batches, and layers from items.

Two layers of one model over the same items agree beyond chance, and two batches of different items
do not. Neighbouring layers agree more than distant ones, and neighbouring items do not.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ....arrays import States
from ....errors import InputError
from ....limits import MAX_VALUES
from ....measures import pairwise, sampled_rows
from ..plan import Member

MOST_MATRICES = 16
_ITEMS, _WIDTH = 64, 512
_SHUFFLES, _ORDERS = 30, 500
_STANDARD_ERRORS = 5


def sample_of(array: States) -> States:
    """Reduce an array with items first to a small matrix, averaging any axes in the middle."""
    rows = array[sampled_rows(len(array), _ITEMS)]
    rows = rows.reshape(len(rows), -1, rows.shape[-1])[:, :, sampled_rows(rows.shape[-1], _WIDTH)]
    return rows.mean(1, dtype=np.float64)


def neighbours_agree(samples: Sequence[States]) -> bool:
    """Tell whether neighbouring matrices agree beyond what they do with their items shuffled."""
    rng = np.random.default_rng(0)

    def agreement(matrices: Sequence[States]) -> float:
        values = pairwise(matrices).diagonal(1)
        return float(np.nan_to_num(values).mean())

    chance = [agreement([rng.permutation(x) for x in samples]) for _ in range(_SHUFFLES)]
    return bool(agreement(samples) > np.mean(chance) + _STANDARD_ERRORS * np.std(chance))


def arrays_agree(members: Sequence[Member], axis: int = 0) -> bool:
    """Tell whether stored arrays of one shape, with the items along `axis`, hold the same items."""
    members = members[:MOST_MATRICES]
    first = members[0]
    if first.file.arrays[first.key].size > MAX_VALUES:
        return False

    def check() -> bool:
        arrays = (file.read(file.arrays[key].read) for file, key in members)
        return neighbours_agree([sample_of(array.swapaxes(0, axis)) for array in arrays])

    with suppress(InputError):
        return first.file.remember(("agree", axis, *members), check)
    return True  # A file that cannot be read says so when its cells are.


def in_order_of_depth(samples: Sequence[States]) -> bool:
    """Tell whether neighbouring matrices agree more than they do in any of many other orders."""
    rng, values = np.random.default_rng(0), np.nan_to_num(pairwise(samples))
    orders = rng.permuted(np.tile(np.arange(len(samples)), (_ORDERS, 1)), axis=1)
    return bool(values.diagonal(1).mean() > values[orders[:, :-1], orders[:, 1:]].mean(1).max())
