"""What happened at each step of the stored rollouts, from which metrics and figures are made."""

from functools import cached_property

import numpy as np

from polebench.robots.arm import Arm
from polebench.robots.arrays import Floats, Mask, norm
from polebench.robots.rollouts.following import StepOutcome
from polebench.robots.rollouts.paths import PathBatch, Standard, Stored, fields
from polebench.robots.steps import distance

CHATTER_COSINE = -0.5
"""Consecutive joint steps chatter if the cosine of the angle between them is at most this."""
SMALLEST_STEP = 1e-6
"""A step shorter than this has no meaningful direction, and never counts as chatter."""
SHARE_OF_MOTION = 0.1
"""An error above this share of a path's motion is out of tolerance, even on a tiny path."""


class Rollout:
    """One method on one family of paths. Arrays are (paths, steps, …), in scaled lengths."""

    def __init__(self, arm: Arm, paths: Stored, trajectories: Stored, family: str) -> None:
        self.arm, self.batch = arm, PathBatch.read(arm, paths, family)
        self.log = fields(trajectories, family)
        # Paths of format 1 have no tolerances and no physical unit.
        self.standard = Standard.stored_in(paths)
        self.reached = arm.pose(self.log["joints"][:, 1:])

    @cached_property
    def deviations(self) -> Floats:
        """The task rows of the error after each step."""
        return self.arm.pose_error(self.batch.waypoints, self.reached)

    @cached_property
    def errors(self) -> dict[str, Floats]:
        """The error after each step in `position` and in `rotation`, where the task has them."""
        rotation = self.arm.rotation_rows
        parts = {"position": ~rotation, "rotation": rotation}
        return {
            part: norm(self.deviations[..., rows]) for part, rows in parts.items() if rows.any()
        }

    @cached_property
    def motion(self) -> Floats:
        """How far each waypoint is from the start, which is the error of holding still."""
        start = self.arm.pose(self.batch.start[:, None])
        return norm(self.arm.pose_error(self.batch.waypoints, start))

    @cached_property
    def distances(self) -> Floats:
        """|det J| at each pose that the method was asked about."""
        asked = self.log["joints"][:, :-1]
        jacobians = self.arm.jacobian(asked.reshape(-1, asked.shape[2]))
        return distance(jacobians).reshape(asked.shape[:2])

    @cached_property
    def scored_errors(self) -> dict[str, Floats]:
        """The `errors` at the scored steps.

        If the paths were stored with a `Standard`, the errors are also given in `mm` and in `deg`.
        """
        errors = {part: each[:, self.batch.scored] for part, each in self.errors.items()}
        if self.standard and "position" in errors:
            errors["mm"] = self.standard.millimetres * errors["position"]
        if self.standard and "rotation" in errors:
            errors["deg"] = np.degrees(errors["rotation"])
        return errors

    @cached_property
    def relative_error(self) -> float:
        """The summed error, divided by the summed error of an arm that holds still."""
        scored = self.batch.scored
        return float(norm(self.deviations)[:, scored].sum() / self.motion[:, scored].sum())

    @cached_property
    def tolerances(self) -> dict[str, float]:
        """The largest error that counts as following the path, in `mm` and in `deg`."""
        standard = self.standard
        return {"mm": standard.tolerance_mm, "deg": standard.tolerance_deg} if standard else {}

    @cached_property
    def within_tolerance(self) -> Mask:
        """For each path, whether the largest error is within tolerance.

        It must be within `tolerances`, and at most `SHARE_OF_MOTION` of the path's motion.
        """
        error, motion = (
            each[:, self.batch.scored] for each in (norm(self.deviations), self.motion)
        )
        within = error.max(axis=1) <= SHARE_OF_MOTION * motion.max(axis=1)
        for unit in self.tolerances.keys() & self.scored_errors.keys():
            within &= self.scored_errors[unit].max(axis=1) <= self.tolerances[unit]
        return within

    @cached_property
    def joint_steps(self) -> Floats:
        """‖dq‖ of every valid answer, before any limit."""
        return self.log["step_norm"][self.log["valid"]]

    @cached_property
    def events(self) -> dict[str, Mask]:
        """The steps at which the arm hit a joint limit, chattered, or got no usable answer."""
        moves = self.arm.moves(self.log["joints"])
        lengths = norm(moves)
        before, after = lengths[:, :-1], lengths[:, 1:]
        turned = (moves[:, :-1] * moves[:, 1:]).sum(axis=2) <= CHATTER_COSINE * before * after
        return {
            "joint_limit_violation": self.log["limited"],
            "chatter": turned & (np.minimum(before, after) > SMALLEST_STEP),
            "bottom": self.log["refusal"] == StepOutcome.BOTTOM,
            "nonfinite": self.log["refusal"] == StepOutcome.NONFINITE,
        }


class History:
    """The rollout on one path of a family, for a figure: a row per step, in scaled lengths."""

    def __init__(
        self, arm: Arm, paths: Stored, trajectories: Stored, family: str, index: int
    ) -> None:
        rollout = Rollout(arm, paths, trajectories, family)
        log, self.standard = rollout.log, rollout.standard
        wanted, reached = rollout.batch.position[index], rollout.reached[0][index]
        # The tip is projected onto a plane by dropping the axis along which the path moves least.
        shown = np.sort(np.ptp(wanted, axis=0).argsort()[1:])
        self.wanted, self.reached = wanted[:, shown], reached[:, shown]
        # The error is over all controlled axes, and zero if the task controls no position.
        self.error = rollout.errors.get("position", np.zeros_like(log["step_norm"]))[index]
        self.step = log["step_norm"][index]  # ‖dq‖ before any limit.
        self.distance = rollout.distances[index]
        # Run folders of the first release say only whether a step was valid.
        self.refusal = log.get("refusal", ~log["valid"] * StepOutcome.BOTTOM)[index]
