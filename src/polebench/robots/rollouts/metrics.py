"""Score stored rollouts, and give their details to figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polebench.robots.arm import Arm
from polebench.robots.arrays import Floats, Mask, norm
from polebench.robots.rollouts.following import StepOutcome
from polebench.robots.rollouts.paths import PathBatch, Standard, Stored, families, fields
from polebench.robots.steps import distance

CHATTER_COSINE = -0.5
"""Consecutive steps chatter if the cosine between them is this or less."""
SMALLEST_STEP = 1e-6
"""A shorter step has no direction to speak of, and does not chatter."""
SHARE_OF_MOTION = 0.1
"""However small a path is, an error above this share of its motion is out of tolerance."""

Metrics = dict[str, float | None]


class Rollout:
    """One method on one family of paths. Arrays are (paths, steps, …), in scaled lengths."""

    def __init__(self, arm: Arm, paths: Stored, trajectories: Stored, family: str) -> None:
        self.arm, self.batch = arm, PathBatch.read(arm, paths, family)
        self.log = fields(trajectories, family)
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


def score_rollouts(
    arm: Arm, paths: Stored, trajectories: Stored, edges: Sequence[float]
) -> dict[str, Metrics]:
    """Return each family's metrics. `edges` are the values of |det J| at which buckets end.

    Paths of the first release have no tolerances, and get only the metrics of that release.
    """
    standard, scores = Standard.stored_in(paths), {}
    for family in families(paths):
        rollout = Rollout(arm, paths, trajectories, family)
        scores[family] = _basics(rollout, edges)
        if standard:
            scores[family] |= _accuracy(rollout, standard) | _events(rollout)
            # On a singularity all further digits are rounding, which `verify` could not repeat.
            scores[family]["least_distance"] = round(float(rollout.distances.min()), 9)
    return scores


def _basics(rollout: Rollout, edges: Sequence[float]) -> Metrics:
    valid, gap = rollout.log["valid"], rollout.log.get("gap")
    values: Metrics = dict.fromkeys(("tracking_error_position", "tracking_error_rotation"))
    for part, errors in rollout.errors.items():
        values[f"tracking_error_{part}"] = float(errors[:, rollout.batch.scored].mean())
    values["failure_rate"] = float((~valid).mean())
    values["gap_rate"] = None if gap is None else float(gap.mean())
    steps = rollout.log["step_norm"][valid]
    for name, rank in (("max", 100), ("p95", 95), ("p99", 99)):
        values[f"joint_step_{name}"] = float(np.percentile(steps, rank)) if len(steps) else None
    buckets = np.searchsorted(edges, rollout.distances.ravel())
    counts = np.bincount(buckets, minlength=len(edges) + 1)
    return values | {f"steps_in_B{bucket}": int(count) for bucket, count in enumerate(counts)}


def _accuracy(rollout: Rollout, standard: Standard) -> Metrics:
    """Errors in physical units and relative to the motion, and the paths that are in tolerance."""
    scored = rollout.batch.scored
    whole, motion = norm(rollout.deviations)[:, scored], rollout.motion[:, scored]
    within = whole.max(axis=1) <= SHARE_OF_MOTION * motion.max(axis=1)
    values: Metrics = {"tracking_error_relative": float(whole.sum() / motion.sum())}
    for part, unit, factor, tolerance in (
        ("position", "mm", standard.millimetres, standard.tolerance_mm),
        ("rotation", "deg", 180 / np.pi, standard.tolerance_deg),
    ):
        if part in rollout.errors:
            errors = factor * rollout.errors[part][:, scored]
            within &= errors.max(axis=1) <= tolerance
            values[f"tracking_error_{unit}"] = float(errors.mean())
            values[f"tracking_error_max_{unit}"] = float(errors.max())
            values[f"tolerance_{unit}"] = tolerance
    return values | {"within_tolerance_rate": float(within.mean())}


def _events(rollout: Rollout) -> Metrics:
    """How often the arm hit a limit, chattered or was refused, as counts and as rates."""
    refusal = rollout.log["refusal"]
    events = {
        "joint_limit_violation": rollout.log["limited"],
        "chatter": _chatter(rollout.arm.moves(rollout.log["joints"])),
        "bottom": refusal == StepOutcome.BOTTOM,
        "nonfinite": refusal == StepOutcome.NONFINITE,
    }
    values: Metrics = {}
    for name, happened in events.items():
        values[f"{name}_count"] = int(happened.sum())
        values[f"{name}_rate"] = float(happened.mean()) if happened.size else None
    return values


def _chatter(moves: Floats) -> Mask:
    """For each pair of consecutive steps, whether the second turns back on the first."""
    lengths = norm(moves)
    before, after = lengths[:, :-1], lengths[:, 1:]
    turned = (moves[:, :-1] * moves[:, 1:]).sum(axis=2) <= CHATTER_COSINE * before * after
    return turned & (np.minimum(before, after) > SMALLEST_STEP)


@dataclass(frozen=True)
class History:
    """One rollout in detail, for a figure. Arrays have a row for each step, in scaled lengths."""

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
    """Return the details of the rollout on path number `index` of a family."""
    rollout = Rollout(arm, paths, trajectories, family)
    wanted, step = rollout.batch.position[index], rollout.log["step_norm"]
    shown = np.sort(np.ptp(wanted, axis=0).argsort()[1:])
    # Run folders of the first release say only whether a step was valid.
    refusal = rollout.log.get("refusal", ~rollout.log["valid"] * StepOutcome.BOTTOM)
    return History(
        wanted=wanted[:, shown],
        reached=rollout.reached[0][index][:, shown],
        error=rollout.errors.get("position", np.zeros_like(step))[index],
        step=step[index],
        distance=rollout.distances[index],
        refusal=refusal[index],
        standard=Standard.stored_in(paths),
    )
