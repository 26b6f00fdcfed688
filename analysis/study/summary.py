"""The summary table in words and rounded numbers, for the page and the terminal."""

from __future__ import annotations

import math

import pandas as pd

from analysis.study.readings import Readings
from analysis.text import MISSING, number


def summary_table(readings: Readings) -> pd.DataFrame:
    """One row of text per row of `readings.conditions`, under the same index."""
    view, table = readings.view, readings.conditions
    is_control = table["condition"] == (view.group.control.name if view.group.control else None)
    return pd.DataFrame(
        {
            "Condition": table["condition"].map({c.name: c.title for c in view.conditions}),
            "Variant": table["variant"].map({v.name: v.title for v in view.variants}),
            "Seeds": table["seeds"].astype(str),
            "Control band": list(map(_span, table["band_low"], table["band_high"])),
            "To controls": table["to_controls"].map(number),
            "Within": table["within"].map(number),
            "Position": table["position"].mask(is_control).fillna(MISSING),
            "Gap": table["gap"].map(number),
            "95% interval": list(map(_span, table["gap_low"], table["gap_high"])),
            "Gap closed": [number(100 * share, 0, "%") for share in table["gap_closed"]],
        }
    )


def _span(low: float, high: float) -> str:
    return MISSING if math.isnan(low) else f"{number(low)} to {number(high)}"
