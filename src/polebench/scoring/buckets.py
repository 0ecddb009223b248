"""Buckets by distance from the pole. B0 is the nearest; upper edges are inclusive."""

from collections.abc import Sequence

import numpy as np

PROTOCOL_EDGES = (1e-5, 1e-4, 1e-3, 1e-2)
NEAR_BUCKETS = 3
"""The slice `near` pools this many buckets: B0 to B2."""
INSIDE, FAR = "inside", "far"
"""The slices of a study that extrapolates: the rows within its gap, and those beyond."""


def bucket_names(edges: Sequence[float]) -> list[str]:
    return [f"B{index}" for index in range(len(edges) + 1)]


def bucket_of(distance: np.ndarray, edges: Sequence[float]) -> np.ndarray:
    return np.searchsorted(edges, distance, side="left")


def slices(
    distance: np.ndarray, edges: Sequence[float], gap: float | None = None
) -> dict[str, np.ndarray]:
    """Return the row mask of `all`, of each bucket, of `near`, and of both sides of a gap."""
    bucket = bucket_of(distance, edges)
    each = {name: bucket == index for index, name in enumerate(bucket_names(edges))}
    sides = {} if gap is None else {INSIDE: distance <= gap, FAR: distance > gap}
    return {"all": np.ones(len(bucket), bool), **each, "near": bucket < NEAR_BUCKETS, **sides}
