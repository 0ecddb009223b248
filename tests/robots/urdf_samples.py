"""Small URDFs for the tests, and the real ones kept beside the repository."""

import json
from pathlib import Path

import numpy as np
import pytest

from polebench.robots import Selection, builtin_chain, make_arm, read_robot

SHARED = Path(__file__).parents[3] / "shared" / "data" / "urdf"
SHARED_ARMS = ("iiwa14", "kinova", "panda", "pr2", "solo12", "ur5")
EDGES = (1e-5, 1e-4, 1e-3, 1e-2)


def joint(kind="revolute", xyz="0 0 0", axis="0 0 1", rpy="0 0 0", limits=(-3, 3), extra=""):
    """A joint's type and contents, for `serial`."""
    limit = '<limit lower="{}" upper="{}" effort="1" velocity="1"/>'.format(*limits or (0, 0))
    body = f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>{limit if limits else ""}'
    return kind, body + extra


def serial(*joints, extra=""):
    """A URDF whose joints j0, j1, … join links l0, l1, …, one joint a line from line 2."""
    lines = [
        f'<joint name="j{i}" type="{kind}"><parent link="l{i}"/><child link="l{i + 1}"/>'
        f"{body}</joint>"
        for i, (kind, body) in enumerate(joints)
    ]
    links = "".join(f'<link name="l{i}"/>' for i in range(len(joints) + 1))
    return "\n".join(['<robot name="sample">', *lines, links, extra, "</robot>\n"])


def planar(link=1.0, rpy="0 0 0", **elbow):
    """Two equal links in a plane. `elbow` changes the second joint."""
    offset = f"{link} 0 0"
    return serial(
        joint("continuous", rpy=rpy),
        joint(**{"kind": "continuous", "xyz": offset} | elbow),
        joint("fixed", offset),
    )


def read_urdf(path, base=None, tip=None):
    return read_robot(path, Selection(base, tip)).chain


def read_text(folder, text, **ends):
    path = folder / "arm.urdf"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_urdf(path, **ends)


def shared_file(name):
    if not (SHARED / name).is_file():
        pytest.skip(f"needs shared/data/urdf/{name}, which is not part of the repository")
    return SHARED / name


def shared_chain(name):
    """A real robot's chain, and its reference values."""
    reference = json.loads(shared_file(f"{name}.reference.json").read_text())
    return read_urdf(shared_file(f"{name}.urdf"), tip=reference["tip"]), reference


def named_arm(name):
    """A built-in arm, or a real one for a name such as `panda.urdf`."""
    if name.endswith(".urdf"):
        return make_arm(shared_chain(name.removesuffix(".urdf"))[0])
    return make_arm(builtin_chain(name), length_scale=1.0 if name.startswith("planar") else None)


def differenced_jacobian(model, q, step=1e-6):
    """The 6 × n Jacobian of a chain or an arm, by central differences of its pose."""
    columns = []
    for nudge in step * np.eye(q.shape[1]):
        (ahead, turned), (behind, unturned) = model.pose(q + nudge), model.pose(q - nudge)
        turn = turned @ unturned.mT
        spin = (turn - turn.mT)[:, [2, 0, 1], [1, 2, 0]] / 2
        columns.append(np.hstack([ahead - behind, spin]) / (2 * step))
    return np.stack(columns, axis=2)


def buckets(distances):
    return np.bincount(np.searchsorted(EDGES, distances), minlength=len(EDGES) + 1)
