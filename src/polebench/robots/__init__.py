"""Serial arms in numpy: kinematics, robot files, joint steps, singular poses and rollouts."""

from polebench.robots.arm import ROWS, Arm, make_arm
from polebench.robots.builtin import BUILTIN_ARMS, builtin_chain, planar_chain
from polebench.robots.chain import Chain
from polebench.robots.files.assembly import Reading, Selection
from polebench.robots.files.reading import read_robot, read_urdf
from polebench.robots.rollouts.families import FAMILIES, make_paths
from polebench.robots.rollouts.following import (
    SETTINGS,
    STEP_LIMIT,
    StepOutcome,
    asked_inputs,
    follow,
    time_steps,
)
from polebench.robots.rollouts.metrics import History, history, score_rollouts, trace
from polebench.robots.rollouts.paths import Standard, families
from polebench.robots.sampling import sample_poses
from polebench.robots.steps import (
    DAMPING,
    damped_step,
    distance,
    exact_step,
    signed_distance,
    singular_values,
)
from polebench.robots.symmetry import Structure, find_structure

__all__ = [
    "BUILTIN_ARMS",
    "DAMPING",
    "FAMILIES",
    "ROWS",
    "SETTINGS",
    "STEP_LIMIT",
    "Arm",
    "Chain",
    "History",
    "Reading",
    "Selection",
    "Standard",
    "StepOutcome",
    "Structure",
    "asked_inputs",
    "builtin_chain",
    "damped_step",
    "distance",
    "exact_step",
    "families",
    "find_structure",
    "follow",
    "history",
    "make_arm",
    "make_paths",
    "planar_chain",
    "read_robot",
    "read_urdf",
    "sample_poses",
    "score_rollouts",
    "signed_distance",
    "singular_values",
    "time_steps",
    "trace",
]
