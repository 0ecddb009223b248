"""Paths do what their family says, and rollouts score what happened."""

import json
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from robots.urdf_samples import EDGES, named_arm, planar, read_text
from scipy.spatial.transform import Rotation

from polebench import robots
from polebench.robots import follow, make_arm, make_paths
from polebench.robots.rollouts.families import FAMILIES
from polebench.robots.rollouts.following import STEP_LIMIT, asked_inputs
from polebench.robots.rollouts.paths import PathBatch
from polebench.robots.rotations import rotation_vector
from polebench.scoring.metrics import rollout_metrics

ARMS = ["planar2r", "planar3r", "ur5", "panda.urdf"]


@cache
def arm_and_paths(name):
    arm = named_arm(name)
    return arm, make_paths(arm, np.random.default_rng(0))


def least_squares(arm):
    def answer(inputs):
        q, dx = np.hsplit(inputs, [len(arm.lower)])
        assert np.linalg.norm(dx, axis=1).max() <= 0.1 + 1e-12
        assert ((arm.lower <= q) & (q <= arm.upper)).all()
        return robots.damped_step(arm.jacobian(q), dx), np.ones(len(q), bool), None

    return answer


def constant(step, valid=True, gap=None):
    def answer(inputs):
        count = len(inputs)
        gaps = None if gap is None else np.full(count, gap)
        return np.tile(step, (count, 1)), np.full(count, valid), gaps

    return answer


def scores(arm, paths, answer):
    return rollout_metrics(arm, paths, follow(arm, paths, answer), EDGES)


@pytest.mark.parametrize("name", ARMS)
def test_each_family_keeps_its_distance(name):
    arm, paths = arm_and_paths(name)
    closest = {}
    for family in FAMILIES:
        curves = paths[f"{family}.joints"]
        assert curves.shape == (32, 101, len(arm.lower))
        assert (arm.endless | ((arm.lower <= curves) & (curves <= arm.upper))).all()
        values = np.linalg.svd(arm.jacobian(np.vstack(curves)), compute_uv=False)
        distances = values.prod(axis=1).reshape(32, 101)
        assert distances[:, [0, -1]].min() > 1e-2
        closest[family] = distances.min(axis=1)
    assert closest["clear"].min() > 1e-2
    assert 4e-5 < closest["grazing"].min() < closest["grazing"].max() < 1.02e-3
    assert closest["crossing"].max() < 1e-11


@pytest.mark.parametrize("name", ["planar2r", "ur5"])
def test_only_crossing_paths_change_the_sign_of_the_determinant(name):
    arm, paths = arm_and_paths(name)
    for family in FAMILIES:
        signed = np.linalg.det(arm.jacobian(np.vstack(paths[f"{family}.joints"]))).reshape(32, -1)
        crossed = (signed.min(axis=1) < -1e-9) & (signed.max(axis=1) > 1e-9)
        assert (crossed == (family == "crossing")).all()


@pytest.mark.parametrize("name", ARMS)
def test_least_squares_tracks_and_holding_still_does_not(name):
    arm, paths = arm_and_paths(name)
    tracked = scores(arm, paths, least_squares(arm))
    still = scores(arm, paths, constant(np.zeros(len(arm.lower))))
    for family in FAMILIES:
        assert tracked[family]["tracking_error_position"] < 0.01
        assert still[family]["tracking_error_position"] > 0.3
        if len(arm.rows) == 6:
            assert tracked[family]["tracking_error_rotation"] < 0.02
            assert still[family]["tracking_error_rotation"] > 0.3
        assert sum(tracked[family][f"steps_in_B{bucket}"] for bucket in range(5)) == 3200


@pytest.mark.parametrize(
    ("limits", "families"),
    [
        ((0.5, 2.5), ["clear", "beyond"]),
        ((0, 2.5), ["clear", "grazing", "escape", "beyond"]),
        ((-1, 2.5), [*FAMILIES, "creep", "escape", "beyond"]),
    ],
)
def test_families_that_the_limits_forbid_are_left_out(tmp_path, limits, families):
    arm = make_arm(read_text(tmp_path, planar(kind="revolute", limits=limits)))
    paths = make_paths(arm, np.random.default_rng(0))
    assert list(scores(arm, paths, least_squares(arm))) == families
    pushed = follow(arm, paths, constant([0.0, 0.3]))
    assert (pushed["clear.joints"][:, -1, 1] == limits[1]).all()


