"""A short name for an array's content."""

from __future__ import annotations

from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray


def digest(array: NDArray[Any]) -> str:
    hasher = xxhash.xxh3_128(f"{type(array).__name__}{array.dtype.str}{array.shape}".encode())
    hasher.update(np.ascontiguousarray(array).view(np.uint8).data)
    return hasher.hexdigest()
