"""Elementwise functions that are built from those of `vectors.h`."""

import functools
import math
from functools import partial

import numpy as np

from polebench.neural.fused.symbolic import Symbolic, apply, as_symbolic

Number = Symbolic | float

absolute, choose, copy_sign, equal = (
    partial(apply, name) for name in ("absolute", "choose", "copy_sign", "equal")
)
exponential, logarithm, sigmoid, square_root, tanh = (
    partial(apply, name)
    for name in ("exponential", "logarithm", "sigmoid", "square_root", "tanh_of")
)
keep = partial(apply, "keep")
"""Makes the forward pass store a derivative, instead of the values that it is computed from."""

_TAIL = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)
_TAIL_SCALE = 0.3275911
"""Coefficients that approximate erf to within 1.5e-7 (Abramowitz and Stegun, 7.1.26)."""
_GELU_CUBE = 0.044715
_LARGEST_WHOLE_POWER = 16


def maximum(a: Symbolic, b: Number) -> Symbolic:
    larger = choose(a < b, b, a)
    return choose(equal(b, b), larger, b) if isinstance(b, Symbolic) else larger


def minimum(a: Symbolic, b: Number) -> Symbolic:
    smaller = choose(a > b, b, a)
    return choose(equal(b, b), smaller, b) if isinstance(b, Symbolic) else smaller


def clamp(a: Symbolic, min: Number | None = None, max: Number | None = None) -> Symbolic:
    a = a if min is None else maximum(a, min)
    return a if max is None else minimum(a, max)


def is_true(a: Symbolic) -> Symbolic:
    return choose(a, 1, 0)


def sine(a: Symbolic) -> Symbolic:
    return apply("sine", apply("small_angle", a))


def cosine(a: Symbolic) -> Symbolic:
    return apply("cosine", apply("small_angle", a))


def hypot(a: Symbolic, b: Symbolic) -> Symbolic:
    """Return √(a² + b²). Scaling by a power of two prevents overflow and underflow."""
    size = absolute(a) + absolute(b)
    scale, inverse = (
        choose(size < 2.0**-40, 2.0**power, choose(size > 2.0**40, 2.0**-power, 1))
        for power in (80, -80)
    )
    a, b = a * scale, b * scale
    return square_root(a * a + b * b) * inverse


def log1p(a: Symbolic) -> Symbolic:
    """Return log(1 + a). The second term corrects the rounding error of 1 + a."""
    rounded = a + 1
    return logarithm(rounded) + choose(absolute(a) < 0.5, (a - (rounded - 1)) / rounded, 0)


def softplus(a: Symbolic, beta: float = 1, threshold: float = 20) -> Symbolic:
    return choose(a * beta > threshold, a, log1p(exponential(a * beta)) / beta)


def power(base: Number, exponent: Number | np.ndarray) -> Symbolic:
    if isinstance(exponent, np.ndarray):  # Constants, such as the degrees of a polynomial.
        assert isinstance(base, Symbolic)
        each = {value: power(base, value).codes for value in np.unique(exponent).tolist()}
        return base.like(np.select([exponent == value for value in each], list(each.values())))
    if not isinstance(base, Symbolic):
        return exponential(exponent * math.log(base))
    if isinstance(exponent, Symbolic) or 2 * exponent % 1 or abs(exponent) > _LARGEST_WHOLE_POWER:
        return _any_power(base, as_symbolic(base.graph, exponent))
    if exponent < 0:
        return 1 / power(base, -exponent)
    if exponent == 0:
        return Symbolic.constant(base.graph, np.ones(base.shape))
    factors = [base] * int(exponent) + [square_root(base)] * bool(exponent % 1)
    return functools.reduce(Symbolic.__mul__, factors)


def _any_power(base: Symbolic, exponent: Symbolic) -> Symbolic:
    size = choose(exponent, exponential(exponent * logarithm(absolute(base))), 1)
    is_whole, is_even = (equal(apply("nearest", e), e) for e in (exponent, exponent / 2))
    return choose(base < 0, size * choose(is_whole, 2 * is_even - 1, math.nan), size)


def erf(a: Symbolic) -> Symbolic:
    near_zero = a * (1 - a * a * (1 / 3 - a * a / 10)) * (2 / math.sqrt(math.pi))
    far = copy_sign(1 - 2 * _normal(a * math.sqrt(2))[0], a)
    return choose(absolute(a) < 0.1, near_zero, far)


def gelu(a: Symbolic, approximate: str = "none") -> tuple[Symbolic, Symbolic]:
    """Return GELU's value and its slope."""
    if approximate == "tanh":
        rate = math.sqrt(8 / math.pi)
        share = sigmoid(a * (rate + a * a * (rate * _GELU_CUBE)))
        rise = share * (1 - share) * (rate + a * a * (3 * rate * _GELU_CUBE))
    else:
        tail, bell = _normal(a)
        share, rise = choose(a < 0, tail, 1 - tail), bell / math.sqrt(2 * math.pi)
    return a * share, keep(share + a * rise)


def _normal(a: Symbolic) -> tuple[Symbolic, Symbolic]:
    """Return the standard normal's probability beyond |a|, and exp(−a²/2)."""
    bell = apply("decay", a * a * 0.5)
    t = 1 / (1 + absolute(a) * (_TAIL_SCALE / math.sqrt(2)))
    series = t * (_TAIL[0] / 2)
    for coefficient in _TAIL[1:]:
        series = (series + coefficient / 2) * t
    return series * bell, bell
