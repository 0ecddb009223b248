"""Differential inverse kinematics: predict the joint step dq from q and a tip displacement dx."""

import itertools
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from pydantic import JsonValue

from polebench import robots
from polebench.errors import errors_at
from polebench.schema.arm_options import ArmOptions
from polebench.schema.arrays import Arrays, Dataset, Prediction
from polebench.schema.plan import Features, TaskInfo, Turn
from polebench.schema.record import Metrics
from polebench.schema.study import Ground, TaskOptions
from polebench.scoring.metrics import rollout_metrics
from polebench.tasks.base import Task
from polebench.tasks.files.waypoints import OwnPath

DISPLACEMENT_SPREAD = 0.1
_STANDARD_OPTIONS = {"tolerance_mm", "tolerance_deg", "latency_budget_ms"}

FULL_POSE_SETTINGS = Ground(depth=4, bounded_start=0.5)
"""The shared settings for an arm that controls all six task rows.

Such an arm has several kinds of singularity, which need a deeper network. Training starts on the
relative error, because the singularities would dominate the MSE early on.
"""
FULL_POSE_PARAMETERS = 20_000
"""The `paper` preset's parameter count for an arm that controls all six task rows.

With 5,000 parameters, most trials on the UR5 stall near a third of the fallback's error.
"""


