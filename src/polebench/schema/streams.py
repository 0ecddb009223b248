"""Each seed's independent random streams."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """A separate random stream for each use of randomness.

    Results depend on the streams' numbers, so never change an existing number.
    """

    DATA = 0
    SPLIT = 1
    PATHS = 2
    SEARCH = 3
    WEIGHTS = 4
    BATCHES = 5
    DROPOUT = 6
    CURVES = 7
    NOISE = 8
    VALIDATION_PATHS = 9

    def rng(self, seed: int, index: int = 0) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self.value, index)))

    def integer(self, seed: int, index: int = 0) -> int:
        """Return an integer with which to seed a torch generator."""
        return int(self.rng(seed, index).integers(2**31))
