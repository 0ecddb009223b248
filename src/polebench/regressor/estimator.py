"""The scikit-learn estimator."""

import contextlib
import math
import numbers
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from polebench.errors import InputError, choices
from polebench.methods.seeding import seeded
from polebench.models.poles import Section
from polebench.regressor.candidates import Terms, candidates, describe_task
from polebench.regressor.intervals import Intervals
from polebench.regressor.race import FOLDS, race
from polebench.regressor.targets import TargetCoding, checked_targets, may_diverge
from polebench.regressor.winner import Winner
from polebench.runner.cells.environment import compiler_problem
from polebench.schema.arrays import Arrays
from polebench.schema.fit import shown_rows
from polebench.schema.signature import Signature

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PEAK = 5.0
"""A resonance must be this many times as high as the median error on held-out rows."""
_PLOTTED_POINTS = 2000
_ONE_FIT_AT_A_TIME = threading.RLock()


class PoleRegressor(RegressorMixin, BaseEstimator):
    """Regression for targets that diverge or resonate, with their poles and with intervals.

    It tries a ratio of polynomials, curve fits and small networks, and keeps the one with the
    lowest error on held-out rows. Targets may be several, complex, or infinite where they diverge.

    Args:
        methods: what to try in place of the usual list: ids, or classes as `run` takes them.
        effort: multiplies the training steps of networks, and the number of held-out rows.
        random_state: seeds the folds and the networks. None gives another seed each time.
        signature: only for use as a method in a study, which describes its task by this.

    Attributes:
        method_: the id of the method that was kept.
        scores_: the held-out error of each method that was tried, the lowest first. That of
            a network includes a penalty of 5%.
        metric_: what that error is, `relative_error` or `mse_filled`.
        log_inputs_: the numbers of the columns that the model sees on a logarithmic scale.
    """

    _winner: Winner
    _intervals: Intervals
    _middle: np.ndarray
    """The median of each input."""
    _shown: tuple[np.ndarray, np.ndarray]
    """The inputs and targets of the rows that `plot` draws."""

    def __init__(
        self,
        methods: str | Sequence[object] | None = None,
        *,
        effort: float = 1.0,
        random_state: int | np.random.RandomState | None = 0,
        signature: Signature | None = None,
    ) -> None:
        self.methods = methods
        self.effort = effort
        self.random_state = random_state
        self.signature = signature

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the rows. `y` has the shape (rows,) or (rows, targets)."""
        if not (isinstance(self.effort, numbers.Real) and 0 < self.effort <= 1000):
            raise InputError(f"effort must be above 0 and at most 1000, not {self.effort!r}")
        methods = self.methods.split(",") if isinstance(self.methods, str) else self.methods
        if methods is not None and not (isinstance(methods, list | tuple) and methods):
            raise InputError("methods must be a list of one or more, such as ['rational-fit']")
        inputs = validate_data(self, X, dtype=np.float64, ensure_min_samples=FOLDS)
        targets = checked_targets(y)
        check_consistent_length(inputs, targets)
        finite = np.isfinite(targets).reshape(len(targets), -1).all(axis=1)
        if finite.sum() < FOLDS:
            raise InputError(f"y is finite in only {finite.sum()} rows; give {FOLDS} or more")

        seed = self._seed()
        with _undisturbed(seed):
            # A study has scaled its targets already.
            coding = TargetCoding.of(targets[finite], rescale=self.signature is None)
            data = coding.dataset(inputs, targets)
            has_tails = may_diverge(data)
            metric = "relative_error" if self.signature or has_tails else "mse_filled"
            task = describe_task(inputs.shape[1], coding, self.signature)
            # The fused engine is faster, but keeps its builds on disk, which only a study may do.
            engine = "fused" if self.signature and not compiler_problem() else "torch"
            terms = Terms(task, len(data), metric, self.effort, seed, engine)
            result = race(candidates(methods, terms, data), data)
            intervals = Intervals(
                data.targets[~data.bottom], coding.zero, result.answers, result.errors, has_tails
            )

        bounds = np.quantile(inputs, [0, 1], axis=0)
        self._keep(Winner(result.fit, terms, coding, intervals.median, intervals.limit, bounds))
        self.scores_, self._intervals = result.scores, intervals
        self._middle = np.median(inputs, axis=0)
        shown = np.flatnonzero(finite)[shown_rows(finite.sum())]
        self._shown = inputs[shown], targets[shown].reshape(len(shown), -1)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the answers in the form of `y`, with NaN where there is no finite one."""
        answers = self._answers(X)
        return self._winner.coding.decode(answers)

    def predict_interval(
        self, X: ArrayLike, coverage: float = 0.9
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `(low, high)`, between which about that share of new measurements lie.

        Each target, and each part of a complex one, has its own interval. It is infinite where
        there is no finite answer, and if too few rows were fitted to vouch for that coverage.
        """
        return self._interval(self._answers(X), coverage)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R² on the rows with finite targets. A refusal counts as the median target."""
        answers, coding = self._answers(X), self._winner.coding
        filled = coding.decode(np.where(np.isnan(answers), self._winner.median, answers))
        truth, predicted = coding.columns(checked_targets(y)), coding.columns(filled)
        check_consistent_length(truth, predicted, sample_weight)
        finite = np.isfinite(truth).all(axis=1)
        weights = None if sample_weight is None else np.asarray(sample_weight)[finite]
        return float(r2_score(truth[finite], predicted[finite], sample_weight=weights))

    def poles(
        self,
        along: int | str = 0,
        at: ArrayLike | None = None,
        within: tuple[float, float] | None = None,
    ) -> np.ndarray:
        """Return where the model diverges or resonates along one input.

        Args:
            along: the input's number or name.
            at: a whole row, whose entry for that input is ignored. By default, the medians.
            within: the range to search. By default the data's, and more where the fit soars.

        Returns:
            A structured array with a row for each pole, in order, which `pandas.DataFrame` takes.
            Its columns are `location`, `width` (the full width at half maximum, and 0 for a
            divergence) and `Q` (|location|/width).
        """
        section, found = self._section(along, at, within), np.empty(0, complex)
        if section.low < section.high:
            resonances = section.resonances(_PEAK * self._intervals.typical_error)
            wider = section.extended() if within is None else section
            found = np.sort([*wider.divergences(), *resonances])
        table = np.zeros(len(found), [("location", float), ("width", float), ("Q", float)])
        table["location"], table["width"], table["Q"] = found.real, 2 * found.imag, np.inf
        np.divide(np.abs(found.real), table["width"], out=table["Q"], where=found.imag > 0)
        return table

    def plot(
        self,
        along: int | str = 0,
        at: ArrayLike | None = None,
        *,
        target: int = 0,
        coverage: float = 0.9,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw one target's fit, interval and poles over the data, on `ax` or a new figure.

        `along` and `at` are as in `poles`. Rows fade with their distance from that line.
        """
        from matplotlib import pyplot  # Late, as it is slow to import.

        from polebench.regressor.plotting import Slice, nearness

        section = self._section(along, at, None)
        column, row, (inputs, targets) = section.along, section.at, self._shown
        if target not in range(targets.shape[1]):
            raise InputError(f"target must be a number from 0 to {targets.shape[1] - 1}")
        poles = self.poles(along, at)
        ends = [section.low, section.high, *poles["location"]]
        rows = np.tile(row, (_PLOTTED_POINTS, 1))
        rows[:, column] = replace(section, low=min(ends), high=max(ends)).points(len(rows))
        answers = self._winner.answers(rows)
        curves = self._winner.coding.decode(answers), *self._interval(answers, coverage)
        fit, low, high = (each.reshape(len(rows), -1)[:, target] for each in curves)
        opacity = nearness(np.delete(inputs, column, 1), np.delete(row, column))

        ax = ax or pyplot.subplots()[1]
        names = getattr(self, "feature_names_in_", None)
        ax.set_xlabel(f"input {column}" if names is None else names[column])
        ax.set_xscale("log" if section.is_log else "linear")
        picture = Slice(rows[:, column], fit, low, high, poles)
        picture.draw(ax, inputs[:, column], targets[:, target], opacity, f"{coverage:.0%} interval")
        return ax

    def arrays(self) -> Arrays:
        """Return what `predict` needs, as numbers only. This is how a run stores an estimator."""
        check_is_fitted(self)
        return self._winner.arrays()

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Become able to `predict` as the estimator did whose `arrays` these are."""
        self._keep(Winner.restored(arrays, self.signature))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "method_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _seed(self) -> int:
        # With None, scikit-learn would draw from numpy's global generator.
        given = np.random.RandomState() if self.random_state is None else self.random_state
        return int(check_random_state(given).randint(2**31))

    def _keep(self, winner: Winner) -> None:
        self._winner, self.n_features_in_ = winner, len(winner.terms.signature.inputs)
        self.method_, self.log_inputs_ = winner.fit.method, winner.fit.log
        self.metric_ = winner.terms.metric

    def _answers(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return self._winner.answers(inputs)

    def _interval(self, answers: np.ndarray, coverage: float) -> tuple[np.ndarray, np.ndarray]:
        if not (isinstance(coverage, numbers.Real) and 0 < coverage < 1):
            raise InputError(f"coverage must lie between 0 and 1, as 0.9 does, not {coverage!r}")
        low, high = self._intervals.around(answers, coverage)
        return self._winner.coding.decode(low), self._winner.coding.decode(high)

    def _column(self, along: int | str) -> int:
        check_is_fitted(self)
        names, count = list(getattr(self, "feature_names_in_", [])), self.n_features_in_
        if isinstance(along, str) and names:
            if along not in names:
                raise InputError(f"along: there is no input {along!r}. {choices(along, names)}")
            return names.index(along)
        if not (isinstance(along, numbers.Integral) and -count <= int(along) < count):
            raise InputError(f"along must be an input's number, 0 to {count - 1}, not {along!r}")
        return int(along) % count

    def _row(self, at: Any, column: int) -> np.ndarray:
        """Return a row in the order of the inputs. One that has their names is read by name."""
        names = getattr(self, "feature_names_in_", [])
        if hasattr(at, "keys") and any(name in at for name in names):
            at = [np.ravel(at.get(name, np.nan))[0] for name in names]
        with contextlib.suppress(TypeError, ValueError):
            row = np.array(self._middle if at is None else at, np.float64).reshape(
                self.n_features_in_
            )
            row[column] = self._middle[column]
            if np.isfinite(row).all():
                return row
        raise InputError("at must be a whole row, with a number for each of the inputs")

    def _section(self, along: int | str, at: Any, within: tuple[float, float] | None) -> Section:
        column = self._column(along)
        is_log = column in self.log_inputs_
        low, high = self._winner.bounds[:, column] if within is None else within
        if within is not None and not (0 if is_log else -math.inf) < low < high < math.inf:
            kind = "positive numbers, as this input is logarithmic" if is_log else "numbers"
            raise InputError(f"within must be (low, high), two ascending {kind}")
        return Section(self._winner.fit.model, column, self._row(at, column), low, high, is_log)


@contextlib.contextmanager
def _undisturbed(seed: int) -> Iterator[None]:
    """Fit silently and on one thread, which is fastest for such small models. Restore all after."""
    with _ONE_FIT_AT_A_TIME, seeded(seed), warnings.catch_warnings(action="ignore"):
        threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
        try:
            torch.set_num_threads(1)
            torch.set_default_dtype(torch.float32)
            with (
                threadpool_limits(1, "blas"),
                torch.inference_mode(False),
                torch.enable_grad(),
                np.errstate(all="ignore"),
            ):
                yield
        finally:
            torch.set_num_threads(threads)
            torch.set_default_dtype(dtype)
