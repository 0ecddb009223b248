"""What networks see of an arm's inputs [q, dx]."""

import itertools

import numpy as np

from polebench.robots import Arm, find_structure
from polebench.schema.plan import Features, Turn


def plain_features(arm: Arm) -> Features:
    """Angles as sine and cosine; sliding joints and dx as they are."""
    _, inputs = _sizes(arm)
    periodic = np.flatnonzero(arm.chain.periodic).tolist()
    plain = [column for column in range(inputs) if column not in periodic]
    return Features(plain=plain, angles=np.eye(inputs)[periodic].tolist())


def structured_features(arm: Arm) -> Features:
    """Features that use the arm's symmetries, but none of its lengths and not its Jacobian.

    The step is linear in dx, so the network sees q alone and emits a matrix. The base rotation
    turns dx instead of being a feature. Joints that cannot change J are left out, and parallel
    joints add the sums of their angles.
    """
    joints, inputs = _sizes(arm)
    structure = find_structure(arm)
    unseen = {*structure.idle, structure.turn_joint}
    if unseen >= set(range(joints)):  # J is constant, but a network needs something to see.
        unseen = set()
    seen = [joint for joint in range(joints) if joint not in unseen]
    periodic = [joint for joint in seen if structure.periodic[joint]]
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


def _sizes(arm: Arm) -> tuple[int, int]:
    return len(arm.lower), len(arm.lower) + len(arm.rows)
