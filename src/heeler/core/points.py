"""Distances between sets of points in the plane."""

import math

import numpy as np
from numba import njit

from heeler.core.arrays import Floats


@njit(cache=True)
def nearest_m(points_m: Floats, others_m: Floats) -> Floats:
    """From each point to the nearest of the others. For a few hundred, this beats building a tree."""
    distances_m = np.empty(len(points_m))
    for i in range(len(points_m)):
        least_m2 = np.inf
        for j in range(len(others_m)):
            apart_m2 = (points_m[i, 0] - others_m[j, 0]) ** 2 + (points_m[i, 1] - others_m[j, 1]) ** 2
            least_m2 = min(least_m2, apart_m2)
        distances_m[i] = math.sqrt(least_m2)
    return distances_m
