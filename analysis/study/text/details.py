"""Each condition gets a short paragraph: its verdict, where, its shift, its interval and its p."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd

from ...measures.variants import Variant
from ...prose import counted, distinguished, number, sentence, series
from ...stats.design import FEWEST_SEEDS, FIXED
from ...stats.permutation import DIFFERS, NOT_FOUND, TOO_FEW
from ...stats.shift import LARGER, SMALLER
from ..cells import Cell, slice_name
from ..results.conclusions import (
    CLUSTERING,
    PARTLY_JUDGED,
    UNMEASURED,
    Conclusion,
    at_last_checkpoint,
)
from ..results.readings import Readings
from .phrases import POSITIONS, controls_name, evidence, scoped_sentence, shift_number

_SIZES = {
    LARGER: ", which is more than a change of seed",
    SMALLER: ", which is less than a change of seed",
}


def describe(readings: Readings, conclusion: Conclusion) -> str:
    """Write one condition's paragraph, which stays true when it is quoted alone."""
    view, title, controls = readings.view, conclusion.condition.title, controls_name(readings.view)
    if conclusion.verdict == UNMEASURED:
        text = f"{title} could not be measured beside {controls}"
        return scoped_sentence(view, text, opens_with_name=True)
    unjudged = conclusion.rows[conclusion.rows["verdict"] == TOO_FEW]
    opening = f"no difference from {controls} was found for {title}"
    if conclusion.verdict == DIFFERS:
        opening = f"{title} differs from {controls} {_where(readings, conclusion)}"
        opening += ", only in how closely its seeds cluster" * (conclusion.size == CLUSTERING)
    elif conclusion.verdict == PARTLY_JUDGED:
        judged = counted(len(conclusion.rows) - len(unjudged), view.cell_noun)
        opening += f" in the {judged} with a verdict"
    elif conclusion.verdict == TOO_FEW:
        opening = f"there are too few seeds for a verdict on {title}"
    sentences = [_shift(readings, conclusion), _likeness(readings, conclusion)]
    row, controls_seeds = conclusion.strongest, _control_row(readings, conclusion)["seeds"]
    if pd.notna(shared := row["shared_seeds"]) and shared < max(row["seeds"], controls_seeds):
        sentences[1:1] = [
            f"that uses only the {shared} seeds that both sides share, and the means every run"
        ]
    if conclusion.verdict == DIFFERS:
        sentences += _closings(readings, conclusion)
    highest = conclusion.informative["shift_high"].max(skipna=False)
    if conclusion.verdict == NOT_FOUND and highest < 1000:
        sentences.append(f"the intervals allow a shift of up to {shift_number(highest)}")
    sentences += _seeds_wanted(readings, conclusion, unjudged)
    first = scoped_sentence(view, opening, opens_with_name=conclusion.verdict == DIFFERS)
    return " ".join([first, *map(sentence, filter(None, sentences))])


def _shift(readings: Readings, conclusion: Conclusion) -> str:
    row, place = conclusion.strongest, readings.view.place(conclusion.cell)
    if conclusion.verdict == NOT_FOUND and not row["tested"]:
        cell = readings.view.cell_noun
        return f"no {cell} was tested, as the runs differ in no way that a test could weigh"
    if math.isnan(row["shift"]):
        why = "the seeds that set its unit do not differ"
        if row["verdict"] == TOO_FEW and not row["clumped"]:
            why = "that needs two seeds that differ on each seeded side"
        elif (
            min(row["seeds"], _control_row(readings, conclusion)["seeds"]) < 2
            and row["design"] != FIXED
        ):
            why = "one side has a single seed"
        return f"at {place}{evidence(row)} it has no shift, as {why}"
    size = _SIZES.get(row["size"], "") if row["verdict"] == DIFFERS else ""
    place = "there" if (conclusion.rows["verdict"] == DIFFERS).sum() == 1 else f"at {place}"
    text = f"{place} its shift is {shift_number(row['shift'])} seed changes{evidence(row)}{size}"
    if not math.isnan(row["same_seed_shift"]):
        text += f"; the two runs of one seed lie {shift_number(row['same_seed_shift'])} apart"
    return text


def _control_row(readings: Readings, conclusion: Conclusion) -> Any:
    """Return the control's readings in a condition's strongest cell. Its row comes first."""
    table, row = at_last_checkpoint(readings), conclusion.strongest
    place = ["site", "slice", "variant"]
    return table[(table[place].to_numpy() == row[place].to_numpy()).all(1)].iloc[0]


def _likeness(readings: Readings, conclusion: Conclusion) -> str:
    """Give the measure's own values in the strongest cell, as the shift is only a ratio."""
    view, row = readings.view, conclusion.strongest
    if math.isnan(row["to_controls"]) or (conclusion.verdict == NOT_FOUND and not row["tested"]):
        return ""
    usual, whose = _control_row(readings, conclusion)["within"], "controls"
    if math.isnan(usual):
        usual, whose = row["within"], "its own seeds"
    opening = f"its mean {view.measure.noun} to {controls_name(view)} there is"
    if math.isnan(usual):
        return f"{opening} {number(row['to_controls'])}"
    mine, theirs = distinguished(row["to_controls"], usual, decimals=3)
    if (
        mine == theirs
        or max(abs(value - round(value)) for value in (row["to_controls"], usual)) < 1e-5
    ):
        return (
            f"{opening} within 0.00001 of that between {whose}"
            if abs(usual - row["to_controls"]) < 1e-5
            else ""
        )
    text = f"{opening} {mine}, against {theirs} between {whose}"
    if conclusion.verdict != NOT_FOUND and (position := POSITIONS.get(row["position"])):
        text += f", and {position}"
    if conclusion.verdict == DIFFERS and row["agreement"] in ("more", "less"):
        within = distinguished(row["within"], usual, decimals=3)[0]
        text += f"; its seeds agree {row['agreement']} than controls do ({within})"
    return text


