"""The polynomial heads against numpy's polynomials, and on the task that they were made for."""

import numpy as np
import pytest
import torch
from numpy.polynomial.polynomial import polyval
from support import needs_compiler

import polebench
from polebench import scm
from polebench.methods.builtin.polynomial import EpsPolynomial, ScmPolynomial

SHAPE = {"width": 6, "depth": 2, "numerator_degree": 4, "denominator_degree": 2}


def softplus(x):
    return np.logaddexp(0, x)


@pytest.mark.parametrize("positive", [True, False])
@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (1, 2), (3, 1), (3, 4)])
def test_both_heads_evaluate_the_equation_in_the_manual(inputs, outputs, positive):
    torch.manual_seed(0)
    strict = ScmPolynomial(inputs, outputs, **SHAPE, positive_denominator=positive)
    guarded = EpsPolynomial(inputs, outputs, **SHAPE, positive_denominator=positive, epsilon=0.25)
    strict.double().requires_grad_(False)
    strict.numerator.normal_()
    strict.denominator.normal_()
    guarded.double().requires_grad_(False).load_state_dict(strict.state_dict(), strict=False)
    x = torch.randn(20, inputs, dtype=torch.float64)

    z = softplus(strict.trunk(x).numpy() - 2) + (x.numpy() / 2 if inputs == 1 else 0)
    a, b = strict.numerator.numpy().copy(), strict.denominator.numpy()[:, 0]
    a[-1] = softplus(a[-1]) + 0.1
    p = np.column_stack([polyval(z[:, k], a[:, k]) for k in range(outputs)])
    q = 1 + polyval(z[:, -1:], b)
    q = softplus(q) if positive else q

    np.testing.assert_allclose(strict.decode(strict(x)).value, p / q)
    np.testing.assert_allclose(guarded.decode(guarded(x)).value, p / (q + 0.25))


def test_only_the_scm_head_refuses_and_not_at_the_height_of_the_lennard_jones_wall():
    pair = scm.Pair(torch.tensor([[1e10], [1e13]]), torch.ones(2, 1))
    strict = ScmPolynomial(1, 1, **SHAPE, positive_denominator=True)
    guarded = EpsPolynomial(1, 1, **SHAPE, positive_denominator=True, epsilon=0.01)
    assert strict.decode(pair).valid.tolist() == [True, False]
    assert guarded.decode(pair).valid.tolist() == [True, True]


@pytest.mark.slow
@needs_compiler
def test_given_inverse_distances_they_follow_the_wall_that_an_mlp_misses(tmp_path, in_process):
    heads = ["scm-polynomial", "eps-polynomial"]
    budget = {"samples": 3000, "parameters": 500, "steps": 2000, "trials": 1, "first_seed": 100}
    results = polebench.run(
        "lennard-jones", split="near", prior=True, methods=["mlp", *heads], out=tmp_path, **budget
    )
    mlp, *errors = (results.value(100, each, "core_log_mse") for each in ["mlp", *heads])
    assert max(errors) < mlp / 3