class ArmTask(Task):
    """Predict one arm's joint step.

    Args:
        name: the task's name in tables.
        arm: the chain, with its task rows and its scale.
        labels: `damped` or `exact`.
        asked: the options that the user gave, which supply the damping and the tolerances.
        unit_mm: the chain's unit of length, in millimetres.
        own_path: the user's path, which is followed in addition to the paths drawn from the seed.
        remarks: notes for the user on how the robot and the path were read.
    """

    kind = "arm"
    distance_name = "|det J|"
    fallback = "zero"
    default_gap = 1e-2  # All of the poses that are drawn near a singularity.
    options: tuple[str, ...] = tuple(ArmOptions.model_fields)

    def __init__(
        self,
        name: str,
        arm: robots.Arm,
        labels: str = "damped",
        *,
        asked: ArmOptions | None = None,
        unit_mm: float = 1000.0,
        own_path: OwnPath | None = None,
        remarks: Sequence[str] = (),
    ) -> None:
        self.name, self.arm, self.labels = name, arm, labels
        self.asked, self.unit_mm = asked or ArmOptions(), unit_mm
        self.own_path, self.remarks = own_path, tuple(remarks)
        self.damping = self.asked.damping or robots.DAMPING
        self.true_poles = labels == "exact"
        self.notes = self.remarks if self.true_poles else (_damped_note(self.damping), *remarks)
        if len(arm.rows) == len(robots.ROWS):
            self.ground, self.paper_parameters = FULL_POSE_SETTINGS, FULL_POSE_PARAMETERS

    @classmethod
    def from_record(cls, info: TaskInfo, options: TaskOptions, data: Dataset | None) -> Self:
        return cls(info.name, recorded_arm(info), str(info.details.get("labels")), asked=options)

    def column_names(self) -> tuple[Sequence[str], Sequence[str]]:
        joints = self.arm.chain.joint_names
        return [*joints, *(f"d{row}" for row in self.arm.rows)], [f"d{name}" for name in joints]

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        joints, note = robots.sample_poses(self.arm, count, rng)
        dx = rng.normal(0, DISPLACEMENT_SPREAD, (count, len(self.arm.rows)))
        jacobian = self.arm.jacobian(joints)
        if self.true_poles:
            steps, bottom, direction = robots.exact_step(jacobian, dx)
        else:
            steps, bottom, direction = robots.damped_step(jacobian, dx, self.damping), None, None
        return Dataset(
            np.hstack([joints, dx]),
            steps,
            robots.distance(jacobian),
            bottom=bottom,
            direction=direction,
            side=training_side(jacobian),
            notes=(*self.remarks, note) if note else self.remarks,
        )

    def features(self, inputs: int, structured: bool) -> Features:
        return structured_features(self.arm) if structured else plain_features(self.arm)

    def details(self) -> dict[str, JsonValue]:
        """Return the facts about the task that the run's record stores.

        They affect the default folder's name, so an option is listed only if it was given.
        """
        details: dict[str, JsonValue] = {
            "labels": self.labels,
            "length_scale": self.arm.length_scale,
            "joints": list(self.arm.chain.joint_names),
            "rows": list(self.arm.rows),
            "arm": self.arm.to_dict(),
            "rollouts": dict(robots.SETTINGS),
        }
        if self.damping != robots.DAMPING:
            details["label_damping"] = self.damping
        if self.own_path:
            details["path"] = {"digest": self.own_path.digest}
        recorded = {*_STANDARD_OPTIONS, "length_unit"}
        return details | self.asked.model_dump(include=recorded, exclude_none=True)

    def side(self, inputs: np.ndarray, wanted: Sequence[str]) -> Arrays:
        if not wanted:
            return {}
        jacobian = self.arm.jacobian(inputs[:, : len(self.arm.lower)])
        if list(wanted) == ["jacobian"]:  # The rest would count against DLS's latency.
            return {"jacobian": jacobian}
        distance = robots.distance(jacobian)
        return training_side(jacobian) | {"jacobian": jacobian, "distance": distance}

    def paths(self, rng: np.random.Generator) -> Arrays:
        paths = robots.make_paths(self.arm, rng) | (self.own_path.arrays if self.own_path else {})
        given = self.asked.model_dump(include=_STANDARD_OPTIONS, exclude_none=True)
        standard = robots.Standard(self.unit_mm * self.arm.length_scale, **given)
        return paths | standard.arrays() if paths else {}

    def follow(self, paths: Arrays, answer: Callable[[np.ndarray], Prediction]) -> Arrays:
        def step(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
            prediction = answer(inputs)
            offered = prediction.valid
            if prediction.nonfinite is not None:
                offered = offered | prediction.nonfinite
            return prediction.value, offered, prediction.gap

        return robots.follow(self.arm, paths, step)

    def score_rollouts(self, paths: Arrays, trajectories: Arrays) -> Metrics:
        return rollout_metrics(self.arm, paths, trajectories, self.edges)

    def time_steps(
        self, paths: Arrays, trajectories: Arrays, answer: Callable[[np.ndarray], Prediction]
    ) -> Metrics:
        return robots.time_steps(self.arm, paths, trajectories, answer)

    def histories(self, paths: Arrays, trajectories: Arrays) -> dict[str, robots.History]:
        """Return the first rollout of each family, step by step."""
        names = robots.families(paths)
        return {name: robots.History(self.arm, paths, trajectories, name, 0) for name in names}


def recorded_arm(info: TaskInfo) -> robots.Arm:
    with errors_at("study.json, task.details.arm"):
        return robots.Arm.from_dict(info.details.get("arm"))


def _damped_note(damping: float) -> str:
    zone = "B0 to B2 lie inside the damped zone; " if damping >= robots.DAMPING else ""
    return (
        f"Damped labels (λ = {damping:g}) have a sharp peak, not a pole; {zone}"
        "and DLS reproduces them by construction."
    )


def training_side(jacobian: np.ndarray) -> Arrays:
    """Return the side information that every method may use in training."""
    side = {
        "jacobian": jacobian.astype(np.float32),
        "sigma_min": robots.singular_values(jacobian)[:, -1],
    }
    signed = robots.signed_distance(jacobian)
    return side if signed is None else side | {"signed_distance": signed}


def plain_features(arm: robots.Arm) -> Features:
    """Encode angles as sine and cosine, and leave sliding joints and dx as they are."""
    inputs = len(arm.lower) + len(arm.rows)
    periodic = np.flatnonzero(arm.chain.periodic).tolist()
    plain = [column for column in range(inputs) if column not in periodic]
    return Features(plain=plain, angles=np.eye(inputs)[periodic].tolist())


def structured_features(arm: robots.Arm) -> Features:
    """Return features that use the arm's symmetries, but neither its lengths nor its Jacobian.

    The step is linear in dx, so the network sees only q and emits a matrix that multiplies dx. The
    base angle is not a feature, and is used to rotate dx instead. Joints that cannot change J are
    left out. For joints with parallel axes, the sums of their angles are added as features.
    """
    joints, inputs = len(arm.lower), len(arm.lower) + len(arm.rows)
    structure = robots.find_structure(arm)
    unseen = {*structure.idle, structure.turn_joint}
    if unseen >= set(range(joints)):  # J is constant, but a network needs something to see.
        unseen = set()
    seen = [joint for joint in range(joints) if joint not in unseen]
    periodic = [joint for joint in seen if arm.chain.periodic[joint]]
    unit = np.eye(inputs)
    angles = [unit[joint] for joint in periodic]
    for run in structure.parallel:
        terms = [sign * unit[joint] for joint, sign in run if joint in periodic]
        for first, last in itertools.combinations(range(len(terms)), 2):
            angles.append(np.sum(terms[first : last + 1], axis=0))
    turn = None
    if unseen and structure.turn is not None and structure.turn_joint is not None:
        fixed, cosine, sine = (structure.turn.round(12) + 0.0).tolist()  # The same on any CPU.
        turn = Turn(column=structure.turn_joint, fixed=fixed, cosine=cosine, sine=sine)
    return Features(
        plain=[joint for joint in seen if joint not in periodic],
        angles=[angle.tolist() for angle in angles],
        drive=list(range(joints, inputs)),
        turn=turn,
    )
