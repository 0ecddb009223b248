"""Serial robot arms in NumPy: kinematics, robot files, singular poses and rollouts.

Throughout, q holds the joint values, J is the Jacobian of the tip, dx is a small move of the tip
and dq is the joint step that makes it. |det J| measures the distance from a singularity.
"""

# ruff: noqa: F401  These are the names that the other packages use.
from polebench.robots.arm import ROWS, Arm, Pose, make_arm
from polebench.robots.builtin import BUILTIN_ARMS, builtin_chain, planar_chain
from polebench.robots.chain import Chain
from polebench.robots.files.assembly import Reading, Selection
from polebench.robots.files.reading import read_robot
from polebench.robots.rollouts.families import SETTINGS, make_paths
from polebench.robots.rollouts.following import StepOutcome, follow, time_steps
from polebench.robots.rollouts.measuring import History, Rollout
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
from polebench.robots.symmetry import find_structure
