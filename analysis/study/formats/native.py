"""Read Seedband's own HDF5 runs, which `analysis.save_run` writes."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import h5py

from analysis.errors import InputError
from analysis.study.formats.contents import Cell, Contents, States, id_strings, recent
from analysis.study.limits import MAX_CELLS, MAX_ITEMS, MAX_SLICES, check_count, check_states
from analysis.study.saving import FINAL, FORMAT, FORMAT_VERSION

MAX_ID_BYTES = 2**26


def index(path: Path, name: str) -> Contents:
    with _open(path) as file:
        attributes = dict(file.attrs)
        if attributes.get("format") != FORMAT:
            raise InputError(
                name, "it is HDF5, but not a Seedband run", "Save it with analysis.save_run."
            )
        if attributes["format_version"] > FORMAT_VERSION:
            raise InputError(
                name,
                f"it has format version {attributes['format_version']}, "
                f"and this Seedband reads up to {FORMAT_VERSION}",
                "Upgrade Seedband.",
            )
        addresses = {}
        steps = _child(file, "states", name)
        for step in steps:
            sites = _child(steps, step, name)
            checkpoint = None if step == FINAL else int(step)
            for site in sites:
                slices = _child(sites, site, name)
                check_count(name, len(slices), MAX_SLICES, "slices at one site")
                for layer in slices:
                    cell = Cell(checkpoint, unquote(site), unquote(layer))
                    addresses[cell] = (slices.name, layer)
                check_count(name, len(addresses), MAX_CELLS, "cells")
        item_ids = _item_ids(file, name)

    def load(cell: Cell) -> States:
        with _open(path) as file:
            group, layer = addresses[cell]
            dataset = _dataset(file[group], layer, name)
            check_states(name, str(cell), dataset.shape, dataset.dtype)
            states: States = dataset[()]
            return states

    return Contents(
        cells=tuple(addresses),
        read=lambda cell: recent((load, cell), partial(load, cell)),
        condition=str(attributes["condition"]),
        seed=int(attributes["seed"]),
        group=str(attributes.get("group", "")),
        item_ids=item_ids,
        metadata=dict(json.loads(attributes.get("metadata", "{}"))),
    )


def _open(path: Path) -> h5py.File:
    # A reader's lock would make a training job's next write fail.
    return h5py.File(path, "r", locking=False)


def _child(group: h5py.Group, link: str, name: str) -> Any:
    """Follow only a hard link: soft and external ones can lead to other files."""
    if group.id.links.get_info(link.encode()).type != h5py.h5l.TYPE_HARD:
        raise InputError(name, f"'{link}' is a link to data stored elsewhere")
    return group[link]


def _dataset(group: h5py.Group, link: str, name: str) -> h5py.Dataset:
    dataset = _child(group, link, name)
    layout = dataset.id.get_create_plist()
    if layout.get_external_count() or layout.get_layout() == h5py.h5d.VIRTUAL:
        raise InputError(name, f"'{link}' keeps its data in other files")
    # HDF5 fills in what was never written with zeros, which would pass for states.
    if dataset.id.get_storage_size() < dataset.nbytes and (
        dataset.id.get_space_status() != h5py.h5d.SPACE_STATUS_ALLOCATED
    ):
        raise InputError(name, f"'{link}' declares shape {dataset.shape} but was not fully written")
    return dataset


def _item_ids(file: h5py.File, name: str) -> tuple[str, ...] | None:
    if "item_ids" not in list(file):
        return None
    dataset = _dataset(file, "item_ids", name)
    check_count(name, dataset.size, MAX_ITEMS, "item ids")
    check_count(name, dataset.nbytes, MAX_ID_BYTES, "bytes of item ids")
    return id_strings(dataset[()])
