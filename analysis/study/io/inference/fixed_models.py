"""A file with no seed in its path is a fixed model, if it is laid out and shaped like a run."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from ....conditions import BASE_NAMES, is_usual_control
from ....errors import InputError
from ....names import SEPARATORS
from ....paths.patterns import site_and_layer
from ....paths.runs import NamedRun
from ....paths.tokens import SLICE, MarkedPath, mark_seedless, parts_of
from ..assembly import Piece


def name_seedless(paths: Sequence[MarkedPath], seeded: Iterable[NamedRun]) -> list[NamedRun]:
    """Name each path that looks like a seeded run's path with the seed taken out."""
    layouts: dict[tuple[str, ...], set[str]] = defaultdict(set)
    layered = False
    for run in seeded:
        layouts[run.folders].add(run.rest)
        layered |= SLICE in run.path.tokens
    if not layouts:
        return _lone_models(paths)
    runs = {}
    for path in paths:
        mark_seedless(path, 1, layers=layered)
        parts = parts_of(path.marked)
        for depth in range(len(parts)):
            for rest in sorted(layouts.get(parts[:depth], ()), key=len):
                ending = f"[{SEPARATORS}]+{re.escape(rest)}" if rest else ""
                if match := re.fullmatch(f"([^/]+?){ending}", "/".join(parts[depth:])):
                    runs[path] = NamedRun(path, parts[:depth], match[1], rest)
    return list(runs.values())


def _lone_models(paths: Sequence[MarkedPath]) -> list[NamedRun]:
    """With no seeds anywhere, the condition is the first part in which the paths differ."""
    layers = [site_and_layer(path.marked)[1] for path in paths]
    # `minilm-l6` and `minilm-l12` are two models, but `a_l6` beside `b_l6` is a layer.
    layered = len(set(layers)) < len(layers) or not any(
        site_and_layer(path.marked.rpartition("/")[2])[0] for path in paths
    )
    for path in paths:
        mark_seedless(path, 0, layers=layered)
    parts = [parts_of(path.marked) for path in paths]
    depth = next(
        (n for n, names in enumerate(zip(*parts, strict=False)) if len(set(names)) > 1), None
    )
    if depth is None:
        return []
    return [
        NamedRun(path, names[:depth], names[depth], "/".join(names[depth + 1 :]))
        for path, names in zip(paths, parts, strict=True)
    ]


def strays_among(pieces: Sequence[Piece], named: Collection[str | None]) -> list[Piece]:
    """Return a group's seedless pieces whose cells and shape are no other run's.

    One with a usual name for a control need only share a cell and its shape, and one that the
    user has `named` only a cell and its number of items.
    """
    runs: dict[tuple[str, int | None], list[Piece]] = defaultdict(list)
    for piece in pieces:
        runs[piece.fields.condition, piece.fields.seed].append(piece)
    doubtful = [run for run, held in runs.items() if run[1] is None and not held[0].is_saved_run]
    if not doubtful:
        return []
    certain = [run for run in runs if run not in doubtful]
    cells = {
        run: {cell[1:] for piece in held for cell in piece.cells} for run, held in runs.items()
    }

    def is_model(run: tuple[str, int | None]) -> bool:
        others, shape = certain or [other for other in doubtful if other != run], _shape(runs[run])
        if not certain or run[0] in named:
            return any(cells[run] & cells[o] and shape[:1] == _shape(runs[o])[:1] for o in others)
        usual = run[0].lower() in BASE_NAMES or is_usual_control(run[0])
        return any(
            (cells[run] & cells[o] if usual else cells[run] == cells[o])
            and shape == _shape(runs[o])
            for o in others
        )

    return [piece for run in doubtful if not is_model(run) for piece in runs[run]]


def _shape(pieces: Sequence[Piece]) -> tuple[int, ...]:
    """Return the shape of a run's first cell."""
    sources = {cell[1:]: source for piece in pieces for cell, source in piece.cells.items()}
    source = sources[min(sources)]
    with suppress(InputError):
        return source.shape or (source.summary().items, source.summary().width)
    return ()
