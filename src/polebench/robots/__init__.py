"""Serial arms in numpy: kinematics, URDF, least-squares steps, singular poses and rollouts."""

from polebench.robots.arm import ROWS, Arm, make_arm
from polebench.robots.builtin import BUILTIN_ARMS, builtin_chain, planar_chain
from polebench.robots.chain import Chain
from polebench.robots.paths import FAMILIES, make_paths
from polebench.robots.rollouts import SETTINGS, STEP_LIMIT, follow, score_rollouts, trace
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
from polebench.robots.urdf import read_urdf

__all__ = [
    "BUILTIN_ARMS",
    "DAMPING",
    "FAMILIES",
    "ROWS",
    "SETTINGS",
    "STEP_LIMIT",
    "Arm",
    "Chain",
    "Structure",
    "builtin_chain",
    "damped_step",
    "distance",
    "exact_step",
    "find_structure",
    "follow",
    "make_arm",
    "make_paths",
    "planar_chain",
    "read_urdf",
    "sample_poses",
    "score_rollouts",
    "signed_distance",
    "singular_values",
    "trace",
]
