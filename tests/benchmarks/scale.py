"""Time and peak memory of `python -m analysis study`, at ten times the usual size each way."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import analysis
from tests.benchmarks.study_page import GROUPS
from tests.benchmarks.timing import print_header, print_row, shown

USUAL = {"groups": GROUPS, "items": 216, "width": 64, "sites": 2, "slices": 5, "checkpoints": 1}
EIGHT = {"groups": {"a": (4, 4)}, "sites": 1, "slices": 1}
SIZES = {
    "Usual: 131 runs, 10 cells of 216 × 64": {},
    "1,310 runs": {"groups": {name: [10 * n for n in own] for name, own in GROUPS.items()}},
    "2,000 items": {"items": 2_000},
    "Width 4,096": {"width": 4_096},
    "50 slices": {"slices": 50},
    "100 checkpoints, all read": {"checkpoints": 100},
    "8 runs, one cell of 20,000 × 64": EIGHT | {"items": 20_000},
    "8 runs, one cell of 20,000 × 4": EIGHT | {"items": 20_000, "width": 4},
    "8 runs, one cell of 64 × 200,000": EIGHT | {"items": 64, "width": 200_000},
}


def write(folder, groups, items, width, sites, slices, checkpoints):
    """Each cell is a different window on one pool of noise, which is quicker than drawing it."""
    rng, size = np.random.default_rng(0), items * width
    shared, pool = (rng.standard_normal(n, np.float32) for n in (size, size + 10**7))

    def cell():
        return (
            (shared + pool[rng.integers(10**7) :][:size]).astype(np.float16).reshape(items, width)
        )

    for group, counts in groups.items():
        for number, count in enumerate(counts):
            for seed in range(count):
                states = {
                    step: {f"site {n}": [cell() for _ in range(slices)] for n in range(sites)}
                    for step in range(checkpoints)
                }
                path = folder / group / f"lam{number}-s{seed}.h5"
                analysis.save_run(
                    path, states, condition=f"lam{number}", seed=seed, item_ids=range(items)
                )


# A child's ru_maxrss starts from its parent's, so the command reports its own high-water mark.
COMMAND = """
import re, sys
from analysis.__main__ import main
assert main(sys.argv[1:]) == 0
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr)
"""


def measured(*arguments):
    start = time.perf_counter()
    command = [sys.executable, "-c", COMMAND, "study", *arguments, "--checkpoint", "all"]
    peak = subprocess.run(command, capture_output=True, check=True).stderr
    return f"{shown(time.perf_counter() - start)}, {int(peak) / 1024:,.0f} MB"


def main():
    print_header("Study", "RSA", "Procrustes")
    for title, size in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch), **USUAL | size)
            print_row(
                title, *(measured(scratch, "--measure", name) for name in ("rsa", "procrustes"))
            )
