"""Without item ids, rows in another order look like a run that is unlike all the others."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from analysis.errors import InputError
from analysis.study.chance import SHUFFLES, shuffled
from analysis.study.formats.contents import Cell
from analysis.study.measures import MEASURES
from analysis.study.model import Run
from analysis.study.survey import Survey
from analysis.study.variants import FULL
from analysis.text import series

# Beyond this many times the best that a shuffled run manages, agreement is not chance.
_MARGIN = 2


def flag_misordered(survey: Survey, cells: Sequence[tuple[Cell, list[Run]]]) -> None:
    """Warn of runs that agree with no other beyond chance, in the first cell and the last."""
    testable = [(cell, runs) for cell, runs in cells if len(runs) >= 3]
    verdicts: dict[str, bool] = {}
    for cell, runs in dict([*testable[:1], *testable[-1:]]).items():
        others = [shuffled(survey.member(runs[n], cell, FULL), n) for n in range(SHUFFLES)]
        wanted = ~np.eye(len(runs) + SHUFFLES, dtype=bool)
        try:
            matrix = survey.quiet_pairs(runs, cell, wanted, MEASURES["rsa"], others)
        except InputError:  # A file has changed, which the readings have already said.
            return
        defined = np.isfinite(matrix.diagonal()[: len(runs)])
        matrix = np.where(wanted, np.nan_to_num(matrix), 0)[:, : len(runs)]
        best, chance = matrix[: len(runs)].max(1), _MARGIN * np.abs(matrix[len(runs) :]).max()
        if (usual := np.median(best)) > chance:
            for run, value, known in zip(runs, best, defined, strict=True):
                if known:
                    verdicts[run.label] = verdicts.get(run.label, True) and value < min(
                        chance, usual / 2
                    )
    if suspects := [label for label, flagged in verdicts.items() if flagged]:
        survey.warn(
            f"{series(suspects)}: agrees with every other run only at chance, so its items are "
            "possibly misordered. Save item ids with each run, or exclude it."
        )
