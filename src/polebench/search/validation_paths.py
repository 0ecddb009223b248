"""Choosing the best trial by rollouts, on validation paths that are not the test paths."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from polebench.errors import InputError
from polebench.robots import make_paths
from polebench.schema.arrays import Arrays, Prediction, nest, unnest
from polebench.schema.plan import RolloutClaim
from polebench.schema.streams import Stream
from polebench.scoring.rollout_claims import family_error
from polebench.tasks.base import Task
from polebench.tasks.builtin.arm import ArmTask

Answer = Callable[[np.ndarray], Prediction]


@dataclass(frozen=True)
class ValidationPaths:
    """Extra paths of the claim's family, which play the part of validation rows."""

    task: ArmTask
    claim: RolloutClaim
    paths: Arrays

    @classmethod
    def draw(cls, task: Task, claim: RolloutClaim, scored: Arrays, seed: int) -> Self:
        """Draw validation paths from a random stream of their own.

        They take their tolerances from `scored`, the test paths.
        """
        assert isinstance(task, ArmTask)
        drawn = unnest(claim.family, make_paths(task.arm, Stream.VALIDATION_PATHS.rng(seed)))
        if not drawn:
            raise InputError(f"no further {claim.family} paths were found; choose another family")
        standard = nest("standard", unnest("standard", scored))
        return cls(task, claim, nest(claim.family, drawn) | standard)

    def follow(self, answer: Answer) -> Arrays:
        """Return the paths with a method's trajectories on them, as a cell stores them."""
        return nest("paths", self.paths) | nest("steps", self.task.follow(self.paths, answer))


def path_score(task: Task, claim: RolloutClaim, followed: Arrays) -> float:
    """Score the result of `ValidationPaths.follow`. An undefined score counts as the worst."""
    assert isinstance(task, ArmTask)
    score = family_error(claim, task.arm, unnest("paths", followed), unnest("steps", followed))
    return sys.float_info.max if score is None else score