def with_standard(name, **given):
    arm, paths = arm_and_paths(name)
    return arm, paths | robots.Standard(1000 * arm.length_scale, **given).arrays()


@pytest.mark.parametrize("name", ARMS)
def test_least_squares_creeps_through_the_pole_and_chatters_beyond_reach(name):
    arm, paths = with_standard(name)
    tracked = scores(arm, paths, least_squares(arm))
    assert sum(tracked["creep"][f"steps_in_B{bucket}"] for bucket in range(3)) > 0.8 * 3200
    assert tracked["creep"]["within_tolerance_rate"] == 1
    assert tracked["beyond"]["chatter_rate"] > 0.2 > 0.01 > tracked["clear"]["chatter_rate"]
    assert all(values["tracking_error_relative"] < 0.05 for values in tracked.values())


@pytest.mark.parametrize("name", ["planar2r", "ur5"])
def test_holding_still_never_looks_good(name):
    arm, paths = with_standard(name, tolerance_mm=1e6, tolerance_deg=1e6)
    for values in scores(arm, paths, constant(np.zeros(len(arm.lower)))).values():
        assert values["tracking_error_relative"] == pytest.approx(1)
        assert values["within_tolerance_rate"] == 0


@pytest.mark.parametrize("name", ARMS)
def test_escapes_start_on_a_singularity_and_leave_it(name):
    arm, paths = arm_and_paths(name)
    first, last = (
        np.linalg.svd(arm.jacobian(paths["escape.joints"][:, at]), compute_uv=False).prod(axis=1)
        for at in (0, -1)
    )
    assert first.max() < 1e-11
    assert last.min() > 1e-2


@pytest.mark.parametrize(("name", "radius"), [("planar2r", 2), ("planar3r", 3)])
def test_a_target_beyond_reach_leaves_the_workspace_and_is_scored_inside_it(name, radius):
    arm, paths = arm_and_paths(name)
    beyond = PathBatch.read(arm, paths, "beyond")
    distances = np.linalg.norm(beyond.position, axis=2)
    assert_allclose(distances.max(axis=1), radius + 0.2, atol=1e-3)
    assert distances[:, beyond.scored].max() <= radius


def one_path(*poses):
    return {"own.joints": np.array([poses], float)} | robots.Standard(1000).arrays()


def scripted(*answers):
    """A method that gives these steps in turn, None being ⊥."""
    steps = iter(answers)

    def answer(_):
        step = next(steps)
        return np.array([step or [np.nan] * 2]), np.array([step is not None]), None

    return answer


def test_errors_are_in_millimetres_and_degrees():
    arm = make_arm(robots.planar_chain([0.3, 0.2]), ["x", "y", "rz"])
    paths = one_path([0, 0], [0.1, 0], [0.2, 0]) | robots.Standard(250).arrays()
    values = scores(arm, paths, constant([0.0, 0.0]))["own"]
    chords = 2 * 500 * np.sin([0.05, 0.1])
    assert values["tracking_error_mm"] == pytest.approx(chords.mean())
    assert values["tracking_error_max_mm"] == pytest.approx(chords[1])
    assert values["tracking_error_max_deg"] == pytest.approx(np.degrees(0.2))


@pytest.mark.parametrize(("tolerance", "share"), [(2.1, 1), (1.9, 0)])
def test_one_step_out_of_tolerance_loses_the_path(tolerance, share):
    paths = one_path([0, 0], [0.1, 0], [0.2, 0]) | robots.Standard(1000, tolerance).arrays()
    values = scores(named_arm("planar2r"), paths, scripted([0.101, 0], [0.099, 0]))["own"]
    assert values["within_tolerance_rate"] == share


def test_the_least_distance_is_that_of_the_poses_reached():
    paths = one_path(*np.linspace([0, 1], [1, 1], 4))
    values = scores(named_arm("planar2r"), paths, constant([0, -0.25]))["own"]
    assert values["least_distance"] == pytest.approx(np.sin(0.5))


def test_the_trace_tells_bottom_from_nan_and_infinity():
    arm, paths = named_arm("planar2r"), one_path(*np.linspace([0, 1], [1, 1], 5))
    trajectories = follow(arm, paths, scripted([0.1, 0], None, [np.nan, 0], [0, -np.inf]))
    assert trajectories["own.refusal"].tolist() == [[0, 1, 2, 2]]
    values = rollout_metrics(arm, paths, trajectories, EDGES)["own"]
    assert (values["bottom_count"], values["nonfinite_count"], values["failure_rate"]) == (
        1,
        2,
        0.75,
    )