def _seeds_wanted(readings: Readings, conclusion: Conclusion, unjudged: pd.DataFrame) -> list[str]:
    """Say why some cells have no verdict, and what would give them one."""
    control, condition = readings.view.group.control, conclusion.condition
    if control is None or (control.fixed and condition.fixed):
        return ["a verdict needs seeds, and both are fixed models"] * bool(control)
    texts, noun = [], readings.view.cell_noun
    for clumped, rows in unjudged.groupby("clumped"):
        where = f"in {len(rows)} of its {counted(len(conclusion.rows), noun)}, "
        where *= len(rows) < len(conclusion.rows)
        if rows["seeds_needed"].isna().any():
            texts.append(
                f"{where}the correction for so many {noun}s is more than any test can meet"
            )
            continue
        needed = f"{rows['seeds_needed'].max()} seeds"
        if control.fixed or condition.fixed:
            needed += f" of {condition.title if control.fixed else 'the control'}"
        else:
            needed += " a side"
        why = "some seeds in this group lie far closer together than others, so " * bool(clumped)
        texts.append(f"{where}{why}a verdict needs {needed}")
    if (
        len(unjudged)
        and not control.fixed
        and len(control.runs) == 1
        and len(condition.runs) >= FEWEST_SEEDS
    ):
        texts.append("if the control is a fixed model, such as a pretrained base, give it no seed")
    return texts


def _closings(readings: Readings, conclusion: Conclusion) -> list[str]:
    table, cell = at_last_checkpoint(readings), conclusion.cell
    table = table[(table["condition"] == conclusion.condition.name) & table["gap_closed"].notna()]
    if readings.view.variants[0].name != "full" or table.empty:
        return []
    table = table.assign(here=(table["site"] == cell.site) & (table["slice"] == cell.slice))
    return [_closing(v, table[table["variant"] == v.name]) for v in readings.view.variants[1:]]


def _closing(variant: Variant, rows: pd.DataFrame) -> str:
    """Say what a variant does to the gap here, and elsewhere if that is another story."""
    if not rows["here"].any():
        return ""
    share, others = (
        rows.loc[rows["here"], "gap_closed"].iloc[0],
        rows.loc[~rows["here"], "gap_closed"],
    )
    if round(share, 2) < 0:
        words = f"{variant.action} widens that gap by {-share:.0%}"
    else:
        words = (
            f"{variant.action} closes {'all' if share >= 1 else f'{abs(share):.0%}'} of that gap"
        )
    if contrary := int(((others < 0) != (share < 0)).sum()):
        verb = "narrows" if share < 0 else "widens"
        words += (
            f", but {verb} the gap in {contrary} of the {len(rows)} cells that have a clear one"
        )
    return words


def _where(readings: Readings, conclusion: Conclusion) -> str:
    """Say where a condition differs. Sites that differ at the same slices are named together."""
    view, alike, lone = readings.view, dict[str, list[str]](), list[str]()
    condition, rows = conclusion.condition, conclusion.rows
    layout = view.group.layout[view.checkpoint]
    measurable = {cell[1:] for run in condition.runs for cell in run.cells}
    for site, at_site in rows[rows["verdict"] == DIFFERS].groupby("site", sort=False):
        if site not in view.group.layered_sites:
            lone.append(str(site))
            continue
        held = [name for name in layout[str(site)] if (site, name) in measurable]
        cells = (Cell(view.checkpoint, str(site), name) for name in held)
        slices = [cell.slice for cell in cells if cell not in readings.remarks.blank]
        differs, names = np.isin(slices, at_site["slice"]), list(map(slice_name, slices))
        found = np.flatnonzero(differs).tolist()
        # With no site beside them, "every" and "on" would take in the other sites, such as logits.
        is_plain = len(layout) == 1 or bool(view.site_beside_layer(str(site)))
        if is_plain and len(found) == len(held) > 1:
            words = "at every layer"
        elif is_plain and len(found) > 1 and differs[found[0] :].all():
            words = f"from {names[found[0]]} on"
        elif len(found) > 2 and differs[found[0] : found[-1]].all():
            words = f"from {names[found[0]]} to {names[found[-1]]}"
        else:
            words = f"at {series((names[n] for n in found), most=len(found))}"
        alike.setdefault(words, []).append(str(site))
    places = [
        f"{words} ({series(sites, most=len(sites))})"
        if len(layout) > 1 and view.site_beside_layer(sites[0])
        else words
        for words, sites in alike.items()
    ]
    places += [f"at {series(lone, most=len(lone))}"] * bool(lone)
    return series(places, most=len(places))
