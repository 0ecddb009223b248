import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from polebench import scm

DTYPES = [torch.float32, torch.float64]
LOSSES = [scm.fit_loss, scm.margin_loss, scm.sign_loss, scm.coverage_loss]


def pair(p, q, dtype=torch.float64):
    return scm.Pair(torch.tensor(p, dtype=dtype), torch.tensor(q, dtype=dtype))


def test_strict_decoding_has_three_bands():
    decoded = scm.strict_decode(pair([[1.0]] * 4 + [[0.0]], [[0.5], [-1e-5], [1e-7], [0.0], [0.0]]))
    assert decoded.valid.tolist() == [True, True, False, False, False]
    assert decoded.gap.tolist() == [False, True, False, False, False]
    assert decoded.value[:2, 0].tolist() == pytest.approx([2, -1e5])
    assert decoded.value[2:].isnan().all()


@pytest.mark.parametrize("dtype", DTYPES)
@given(st.integers(0, 1000), st.integers(-90, 90))
def test_scaling_a_pair_changes_nothing(dtype, seed, exponent):
    generator = torch.Generator().manual_seed(seed)
    p, y = torch.randn(2, 16, 3, generator=generator, dtype=dtype)
    q = torch.randn(16, 1, generator=generator, dtype=dtype) ** 9
    scale = 1.37 * 2.0**exponent
    plain, scaled, target = scm.Pair(p, q), scm.Pair(p * scale, q * scale), scm.lift(y)
    for first, second in zip(scm.strict_decode(plain), scm.strict_decode(scaled), strict=True):
        torch.testing.assert_close(first, second, equal_nan=True)
    for loss in LOSSES:
        torch.testing.assert_close(loss(plain, target), loss(scaled, target))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("loss", [*LOSSES, lambda pair, _: scm.soft_decode(pair)])
@given(st.sampled_from([0.0, 1e-44, 1e-20, 1.0, -3.0, 1e30]), st.sampled_from([0.0, 2.0, math.inf]))
def test_gradients_are_finite_at_q_zero_and_at_the_origin(dtype, loss, p, y):
    prediction = pair([[p, 0.0]], [[0.0]], dtype)
    leaves = [prediction.p.requires_grad_(), prediction.q.requires_grad_()]
    value = loss(prediction, scm.lift(torch.tensor([[y, 0.0]], dtype=dtype))).sum()
    assert value.isfinite()
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(value, leaves))


@given(st.floats(-1.5, 1.5), st.floats(-1.5, 1.5))
def test_the_fit_loss_is_the_chord_between_two_lines(a, b):
    angle = min(abs(a - b), math.pi - abs(a - b))
    target = scm.lift(torch.tensor([[math.tan(b)]], dtype=torch.float64))
    loss = scm.fit_loss(pair([[math.sin(a)]], [[math.cos(a)]]), target)
    assert loss.item() == pytest.approx(2 * math.sin(angle / 2), abs=1e-12)


def test_a_pole_lifts_to_its_direction_or_asks_only_for_q_zero():
    target = scm.lift(torch.tensor([[-math.inf], [math.nan], [3.0]], dtype=torch.float64))
    assert target.p.tolist() == [[-1], [0], [3]]
    assert target.q.tolist() == [[0], [0], [1]]
    assert scm.fit_loss(pair([[4.0]] * 3, [[3.0]] * 3), target)[1] == pytest.approx(0.6)


def test_the_sign_loss_judges_the_decoded_direction():
    target = scm.lift(torch.full((4, 1), 1e3, dtype=torch.float64))
    loss = scm.sign_loss(
        pair([[1.0], [-1.0], [1.0], [-1.0]], [[0.1], [-0.1], [-0.1], [0.1]]), target
    )
    assert (loss > 0).tolist() == [False, False, True, True]
    poles = scm.lift(torch.full((2, 1), math.inf, dtype=torch.float64))
    wrong_way = pair([[-1.0]] * 2, [[0.0]] * 2)
    assert scm.sign_loss(wrong_way, poles, torch.tensor([True, False])).tolist() == [1, 0]


def test_the_margin_spares_targets_inside_the_gap():
    target = scm.lift(torch.tensor([[1.0], [1e5], [math.inf]], dtype=torch.float64))
    loss = scm.margin_loss(pair([[1.0]] * 3, [[2e-5]] * 3), target)
    assert loss.tolist() == pytest.approx([8e-5, 0, 0])


def test_coverage_is_free_up_to_five_percent_and_then_pushes_q_away():
    target = scm.lift(torch.ones(100, 1, dtype=torch.float64))
    assert scm.coverage_loss(pair([[1.0]] * 100, [[1e-8]] * 4 + [[1.0]] * 96), target) == 0
    refusing = pair([[1.0]] * 100, [[1e-8]] * 30 + [[1.0]] * 70)
    refusing.q.requires_grad_()
    loss = scm.coverage_loss(refusing, target)
    assert loss.item() == pytest.approx(0.25, abs=0.01)
    assert (torch.autograd.grad(loss, refusing.q)[0][:30] < 0).all()


def test_the_head_starts_far_from_a_pole():
    torch.manual_seed(0)
    assert (scm.PairHead(16, 2)(torch.randn(100, 16)).q - 1).abs().max() < 0.3
