"""Serial arms in numpy: kinematics, robot files, joint steps, singular poses and rollouts."""

from polebench.robots.arm import ROWS, Arm, make_arm
from polebench.robots.assembly import Reading, Selection
from polebench.robots.builtin import BUILTIN_ARMS, builtin_chain, planar_chain
from polebench.robots.chain import Chain
from polebench.robots.courses import Standard, families
from polebench.robots.files import read_robot, read_urdf
from polebench.robots.history import History, history, trace
from polebench.robots.latency import time_steps
from polebench.robots.paths import FAMILIES, make_paths
from polebench.robots.rollout_metrics import score_rollouts
from polebench.robots.rollouts import SETTINGS, STEP_LIMIT, Refusal, asked_inputs, follow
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
    "Refusal",
    "Selection",
    "Standard",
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
