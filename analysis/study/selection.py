"""A view is the part of a study that is being read, and how."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from ..display import Displayed
from ..errors import InputError, as_names, choose, expect, one_of, wrong_type
from ..lazy import once
from ..measures import MEASURES, Measure
from ..measures.variants import FULL, VARIANTS, Anchor, Variant
from ..prose import series
from .cells import UNNAMED_SITE, Cell, checkpoint_name, slice_labels, slice_name
from .model import Condition, Group, Run, Study

Names = str | Iterable[str]
_STUDY = "a Study, from Study.from_arrays(runs) or load_study(folder)"


@dataclass(frozen=True, eq=False, repr=False)
class View(Displayed):
    """`select` makes a view. `only` narrows it to some cells, which are then all that is tested."""

    study: Study
    group: Group
    measure: Measure
    variants: tuple[Variant, ...]
    checkpoints: tuple[int | None, ...]
    sites: tuple[str, ...]
    conditions: tuple[Condition, ...]
    excluded: tuple[str, ...]
    count_same_seed: bool
    chance: bool = False
    only: tuple[Cell, ...] = ()
    layers: tuple[str | None, str | None] | None = None

    @property
    def checkpoint(self) -> int | None:
        return self.checkpoints[-1]

    @once
    def cells(self) -> list[Cell]:
        return list(self.only) or [
            Cell(step, site, name)
            for step in self.checkpoints
            for site in self.sites
            for name in self.group.layout[step].get(site, ())
        ]

    @once
    def whole(self) -> View:
        """This is the view with no site or condition hidden. Verdicts are corrected over it."""
        sites, conditions = _sites(self.group, self.checkpoints), self.group.conditions
        if self.only or (self.sites, self.conditions) == (sites, conditions):
            return self
        return replace(self, sites=sites, conditions=conditions)

    @property
    def through_training(self) -> View:
        return replace(self, checkpoints=tuple(self.group.layout))

    @once
    def anchor(self) -> Anchor:
        needed = any(variant.needs_concept for variant in self.variants)
        concept = self.study.concept_values(self.group) if needed else None
        return Anchor(self.study.axis, concept)

    @property
    def at_last_checkpoint(self) -> View:
        """This is the view at its last checkpoint alone, with the sites that were saved there."""
        if len(self.checkpoints) == 1:
            return self
        saved = self.group.layout[self.checkpoint]
        sites = tuple(site for site in self.sites if site in saved) or tuple(saved)
        return replace(self, checkpoints=(self.checkpoint,), sites=sites)

    def cell(self, site: str | None, slice: str | int | None) -> Cell:
        """Return a cell of the last checkpoint: by default, the deepest that conditions share."""
        sites = self.group.layout[self.checkpoint]
        site = one_of(sites, self.at_last_checkpoint.sites[0] if site is None else site, "site")
        if slice is not None:
            return Cell(self.checkpoint, site, named_layer(sites[site], slice))
        cells = [Cell(self.checkpoint, site, name) for name in reversed(sites[site])]
        return max(cells, key=lambda cell: len({r.condition for r in self.runs if cell in r.cells}))

    def variant(self, name: str | None) -> Variant:
        """Return one of the view's variants, by default the first."""
        by_name = {variant.name: variant for variant in self.variants}
        return self.variants[0] if name is None else choose(by_name, name, "variant in the view")

    @property
    def runs(self) -> tuple[Run, ...]:
        return self._distinct[0]

    @property
    def warnings(self) -> tuple[str, ...]:
        return (*self.study.warnings, *self.group.warnings, *self._distinct[1])

    def drawn_slices(self, site: str, *, compared: bool = False) -> list[str]:
        """List a site's layers that some run in view has, within any chosen range of `layers`.

        With `compared`, a control and another run must both have the layer, if any layer is so.
        """
        names = self.in_range(self.group.layout[self.checkpoint][site])
        control = self.group.control
        holders = {
            name: {
                bool(control and run.condition == control.name)
                for run in self.runs
                if Cell(self.checkpoint, site, name) in run.cells
            }
            for name in names
        }
        both = [name for name in names if compared and len(holders[name]) == 2]
        return both or [name for name in names if holders[name]] or names

    def in_range(self, slices: list[str]) -> list[str]:
        """Cut a site's layers at each end of the chosen range that it has."""
        first, last = self.layers or (None, None)
        start = slices.index(first) if first in slices else 0
        end = slices.index(last) if last in slices else len(slices) - 1
        return slices[min(start, end) : max(start, end) + 1]

    def site_title(self, site: str) -> str:
        """Name a site, unless it is the group's only one."""
        return site if any(list(sites) != [site] for sites in self.group.layout.values()) else ""

    @property
    def cell_noun(self) -> str:
        """Where a group has one site, its cells are simply layers."""
        return "cell" if self.site_title(self.sites[0]) or len(self.checkpoints) > 1 else "layer"

    def variant_phrase(self, variant: Variant) -> str:
        """Name a variant, unless the view has only the states as they are."""
        return "" if self.variants == (FULL,) else variant.phrase

    def place(self, cell: Cell, variant: Variant | None = None) -> str:
        """Name a cell, and perhaps a variant, without the words that tell nothing apart."""
        layer = slice_name(cell.slice) if cell.site in self.group.layered_sites else ""
        phrase = self.variant_phrase(variant) if variant else ""
        return ", ".join(filter(None, [self.site_beside_layer(cell.site), layer, phrase]))

    def layer_title(self, site: str, slice: str) -> str:
        """Name a layer where its site is already known. A lone array goes by its site."""
        return slice_name(slice) if site in self.group.layered_sites else site

    def site_beside_layer(self, site: str) -> str:
        """Name a site, unless its layers can be no other's and it was given no name."""
        is_implied = self.group.layered_sites == {site} and site == UNNAMED_SITE
        return "" if is_implied else self.site_title(site)

    def describe(self, *details: str) -> str:
        """Name the study, group and checkpoint, as a subtitle does."""
        words = [self.study.title, self.group.title]
        if len(self.checkpoints) == 1 and list(self.group.layout) != [None]:
            words.append(self.group.when(self.checkpoint))
        if control := self.group.unusual_control:
            words.append(f"control: {control.title}")
        return " · ".join(dict.fromkeys(filter(None, [*words, *details])))

    def labels(self, cell: Cell, variant: Variant | None = None) -> dict[str, object]:
        """Return the columns that say where a row of results belongs."""
        place = {"group": self.group.name, **cell._asdict()}
        return place if variant is None else place | {"variant": variant.name}

    @once
    def _distinct(self) -> tuple[tuple[Run, ...], list[str]]:
        """These are the runs shown, and warnings of copies, which count once in a condition."""
        runs = [run for c in self.conditions for run in c.runs if run.label not in self.excluded]
        warnings = []
        for copies in _identical(runs, self.cells[::-1]):
            firsts = {run.condition: run for run in reversed(copies)}
            repeats = [run for run in copies if run is not firsts[run.condition]]
            runs = [run for run in runs if run not in repeats]
            outcome = (
                f"A run counts once, so this leaves out {series(run.label for run in repeats)}."
                if repeats
                else "Check that one file was not copied over another."
            )
            names = series(run.label for run in copies)
            warnings.append(f"{names}: their states are identical in every cell. {outcome}")
        return tuple(runs), warnings


