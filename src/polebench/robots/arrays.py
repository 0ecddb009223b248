"""Array types, and small operations on stacks of vectors and matrices."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]

CHUNK = 4096
"""The rows handled at a time, so that temporary arrays stay small and fit in cache."""


def in_chunks(function: Callable[..., Floats], *arrays: Floats) -> Floats:
    """Return `function(*arrays)`, computed in chunks. The function must treat each row alone."""
    if len(arrays[0]) <= CHUNK:
        return function(*arrays)
    starts = range(0, len(arrays[0]), CHUNK)
    return np.concatenate([function(*(a[i : i + CHUNK] for a in arrays)) for i in starts])


def norm(vectors: Floats) -> Floats:
    """Euclidean norm over the last axis; several times faster than numpy's on short vectors."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Return the vectors scaled to length 1. A zero vector stays zero."""
    length = norm(vectors)[..., None]
    return vectors / np.where(length > 0, length, 1)


def wide(matrices: Floats) -> Floats:
    """The matrices, transposed if they have more rows than columns."""
    return matrices.mT if matrices.shape[-2] > matrices.shape[-1] else matrices


def gram(matrices: Floats) -> Floats:
    """Return the Gram matrix A Aᵀ of each matrix A."""
    return matrices @ np.ascontiguousarray(matrices.mT)
