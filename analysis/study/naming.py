"""What the names of files and conditions say."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from analysis.errors import InputError

CONTROL_NAMES = ("control", "ctrl", "baseline", "lam0")
_RUN = re.compile(r"(.+?)[-_ ]s(?:eed)?[-_=]?([0-9]{1,18})", re.IGNORECASE)
_DOSE = re.compile(r"(?:lam|lambda|λ)[-_=]?([0-9]*\.?[0-9]+(?:e-?[0-9]{1,2})?)", re.IGNORECASE)


def condition_and_seed(name: str) -> tuple[str, int]:
    """
    >>> condition_and_seed("short/lam0.1-s3.npz")
    ('lam0.1', 3)
    """
    match = _RUN.fullmatch(PurePosixPath(name).stem)
    if not match:
        raise InputError(
            name, "its name gives no condition and seed", "Name it like control-s0.npz."
        )
    return match[1], int(match[2])


def dose(condition: str) -> float | None:
    """
    >>> dose("lam0.02"), dose("dropout")
    (0.02, None)
    """
    match = _DOSE.fullmatch(condition)
    return float(match[1]) if match else None


def is_usual_control(condition: str) -> bool:
    return condition.lower() in CONTROL_NAMES or dose(condition) == 0
