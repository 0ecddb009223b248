"""One method's search on one seed. It never sees a test row."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from polebench.methods.base import Method, Settings
from polebench.schema.arrays import Dataset, Prediction
from polebench.schema.plan import Plan, Row
from polebench.schema.record import Search, Trial
from polebench.schema.streams import Stream
from polebench.scoring.calibration import calibrate
from polebench.scoring.metrics import claim_score, invalid_policy
from polebench.scoring.selection import choose_winner
from polebench.training.batches import TrainingRows
from polebench.training.builder import Builder
from polebench.training.cohort import Cohort, train
from polebench.training.encoding import Encoder
from polebench.training.predictor import Predictor
from polebench.training.space import at_edge, search_points

COHORT_TRIALS = 8
"""Past this, stacking saves little more dispatch, and the activations leave the cache."""
CURVE_ROWS = 1024


@dataclass(frozen=True)
class Outcome:
    search: Search
    predictor: Predictor
    """The winner; if there is none, the first trial as it ended."""
    notices: list[str]


class Searcher:
    def __init__(
        self,
        method: Method,
        row: Row,
        plan: Plan,
        seed: int,
        parts: tuple[Dataset, Dataset],
        device: torch.device,
    ) -> None:
        """`parts` are the training and the validation rows."""
        self.row, self.plan, self.seed = row, plan, seed
        training_part, self.validation = parts
        self.policy = invalid_policy(plan, training_part)
        shape = training_part.inputs.shape[1], training_part.targets.shape[1]
        encoder = Encoder(plan.training.features, *shape)
        encoder.fit(training_part, plan.training, self.policy.relative_scale)
        self.rows = TrainingRows(
            plan, training_part, encoder, self.policy.relative_scale, row.side, device
        )
        self.builder = Builder(method, row, plan.training, encoder.to(device), seed, device)
        order = Stream.CURVES.rng(seed).permutation(len(self.validation))
        self.curve_rows = self.validation.take(order[:CURVE_ROWS])

    def run(self, engine: str, progress: Callable[[float], None]) -> Outcome:
        points = dict(enumerate(search_points(self.row, self.seed)))
        trials: list[Trial] = []
        predictors: list[Predictor] = []
        for first in range(0, len(points), COHORT_TRIALS):
            group = {k: v for k, v in points.items() if first <= k < first + COHORT_TRIALS}
            probe = next(self.rows.batches(1, Stream.BATCHES.rng(self.seed)))
            cohort = self.builder.cohort(group, probe, engine)
            torch.manual_seed(Stream.DROPOUT.integer(self.seed, first))
            curve_steps, losses, scores = [], [], []
            batches = self.rows.batches(self.row.steps, Stream.BATCHES.rng(self.seed))
            for steps, loss in train(cohort, batches, self.row.steps, self.plan.training):
                curve_steps.append(steps)
                losses.append(loss.tolist())
                scores.append([self._curve_score(cohort, k) for k in range(cohort.trials)])
                progress((first + cohort.trials * steps / self.row.steps) / len(points))
            for index, settings in enumerate(group.values()):
                curves = [loss[index] for loss in losses], [score[index] for score in scores]
                predictors.append(self._predictor(cohort, index))
                trials.append(self._judge(predictors[-1], settings, curve_steps, *curves))
        winner = choose_winner(trials)
        search = Search(
            steps=curve_steps[-1],
            batch_size=self.rows.batch_size,
            epochs=curve_steps[-1] * self.rows.batch_size / self.rows.count,
            curve_steps=curve_steps,
            trials=trials,
            winner=winner,
            at_edge=[] if winner is None else at_edge(self.row, trials[winner].settings),
            threshold=predictors[winner or 0].threshold,
            engine=cohort.engine,
            cohort_size=min(COHORT_TRIALS, len(points)),
        )
        return Outcome(search, predictors[winner or 0], [cohort.notice] if cohort.notice else [])

    def _judge(
        self,
        predictor: Predictor,
        settings: Settings,
        curve_steps: list[int],
        losses: list[float],
        scores: list[float | None],
    ) -> Trial:
        """Calibrate the trial's refusal, if it has one, and score it."""
        trial = Trial(
            settings=dict(settings),
            steps=curve_steps[-1],
            score=None,
            diverged=_divergence(predictor, curve_steps, losses),
            loss_curve=[loss if math.isfinite(loss) else None for loss in losses],
            validation_curve=scores,
        )
        if trial.diverged:
            return trial
        answers = self._predict(predictor, self.validation)
        if self.row.refusal and answers.confidence is not None:
            bottom = self.validation.bottom
            predictor.threshold = calibrate(self.row.refusal, answers.confidence, bottom)
            answers = self._predict(predictor, self.validation)
        score = claim_score(self.plan, self.validation, answers, self.policy)
        return trial.model_copy(update={"score": score})

    def _curve_score(self, cohort: Cohort, trial: int) -> float | None:
        answers = self._predict(self._predictor(cohort, trial), self.curve_rows)
        return claim_score(self.plan, self.curve_rows, answers, self.policy)

    def _predictor(self, cohort: Cohort, trial: int) -> Predictor:
        return Predictor(self.builder.encoder, cohort.network(trial))

    def _predict(self, predictor: Predictor, data: Dataset) -> Prediction:
        side = {name: data.all_side()[name] for name in self.row.inference_side}
        return predictor.predict(data.inputs, side)


def _divergence(predictor: Predictor, steps: list[int], losses: list[float]) -> str | None:
    for step, loss in zip(steps, losses, strict=True):
        if not math.isfinite(loss):
            return f"the loss was not finite by step {step}"
    if not all(tensor.isfinite().all() for tensor in predictor.parameters()):
        return "the weights were not finite at the end"
    return None
