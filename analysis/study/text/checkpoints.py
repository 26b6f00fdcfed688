"""One checkpoint's verdicts can disagree with those that are corrected over every checkpoint."""

from __future__ import annotations

from functools import partial

import pandas as pd

from ...prose import counted, series
from ...stats.permutation import DIFFERS, NOT_FOUND
from ..results.conclusions import at_last_checkpoint
from ..results.readings import Readings

_PLACE = ["condition", "site", "slice", "variant"]


def disagreements(alone: Readings, through_training: Readings, site: str) -> list[str]:
    """Say where a site's verdicts at one checkpoint disagree, and which of them to report."""
    view, every = alone.view, through_training.conditions
    step = view.checkpoint
    here = every[every["checkpoint"].isna() if step is None else every["checkpoint"] == step]
    both = at_last_checkpoint(alone).merge(here, on=_PLACE, suffixes=("", "_corrected"))
    both = both[(both["site"] == site) & (both["variant"] == view.variants[0].name)]
    first, second = both["verdict"] == DIFFERS, both["verdict_corrected"] == DIFFERS
    titles = {condition.name: condition.title for condition in view.conditions}
    when = view.group.when(step)
    texts = []
    for rows, words in (
        (
            both[first & ~second],
            "when that checkpoint is tested alone, as in the headline, but not here",
        ),
        (
            both[second & ~first],
            "here, but not when that checkpoint is tested alone, as in the headline",
        ),
    ):
        layers = rows["slice"].map(partial(view.layer_title, site))
        places = [
            f"{titles[str(name)]} at {series(own, most=len(own))}"
            for name, own in layers.groupby(rows["condition"], sort=False)
        ]
        if places:
            texts.append(f"At {when}, a difference is found {words}: {'; '.join(places)}.")
    if texts:
        checkpoints = counted(len(through_training.view.checkpoints), "checkpoint")
        texts.append(
            f"This figure corrects for all {checkpoints}. Report the headline if you chose that "
            "checkpoint before looking, and this figure otherwise."
        )
    elif (first & second).any() and step != through_training.view.checkpoint:
        texts.append(f"The headline is for {when}; a difference there need not last.")
    return texts


def when_it_differs(through_training: Readings, condition: str) -> str:
    """Say at which checkpoints a condition differs, once the correction covers them all."""
    view, table = through_training.view, through_training.conditions
    table = table[(table["condition"] == condition) & (table["variant"] == view.variants[0].name)]
    judged = table[table["verdict"].isin([DIFFERS, NOT_FOUND])].groupby("checkpoint", dropna=False)
    differs = judged["verdict"].agg(lambda verdicts: DIFFERS in set(verdicts)).astype(bool)
    opening = "Corrected over every checkpoint too,"
    if not differs.any():
        return f"{opening} no difference is found at any." * bool(len(differs))
    if differs.all():
        return f"{opening} it differs at each of the {len(differs)} that have a verdict."
    whens = (
        view.group.when(None if pd.isna(step) else int(step)) for step in differs.index[differs]
    )
    return f"{opening} it differs at {series(whens, most=8)}."
