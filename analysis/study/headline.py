"""A view's readings in a few plain sentences. They speak of the view's first variant."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from analysis.permutation import DIFFERS, NOT_FOUND, TOO_FEW
from analysis.study.formats.contents import Cell, slice_name
from analysis.study.hypothesis import POSITIONS
from analysis.study.readings import Readings
from analysis.study.variants import FULL
from analysis.study.view import View
from analysis.text import number, sentence, series

MOST_DESCRIBED = 4


def headline(readings: Readings) -> list[str]:
    """The answer first, then a short paragraph on each condition that differs."""
    view = readings.view
    if view.group.control is None:
        return ["Choose a control to read the conditions against."]
    table = _at_last(readings)
    table = table[(table["variant"] == view.variants[0].name) & table["verdict"].notna()]
    if table.empty:
        if len(view.conditions) == 1:
            return ["There is no condition to set against the controls."]
        return ["No condition could be measured beside a control."]
    verdicts = table.groupby("condition", sort=False)["verdict"].agg(set)
    outcome = verdicts.map(lambda own: next(v for v in (DIFFERS, NOT_FOUND, TOO_FEW) if v in own))
    titles = {condition.name: condition.title for condition in view.conditions}
    differing, quiet, few = (
        [str(name) for name in outcome.index[outcome == word]]
        for word in (DIFFERS, NOT_FOUND, TOO_FEW)
    )

    def named(names: list[str], joiner: str = "and") -> str:
        return series((titles[name] for name in names), most=4, joiner=joiner)

    opening = "" if view.variants[0] is FULL else f"{view.variants[0].phrase.capitalize()}, "
    sentences = []
    if differing:
        verb = "differs" if len(differing) == 1 else "differ"
        sentences.append(
            f"{named(differing)} {verb} from the controls by more than a change of seed."
        )
    if quiet:
        sentences.append(f"No difference from the controls was found for {named(quiet, 'or')}.")
    if few:
        needed = table.loc[table["condition"].isin(few), "seeds_needed"].max()
        sentences.append(
            f"There are too few seeds for a verdict on {named(few, 'or')}: "
            f"{needed:.0f} a side, controls included, would do."
        )
    if opening:
        first = sentences[0]
        sentences[0] = opening + (first if differing else first[0].lower() + first[1:])
    details = [
        _describe(readings, table, name, titles[name]) for name in differing[:MOST_DESCRIBED]
    ]
    return [sentences[0], *details, *sentences[1:], *_outside_band(table, few, titles)]


def _at_last(readings: Readings) -> pd.DataFrame:
    """Of readings through training, the headline speaks of the last checkpoint."""
    table, step = readings.conditions, readings.view.checkpoint
    return table[table["checkpoint"].isna() if step is None else table["checkpoint"] == step]


def strongest(rows: pd.DataFrame) -> Any:
    """The row with the firmest verdict and, among equals, the widest gap."""
    differs = rows["verdict"] == DIFFERS
    ranked = rows.assign(differs=differs).sort_values(
        ["differs", "gap", "seeds"], kind="stable", na_position="first"
    )
    return ranked.iloc[-1]


def _describe(readings: Readings, table: pd.DataFrame, name: str, title: str) -> str:
    view, own = readings.view, table[table["condition"] == name]
    row = strongest(own)
    cell = Cell(view.checkpoint, row["site"], row["slice"])
    here = _at_last(readings)
    here = here[(here["site"] == cell.site) & (here["slice"] == cell.slice)]
    clauses = []
    if place := POSITIONS.get(row["position"]):
        interval = f", 95% interval {number(row['gap_low'])} to {number(row['gap_high'])}"
        clauses.append(
            f"its mean {place} (gap {number(row['gap'])}{interval * pd.notna(row['gap_low'])})"
        )
    if pd.notna(row["agreement"]):
        how = "about as much as" if row["agreement"] == "similar" else f"{row['agreement']} than"
        values = f"{number(row['within'], 2)} against {number(here['within'].iloc[0], 2)}"
        clauses.append(f"its seeds agree {how} controls do ({values})")
    but = row["position"] == "inside" and row["agreement"] in ("more", "less")
    text = f"{title} differs {_where(view, own)}."
    if clauses:
        text += " " + sentence(f"at {cell}, " + (", but " if but else ", and ").join(clauses))
    shares = here[here["condition"] == name].set_index("variant")["gap_closed"]
    closing = [
        f"{variant.action} {_closes(shares[variant.name])}"
        for variant in view.variants
        if pd.notna(shares[variant.name])
    ]
    return f"{text} {sentence('; '.join(closing))}" if closing else text


def _closes(share: float) -> str:
    if round(share, 2) < 0:
        return f"widens that gap by {-share:.0%}"
    return "closes all of that gap" if share >= 1 else f"closes {abs(share):.0%} of that gap"


def _where(view: View, rows: pd.DataFrame) -> str:
    """Sites that differ at the same slices are named together."""
    alike: dict[str, list[str]] = {}
    for site, own in rows.groupby("site", sort=False):
        differs, names = (
            (own["verdict"] == DIFFERS).to_numpy(),
            own["slice"].map(slice_name).tolist(),
        )
        found = np.flatnonzero(differs).tolist()
        if not found:
            continue
        if len(found) == len(names) > 1:
            words = "at every slice"
        elif len(found) > 1 and differs[found[0] :].all():
            words = f"from {names[found[0]]} on"
        elif len(found) > 2 and differs[found[0] : found[-1]].all():
            words = f"from {names[found[0]]} to {names[found[-1]]}"
        else:
            words = f"at {series((names[n] for n in found), most=4)}"
        alike.setdefault(words, []).append(str(site))
    if len(view.group.layout[view.checkpoint]) == 1:
        return next(iter(alike))
    return series((f"{words} ({series(sites, most=3)})" for words, sites in alike.items()), most=3)


def _outside_band(table: pd.DataFrame, names: list[str], titles: dict[str, str]) -> list[str]:
    """With no verdict to give, the picture is still worth a sentence."""
    further = table[table["condition"].isin(names) & (table["position"] == "further")]
    counts = [
        f"{titles[str(name)]} in {count} of {(table['condition'] == name).sum()} cells"
        for name, count in further.groupby("condition", sort=False).size().items()
    ]
    caveat = "Further from the controls than the band reaches, which is no test"
    return [f"{caveat}: {series(counts, most=4)}."] * bool(counts)
