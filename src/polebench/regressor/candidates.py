"""The methods that are tried, each with the search of a study, but no folder and no worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from polebench.entrants import Entrant, enter
from polebench.errors import InputError
from polebench.methods.contract import Model, Setup
from polebench.regressor.targets import TargetCoding
from polebench.runner.planning.specs import make_spec
from polebench.schema.arrays import Dataset, Prediction
from polebench.schema.plan import Features, MethodSpec, Training
from polebench.schema.record import Capacity, InvalidPolicy
from polebench.schema.settings import Settings
from polebench.schema.signature import Signature
from polebench.schema.study import Ground
from polebench.scoring.errors import Errors, mean_or_none, policy_for
from polebench.scoring.metrics import WITH_BOTTOM, claim_values
from polebench.search.searching import Searcher
from polebench.tasks.scales import columns_spanning_decades

USUAL_METHODS = (
    "product-operator",
    "rational-fit",
    "aaa",
    "interpolate",
    "mlp",
    "scm-full",
    "smooth",
)
"""Those that apply are tried in this order, until one is exact."""
_CPU = torch.device("cpu")
_ROWS_FOR_NETWORKS = 50
_ESTIMATOR_TRIALS = 4
_NETWORK_TRIALS = 2


@dataclass(frozen=True)
class Terms:
    """What all candidates have in common."""

    signature: Signature
    rows: int
    metric: str
    effort: float = 1.0
    seed: int = 0
    engine: str = "torch"

    def training(self, trials: int, log: Sequence[int]) -> Training:
        """Return the shared settings. More rows get a larger network, and more steps."""
        columns = list(range(len(self.signature.inputs)))
        plain = len(columns) - self.signature.drive
        ends = len(columns) + len(self.signature.outputs)
        usual = Ground()
        return Training(
            features=Features(plain=columns[:plain], drive=columns[plain:], log=list(log)),
            denominator="signed" if self.metric == "relative_error" else "squared",
            depth=2,
            batch_size=usual.batch_size,
            warmup=usual.warmup,
            clip=usual.clip,
            bounded_start=0.0,
            distance_weight=0.0,
            claim_metric=self.metric,
            claim_bucket="all",
            parameters=max(min(self.rows, 5000), 300, 16 * ends),
            steps=max(1, round(self.effort * min(30 * self.rows**0.5, 3000))),
            trials=trials,
            optimizer="soap",  # It needs about half of Adam's steps.
        )

    def errors(self, rows: Dataset, answers: Prediction, policy: InvalidPolicy) -> np.ndarray:
        """Return the error of each row. Where the truth is ⊥, only a refusal is right."""
        metric = WITH_BOTTOM if self.metric == "relative_error" else self.metric
        return claim_values(metric, Errors(rows, answers, policy))

    def score(self, rows: Dataset, answers: Prediction, policy: InvalidPolicy) -> float | None:
        """Return the mean error on finite truths. A trial has not yet learned where to refuse."""
        return mean_or_none(self.errors(rows, answers, policy)[~rows.bottom])


@dataclass(frozen=True)
class Fit:
    """A fitted candidate."""

    method: str
    log: list[int]
    settings: Settings
    capacity: Capacity | None
    model: Model


@dataclass(frozen=True)
class Candidate:
    """A method, with the inputs that it sees on a logarithmic scale."""

    entrant: Entrant
    terms: Terms
    log: Sequence[int] = ()

    @property
    def name(self) -> str:
        return self.entrant.method.id

    @property
    def is_network(self) -> bool:
        return "steps" in self.entrant.method.matched

    @cached_property
    def setup(self) -> Setup:
        trials = _NETWORK_TRIALS if self.is_network else _ESTIMATOR_TRIALS
        training = self.terms.training(trials, self.log)
        spec = make_spec(self.entrant, training, None)
        return Setup(self.terms.signature, training, spec, self.terms.seed)

    def fit(self, train: Dataset, held_out: Dataset, settings: Settings | None) -> Fit | None:
        """Search the hyperparameters, or fit the given ones. Return None if every trial fails."""
        spec = self.setup.spec
        if settings is not None:
            spec = spec.model_copy(update={"trials": 1, "space": {}, "fixed": dict(settings)})
        setup, policy = replace(self.setup, spec=spec), policy_for(train, "mean")
        # No distance from a pole is known, so only rows with infinite targets count as near one.
        searcher = Searcher(setup, train, held_out, train.bottom, policy, self.terms.score)
        try:
            outcome = searcher.run(self.entrant.method, _CPU, self.terms.engine, lambda share: None)
        except ValueError as error:
            if self.entrant.code or isinstance(error, InputError):
                raise
            return None  # SciPy's solvers give up in this way, as AAA does on a staircase.
        if outcome.search is None or outcome.search.winner is None:
            return None
        won = outcome.search.trials[outcome.search.winner].settings
        return Fit(self.name, list(self.log), won, outcome.capacity, outcome.model)


def describe_task(columns: int, coding: TargetCoding, study: Signature | None) -> Signature:
    """Return what methods are told of the data. A study may know more, such as linear inputs."""
    inputs = [f"x{index}" for index in range(columns)]
    outputs = [f"y{index}" for index in range(len(coding.scale))]
    if study:
        return replace(study, inputs=inputs, outputs=outputs)
    # The curve fits treat the columns of a sweep as the two parts of complex numbers.
    kind = "touchstone" if coding.is_complex and columns == 1 else "table"
    return Signature(kind, inputs, outputs, 0, {}, [], True, {}, standardised=range(columns))


def candidates(methods: Sequence[object] | None, terms: Terms, data: Dataset) -> list[Candidate]:
    """Return the candidates for some methods, or for the usual ones that suit the data.

    Where inputs span decades, estimators are tried on both scales. Networks take longer, and are
    tried on the logarithmic one.
    """
    plain = len(terms.signature.inputs) - terms.signature.drive
    log = columns_spanning_decades(data.inputs[:, :plain])
    found = []
    for given in USUAL_METHODS if methods is None else methods:
        linear = Candidate(enter(given), terms)
        reason = linear.entrant.method.applies(terms.signature) or _lack(linear.setup.spec)
        if reason and methods is not None:
            raise InputError(f"methods: {linear.name} does not apply, as {reason}; leave it out")
        if reason or (methods is None and linear.is_network and len(data) < _ROWS_FOR_NETWORKS):
            continue
        if not (log and linear.is_network):
            found.append(linear)
        if log:
            found.append(replace(linear, log=log))
    return found


def _lack(spec: MethodSpec) -> str | None:
    if spec.method == "auto":
        return "it is PoleRegressor itself"
    if spec.kind == "analytic":
        return "it is a formula, which learns nothing from data"
    return f"it needs side information ({', '.join(spec.side)})" if spec.side else None
