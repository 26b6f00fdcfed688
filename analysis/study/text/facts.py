"""These few facts say how a group's runs were read, so that a reader can check them."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from ...errors import InputError
from ...measures.rdm import DistanceMatrix
from ...prose import counted, series
from ..cells import UNNAMED_SITE
from ..model import Condition, Group
from ..states import StateSource

_SHAPES_READ = 12


def group_facts(group: Group) -> dict[str, str]:
    """Describe everything about a group but its conditions."""
    sites = group.layout[group.last_checkpoint]
    facts = {"Sites": _listed(list(sites))} if list(sites) != [UNNAMED_SITE] else {}
    if layers := [name for site in sites if site in group.layered_sites for name in sites[site]]:
        facts["Layers"] = _listed(list(dict.fromkeys(layers)))
    if steps := [f"{step:,}" for step in group.layout if step is not None]:
        facts["Epochs" if group.time_unit == "epoch" else "Checkpoints"] = _listed(steps)
    shapes = series((f"{items:,} × {width:,}" for items, width in _shapes(group)), most=4)
    if _holds_distances(group):
        shapes += ", given as distances"
    elif group.axes_assumed:
        shapes += ", taking rows as items"
    matched = "by position" if group.by_position else "by id"
    return facts | {"Items × width": shapes, "Items matched": matched}


def seed_lines(group: Group) -> list[str]:
    """List each condition's seeds."""
    return [
        f"{c.name}: {run_count(c)}" + ("" if c.fixed else f" ({seed_words(c)})")
        for c in group.conditions
    ]


def run_count(condition: Condition) -> str:
    return "fixed model" if condition.fixed else counted(len(condition.runs), "seed")


def seed_words(condition: Condition) -> str:
    return (
        "none: a fixed model"
        if condition.fixed
        else series((run.seed for run in condition.runs), most=8)
    )


def _holds_distances(group: Group) -> bool:
    source = next(iter(group.runs[0].cells.values()))
    with suppress(InputError):
        return len(set(source.shape or ())) < 2 and isinstance(source.states(), DistanceMatrix)
    return False


def _shapes(group: Group) -> list[tuple[int, int]]:
    """List the states' shapes, commonest first. Where they are not known, a few cells are read."""
    shapes: Counter[tuple[int, int]] = Counter()
    unknown: list[StateSource] = []
    for condition in group.conditions:
        for run in condition.runs:
            shapes.update(source.shape for source in run.cells.values() if source.shape)
        sources = [source for source in condition.runs[0].cells.values() if not source.shape]
        unknown += sources[:1] + sources[-1:]
    for source in unknown[:_SHAPES_READ]:
        with suppress(InputError):
            shapes[source.summary().items, source.summary().width] += 1
    return [shape for shape, _ in shapes.most_common()]


def _listed(names: list[str]) -> str:
    if len(names) > 7:
        return f"{names[0]} · {names[1]} · {names[2]} … {names[-1]} ({len(names):,} in all)"
    return " · ".join(names)
