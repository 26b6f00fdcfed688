"""Every pair of runs, beside the fastest peer at its best thread setting. Results agree to 1e-5."""

import itertools
import os
from functools import partial

import numpy as np
import rsatoolbox
from scipy import spatial
from threadpoolctl import threadpool_limits

from analysis import pairwise
from tests.benchmarks.timing import best, print_header, print_row, shown
from tests.oracles import ORACLES


def with_pdist(states):
    return np.corrcoef([spatial.distance.pdist(x) for x in states])


def with_rsatoolbox(states):
    datasets = [rsatoolbox.data.Dataset(x) for x in states]
    rdms = rsatoolbox.rdm.sqrt_transform(rsatoolbox.rdm.calc_rdm(datasets, method="euclidean"))
    return rsatoolbox.rdm.compare(rdms, rdms, "corr")


def loop(pair, states):
    matrix = np.full((len(states), len(states)), np.nan)
    for a, b in itertools.combinations(range(len(states)), 2):
        matrix[a, b] = pair(states[a], states[b])
    return matrix


RSA_PEERS = {"pdist + corrcoef": with_pdist, "rsatoolbox": with_rsatoolbox}
SCIPY_LOOP = {"SciPy loop": partial(loop, lambda x, y: spatial.procrustes(x, y)[2])}
# Measure, runs × items × width, peers, and the ratio aimed for.
WORK = [
    ("rsa", (65, 216, 64), RSA_PEERS, 5),
    ("rsa", (10, 1000, 2048), RSA_PEERS, 8),
    ("procrustes", (65, 216, 64), SCIPY_LOOP, 12),
    ("procrustes", (10, 216, 1536), SCIPY_LOOP, 500),
    *(
        (name, (65, 216, 64), {"per-pair loop": partial(loop, ORACLES[name])}, 3)
        for name in ("rsa-rank", "cka", "dcor", "knn", "linear")
    ),
]


def main():
    print_header("Work", "Seedband", "Fastest peer", "Ratio", "Aim", "Largest difference")
    rng = np.random.default_rng(0)
    for measure, shape, peers, aim in WORK:
        # In float64, because rsatoolbox misses 1e-5 on wide float32 states.
        states = list(rng.normal(size=shape) + rng.normal(size=shape[1:]))
        ours, matrix = best(partial(pairwise, states, measure))
        upper, times, error = np.triu_indices(len(states), 1), {}, 0
        for (name, peer), threads in itertools.product(peers.items(), {1, os.cpu_count()}):
            with threadpool_limits(threads):
                times[f"{name}, threads: {threads}"], theirs = best(partial(peer, states))
            error = max(error, np.abs(matrix - theirs)[upper].max())
            assert np.allclose(matrix[upper], theirs[upper], atol=1e-5, rtol=0), (measure, name)
        fastest = min(times, key=times.get)
        print_row(
            f"`{measure}`, {shape[0]} runs of {shape[1]:,} × {shape[2]:,}",
            shown(ours),
            f"{shown(times[fastest])} ({fastest})",
            f"{times[fastest] / ours:,.1f}×",
            f"{aim}×",
            f"{error:.0e}",
        )
    size = 2048
    matrix = rng.normal(size=(size, size)).astype(np.float32)
    rate = 2 * size**3 / best(lambda: matrix @ matrix)[0]
    floor = shown(10 * 1000**2 * 2048 / rate)
    print(f"\nBLAS does {rate / 1e9:.0f} GFLOP/s in float32 here. At that rate, half of each")
    print(f"Gram matrix for 10 runs of 1,000 × 2,048 takes {floor}, whatever else is done.")
