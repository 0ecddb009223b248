"""One rollout, step by step, for a figure."""

from dataclasses import dataclass

import numpy as np

from polebench.robots.arm import Arm
from polebench.robots.arrays import Floats
from polebench.robots.courses import Standard, Stored
from polebench.robots.rollout_metrics import Rollout
from polebench.robots.rollouts import Refusal


@dataclass(frozen=True)
class History:
    """Arrays with one row for each step. Lengths are scaled."""

    wanted: Floats
    """The waypoints (S, 2), seen along the task axis in which they move least."""
    reached: Floats
    error: Floats
    """The position error, in all of the task's axes; zero if the task has none."""
    step: Floats
    """‖dq‖ before any limit."""
    distance: Floats
    """|det J| where the step was asked for."""
    refusal: np.ndarray
    standard: Standard | None


def history(arm: Arm, paths: Stored, trajectories: Stored, family: str, index: int) -> History:
    """The history of one path of a family."""
    rollout = Rollout(arm, paths, trajectories, family)
    wanted, step = rollout.course.position[index], rollout.log["step_norm"]
    shown = np.sort(np.ptp(wanted, axis=0).argsort()[1:])
    # Run folders of the first release say only whether a step was valid.
    refusal = rollout.log.get("refusal", ~rollout.log["valid"] * Refusal.BOTTOM)
    return History(
        wanted=wanted[:, shown],
        reached=rollout.reached[0][index][:, shown],
        error=rollout.errors.get("position", np.zeros_like(step))[index],
        step=step[index],
        distance=rollout.distances[index],
        refusal=refusal[index],
        standard=Standard.stored_in(paths),
    )


def trace(
    arm: Arm, paths: Stored, trajectories: Stored, family: str, index: int
) -> tuple[Floats, Floats, Floats]:
    """One path after each step: the wanted and the reached tip (S, 2), and the step's norm (S,)."""
    found = history(arm, paths, trajectories, family, index)
    return found.wanted, found.reached, found.step
