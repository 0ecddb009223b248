"""Differential inverse kinematics: from joint values q and a displacement dx, the step dq."""

from collections.abc import Callable, Sequence

import numpy as np
from pydantic import JsonValue

from polebench import robots
from polebench.schema.arrays import Arrays, Dataset, Prediction
from polebench.schema.plan import Features
from polebench.schema.record import Metrics
from polebench.schema.study import Ground
from polebench.tasks.arm_features import plain_features, structured_features
from polebench.tasks.base import Task, Trace

DISPLACEMENT_SPREAD = 0.1
DAMPED_NOTE = (
    f"Damped labels (λ = {robots.DAMPING}) have a sharp peak, not a pole; B0 to B2 lie inside the "
    "damped zone; and DLS reproduces them by construction."
)

FULL_POSE_GROUND = Ground(depth=4, bounded_start=0.5)
"""Several kinds of singularity need depth, and the MSE alone is ruled by them from the start."""
FULL_POSE_PARAMETERS = 20_000
"""With 5,000, most trials on the UR5 stall near a third of the fallback's error."""


class ArmTask(Task):
    kind = "arm"
    distance_name = "|det J|"
    fallback = "zero"
    options: tuple[str, ...] = ("labels", "base", "tip", "rows", "length_scale")

    def __init__(self, name: str, arm: robots.Arm, labels: str = "damped") -> None:
        self.name, self.arm, self.labels = name, arm, labels
        self.true_poles = labels == "exact"
        self.notes = () if self.true_poles else (DAMPED_NOTE,)
        if len(arm.rows) == len(robots.ROWS):
            self.ground, self.paper_parameters = FULL_POSE_GROUND, FULL_POSE_PARAMETERS

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        joints, note = robots.sample_poses(self.arm, count, rng)
        dx = rng.normal(0, DISPLACEMENT_SPREAD, (count, len(self.arm.rows)))
        jacobian = self.arm.jacobian(joints)
        if self.true_poles:
            steps, bottom, direction = robots.exact_step(jacobian, dx)
        else:
            steps, bottom, direction = robots.damped_step(jacobian, dx), None, None
        return Dataset(
            np.hstack([joints, dx]),
            steps,
            robots.distance(jacobian),
            bottom=bottom,
            direction=direction,
            side=training_side(jacobian),
            notes=(note,) if note else (),
        )

    def features(self, inputs: int, structured: bool) -> Features:
        return structured_features(self.arm) if structured else plain_features(self.arm)

    def details(self) -> dict[str, JsonValue]:
        return {
            "labels": self.labels,
            "length_scale": self.arm.length_scale,
            "joints": list(self.arm.chain.joint_names),
            "rows": list(self.arm.rows),
            "arm": self.arm.to_dict(),
            "rollouts": dict(robots.SETTINGS),
        }

    def side(self, inputs: np.ndarray, wanted: Sequence[str]) -> Arrays:
        if not wanted:
            return {}
        jacobian = self.arm.jacobian(inputs[:, : len(self.arm.lower)])
        if list(wanted) == ["jacobian"]:  # The rest would count against DLS's latency.
            return {"jacobian": jacobian}
        return training_side(jacobian) | {
            "jacobian": jacobian,
            "distance": robots.distance(jacobian),
        }

    def paths(self, rng: np.random.Generator) -> Arrays:
        return robots.make_paths(self.arm, rng)

    def follow(self, paths: Arrays, answer: Callable[[np.ndarray], Prediction]) -> Arrays:
        def step(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
            prediction = answer(inputs)
            return prediction.value, prediction.answered, prediction.gap

        return robots.follow(self.arm, paths, step)

    def score_rollouts(self, paths: Arrays, trajectories: Arrays) -> Metrics:
        return robots.score_rollouts(self.arm, paths, trajectories, self.edges)

    def traces(self, paths: Arrays, trajectories: Arrays) -> dict[str, Trace]:
        families = [family for family in robots.FAMILIES if f"{family}.joints" in paths]
        return {name: robots.trace(self.arm, paths, trajectories, name, 0) for name in families}


def training_side(jacobian: np.ndarray) -> Arrays:
    """What every method may use in training."""
    side = {
        "jacobian": jacobian.astype(np.float32),
        "sigma_min": robots.singular_values(jacobian)[:, -1],
    }
    signed = robots.signed_distance(jacobian)
    return side if signed is None else side | {"signed_distance": signed}
