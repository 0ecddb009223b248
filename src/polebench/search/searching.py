"""One method's hyperparameter search on one seed. It never sees a test row."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.quasirandom import SobolEngine

from polebench.methods.contract import Fitted, Method, Model, Problem, Setup, Stopwatch
from polebench.schema.arrays import Dataset, Prediction
from polebench.schema.plan import MethodSpec, Plan
from polebench.schema.record import Capacity, Search, Trial
from polebench.schema.settings import Settings
from polebench.schema.streams import Stream
from polebench.scoring.buckets import slices
from polebench.scoring.errors import invalid_policy
from polebench.scoring.metrics import claim_score
from polebench.search.selection import at_edge, calibrate, choose_winner
from polebench.tasks.signatures import shapes_of, signature_of

CURVE_ROWS = 1024
_SHARED_DIMENSIONS = 8


@dataclass(frozen=True)
class Outcome:
    model: Model
    """The winning trial's model. If all trials diverged, it is the first trial's."""
    notices: list[str]
    search: Search | None = None
    """None for a formula that has nothing to search."""
    capacity: Capacity | None = None
    seconds: float | None = None


def setup_of(plan: Plan, spec: MethodSpec, seed: int, data: Callable[[], Dataset]) -> Setup:
    """Return a method's `Setup`. `data` is called only for format 1, which stores no shapes."""
    shapes = plan.shapes or shapes_of(plan.task, data())
    return Setup(signature_of(plan.task, plan.training.features, shapes), plan.training, spec, seed)


def draw_trial_settings(spec: MethodSpec, seed: int) -> list[Settings]:
    """Return each trial's hyperparameters: the defaults, and then a scrambled Sobol sequence.

    The sequence does not depend on the method, so all methods try the same learning rates.
    """
    drawn = [{name: setting.first for name, setting in spec.space.items()}]
    if spec.trials > 1:
        dimensions = max(_SHARED_DIMENSIONS, len(spec.space))
        sobol = SobolEngine(dimensions, scramble=True, seed=Stream.SEARCH.integer(seed))
        for shares in sobol.draw(spec.trials - 1).tolist():
            pairs = zip(spec.space.items(), shares, strict=False)
            drawn.append({name: setting.at(share) for (name, setting), share in pairs})
    return [settings | spec.fixed for settings in drawn]


class Searcher:
    """Fits a method once for each trial, calibrates and scores each fit, and picks the best.

    A trial is scored on the validation rows, unless another scoring function is given as `score`.
    """

    def __init__(
        self,
        plan: Plan,
        spec: MethodSpec,
        seed: int,
        train: Dataset,
        validation: Dataset,
        score: Callable[[Model], float | None] | None = None,
    ) -> None:
        self.score = score or (lambda model: self._score(model, validation))
        self.plan, self.spec, self.seed = plan, spec, seed
        self.train, self.validation = train, validation
        self.setup = setup_of(plan, spec, seed, lambda: train)
        self.policy = invalid_policy(plan, train)
        self.trial_settings = draw_trial_settings(spec, seed)
        order = Stream.CURVES.rng(seed).permutation(len(validation))
        self._curve_rows = validation.take(order[:CURVE_ROWS])

    def problem(
        self, device: torch.device, engine: str, progress: Callable[[float | str], None]
    ) -> Problem:
        return Problem(
            **vars(self.setup),
            train=self.train,
            near=slices(self.train.distance, self.plan.task.edges)["near"],
            relative_scale=self.policy.relative_scale,
            device=device,
            engine=engine,
            watch=lambda model: self._score(model, self._curve_rows),
            progress=progress,
            stopwatch=Stopwatch(),
        )

    def run(
        self,
        method: Method,
        device: torch.device,
        engine: str,
        progress: Callable[[float | str], None],
    ) -> Outcome:
        problem = self.problem(device, engine, progress)
        # Trials with equal settings share one fit, except for networks, whose initial weights vary.
        originals = [
            index if self.spec.learned else self.trial_settings.index(settings)
            for index, settings in enumerate(self.trial_settings)
        ]
        distinct = sorted(set(originals))
        fits = method.fit(problem, [self.trial_settings[index] for index in distinct])
        by_trial = {distinct[each.index]: each for each in fits}
        fitted = [by_trial[index] for index in originals]
        notices = list(dict.fromkeys(notice for each in fitted for notice in each.notices))
        if not self.spec.has_trials:
            return Outcome(fitted[0].model, notices)
        judged = {
            index: self._judge(by_trial[index], self.trial_settings[index]) for index in distinct
        }
        trials = [
            judged[first].model_copy(update={"same_as": None if first == index else first})
            for index, first in enumerate(originals)
        ]
        winner = choose_winner(trials)
        kept = fitted[winner or 0]
        search = Search(
            trials=trials,
            winner=winner,
            at_edge=at_edge(self.spec, trials, winner),
            threshold=kept.model.threshold,
        )
        if log := kept.log:
            in_steps = {
                "steps": log.steps[-1],
                "batch_size": log.batch_size,
                "epochs": log.steps[-1] * log.batch_size / len(self.train),
                "curve_steps": log.steps,
                "engine": log.engine,
                "cohort_size": log.cohort_size,
                "optimizer": log.optimizer,
            }
            search = search.model_copy(update=in_steps)
        capacity = log.capacity if log else None
        return Outcome(kept.model, notices, search, capacity, problem.stopwatch.seconds)

    def predict(self, model: Model, data: Dataset) -> Prediction:
        side = {name: data.all_side()[name] for name in self.spec.inference_side}
        return model.predict(data.inputs, side)

    def _judge(self, fitted: Fitted, settings: Settings) -> Trial:
        """Set the trial's confidence threshold if the study asks for one, and score the trial."""
        model, log, score = fitted.model, fitted.log, None
        if not fitted.diverged:
            model.threshold = None
            if refusal := self.spec.refusal:
                confidence = self.predict(model, self.validation).confidence
                if confidence is not None:
                    model.threshold = calibrate(refusal, confidence, self.validation.bottom)
            score = self.score(model)
        losses = log.losses if log else []
        return Trial(
            settings=dict(settings),
            steps=log.steps[-1] if log else None,
            score=score,
            diverged=fitted.diverged,
            loss_curve=[loss if math.isfinite(loss) else None for loss in losses],
            validation_curve=log.scores if log else [],
        )

    def _score(self, model: Model, data: Dataset) -> float | None:
        return claim_score(self.plan, data, self.predict(model, data), self.policy)
