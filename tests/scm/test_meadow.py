from fractions import Fraction

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from polebench import scm

BOTTOM = None
small = st.integers(-6, 6)
pairs = st.tuples(small, small)
dtypes = st.sampled_from([torch.float32, torch.float64])


def make(numbers, dtype):
    return scm.Pair(*(torch.tensor([float(number)], dtype=dtype) for number in numbers))


def read(pair):
    return BOTTOM if pair.is_bottom else (pair.p / pair.q).item()


def same(first, second):
    first, second = (read(x) if isinstance(x, scm.Pair) else x for x in (first, second))
    if first is BOTTOM or second is BOTTOM:
        return first is second
    return first == pytest.approx(float(second), rel=1e-4, abs=1e-4)


@given(pairs, pairs, dtypes)
def test_arithmetic_is_that_of_fractions_with_an_absorbing_bottom(a, b, dtype):
    x, y = make(a, dtype), make(b, dtype)
    if 0 in (a[1], b[1]):
        assert all(result.is_bottom for result in (x + y, x - y, x * y, x / y))
        return
    left, right = Fraction(*a), Fraction(*b)
    assert same(x + y, left + right)
    assert same(x - y, left - right)
    assert same(x * y, left * right)
    assert same(x / y, left / right if right else BOTTOM)


@given(pairs, pairs, pairs, dtypes)
def test_the_laws_of_a_common_meadow(a, b, c, dtype):
    x, y, z, zero, one = (make(numbers, dtype) for numbers in (a, b, c, (0, 1), (1, 1)))
    assert same(x + y, y + x) and same(x * y, y * x)
    assert same((x + y) + z, x + (y + z)) and same((x * y) * z, x * (y * z))
    assert same(x * (y + z), x * y + x * z)
    assert same(x + zero, x) and same(x * one, x)
    assert same(x - x, zero * x)
    assert same(x / x, one + zero / x)
    assert same(one / (one / x), x + zero / x)
    assert same(one / (x * y), (one / x) * (one / y))


@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_a_pair_that_is_not_finite_is_bottom_and_absorbs(bad):
    two = make((2, 1), torch.float32)
    for pair in (make((bad, 1), torch.float32), make((1, bad), torch.float32)):
        assert all(each.is_bottom for each in (pair, pair + two, two * pair, two / pair))
        assert not scm.strict_decode(pair).valid


def test_a_long_product_neither_overflows_nor_vanishes():
    product = factor = make((1e20, 1e20), torch.float32)
    for _ in range(300):
        product = product * factor
    assert same(product, 1)


def test_shapes_are_checked():
    with pytest.raises(ValueError, match="Q of shape"):
        scm.Pair(torch.ones(4, 2), torch.ones(4))
    vector = scm.Pair(torch.ones(4, 2), torch.ones(4, 1))
    with pytest.raises(ValueError, match="one component"):
        vector / vector
