"""Runs are saved in Seedband's own HDF5 format, which docs/capture.md describes."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any
from urllib.parse import quote

import h5py
import numpy as np
from numpy.typing import NDArray

from ...arrays import as_array
from ...errors import InputError, as_path, wrong_type
from ...files import refuse_existing, write_whole
from ..arrays import is_seed, named_slices
from ..cells import FINAL
from .hdf5_writing import new_hdf5

FORMAT = "seedband-run"
# Version 2 is version 1 without a seed. Only a fixed model needs it.
FORMAT_VERSION = 2
_CHUNK_VALUES = 1 << 20

Layers = dict[str, NDArray[Any]]


def save_run(
    path: str | os.PathLike[str],
    states: Mapping[str, Any] | Mapping[int, Mapping[str, Any]],
    *,
    condition: str,
    seed: int | None,
    group: str | None = None,
    item_ids: Sequence[object] | None = None,
    slices: Sequence[str] | None = None,
    metadata: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Path:
    """Save one run's states. The file appears whole or not at all.

    Parameters
    ----------
    path : path
        The file to write, ending in `.h5` or `.hdf5`.
    states : dict
        `{site: states}`, or `{step: {site: states}}` for checkpoints. States are items × width,
        slices × items × width, or a list or `{slice: array}` of matrices whose widths may differ.
    condition, seed : str, int or None
        Which run this is. A seed of None is a fixed model, such as a pretrained base.
    group : str, optional
        The group that the condition belongs to.
    item_ids : list, optional
        One id per item. Rows are then matched between runs by id.
    slices : list of str, optional
        Names for the slices of stacks and lists.
    metadata : dict, optional
        Anything that JSON can hold. Its plain values become columns of the table of runs.
    overwrite : bool
        Whether to replace an existing file.

    Returns
    -------
    Path
        The file that was written.

    Raises
    ------
    InputError
        If the file exists, or the states or ids have another form.
    OSError
        If the file cannot be written, as on a full disk. Any earlier file is kept.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     states = {"last token": np.ones((2, 30, 8))}
    ...     save_run(f"{folder}/control-s0.h5", states, condition="control", seed=0).name
    'control-s0.h5'
    """
    path = as_path("path", path)
    check_destination(path, overwrite=overwrite)
    check_run_name(path, condition, seed)
    expected = '{site: states}, such as {"last token": array}'
    if not isinstance(states, Mapping):
        raise wrong_type("states", states, expected)

    stepped = all(isinstance(key, Integral) for key in states)
    by_step: Mapping[Any, Any] = states if stepped else {FINAL: states}
    tree = {}
    for step, sites in by_step.items():
        if not isinstance(sites, Mapping):
            raise wrong_type(f"states[{step}]", sites, expected)
        tree[str(step)] = {
            site: named_slices(f"{path}, site '{site}'", value, slices)
            for site, value in sites.items()
        }
    if item_ids is not None and as_array(item_ids).ndim != 1:
        raise wrong_type("item_ids", item_ids, "a list with one id per item")
    ids = None if item_ids is None else [str(item) for item in as_array(item_ids).tolist()]
    _check_items(path, [layers for sites in tree.values() for layers in sites.values()], ids)

    try:
        described = json.dumps(dict(metadata or {}), default=lambda value: value.tolist())
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(path, f"the metadata cannot be written as JSON ({error})") from error

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with write_whole(path, overwrite=overwrite) as partial, new_hdf5(partial) as (file, check):
            file.attrs.update(format=FORMAT, format_version=2 if seed is None else 1)
            file.attrs.update(condition=str(condition), group=str(group or ""))
            if seed is not None:
                file.attrs["seed"] = int(seed)
            file.attrs["metadata"] = described
            if ids is not None:
                encoded = np.array([item.encode() for item in ids])
                file["item_ids"] = encoded.astype(h5py.string_dtype(length=encoded.itemsize))
            _write(file, {"states": tree}, check)
    except FileExistsError:
        raise refuse_existing(path) from None
    except OSError as error:
        if error.errno:
            error.filename = str(path)
        raise
    return path


def check_run_name(path: Path, condition: object, seed: object) -> None:
    """Refuse a run that has no condition, or whose seed is neither a whole number nor None."""
    if not (seed is None or is_seed(seed)) or not condition:
        raise InputError(path, "a run needs a condition name and a whole-number seed, or None")


def check_destination(path: Path, *, overwrite: bool) -> None:
    """Refuse a path that is not an HDF5 name, or that would replace a file unasked."""
    if path.suffix.lower() not in (".h5", ".hdf5"):
        raise InputError(path, "a run's file name must end in .h5 or .hdf5")
    if path.exists() and not overwrite:
        raise refuse_existing(path)


def _check_items(path: Path, sites: list[Layers], ids: list[str] | None) -> None:
    counts = sorted({len(array) for layers in sites for array in layers.values()})
    if not counts:
        raise InputError(path, "there are no states to save")
    if len(counts) > 1:
        raise InputError(path, f"the states have different item counts: {counts}")
    if ids is not None and not len(set(ids)) == len(ids) == counts[0]:
        raise InputError(
            path, f"the states have {counts[0]} items but {len(set(ids))} distinct item ids"
        )


def _write(parent: h5py.Group, tree: Mapping[str, Any], check_disk: Callable[[], None]) -> None:
    for name, value in tree.items():
        # HDF5 reads "/" and a lone "." as paths.
        link = "%2E" if name == "." else quote(str(name), safe=" ")
        if isinstance(value, Mapping):
            _write(parent.create_group(link, track_order=True), value, check_disk)
        else:
            rows = max(1, min(len(value), _CHUNK_VALUES // value.shape[1]))
            dataset = parent.create_dataset(
                link, value.shape, value.dtype, chunks=(rows, value.shape[1]), fletcher32=True
            )
            for start in range(0, len(value), rows):
                dataset[start : start + rows] = value[start : start + rows]
                check_disk()
