"""Classical fits to a function of one input: a spline, AAA and vector fitting."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from polebench.methods import Integer, Signature


class _Curve(ABC):
    """A subclass fits `state` to distinct points in order, and evaluates it.

    The real and imaginary parts of an S-parameter are fitted together, as one complex curve.
    """

    state: dict[str, np.ndarray]

    def __init__(self, signature: Signature, order: int) -> None:
        self.order, self.is_complex = order, signature.kind == "touchstone"

    @staticmethod
    def applies(signature: Signature) -> str | None:
        return None if len(signature.inputs) == 1 else "it needs a task with one input"

    @abstractmethod
    def fit_curve(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        """Return the arrays that describe one curve."""

    @abstractmethod
    def curve(self, x: np.ndarray, *args: Any, **arrays: Any) -> np.ndarray:
        """Return the values of the curve that these arrays describe."""

    def fit(self, inputs: np.ndarray, targets: np.ndarray) -> None:
        x, place, repeats = np.unique(inputs[:, 0], return_inverse=True, return_counts=True)
        if len(x) < 3:
            raise ArithmeticError("it needs three different values of the input")
        columns = targets.reshape(len(inputs), -1).T
        y = np.column_stack([np.bincount(place, column) / repeats for column in columns])
        self.state = {}
        for index, curve in enumerate((y.view(complex) if self.is_complex else y).T):
            self.state |= {f"{index}.{k}": v for k, v in self.fit_curve(x, curve).items()}

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        curves: dict[int, dict[str, np.ndarray]] = {}
        for key, array in self.state.items():
            index, name = key.split(".")
            curves.setdefault(int(index), {})[name] = array
        with np.errstate(all="ignore"):
            y = np.column_stack([self.curve(inputs[:, 0], **curves[k]) for k in sorted(curves)])
        return y.view(float) if self.is_complex else y

    def arrays(self) -> Mapping[str, np.ndarray]:
        return self.state

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.state = dict(arrays)


class Interpolate(_Curve):
    """It is SciPy's spline of the searched degree through all points, level beyond the last."""

    name = "Interpolation"
    space = {"order": Integer(1, 1, 5)}

    def fit_curve(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        from scipy.interpolate import make_interp_spline  # Late, as it is slow to import.

        spline = make_interp_spline(x, y, min(self.order, len(x) - 1))
        return {"knots": spline.t, "weights": spline.c}

    def curve(self, x: np.ndarray, knots: np.ndarray, weights: np.ndarray) -> np.ndarray:
        from scipy.interpolate import BSpline

        return BSpline(knots, weights, len(knots) - len(weights) - 1)(x.clip(knots[0], knots[-1]))


class Aaa(_Curve):
    """It is y = Σ wⱼyⱼ/(x − xⱼ) ÷ Σ wⱼ/(x − xⱼ), with at most `order` terms, by SciPy's AAA.

    Nakatsukasa, Sète and Trefethen 2018, "The AAA algorithm for rational approximation".
    """

    name = "AAA"
    space = {"order": Integer(10, 3, 60, log=True)}
    max_rows = 5000

    def fit_curve(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        from scipy.interpolate import AAA

        with warnings.catch_warnings(action="ignore"):  # It warns when the order stops it.
            fit = AAA(x, y, max_terms=min(self.order, len(x) // 2))
        return {"points": fit.support_points, "values": fit.support_values, "weights": fit.weights}

    def curve(
        self, x: np.ndarray, points: np.ndarray, values: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        is_point = x[:, None] == points
        terms = np.where(is_point.any(1, keepdims=True), is_point, weights / (x[:, None] - points))
        return terms @ values / terms.sum(axis=1)


class VectorFit(_Curve):
    """It is S(s) = d + Σ rⱼ/(s − pⱼ), with `order` stable pairs of poles, by scikit-rf.

    Gustavsen and Semlyen 1999, "Rational approximation of frequency domain responses by vector
    fitting".
    """

    name = "Vector fitting"
    space = {"order": Integer(4, 1, 20, log=True)}
    max_rows = 5000
    raw_inputs = raw_targets = True

    @staticmethod
    def applies(signature: Signature) -> str | None:
        return None if signature.kind == "touchstone" else "it needs a Touchstone file"

    def fit_curve(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        import skrf
        from skrf.vectorFitting import VectorFitting

        fit = VectorFitting(skrf.Network(frequency=skrf.Frequency.from_f(x, unit="GHz"), s=y))
        with warnings.catch_warnings(action="ignore"):  # Of passivity, and of poles that wander.
            fit.vector_fit(n_poles_real=0, n_poles_cmplx=max(1, min(self.order, len(x) // 4)))
        return {"poles": fit.poles, "residues": fit.residues[0], "level": fit.constant_coeff}

    def curve(
        self, x: np.ndarray, poles: np.ndarray, residues: np.ndarray, level: np.ndarray
    ) -> np.ndarray:
        s = 2e9j * np.pi * x[:, None]
        mirrored = (poles.imag != 0) * residues.conj() / (s - poles.conj())
        return level + (residues / (s - poles) + mirrored).sum(axis=1)
