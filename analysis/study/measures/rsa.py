"""RSA: the Pearson correlation between two runs' item-to-item distances."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.parallel import spread
from analysis.study.measures.distances import Distances, Tile

# Distances whose spread is under this share of their size are equal but for rounding.
_EQUAL = 1e-6


def rsa(states: Sequence[NDArray[Any]], wanted: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Every pair, whatever is `wanted`: they all come from one matrix product."""
    matrix, precise = _correlate(Distances(states, np.float32))
    return matrix if precise else _correlate(Distances(states, np.float64))[0]


def _correlate(distances: Distances) -> tuple[NDArray[np.float64], bool]:
    """The correlations, and whether float32 is enough for them."""
    runs = len(distances.order)

    def moments(tile: Tile) -> tuple[NDArray[Any], NDArray[Any]]:
        vectors = distances.squares(*tile).reshape(runs, -1)
        np.sqrt(vectors, out=vectors)
        vectors -= distances.typical  # Near the mean, so the moments do not cancel.
        return vectors @ np.ones(vectors.shape[1], vectors.dtype), vectors @ vectors.T

    tiles = distances.tiles()
    pairs = math.comb(distances.items, 2)
    mean, product = np.zeros(runs), np.zeros((runs, runs))
    for (sums, products), (rows, columns) in zip(spread(moments, tiles), tiles, strict=True):
        # A tile on the diagonal holds each of its pairs twice.
        weight = np.float64(0.5 if rows == columns else 1) / pairs
        mean += weight * sums
        product += weight * products

    covariance = product - np.outer(mean, mean)
    deviation = np.sqrt(np.maximum(covariance.diagonal(), 0))
    variation = deviation / distances.typical
    deviation[~distances.sound | (variation < _EQUAL)] = np.nan
    matrix = np.empty((runs, runs))
    matrix[np.ix_(distances.order, distances.order)] = covariance / np.outer(deviation, deviation)

    # Rounding grows with width, averages out over items, and counts against the distances' spread.
    needed = 0.1 * math.sqrt(max(1, distances.widest / 4096) / distances.items)
    return matrix.clip(-1, 1), bool((variation[distances.sound] > needed).all())
