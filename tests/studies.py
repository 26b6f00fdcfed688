"""Made-up studies with a known structure."""

from pathlib import Path

import numpy as np

SAMPLES = Path(__file__).parent.parent / "samples"
SAMPLE_STUDY = SAMPLES / "colour-anchoring"


def make_states(
    seeds=None, *, effect=1.5, items=24, width=8, slices=3, sites=("early", "late"), seed=0
):
    """{label: {site: (slices, items, width)}}. Conditions after the first shift with depth."""
    seeds = seeds or {"control": range(4), "lam0.1": range(4, 8)}
    rng = np.random.default_rng(seed)
    shape = (len(sites), slices, items, width)
    shared, depth = rng.normal(size=shape), np.linspace(0, 1, slices)[:, None, None]
    runs = {}
    for number, (condition, numbers) in enumerate(seeds.items()):
        centre = shared + bool(number) * effect * depth * rng.normal(size=shape)
        for own in numbers:
            states = (centre + 0.4 * rng.normal(size=shape)).astype(np.float32)
            runs[f"{condition}-s{own}"] = dict(zip(sites, states, strict=True))
    return runs


def write_npz(folder, runs):
    folder.mkdir(parents=True, exist_ok=True)
    for label, sites in runs.items():
        np.savez(folder / f"{label}.npz", **sites)
    return folder


def row(table, **where):
    for column, value in where.items():
        table = table[table[column] == value]
    assert len(table) == 1, f"{len(table)} rows match {where}"
    return table.iloc[0]
