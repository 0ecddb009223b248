"""Steps and distances against LAPACK's SVD, for wide, square and tall Jacobians."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from robots.urdf_samples import named_arm

from polebench.robots import damped_step, distance, exact_step, signed_distance, singular_values


@pytest.fixture(params=[(2, 1), (1, 3), (2, 2), (2, 3), (3, 2), (6, 6), (6, 7)], ids=str)
def problem(request):
    rng = np.random.default_rng(0)
    return rng.normal(size=(50, *request.param)), rng.normal(size=(50, request.param[0]))


@pytest.mark.parametrize("damping", [0.01, np.geomspace(0.01, 1, 50)], ids=["one", "each"])
def test_damped_step_filters_the_singular_values(problem, damping):
    jacobian, dx = problem
    u, values, vt = np.linalg.svd(jacobian, full_matrices=False)
    gains = values / (values**2 + np.reshape(damping, (-1, 1)) ** 2)
    expected = np.einsum("nik,ni,nk,nkj->nj", u, dx, gains, vt)
    assert_allclose(damped_step(jacobian, dx, damping), expected, atol=1e-9)


def test_exact_step_is_the_pseudoinverse(problem):
    jacobian, dx = problem
    step, bottom, _ = exact_step(jacobian, dx)
    assert_allclose(step, np.einsum("nji,ni->nj", np.linalg.pinv(jacobian), dx), atol=1e-9)
    assert not bottom.any()


def test_distance_is_the_product_of_the_singular_values(problem):
    jacobian, _ = problem
    values = np.linalg.svd(jacobian, compute_uv=False)
    assert_allclose(singular_values(jacobian), values)
    assert_allclose(distance(jacobian), values.prod(axis=1))
    if jacobian.shape[1] == jacobian.shape[2]:
        assert_allclose(signed_distance(jacobian), np.linalg.det(jacobian))
    else:
        assert signed_distance(jacobian) is None


def test_a_zero_jacobian_gives_bottom_and_no_nan(problem):
    jacobian, dx = np.zeros_like(problem[0]), problem[1]
    step, bottom, _ = exact_step(jacobian, dx)
    assert bottom.all()
    for zeros in (step, damped_step(jacobian, dx), distance(jacobian), singular_values(jacobian)):
        assert not zeros.any()


def test_distance_keeps_its_digits_on_a_stretched_redundant_arm():
    q = np.zeros((200, 3))
    q[:, 0] = np.linspace(-3, 3, 200)
    arm = named_arm("planar3r")
    assert distance(arm.jacobian(q)).max() < 1e-14
    # With the last joint bent by ε, the three 2 × 2 minors are ε, 2ε and ε.
    q[:, 2] = 1e-9
    assert_allclose(distance(arm.jacobian(q)), np.sqrt(6) * 1e-9, rtol=1e-5)


def test_the_pole_direction_is_where_the_step_blows_up():
    jacobian = named_arm("planar2r").jacobian([[0.3, 1e-7], [0.3, -1e-7], [0.3, 0]])
    step, bottom, direction = exact_step(jacobian, np.tile([0.1, 0.05], (3, 1)))
    assert bottom.tolist() == [False, False, True]
    assert_allclose(direction[:2], step[:2] / np.linalg.norm(step[:2], axis=1)[:, None], atol=1e-6)
    assert_allclose(np.abs(direction[2]), np.array([1, 2]) / np.sqrt(5))
    assert not step[2].any()
