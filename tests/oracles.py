"""Plain float64 versions of the measures, one pair at a time, sharing no code with the product."""

import numpy as np
from scipy import spatial, stats


def rsa(x, y):
    return stats.pearsonr(spatial.distance.pdist(x), spatial.distance.pdist(y)).statistic


def procrustes(x, y):
    width = max(x.shape[1], y.shape[1])
    return spatial.procrustes(*(np.pad(z, ((0, 0), (0, width - z.shape[1]))) for z in (x, y)))[2]


ORACLES = {"rsa": rsa, "procrustes": procrustes}


def pair_loop(states, measure):
    states = [np.asarray(x, dtype=np.float64) for x in states]
    matrix = np.empty((len(states), len(states)))
    for a, b in zip(*np.triu_indices(len(states)), strict=True):
        matrix[a, b] = matrix[b, a] = ORACLES[measure](states[a], states[b])
    return matrix
