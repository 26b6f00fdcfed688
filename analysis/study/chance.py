"""What a measure gives for two runs whose items do not correspond at all."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from analysis.study.formats.contents import Cell, States
from analysis.study.gap import row_means
from analysis.study.measures.given import take_items
from analysis.study.model import Run
from analysis.study.pairs import Member
from analysis.study.survey import Survey
from analysis.study.variants import Variant

SHUFFLES = 3


def shuffled(member: Member, seed: int) -> Member:
    def load() -> States:
        states = member.load()
        return take_items(states, np.random.default_rng(seed).permutation(len(states)))

    return Member(f"{member.key} shuffled {seed}", load)


def chance_level(survey: Survey, runs: Sequence[Run], cell: Cell, variant: Variant) -> float:
    """The first run against the second with its items shuffled, averaged over a few shuffles."""
    if len(runs) < 2:
        return math.nan
    others = [shuffled(survey.member(runs[1], cell, variant), seed) for seed in range(SHUFFLES)]
    wanted = np.zeros((1 + SHUFFLES,) * 2, dtype=bool)
    wanted[0] = True
    return float(row_means(survey.pairs(runs[:1], cell, variant, wanted, others=others)[0, 1:]))
