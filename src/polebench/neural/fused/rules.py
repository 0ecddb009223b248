"""The symbolic rule for each PyTorch operation, under its ATen name and argument names.

The backward operations of autograd have rules too. In those rules, `by` is the gradient of the loss
with respect to the result of the forward operation.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polebench.neural.fused import functions as f
from polebench.neural.fused.graph import UntraceableError
from polebench.neural.fused.symbolic import Symbolic, apply

Axes = Sequence[int] | None
_LONGEST_MAXIMUM = 64
_NO_REDUCTION, _MEAN = 0, 1


def _mean(a: Symbolic, dim: Axes = None, keepdim: bool = False, dtype: Any = None) -> Symbolic:
    return a.sum(dim, keepdim) / a.rows(dim, keepdim)[0].shape[1]


def _fold(combine: Callable[..., Symbolic]) -> Callable[..., Symbolic]:
    def rule(a: Symbolic, dim: Axes | int = None, keepdim: bool = False) -> Symbolic:
        rows, shape = a.rows([dim] if isinstance(dim, int) else dim, keepdim)
        if rows.shape[1] > _LONGEST_MAXIMUM:
            raise UntraceableError(f"it takes an extreme of more than {_LONGEST_MAXIMUM} numbers")
        return functools.reduce(combine, rows.columns()).reshape(shape)

    return rule


def _variance(
    a: Symbolic, dim: Axes = None, correction: float | None = 1, keepdim: bool = False
) -> Symbolic:
    centred = a - _mean(a, dim, True)
    count = a.rows(dim, keepdim)[0].shape[1] - (1 if correction is None else correction)
    return (centred * centred).sum(dim, keepdim) / count


def _norm(
    a: Symbolic, ord: float = 2, dim: Axes = None, keepdim: bool = False, dtype: Any = None
) -> Symbolic:
    if not 0 < ord < math.inf:
        raise UntraceableError(f"it takes a norm of order {ord}")
    return f.power(f.power(a if ord == 2 else f.absolute(a), ord).sum(dim, keepdim), 1 / ord)


def _layer_norm(
    a: Symbolic, shape: Sequence[int], weight: Any, bias: Any, eps: float
) -> tuple[Symbolic, Symbolic, Symbolic]:
    axes = range(-len(shape), 0)
    mean, scale = _mean(a, axes, True), 1 / f.square_root(_variance(a, axes, 0, True) + eps)
    return (a - mean) * scale * (weight or 1) + (bias or 0), mean, scale


def _layer_norm_backward(
    by: Symbolic, a: Symbolic, shape: Sequence[int], mean: Any, scale: Any, weight: Any, *_: Any
) -> tuple[Symbolic, Symbolic, Symbolic]:
    axes, others = range(-len(shape), 0), range(len(a.shape) - len(shape))
    unit, by_unit = (a - mean) * scale, by * (weight or 1)
    by_a = (by_unit - _mean(by_unit, axes, True) - unit * _mean(by_unit * unit, axes, True)) * scale
    return (by_a, (by * unit).sum(others), by.sum(others)) if others else (by_a, by * unit, by)


def _halves(a: Symbolic, dim: int) -> tuple[Symbolic, Symbolic]:
    value, gate = map(a.like, np.split(a.codes, 2, dim))
    return value, f.sigmoid(gate)


def _glu_backward(by: Symbolic, a: Symbolic, dim: int) -> Symbolic:
    value, gate = _halves(a, dim)
    parts = (by * gate, by * f.keep(value * gate * (1 - gate)))
    return a.like(np.concatenate([part.codes for part in parts], dim))


def _softmax(a: Symbolic, dim: int, half_to_float: bool) -> Symbolic:
    raised = f.exponential(a - _fold(f.maximum)(a, dim, True))
    return raised / raised.sum([dim], True)


def _silu_slope(a: Symbolic) -> Symbolic:
    share = f.sigmoid(a)
    return f.keep(share + a * share * (1 - share))


def _mish_slope(a: Symbolic) -> Symbolic:
    bent = f.tanh(f.softplus(a))
    return f.keep(bent + a * f.sigmoid(a) * (1 - bent * bent))


def _elu(a: Symbolic, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Symbolic:
    return f.choose(a > 0, a * scale, apply("exp_minus_one", a * input_scale) * (alpha * scale))


def _elu_backward(
    by: Symbolic, alpha: float, scale: float, input_scale: float, is_result: bool, a: Symbolic
) -> Symbolic:
    result = a if is_result else _elu(a, alpha, scale, input_scale)
    return by * f.choose(a > 0, scale, (result + alpha * scale) * input_scale)


def _mse(a: Symbolic, b: Symbolic, reduction: int = _MEAN) -> Symbolic:
    squares = (a - b) * (a - b)
    if reduction == _NO_REDUCTION:
        return squares
    return _mean(squares) if reduction == _MEAN else squares.sum()


def _mse_backward(by: Symbolic, a: Symbolic, b: Symbolic, reduction: int) -> Symbolic:
    return by * (a - b) * (2 / math.prod(a.shape) if reduction == _MEAN else 2)


def _divide(a: Symbolic, b: f.Number, rounding_mode: str | None = None) -> Symbolic:
    if rounding_mode:
        raise UntraceableError("it uses a division that rounds")
    return a / b


def _add_product(
    bias: Symbolic, a: Symbolic, b: Symbolic, beta: float = 1, alpha: float = 1
) -> Any:
    return (a @ b) * alpha + (bias * beta if beta else 0)


RULES: dict[str, Callable[..., Any]] = {
    # Arithmetic
    "add": lambda a, b, alpha=1: a + b * alpha,
    "sub": lambda a, b, alpha=1: a - b * alpha,
    "rsub": lambda a, b, alpha=1: b - a * alpha,
    "mul": lambda a, b: a * b,
    "div": _divide,
    "neg": lambda a: -a,
    "reciprocal": lambda a: 1 / a,
    "addcmul": lambda a, b, c, value=1: a + b * c * value,
    "addcdiv": lambda a, b, c, value=1: a + b / c * value,
    "lerp": lambda a, b, weight: a + (b - a) * weight,
    "pow": f.power,
    "sqrt": f.square_root,
    "rsqrt": lambda a: 1 / f.square_root(a),
    "hypot": f.hypot,
    # Signs, bounds and truth values
    "abs": f.absolute,
    "sgn": lambda a: apply("sign", a),
    "sign": lambda a: apply("sign", a),
    "copysign": f.copy_sign,
    "clamp": f.clamp,
    "clamp_min": f.maximum,
    "clamp_max": f.minimum,
    "maximum": f.maximum,
    "minimum": f.minimum,
    "where": f.choose,
    "masked_fill": lambda a, mask, value: f.choose(mask, value, a),
    "eq": f.equal,
    "ne": lambda a, b: 1 - f.equal(a, b),
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
    "isnan": lambda a: 1 - f.equal(a, a),
    "isinf": lambda a: f.equal(f.absolute(a), math.inf),
    "logical_not": lambda a: f.equal(a, 0),
    "logical_and": lambda a, b: f.choose(a, f.is_true(b), 0),
    "logical_or": lambda a, b: f.choose(a, 1, f.is_true(b)),
    # Elementary functions
    "exp": f.exponential,
    "expm1": lambda a: apply("exp_minus_one", a),
    "log": f.logarithm,
    "log1p": f.log1p,
    "log2": lambda a: f.logarithm(a) / math.log(2),
    "log10": lambda a: f.logarithm(a) / math.log(10),
    "sin": f.sine,
    "cos": f.cosine,
    "tan": lambda a: f.sine(a) / f.cosine(a),
    "sinh": lambda a: (apply("exp_minus_one", a) - apply("exp_minus_one", -a)) / 2,
    "cosh": lambda a: (f.exponential(a) + f.exponential(-a)) / 2,
    "erf": f.erf,
    # Activations
    "tanh": f.tanh,
    "tanh_backward": lambda by, result: by * (1 - result * result),
    "sigmoid": f.sigmoid,
    "sigmoid_backward": lambda by, result: by * (result * (1 - result)),
    "silu": lambda a: a * f.sigmoid(a),
    "silu_backward": lambda by, a: by * _silu_slope(a),
    "gelu": lambda a, approximate="none": f.gelu(a, approximate)[0],
    "gelu_backward": lambda by, a, approximate="none": by * f.gelu(a, approximate)[1],
    "mish": lambda a: a * f.tanh(f.softplus(a)),
    "mish_backward": lambda by, a: by * _mish_slope(a),
    "relu": lambda a: f.maximum(a, 0),
    "threshold_backward": lambda by, a, threshold: f.choose(a <= threshold, 0, by),
    "leaky_relu": lambda a, slope=0.01: f.choose(a > 0, a, a * slope),
    "leaky_relu_backward": lambda by, a, slope, is_result: f.choose(a > 0, by, by * slope),
    "hardtanh": lambda a, low=-1, high=1: f.clamp(a, low, high),
    "hardtanh_backward": lambda by, a, low, high: f.choose((a > low) * (a < high), by, 0),
    "elu": _elu,
    "elu_backward": _elu_backward,
    "softplus": f.softplus,
    "softplus_backward": lambda by, a, beta, threshold: (
        by * f.choose(a * beta > threshold, 1, f.sigmoid(a * beta))
    ),
    "glu": lambda a, dim=-1: math.prod(_halves(a, dim)),
    "glu_backward": _glu_backward,
    "_softmax": _softmax,
    "_softmax_backward_data": lambda by, y, dim, dtype: y * (by - (by * y).sum([dim], True)),
    "native_layer_norm": _layer_norm,
    "native_layer_norm_backward": _layer_norm_backward,
    # Reductions
    "sum": lambda a, dim=None, keepdim=False, dtype=None: a.sum(dim, keepdim),
    "mean": _mean,
    "amax": _fold(f.maximum),
    "amin": _fold(f.minimum),
    "all": _fold(lambda a, b: f.choose(a, f.is_true(b), 0)),
    "any": _fold(lambda a, b: f.choose(a, 1, f.is_true(b))),
    "var": _variance,
    "std": lambda *given, **named: f.square_root(_variance(*given, **named)),
    "linalg_vector_norm": _norm,
    "mse_loss": _mse,
    "mse_loss_backward": _mse_backward,
    # Products
    "mm": lambda a, b: a @ b,
    "bmm": lambda a, b: a @ b,
    "addmm": _add_product,
    "baddbmm": _add_product,
    "mv": lambda a, b: (a @ b[:, None])[:, 0],
    "dot": lambda a, b: (a * b).sum(),
}

MOVES = frozenset(
    {
        *("cat", "stack", "clone", "repeat", "flip", "roll", "tril", "triu", "diag_embed"),
        *("slice_backward", "select_backward", "diagonal_backward", "index", "index_select"),
    }
)
"""Operations that only move numbers or pad with zeros.

They need no rule, because they are traced by running them on the integer codes of a symbolic array.
"""

FILLS = frozenset(
    {
        *("empty_like", "full_like", "ones_like", "zeros_like"),
        *("new_empty", "new_empty_strided", "new_full", "new_ones", "new_zeros"),
    }
)
"""Operations that read only the shape of their argument, so their result is a constant."""
