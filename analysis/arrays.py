"""Arrays from whatever a training loop holds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_array(value: Any) -> NDArray[Any]:
    """A NumPy array, also from a PyTorch tensor on any device. bfloat16 becomes float32."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = (value.float() if "bfloat16" in str(value.dtype) else value).numpy()
    array = np.asanyarray(value)
    if isinstance(array, np.ma.MaskedArray | np.matrix):
        array = np.asarray(np.ma.filled(array.astype(np.float64), np.nan))
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array
