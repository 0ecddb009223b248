"""A ratio of polynomials in several inputs, fitted by least squares.

The modules `rational_basis`, `rational_solver`, `rational_spikes` and `rational_search` hold the
polynomial basis, the solver, the test for false spikes and the search for degrees.
"""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from numpy.polynomial import chebyshev
from torch import Tensor, nn

from polebench.methods import Prediction, Signature
from polebench.methods.builtin.rational_basis import Basis
from polebench.methods.builtin.rational_search import search_degrees
from polebench.methods.builtin.rational_solver import ROUNDING, norms
from polebench.scm import Decoded

_STANDARD_ERRORS = 3.0
"""The denominator q counts as zero if it is within this many standard errors of zero."""
_REFUSED_SHARE = 0.005
"""The largest share of training rows, or of points between them, that may be refused.

If `_STANDARD_ERRORS` would refuse more, fewer standard errors are used.
"""
_LARGE = 10.0
"""An answer can count as a pole only if it exceeds this many times the targets' typical size."""
_PROBES = 4000
_FAINTEST = 1e-9
"""Even in exact data, a pole this weak is only a common zero of P and q that rounding split."""
_PREDICTED_ROWS = 4096
_LINE_POINTS = 128


class RationalFit:
    """Fits y = P(x)/q(x)ᵏ, with polynomials P and q whose degrees it chooses itself.

    All outputs share q, and k > 1 stands for one pole of a high order. If the task has linear
    inputs, P is linear in them and q does not depend on them. The confidence is z/(1 + z), where z
    is how many standard errors q lies from zero.

    Args:
        signature: the task. Without it, no input is taken to be linear.
        random_state: seeds the sample of rows on which degrees are searched.
    """

    name = "Rational fit"
    inner_search = True
    max_rows = 20_000

    def __init__(self, signature: Signature | None = None, random_state: int = 0) -> None:
        self.drives = signature.drive if signature else 0
        self.is_bounded = signature is not None and not signature.true_poles
        self.random_state = random_state

    def fit(self, inputs: np.ndarray, targets: np.ndarray) -> None:
        rng = np.random.default_rng(self.random_state)
        order = rng.permutation(len(inputs))
        inputs, y = inputs[order], targets.reshape(len(inputs), -1)[order]
        x, drive = np.hsplit(inputs, [inputs.shape[1] - self.drives])
        centre, spread = x.mean(axis=0), x.std(axis=0)
        spread[spread <= ROUNDING * np.abs(centre)] = np.inf  # A constant column becomes zeros.
        with np.errstate(all="ignore"):
            drive = drive if self.drives else np.ones((len(x), 1))
            search = search_degrees((x - centre) / spread, drive, y)
        best = search.best
        ratio, sizes = best.solution.ratio, norms(y - search.targets.centre)
        state = {
            "centre": centre,
            "scale": 1 / spread,
            "degrees": np.array(best.degrees),
            "numerator": ratio.numerator,
            "denominator": ratio.denominator,
            "uncertainty": best.solution.uncertainty,
            "typical_answer": search.targets.centre,
            "large": _LARGE * np.median(sizes),
            "faintest": max(best.error, _FAINTEST) * search.targets.size.min() / len(x),
            "least_z": 0.0,
            # A pole across a gap is uncertain over a wide band, all of whose truths are finite.
            # So no more is refused than the space that one row would take up.
            "widest": np.median(np.abs(ratio.q)) / (2 * len(x)),
        }
        self.restore(state | search.rows.arnoldi.basis(max(best.degrees[:2])).arrays())
        # Where the task has no poles and its targets show none, only rounding makes it refuse.
        if sizes.max() > state["large"] or not self.is_bounded:
            first, second = inputs[rng.integers(len(inputs), size=(2, _PROBES))]
            between = first + rng.random((_PROBES, 1)) * (second - first)
            least_z = min(_STANDARD_ERRORS, self._z_limit(inputs), self._z_limit(between))
            self.restore(self.state | {"least_z": least_z})

    def _z_limit(self, inputs: np.ndarray) -> float:
        """Return the threshold, in standard errors, that refuses at most the allowed share."""
        answers = self.predict(inputs)
        assert answers.confidence is not None
        is_large = norms(answers.value - self.state["typical_answer"]) > self.state["large"]
        confidences = np.sort(np.where(is_large, answers.confidence, 1))
        least = float(confidences[int(_REFUSED_SHARE * len(inputs))])
        return 0.99 * least / max(1 - least, ROUNDING)  # Just short of that row's own z.

    def predict(self, inputs: np.ndarray) -> Prediction:
        parts = [self.module(rows) for rows in torch.tensor(inputs).split(_PREDICTED_ROWS)]
        value, valid, confidence = (
            torch.cat([getattr(part, name) for part in parts]).numpy()
            for name in ("value", "valid", "confidence")
        )
        return Prediction(value, valid, confidence=confidence)

    def poles_on_line(self, line: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return the roots of q along the line, except those that P cancels."""
        t = chebyshev.chebpts1(_LINE_POINTS)
        above, below, _ = self.module.parts(torch.tensor(line(t)))
        p, q = _series(t, above.numpy()), _series(t, below.numpy()[:, None])
        roots = chebyshev.chebroots(q[:, 0]).astype(complex)
        # A series of sines has been cut short, which leaves roots where its last term is large.
        roots = roots[np.abs(chebyshev.chebval(roots, np.eye(len(q))[-1])) < 1e-3 / ROUNDING]
        rates = np.abs(chebyshev.chebval(roots, chebyshev.chebder(q[:, 0])))
        strengths = norms(np.abs(chebyshev.chebval(roots, p)).T)
        return roots[strengths > self.state["faintest"] * rates**self.module.power]

    def as_module(self) -> nn.Module:
        return self.module

    def arrays(self) -> Mapping[str, np.ndarray]:
        return self.state

    def restore(self, arrays: Mapping[str, np.ndarray | float]) -> None:
        self.state = {name: np.asarray(array) for name, array in arrays.items()}
        self.module = _Quotient(self.state, self.drives)


class _Quotient(nn.Module):
    """Evaluates the fit. It is written in torch, so that the same code predicts and is exported."""

    centre: Tensor
    scale: Tensor
    numerator: Tensor
    denominator: Tensor
    uncertainty: Tensor
    typical_answer: Tensor
    large: Tensor
    least_z: Tensor
    widest: Tensor

    def __init__(self, state: Mapping[str, np.ndarray], drives: int) -> None:
        super().__init__()
        self.basis, self.drives = Basis.restored(state), drives
        self.power = int(state["degrees"][2])
        for name in _Quotient.__annotations__:
            self.register_buffer(name, torch.tensor(state[name], dtype=torch.float64))

    def parts(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return P, q, and the standard error of q."""
        columns = len(self.centre)
        values = self.basis((inputs[:, :columns] - self.centre) * self.scale)
        above = values[:, : len(self.numerator) // (self.drives or 1)]
        if self.drives:
            above = (above[:, :, None] * inputs[:, None, columns:]).flatten(1)
        below = values[:, : len(self.denominator)]
        noise = (below @ self.uncertainty).square().sum(dim=1).sqrt()
        return above @ self.numerator, (below * self.denominator).sum(dim=1), noise

    def forward(self, inputs: Tensor) -> Decoded:
        p, q, noise = self.parts(inputs)
        value = p / q[:, None] ** self.power
        is_large = (value - self.typical_answer).square().sum(dim=1).sqrt() > self.large
        may_be_zero = (q.abs() < self.least_z * noise) & (q.abs() < self.widest)
        valid = (q.abs() > ROUNDING) & ~(is_large & may_be_zero)
        confidence = q.abs() / (q.abs() + noise + ROUNDING)
        return Decoded(torch.where(valid[:, None], value, torch.nan), valid, None, confidence)


def _series(t: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each column's Chebyshev coefficients, without the tail that is rounding noise."""
    series = np.linalg.solve(chebyshev.chebvander(t, len(t) - 1), values)
    sizes = norms(series)
    rounding = max(ROUNDING * sizes.max(), 10 * sizes[-len(t) // 4 :].max())
    return series[: np.flatnonzero(sizes > rounding).max(initial=0) + 1]