def test_chatter_needs_a_sharp_turn_and_wrapping_round_is_none():
    turns = np.radians(np.cumsum([0, 0, 119, 121, 180]))
    steps = (0.1 * np.column_stack([np.cos(turns), np.sin(turns)])).tolist()
    paths = one_path(*np.linspace([3, 1], [4, 1], 7))
    values = scores(named_arm("planar2r"), paths, scripted(*steps, [0, 0]))["own"]
    assert (values["chatter_count"], values["chatter_rate"]) == (2, 2 / 5)
    assert values["joint_limit_violation_count"] == 0


def test_steps_into_a_joint_limit_are_counted(tmp_path):
    arm = make_arm(read_text(tmp_path, planar(kind="revolute", limits=(0, 1.25))))
    values = scores(arm, one_path(*np.linspace([0, 1], [1, 1], 6)), constant([0, 0.1]))["own"]
    assert (values["joint_limit_violation_count"], values["joint_limit_violation_rate"]) == (3, 0.6)


def test_the_inputs_of_a_rollout_can_be_replayed():
    arm, paths = arm_and_paths("planar2r")
    paths, seen = {key: paths[key] for key in paths if key.startswith("beyond")}, []
    answer = least_squares(arm)
    trajectories = follow(arm, paths, lambda inputs: seen.append(inputs) or answer(inputs))
    replayed = asked_inputs(arm, paths, trajectories, "beyond")
    assert_allclose(replayed, np.stack(seen, axis=1), atol=1e-12)


def test_the_seed_decides_the_paths():
    arm, paths = arm_and_paths("planar2r")
    for key, curves in make_paths(arm, np.random.default_rng(0)).items():
        assert_array_equal(curves, paths[key])


@pytest.mark.parametrize("answer", [constant([1.0, 1.0], valid=False), constant([np.nan, 1.0])])
def test_an_invalid_answer_holds_the_arm_still(answer):
    arm, paths = arm_and_paths("planar2r")
    tips = np.exp(1j * paths["clear.joints"].cumsum(axis=2)).sum(axis=2)
    assert scores(arm, paths, answer)["clear"] == {
        "tracking_error_position": pytest.approx(np.abs(tips[:, 1:] - tips[:, :1]).mean()),
        "tracking_error_rotation": None,
        "failure_rate": 1,
        "gap_rate": None,
        **{f"joint_step_{name}": None for name in ("max", "p95", "p99")},
        **{f"steps_in_B{bucket}": 3200 * (bucket == 4) for bucket in range(5)},
    }


def test_a_huge_step_is_reported_in_full_but_taken_at_the_limit():
    arm, paths = arm_and_paths("planar2r")
    trajectories = follow(arm, paths, constant([3e200, -4e200], gap=True))
    moves = np.diff(np.unwrap(trajectories["clear.joints"], axis=1), axis=1)
    assert_allclose(moves, np.broadcast_to([0.6 * STEP_LIMIT, -0.8 * STEP_LIMIT], moves.shape))
    metrics = rollout_metrics(arm, paths, trajectories, EDGES)["clear"]
    assert (metrics["joint_step_max"], metrics["gap_rate"]) == (pytest.approx(5e200), 1)
    assert json.loads(json.dumps([metrics, robots.SETTINGS], allow_nan=False))[0] == metrics


def test_a_history_shows_a_planar_arm_in_its_plane():
    arm, paths = arm_and_paths("planar2r")
    trajectories = follow(arm, paths, least_squares(arm))
    shown = robots.History(arm, paths, trajectories, "clear", 3)
    tips = np.exp(1j * paths["clear.joints"][3, 1:].cumsum(axis=1)).sum(axis=1)
    assert_allclose(shown.wanted, np.column_stack([tips.real, tips.imag]))
    assert_allclose(shown.reached, shown.wanted, atol=0.01)
    assert shown.step.shape == (100,)


@pytest.mark.parametrize("angle", [0, 1e-9, 1, 3.14, np.pi])
def test_rotation_vectors_invert_the_exponential(angle):
    axes = Rotation.random(20, rng=0).apply([0, 0, 1])
    rotations = Rotation.from_rotvec(angle * axes).as_matrix()
    vectors = rotation_vector(rotations)
    assert_allclose(np.linalg.norm(vectors, axis=1), angle, atol=1e-12)
    assert_allclose(Rotation.from_rotvec(vectors).as_matrix(), rotations, atol=1e-12)
