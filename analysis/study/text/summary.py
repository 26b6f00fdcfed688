"""The summary table gives readings in words and rounded numbers, for pages and terminals."""

from __future__ import annotations

import math
from typing import Any

import pandas as pd

from ...prose import MISSING, number, p_value
from ...stats.permutation import TOO_FEW
from ..cells import FINAL
from ..results.readings import Readings
from .phrases import shift_interval, shift_number


def summary_table(readings: Readings) -> pd.DataFrame:
    """Return one row of text per row of `readings.conditions`, under the same index."""
    view, table = readings.view, readings.conditions
    is_control = table["condition"] == (view.group.control.name if view.group.control else None)
    rows = table.to_dict("records")
    chance = {"Chance": table["chance"].map(number)} if view.chance else {}
    return pd.DataFrame(
        {
            "Condition": table["condition"].map({c.name: c.title for c in view.conditions}),
            "Variant": table["variant"].map({v.name: v.title for v in view.variants}),
            "Verdict": [_verdict(row) for row in rows],
            "Seeds": table["seeds"].astype(str),
            "Adjusted p": table["p_adjusted"].where(table["verdict"] != TOO_FEW).map(p_value),
            "Test": table["test"]
            .where(table["tested"] & (table["verdict"] != TOO_FEW))
            .fillna(MISSING),
            "Shift": table["shift"].map(shift_number),
            "95% interval": [shift_interval(row) or MISSING for row in rows],
            "Size": table["size"].fillna(MISSING),
            "Same seed": table["same_seed_shift"].map(shift_number),
            "To controls": table["to_controls"].map(number),
            "Within": table["within"].map(number),
            "Control band": list(map(_span, table["band_low"], table["band_high"])),
            "Position": table["position"].mask(is_control).fillna(MISSING),
            "Gap": table["gap"].map(number),
            "Gap closed": [number(100 * share, 0, "%") for share in table["gap_closed"]],
            **chance,
        }
    )


def _verdict(row: Any) -> str:
    if not isinstance(row["verdict"], str):
        return MISSING
    needed = row["seeds_needed"]
    return row["verdict"] + ("" if pd.isna(needed) else f" ({needed} needed)")


def _span(low: float, high: float) -> str:
    return MISSING if math.isnan(low) else f"{number(low)} to {number(high)}"


def placed_summary(readings: Readings) -> pd.DataFrame:
    """Summarise every measured cell, with its place, and without the columns that say nothing."""
    view, numbers = readings.view, readings.conditions
    places = numbers[["site", "slice"]].set_axis(["Site", "Layer"], axis=1)
    places["Layer"] = places["Layer"].where(places["Site"].isin(view.group.layered_sites), MISSING)
    places = places if view.site_title(view.sites[0]) else places[["Layer"]]
    if len(view.checkpoints) > 1:
        places.insert(
            0, "Step", [FINAL if pd.isna(s) else f"{s:.0f}" for s in numbers["checkpoint"]]
        )
    table = pd.concat([places, summary_table(readings)], axis=1)[numbers["seeds"] > 0]
    table = table.drop(columns=["Variant"] if len(view.variants) == 1 else [])
    return table.loc[:, (table != MISSING).any()]


def verdict_table(readings: Readings) -> pd.DataFrame:
    """Keep the rows of `placed_summary` that have a verdict, and the columns that bear on it."""
    table = placed_summary(readings)
    judged = table[readings.conditions["verdict"].notna()[table.index]]
    table = judged if len(judged) else table
    idle = [name for name in ("Site", "Layer") if name in table and table[name].nunique() < 2]
    return table.drop(
        columns=[*idle, "Within", "Control band", "Position", "Gap", "Gap closed"], errors="ignore"
    )