def select(
    study: Study,
    *,
    group: str | None = None,
    measure: str = "rsa",
    variants: Names = "full",
    checkpoint: int | str | None = None,
    sites: Names = (),
    conditions: Names = (),
    exclude: Names = (),
    count_same_seed: bool = False,
    chance: bool = False,
    layers: tuple[str | int | None, str | int | None] | None = None,
) -> View:
    """Choose what to read from a study.

    Parameters
    ----------
    study : Study
    group : str, optional
        By default, the first.
    measure : str
        A name from `MEASURES`.
    variants : str or list of str
        Names from `VARIANTS`. The headline speaks of the first.
    checkpoint : int or str, optional
        A step, "final" or "all". By default, the latest that most runs have reached.
    sites, conditions : str or list of str
        Those to show; by default, all. The control is always shown. Hiding one changes no verdict.
    exclude : str or list of str
        Labels of runs to leave out, such as `lam0.1-s3`.
    count_same_seed : bool
        Whether seed dots count the pairs of a run and a control that share a seed number.
    chance : bool
        Whether to add the measure's chance level.
    layers : pair of str, optional
        The first and last layer that figures draw; either may be None. Verdicts cover them all.

    Returns
    -------
    View
        Nothing is computed until it is passed to a reader such as `read_study`.

    Raises
    ------
    InputError
        If a name is not in the study. The message lists those that are.

    Examples
    --------
    >>> from analysis import load_study
    >>> select(load_study("samples/colour-anchoring"), group="long", sites="answer").sites
    ('answer',)
    """
    expect("study", study, Study, _STUDY)
    chosen = study.group(group)
    steps = {checkpoint_name(step): (step,) for step in chosen.layout}
    checkpoints: tuple[int | None, ...] = (chosen.last_checkpoint,)
    if checkpoint is not None:
        checkpoints = choose({**steps, "all": tuple(chosen.layout)}, str(checkpoint), "checkpoint")
    site_names = _sites(chosen, checkpoints)
    shown = _subset([c.name for c in chosen.conditions], conditions, "condition")
    names = dict.fromkeys(as_names("variants", variants) or ["full"])
    applied = tuple(choose(VARIANTS, name, "variant") for name in names)
    if any(variant.needs_concept for variant in applied):
        study.concept_values(chosen)  # To refuse now, with the reason, if there is none.
    return View(
        study=study,
        group=chosen,
        measure=choose(MEASURES, measure, "measure"),
        variants=applied,
        checkpoints=checkpoints,
        sites=_subset(site_names, sites, "site") or site_names,
        conditions=tuple(
            c for c in chosen.conditions if not shown or c.name in shown or c is chosen.control
        ),
        excluded=_subset([run.label for run in chosen.runs], exclude, "run"),
        count_same_seed=expect("count_same_seed", count_same_seed, bool, "True or False"),
        chance=expect("chance", chance, bool, "True or False"),
        layers=_layer_range(chosen, layers),
    )


