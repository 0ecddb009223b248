"""The protocol's mixture of uniform, near and exactly singular poses."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from robots.urdf_samples import SHARED_ARMS, buckets, joint, named_arm, planar, read_text, serial

from polebench.robots import builtin_chain, distance, exact_step, make_arm, sample_poses


def sample(arm, count=2000, seed=0):
    """The poses, the note, |det J| by an SVD, and which poses are exactly singular."""
    q, note = sample_poses(arm, count, np.random.default_rng(seed))
    assert q.shape == (count, len(arm.lower))
    assert ((arm.lower <= q) & (q <= arm.upper)).all()
    values = np.linalg.svd(arm.jacobian(q), compute_uv=False)
    return q, note, values.prod(axis=1), values[:, -1] < 1e-12 * values[:, 0]


@pytest.mark.parametrize(
    "name", ["planar2r", "planar3r", "ur5", *(f"{name}.urdf" for name in SHARED_ARMS)]
)
def test_every_bucket_is_filled(name):
    q, note, distances, exact = sample(named_arm(name))
    assert note is None
    assert len(np.unique(q[exact], axis=0)) == 60
    assert buckets(distances[~exact]).min() > 100  # 135 are expected in each decade.


def test_planar_poses_follow_the_protocol():
    q, _, distances, exact = sample(named_arm("planar2r"), 20_000)
    near = ~exact & (distances < 1e-2)
    assert exact.sum() == 600
    assert near.sum() == pytest.approx(5400 + 14_000 * 0.02 / np.pi, abs=40)
    assert np.quantile(np.log10(distances[near]), [0, 0.25, 0.5, 0.75]) == pytest.approx(
        [-6, -5, -4, -3], abs=0.12
    )
    for half in (np.sin(q[:, 1]) > 0, q[:, 0] > 0, np.arange(20_000) < 10_000):
        assert half[near].mean() == pytest.approx(0.5, abs=0.03)
    assert 0.25 < (np.cos(q[near, 1]) > 0).mean() < 0.75  # Both stretched and folded.


def test_wrist_elbow_and_shoulder_all_appear():
    q, _, _, exact = sample(named_arm("ur5"), 8000)
    elbow, wrist = (np.abs(np.sin(q[exact][:, [2, 4]])) < 1e-8).T
    assert min(elbow.mean(), wrist.mean(), (~elbow & ~wrist).mean()) > 0.15


def test_a_four_joint_arm_fills_every_bucket(tmp_path):
    pitch = joint(axis="0 1 0", xyz="0.3 0 0")
    text = serial(joint(), joint(axis="0 1 0"), pitch, pitch, joint("fixed", "0.2 0 0"))
    arm = make_arm(read_text(tmp_path, text))
    q, _, _, exact = sample(arm)
    distances = distance(arm.jacobian(q))
    assert np.isfinite(distances).all()
    assert buckets(distances).min() > 100
    assert_array_equal(exact_step(arm.jacobian(q), q[:, :3])[1], exact)


def test_a_planar_urdf_samples_as_planar2r_does(tmp_path):
    from_file = sample(make_arm(read_text(tmp_path, planar())))[2]
    assert_array_equal(buckets(from_file), buckets(sample(named_arm("planar2r"))[2]))


def test_a_singularity_at_a_limit_is_found(tmp_path):
    arm = make_arm(read_text(tmp_path, planar(kind="revolute", limits=(0, 2))))
    assert sample(arm)[3].sum() == 60


@pytest.mark.parametrize(
    "elbow",
    [{"kind": "revolute", "limits": (0.5, 2)}, {"extra": '<mimic joint="j0" multiplier="2"/>'}],
    ids=["limits", "one joint"],
)
def test_without_a_singularity_all_poses_are_uniform(tmp_path, elbow):
    _, note, distances, _ = sample(make_arm(read_text(tmp_path, planar(**elbow))))
    assert "no singular pose" in note
    assert distances.min() > 0.4


def test_a_small_determinant_narrows_the_near_range():
    _, note, distances, exact = sample(make_arm(builtin_chain("planar2r"), length_scale=50))
    assert "near poses span 1e-06 to 0.0004" in note
    assert exact.sum() == 60
    assert buckets(distances[~exact])[0] > 200


def test_a_rank_deficient_arm_is_sampled_uniformly():
    arm = make_arm(builtin_chain("planar3r"), ["x", "y", "z"])
    assert "rank-deficient" in sample(arm)[1]


@pytest.mark.parametrize("count", [0, 1, 7, 500])
def test_the_seed_alone_decides_the_poses(count):
    first, again, other = (sample(named_arm("planar3r"), count, seed)[0] for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.isin(first[:, 0], other[:, 0]).any()
