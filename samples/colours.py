"""The sample task: mix two colours of a 6 × 6 × 6 grid."""

from __future__ import annotations

import colorsys
import itertools

import numpy as np
from numpy.typing import NDArray

LEVELS = 6
GRID = np.array(list(itertools.product(range(LEVELS), repeat=3)))
RGB = GRID / (LEVELS - 1)
COLOURS = len(GRID)
HEX = ["#" + bytes(np.rint(colour * 255).astype(np.uint8)).hex() for colour in RGB]
PLUS, EQUALS = COLOURS, COLOURS + 1
REDNESS = RGB[:, 0] * (1 - RGB[:, 1] / 2 - RGB[:, 2] / 2)
HELD_OUT_SHARE = 0.2
SPLIT_SEED = 0

Integers = NDArray[np.int64]


def similarity_to_red(red: float, green: float, blue: float) -> float:
    """The concept column: hue counts for more the more vivid a colour is."""
    hue, saturation, value = colorsys.rgb_to_hsv(red, green, blue)
    degrees = 360 * min(hue, 1 - hue)
    weight = (saturation * value + 1) / 2
    return float(((weight * max(0, 1 - degrees / 90) + 1 - weight) * saturation * value) ** 1.5)


def every_prompt() -> Integers:
    """`a + b =` for every ordered pair, with `a` varying slowest: (216², 4)."""
    first, second = np.divmod(np.arange(COLOURS**2), COLOURS)
    return np.column_stack([first, np.full_like(first, PLUS), second, np.full_like(first, EQUALS)])


def problems() -> tuple[Integers, Integers, NDArray[np.bool_]]:
    """The prompts whose mean is on the grid, their answers, and which are held out.

    `a + b` and `b + a` are held out together, and every run uses the same split.
    """
    prompts = every_prompt()
    total = GRID[prompts[:, 0]] + GRID[prompts[:, 2]]
    on_grid = (total % 2 == 0).all(axis=1)
    prompts = prompts[on_grid]
    answers = (total[on_grid] // 2) @ np.array([LEVELS**2, LEVELS, 1])
    pair = np.sort(prompts[:, [0, 2]], axis=1) @ np.array([COLOURS, 1])
    pairs = np.random.default_rng(SPLIT_SEED).permutation(np.unique(pair))
    return prompts, answers, np.isin(pair, pairs[: round(HELD_OUT_SHARE * len(pairs))])
