"""Every pair of runs, beside the fastest peer at its best thread setting. Results agree to 1e-5."""

import itertools
import os
from functools import partial

import numpy as np
import rsatoolbox
from scipy import spatial
from threadpoolctl import threadpool_limits

from analysis import pairwise
from analysis.parallel import WORKERS, spread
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


NARROW = [
    (65, 216, 64),
    (60, 230, 64),
    (20, 100, 32),
    (100, 150, 16),
    (12, 600, 128),
    (30, 1000, 64),
]
WIDE = [(10, 1000, 2048), (24, 400, 768), (6, 2000, 1024), (40, 216, 4096)]
GRID_SECONDS = 0.4


def made_up(shape, dtype=np.float64, offset=0):
    rng = np.random.default_rng(0)
    return list((rng.normal(size=shape) + rng.normal(size=shape[1:]) + offset).astype(dtype))


def described(measure, shape, *more):
    return ", ".join(["`{}`, {} runs of {:,} × {:,}".format(measure, *shape), *more])


def race(measure, states, peers, **patience):
    """Return how many times faster Seedband is, the cells that say so, and the difference."""
    ours, matrix = best(partial(pairwise, states, measure), **patience)
    upper, times, error = np.triu_indices(len(states), 1), {}, 0
    for (name, peer), threads in itertools.product(peers.items(), {1, os.cpu_count()}):
        with threadpool_limits(threads):
            times[f"{name}, threads: {threads}"], theirs = best(partial(peer, states), **patience)
        if peer is with_rsatoolbox and states[0].dtype == np.float32:
            continue  # It then works in float32 throughout, and can itself miss 1e-5.
        error = max(error, np.abs(matrix - theirs)[upper].max())
        assert np.allclose(matrix[upper], theirs[upper], atol=1e-5, rtol=0), (measure, name)
    fastest = min(times, key=times.get)
    ratio = times[fastest] / ours
    cells = shown(ours), f"{shown(times[fastest])} ({fastest})", f"{ratio:,.1f}×"
    return ratio, cells, f"{error:.0e}"


def every_measure():
    print_header("Work", "Seedband", "Fastest peer", "Ratio", "Aim", "Largest difference")
    for measure, shape, peers, aim in WORK:
        _, cells, error = race(measure, made_up(shape), peers)
        print_row(described(measure, shape), *cells, f"{aim}×", error)


def narrow_rsa():
    print_header("Narrow states", "Seedband", "Fastest peer", "Ratio", "Largest difference")
    ratios = []
    for shape, dtype in itertools.product(NARROW, ("float32", "float64")):
        ratio, cells, error = race("rsa", made_up(shape, dtype), RSA_PEERS, seconds=GRID_SECONDS)
        print_row(described("rsa", shape, dtype), *cells, error)
        ratios.append(ratio)
    print(f"\nThe median ratio is {np.median(ratios):.1f}×, and the aim is 4×.")


def products_alone(single, distances):
    """Each run's Gram matrix, and one product of all their distances: in float32, on every core."""
    list(spread(lambda x: (x @ x.T).shape, single))
    list(spread(lambda x: x @ x.T, np.array_split(distances, WORKERS, axis=1)))


def wide_rsa():
    print_header("Wide states", "Seedband", "Its matrix products alone", "Ratio")
    for shape in WIDE:
        runs, items, _ = shape
        distances = np.ones((runs, items * (items - 1) // 2), np.float32)
        products = partial(products_alone, made_up(shape, np.float32), distances)
        floor = best(products, seconds=2 * GRID_SECONDS)[0]
        for dtype, offset in itertools.product(("float32", "float64"), (0, 10)):
            states = made_up(shape, dtype, offset)
            ours = best(partial(pairwise, states), seconds=2 * GRID_SECONDS)[0]
            times = shown(ours), shown(floor), f"{ours / floor:.2f}×"
            print_row(described("rsa", shape, dtype, f"mean {offset}"), *times)
    print("\nThe aim is 1.2× at most.")


def main():
    for table in (every_measure, narrow_rsa, wide_rsa):
        table()
        print()
