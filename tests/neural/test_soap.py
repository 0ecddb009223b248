"""SOAP against the paper's Algorithm 3, written plainly for one matrix."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from bench import Bench
from support import REPOSITORY

from polebench.neural.soap import REFRESH_STEPS, Soap


def plain_soap(gradients, rate):
    weights, mean, square = np.zeros((3, *gradients[0].shape))
    left, right = 0, 0
    for step, g in enumerate(gradients, start=1):
        left, right = 0.99 * left + 0.01 * g @ g.T, 0.99 * right + 0.01 * g.T @ g
        if step == 1:
            ql, qr = (np.linalg.eigh(side)[1][:, ::-1] for side in (left, right))
        mean = 0.9 * mean + 0.1 * g
        square = 0.99 * square + 0.01 * (ql.T @ g @ qr) ** 2
        move = (ql.T @ mean @ qr) / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        weights = weights - rate * ql @ move @ qr.T
        if step % REFRESH_STEPS == 0:
            rows, columns = (
                np.argsort(-np.diag(q.T @ s @ q)) for q, s in ((ql, left), (qr, right))
            )
            ql, qr = np.linalg.qr(left @ ql[:, rows])[0], np.linalg.qr(right @ qr[:, columns])[0]
            square = square[rows][:, columns]
    return weights


def test_a_layer_with_its_bias_follows_the_plain_algorithm_beside_a_diverged_one():
    gradients = np.random.default_rng(0).normal(size=(3 * REFRESH_STEPS, 4, 4)) * [1, 2, 3, 9]
    shapes = [torch.Size([4, 3]), torch.Size([4])]
    weights, rates = torch.zeros(2, 16).double(), torch.tensor([0.01, 0.02]).double()
    cohort = SimpleNamespace(weights=weights, rates=rates, views=[SimpleNamespace(shapes=shapes)])
    optimizer = Soap(cohort, clip=1e9)
    for g in torch.tensor(gradients):
        flat = torch.cat([g[:, :3].flatten(), g[:, 3]])
        optimizer.step(lambda flat=flat: (None, torch.stack([flat * torch.nan, flat])), 1.0)
    found = torch.column_stack([weights[1, :12].view(4, 3), weights[1, 12:]])
    np.testing.assert_allclose(found, plain_soap(gradients, 0.02), atol=1e-6)


@pytest.mark.parametrize("method", ["eps-ensemble", f"{REPOSITORY}/examples/plain_mlp.py:PlainMlp"])
def test_it_is_common_ground_for_heads_and_modules(method):
    bench = Bench(method, ground={"optimizer": "soap"})
    engine, batch = bench.engine(), next(bench.batches())
    before = engine.gradient(batch)[0]
    assert len(bench.method.optimizer(bench.problem, engine).layers) == 3
    bench.trained(engine)
    assert engine.gradient(batch)[0].mean() < before.mean()