def as_view(study_or_view: Study | View, **options: Any) -> View:
    """Return a view as it is, or select one from a study with the options of `select`."""
    if isinstance(study_or_view, View):
        if options:
            problem = "it cannot be applied to a view, which has already been selected"
            raise InputError(next(iter(options)), problem, "Pass the study instead.")
        return study_or_view
    expect("study", study_or_view, Study, f"{_STUDY}, or a view of one from select")
    for option in options:
        one_of([*inspect.signature(select).parameters][1:], option, "option")
    return select(study_or_view, **options)


def slice_names(group: Group) -> list[str]:
    """List the layers of all of a group's sites and checkpoints, the last checkpoint's first."""
    layouts = (group.layout[step] for step in (group.last_checkpoint, *group.layout))
    return list(
        dict.fromkeys(name for sites in layouts for site in sites.values() for name in site)
    )


def named_layer(names: list[str], given: object) -> str:
    """Return the layer of a name, or of the number by which figures label it."""
    by_label = dict(zip(slice_labels(names), names, strict=True))
    name = str(given)
    return one_of(names, name if name in names else by_label.get(name, name), "layer")


def _layer_range(group: Group, layers: object) -> tuple[str | None, str | None] | None:
    if layers is None:
        return None
    if not isinstance(layers, tuple | list) or len(layers) != 2:
        raise wrong_type("layers", layers, "the first and the last layer, such as (10, 20)")
    names = slice_names(group)
    first, last = (None if end is None else named_layer(names, end) for end in layers)
    return None if first is None and last is None else (first, last)


def _sites(group: Group, checkpoints: tuple[int | None, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(site for step in checkpoints[::-1] for site in group.layout[step]))


def _subset(known: Iterable[str], names: Names, kind: str) -> tuple[str, ...]:
    """Return the named ones, in the study's order."""
    options = dict.fromkeys(known)
    picked = {one_of(options, name, kind) for name in as_names(f"{kind}s", names)}
    return tuple(name for name in options if name in picked)


def _identical(runs: list[Run], likeliest_to_differ: list[Cell]) -> list[list[Run]]:
    """Find sets of runs with the same states everywhere. Usually one cell tells all apart."""
    cells = dict.fromkeys([*likeliest_to_differ, *(cell for run in runs for cell in run.cells)])
    suspects = [runs]
    for cell in cells:
        alike: dict[object, list[Run]] = {}
        for number, suspect in enumerate(suspects):
            for run in suspect:
                alike.setdefault((number, run.fingerprint(cell)), []).append(run)
        suspects = [copies for copies in alike.values() if len(copies) > 1]
        if not suspects:
            break
    return suspects
