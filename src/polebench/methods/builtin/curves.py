"""Classical fits to a function of one input: a spline, AAA and vector fitting."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from polebench.methods import Integer, Signature

_CERTAIN = 300.0
"""A pole is genuine if it changes the fit at both adjacent points by this many median errors."""
_EXPLAINED = 0.9
"""A pole is also genuine if it explains this share of a local parabola's residual variance."""
_NEAREST_POINTS = 10


class _Curve(ABC):
    """The base class of fits to a function of one input.

    A subclass fits a curve to sorted, distinct points and evaluates that curve. The arrays that
    describe the curves are kept in `state`.

    The real and imaginary parts of a frequency response are fitted together, as one complex curve.
    """

    state: dict[str, np.ndarray]

    def __init__(self, signature: Signature, order: int) -> None:
        self.order, self.is_complex = order, signature.is_sweep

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
        with np.errstate(all="ignore"):
            y = np.column_stack([self.curve(inputs[:, 0], **arrays) for arrays in self.curves()])
        return y.view(float) if self.is_complex else y

    def curves(self) -> list[dict[str, np.ndarray]]:
        """Return the arrays of each curve."""
        curves: dict[int, dict[str, np.ndarray]] = {}
        for key, array in self.state.items():
            index, name = key.split(".")
            curves.setdefault(int(index), {})[name] = array
        return [curves[index] for index in sorted(curves)]

    def arrays(self) -> Mapping[str, np.ndarray]:
        return self.state

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.state = dict(arrays)


class Interpolate(_Curve):
    """Interpolates all points with SciPy's spline, whose degree is searched.

    Outside the range of the training points, the prediction is constant.
    """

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
    """Fits y = Σ wⱼyⱼ/(x − xⱼ) ÷ Σ wⱼ/(x − xⱼ), with at most `order` terms, by SciPy's AAA.

    On noisy data AAA puts poles between the points, where they make spikes that the data do not
    support. The term nearest to each such pole is dropped, and the weights are fitted again.

    Nakatsukasa, Sète and Trefethen 2018, "The AAA algorithm for rational approximation".
    """

    name = "AAA"
    space = {"order": Integer(10, 3, 60, log=True)}
    max_rows = 5000

    def fit_curve(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        from scipy.interpolate import AAA

        with warnings.catch_warnings(action="ignore"):  # It warns when the order stops it.
            fit = AAA(x, y, max_terms=min(self.order, (len(x) + 1) // 3))
        arrays = {
            "points": fit.support_points,
            "values": fit.support_values,
            "weights": fit.weights,
        }
        while len(false := self._false_poles(x, y, arrays)):
            nearest = np.abs(false[:, None] - arrays["points"]).argmin(axis=1)
            points, values = (np.delete(arrays[name], nearest) for name in ("points", "values"))
            others = ~np.isin(x, points)
            loewner = (y[others, None] - values) / (x[others, None] - points)
            weights = np.linalg.svd(loewner, full_matrices=False)[2][-1].conj()
            arrays = {"points": points, "values": values, "weights": weights}
        return arrays

    def curve(
        self, x: np.ndarray, points: np.ndarray, values: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        is_point = x[:, None] == points
        terms = np.where(is_point.any(1, keepdims=True), is_point, weights / (x[:, None] - points))
        return terms @ values / terms.sum(axis=1)

    def poles_on_line(self, line: Callable[[np.ndarray], np.ndarray]) -> np.ndarray | None:
        found = [_poles_and_residues(**arrays)[0] for arrays in self.curves()]
        return _positions(np.concatenate(found), line)

    def _false_poles(
        self, x: np.ndarray, y: np.ndarray, arrays: dict[str, np.ndarray]
    ) -> np.ndarray:
        """Return the spurious poles, for which the data give no evidence.

        Only a pole that is narrower than the spacing of the two points around it can be spurious.
        """
        poles, residues = _poles_and_residues(**arrays)
        after = np.searchsorted(x, poles.real).clip(1, len(x) - 1)
        left, right = x[after - 1], x[after]
        is_spike = (
            (left <= poles.real) & (poles.real <= right) & (np.abs(poles.imag) < right - left)
        )
        felt = np.abs(residues) / np.maximum(np.abs(poles - left), np.abs(poles - right))
        others = ~np.isin(x, arrays["points"])
        error = np.median(np.abs(self.curve(x[others], **arrays) - y[others]))
        doubtful = poles[is_spike & (felt < _CERTAIN * max(error, 1e-15 * np.median(np.abs(y))))]
        return doubtful[[not _is_shown(pole, x, y) for pole in doubtful]]


class VectorFit(_Curve):
    """Fits S(s) = d + Σ rⱼ/(s − pⱼ), with `order` stable pairs of poles, by scikit-rf.

    Gustavsen and Semlyen 1999, "Rational approximation of frequency domain responses by vector
    fitting".
    """

    name = "Vector fitting"
    space = {"order": Integer(4, 1, 20, log=True)}
    max_rows = 5000
    raw_inputs = raw_targets = True

    @staticmethod
    def applies(signature: Signature) -> str | None:
        return None if signature.is_sweep else "it needs a complex sweep, such as a Touchstone file"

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

    def poles_on_line(self, line: Callable[[np.ndarray], np.ndarray]) -> np.ndarray | None:
        found = np.concatenate([arrays["poles"] for arrays in self.curves()])
        return _positions(np.concatenate([found, found.conj()]) / (2e9j * np.pi), line)


def _poles_and_residues(
    points: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the poles and residues of a rational function in barycentric form.

    The poles are the eigenvalues of an arrowhead pencil.
    """
    from scipy.linalg import eigvals

    arrowhead = np.diag(np.r_[0, points]).astype(weights.dtype)
    arrowhead[0, 1:], arrowhead[1:, 0] = weights, 1
    poles = eigvals(arrowhead, np.diag(np.r_[0, np.ones(len(points))]))
    poles = poles[np.isfinite(poles)]
    with np.errstate(all="ignore"):  # A term of no weight has a pole on its point, of no residue.
        cauchy = 1 / (poles[:, None] - points)
        return poles, np.nan_to_num(cauchy @ (weights * values) / -(cauchy**2 @ weights))


def _is_shown(pole: complex, x: np.ndarray, y: np.ndarray) -> bool:
    """Tell whether the points near a pole give evidence for that pole.

    The nearest point is left out, because it may be an outlier.
    """
    near = np.argsort(np.abs(x - pole))[1:_NEAREST_POINTS]
    offset = (x[near] - pole) / np.abs(x[near] - pole).max()
    terms = offset[:, None] ** np.array([0, 1, 2, -1, -2])
    smooth, with_pole = (
        np.linalg.norm(y[near] - each @ np.linalg.lstsq(each, y[near])[0]) ** 2
        for each in (terms[:, :3], terms)
    )
    return bool(with_pole < (1 - _EXPLAINED) * smooth)


def _positions(poles: np.ndarray, line: Callable[[np.ndarray], np.ndarray]) -> np.ndarray | None:
    """Return the poles' positions t on the line, or None if the input is not linear in t."""
    low, middle, high = line(np.array([-1.0, 0.0, 1.0]))[:, 0]
    return (poles - middle) / (high - middle) if np.isclose(middle - low, high - middle) else None
