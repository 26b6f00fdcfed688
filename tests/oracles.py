"""Plain float64 versions of the measures, one pair at a time, sharing no code with the product."""

import numpy as np
from scipy import spatial, stats


def rsa(x, y):
    return stats.pearsonr(spatial.distance.pdist(x), spatial.distance.pdist(y)).statistic


def procrustes(x, y):
    width = max(x.shape[1], y.shape[1])
    return spatial.procrustes(*(np.pad(z, ((0, 0), (0, width - z.shape[1]))) for z in (x, y)))[2]


def rsa_rank(x, y):
    return stats.spearmanr(spatial.distance.pdist(x), spatial.distance.pdist(y)).statistic


def _cosine(a, b):
    return np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)


def cka(x, y):
    def u_centred(z):
        n, z = len(z), z - z.mean(0)
        gram = z @ z.T
        np.fill_diagonal(gram, 0)
        gram += gram.sum() / ((n - 1) * (n - 2)) - (gram.sum(0) + gram.sum(1)[:, None]) / (n - 2)
        np.fill_diagonal(gram, 0)
        return gram

    return _cosine(u_centred(x), u_centred(y))


def dcor(x, y):
    def double_centred(z):
        d = spatial.distance.squareform(spatial.distance.pdist(z))
        return d - d.mean(0) - d.mean(1)[:, None] + d.mean()

    return np.sqrt(_cosine(double_centred(x), double_centred(y)))


def knn(x, y):
    def neighbours(z):
        d = spatial.distance.squareform(spatial.distance.pdist(z))
        np.fill_diagonal(d, np.inf)
        return np.argsort(d, axis=1, kind="stable")[:, :10]

    return (neighbours(x)[:, :, None] == neighbours(y)[:, None, :]).sum() / (10 * len(x))


def linear(x, y):
    def explained(source, target):
        error, fold = 0, np.arange(len(source)) % 5
        for number in range(5):
            known, held = fold != number, fold == number
            a, b = source - source[known].mean(0), target - target[known].mean(0)
            ridge = 0.01 * (a[known] ** 2).sum() / min(a[known].shape) * np.eye(a.shape[1])
            weights = np.linalg.solve(a[known].T @ a[known] + ridge, a[known].T @ b[known])
            error += ((a[held] @ weights - b[held]) ** 2).sum()
        return 1 - error / ((target - target.mean(0)) ** 2).sum()

    return (explained(x, y) + explained(y, x)) / 2


ORACLES = {"rsa": rsa, "procrustes": procrustes, "rsa-rank": rsa_rank}
ORACLES |= {"cka": cka, "dcor": dcor, "knn": knn, "linear": linear}


def pair_loop(states, measure):
    states = [np.asarray(x, dtype=np.float64) for x in states]
    matrix = np.empty((len(states), len(states)))
    for a, b in zip(*np.triu_indices(len(states)), strict=True):
        matrix[a, b] = matrix[b, a] = ORACLES[measure](states[a], states[b])
    return matrix
