"""Changes made to every run's states alike. A new one is one function and one `VARIANTS` line."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analysis.study.formats.contents import States


class UndefinedError(Exception):
    """A variant or reading has no value for these states. The message says why."""


@dataclass(frozen=True)
class Anchor:
    """What a variant may know of the study."""

    axis: int

    def check(self, width: int) -> None:
        if self.axis >= width:
            raise UndefinedError(f"its width is {width}, so it has no coordinate {self.axis}")


@dataclass(frozen=True)
class Variant:
    """`phrase` opens a sentence about the variant's readings."""

    name: str
    title: str
    phrase: str
    apply: Callable[[States, Anchor], States]


def drop_axis(states: States, anchor: Anchor) -> States:
    anchor.check(states.shape[1])
    if states.shape[1] == 1:
        raise UndefinedError("the axis is its only coordinate")
    return np.delete(states, anchor.axis, axis=1)


FULL = Variant("full", "As it is", "as it is", lambda states, anchor: states)
VARIANTS = {
    variant.name: variant
    for variant in (
        FULL,
        Variant("drop-axis", "Axis dropped", "with the axis dropped", drop_axis),
    )
}
