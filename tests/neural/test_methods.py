import itertools
import math

import numpy as np
import pytest
import torch
from bench import Bench
from hypothesis import given
from hypothesis import strategies as st

import polebench
from polebench import robots
from polebench.methods import Emitted
from polebench.methods.builtin import BUILTIN
from polebench.methods.encoding import Encoder
from polebench.neural.capacity import capacity, solve_widths
from polebench.runner.cells.resources import MemoryMeter
from polebench.schema.comparators import PROTOCOL_METHODS
from polebench.tasks.builtin.arm import ArmTask

P, D = 3.0, -0.5


def decoded(name, squared):
    head = BUILTIN[name](signature=None)
    defaults = {key: setting.default for key, setting in head.space.items()} | head.constants
    answers = []
    for member in head.members(defaults):
        p, d, one = (torch.full((1, 1), value) for value in (P, D, 1.0))
        emitted = Emitted(p, d, torch.tensor(head.scalars(member)), p[None], one, squared)
        answers.append(head.decode(emitted, {k: torch.tensor(v) for k, v in member.items()}))
    return head.combine(answers).value.item()


@pytest.mark.parametrize("squared", [True, False])
def test_each_head_is_the_protocols_formula(squared):
    q = D * D if squared else D
    expected = {
        "mlp": P,
        "mlp-pole-head": P,
        "rational-eps": P / (q + 1e-2),
        "smooth": P / math.sqrt(D * D + 0.1**2),
        "learnable-eps": P / (q + math.log(1 + math.exp(-6))),
        "eps-ensemble": np.mean([P / (q + epsilon) for epsilon in (1e-4, 1e-3, 1e-2)]),
        "scm-basic": P / q,
        "scm-full": P / q,
    }
    assert {name: decoded(name, squared) for name in expected} == pytest.approx(expected)


def test_all_methods_get_matched_sizes_and_the_same_learning_rates(finished_run):
    cells = polebench.load(finished_run).records[0].cells
    assert list(cells) == list(PROTOCOL_METHODS)
    learned = [cell for cell in cells.values() if cell.search]
    assert len(learned) == 8
    assert all(abs(cell.capacity.parameters - 1500) <= 30 for cell in learned)
    rates = {tuple(t.settings["learning_rate"] for t in cell.search.trials[1:]) for cell in learned}
    assert len(rates) == 1


@given(st.integers(1, 40), st.integers(1, 50), st.integers(2, 4), st.integers(3000, 200_000))
def test_widths_come_within_two_percent(inputs, outputs, depth, target):
    def count(widths):
        sizes = [inputs, *widths, outputs]
        return 3 * sum((a + 1) * b for a, b in itertools.pairwise(sizes))

    assert count(solve_widths(count, depth, target, 0.02)) == pytest.approx(target, rel=0.02)


def test_a_count_that_cannot_be_met_says_why():
    setup = Bench("mlp", parameters=900).problem
    assert "of 900 parameters; the nearest gives 500" in capacity(setup, 500, widths=[1]).infeasible


@pytest.mark.parametrize("name", robots.BUILTIN_ARMS)
def test_structured_features_lose_nothing_of_the_task(name):
    """Inputs that differ only by the base rotation look the same, and have the same answer."""
    task = ArmTask(name, robots.make_arm(robots.builtin_chain(name)))
    data = task.sample(50, np.random.default_rng(0))
    joints = data.targets.shape[1]
    encoder = Encoder(task.features(0, structured=True), data.inputs.shape[1], joints)
    features, drive = encoder(torch.tensor(data.inputs))
    turned = np.hstack([np.zeros((50, 1)), data.inputs[:, 1:joints], drive.numpy()])
    torch.testing.assert_close(encoder(torch.tensor(turned)), (features, drive))
    steps = robots.damped_step(task.arm.jacobian(turned[:, :joints]), turned[:, joints:])
    np.testing.assert_allclose(steps, data.targets, atol=1e-8)


def test_a_peak_of_memory_belongs_to_one_method():
    first = MemoryMeter(torch.device("cpu"))
    if first.start is None:
        pytest.skip(first.unavailable["peak_rss_bytes"])
    np.ones(200 * 2**20, np.uint8)
    assert first.peak_rss() - first.start > 150 * 2**20
    second = MemoryMeter(torch.device("cpu"))
    assert second.peak_rss() - second.start < 50 * 2**20


def test_memory_is_null_with_a_reason_where_it_cannot_be_measured(monkeypatch, tmp_path):
    monkeypatch.setattr("polebench.runner.cells.resources._CLEAR_REFS", tmp_path / "none" / "file")
    meter = MemoryMeter(torch.device("cpu"))
    assert (meter.peak_rss(), meter.peak_cuda()) == (None, None)
    assert {"peak_rss_bytes", "peak_cuda_bytes"} <= meter.unavailable.keys()
