"""A view's readings in a few plain sentences."""

from __future__ import annotations

import pandas as pd

from analysis.study.formats.contents import slice_name
from analysis.study.readings import Readings
from analysis.text import sentence, series


def headline(readings: Readings) -> list[str]:
    """Speaks of each site's deepest slice: among many cells, some leave the band by chance."""
    view, table = readings.view, readings.conditions
    control = view.group.control
    if control is None:
        return ["Choose a control to read the conditions against."]
    if not table["band_pairs"].any():
        return ["There is no control band, which needs two controls that can be measured."]
    table = table[(table["condition"] != control.name) & table["position"].notna()]
    if table.empty:
        return ["There is no condition to set against the controls."]
    deepest = table.drop_duplicates(["condition", "site", "variant"], keep="last")
    slices = deepest["slice"].unique()
    where = f"at {slice_name(slices[0])}" if len(slices) == 1 else "at the deepest slice"
    titles = {condition.name: condition.title for condition in view.conditions}
    sentences: list[str] = []
    for variant in view.variants:
        rows = deepest[deepest["variant"] == variant.name]
        opening = variant.phrase if sentences else where
        if not sentences and variant.name != "full":
            opening += f" {variant.phrase}"
        if len(rows):
            sentences.append(sentence(f"{opening}, {_outside(rows, titles)}"))
    return sentences


def _outside(rows: pd.DataFrame, titles: dict[str, str]) -> str:
    alike: dict[tuple[str, str], list[str]] = {}
    outside = rows[rows["position"] != "inside"]
    for (condition, position), own in outside.groupby(["condition", "position"], sort=False):
        sites = f" at {series(own['site'])}" * (rows["site"].nunique() > 1)
        alike.setdefault((str(position), sites), []).append(titles[str(condition)])
    clauses = [
        f"{series(names)} {'is' if len(names) == 1 else 'are'} "
        f"{'less' if position == 'further' else 'more'} like the controls{sites} "
        "than any two controls are like each other"
        for (position, sites), names in alike.items()
    ]
    return "; ".join(clauses) or "every condition lies inside the control band"
