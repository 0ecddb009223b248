"""What heads and modules have in common as methods: they train in cohorts."""

import copy
import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from torch import nn

from polebench.methods.contract import Fitted, Method, Model, Problem, Saved, Setup, TrainingLog
from polebench.methods.encoding import Encoder, blank_encoder, fitted_encoder
from polebench.methods.seeding import seeded
from polebench.neural.batches import TrainingRows
from polebench.neural.choosing import engine_for
from polebench.neural.cohort import Cohort
from polebench.neural.engines import Engine, LoopEngine
from polebench.neural.fused.engine import FusedEngine
from polebench.neural.fused.optimizers import FusedAdam, FusedSoap
from polebench.neural.optimizers import Adam, Optimizer
from polebench.neural.own_optimizer import OwnOptimizer
from polebench.neural.predictor import Predictor
from polebench.neural.soap import Soap
from polebench.neural.training import train
from polebench.schema.plan import Training
from polebench.schema.settings import LEARNING_RATE, Range, Settings, Space
from polebench.schema.streams import Stream

COHORT_TRIALS = 8
"""The most trials in a cohort. A larger one would save little, and not fit the CPU's cache."""

Trials = dict[int, Settings]
"""The hyperparameters of some trials, by each trial's number in the search."""


class NetworkMethod(Method):
    """Groups a search's trials into cohorts, chooses an engine for each, and trains them."""

    matched = frozenset({"parameters", "steps", "trials"})
    understood = (
        *Method.understood,
        *("space", "side", "loss", "learning_rate", "optimizer", "raw_inputs", "projective"),
    )

    def __init__(self, source: Any, id: str | None = None) -> None:
        super().__init__(source, id)
        self.kind = "projective" if self.declared("projective", False) else "learned"
        optimizer = getattr(source, "optimizer", None)
        self.own_optimizer = callable(optimizer)
        if optimizer is not None and not self.own_optimizer:
            self.notices.append(
                f"{self.id}: its attribute 'optimizer' is ignored. Give a class of torch.optim, "
                "or a method optimizer(self, parameters, lr)."
            )

    @abstractmethod
    def cohort(self, problem: Problem, encoder: Encoder, trials: Trials) -> Cohort:
        """Return the networks of these trials, each initialised from its own seed."""

    @abstractmethod
    def blank_network(self, setup: Setup, encoder: Encoder, saved: Saved) -> nn.Module:
        """Return a network like that of `Cohort.for_inference`, to load stored weights into."""

    @abstractmethod
    def default_rate(self, start: str | None) -> float:
        """Return the first trial's learning rate. `start` names the weight initialisation."""

    @abstractmethod
    def optimizer_maker(self, cohort: Cohort) -> Callable[..., object]:
        """Return the method's own `optimizer`, bound to the cohort's one trial."""

    def cohort_key(self, setup: Setup, encoder: Encoder, settings: Settings) -> object:
        """Return a value that is equal for the trials that can share a cohort."""
        return discrete(settings)

    def space(self, training: Training, start: str | None) -> Space:
        low, high = training.learning_rates
        default = min(max(self.default_rate(start), low), high)
        return {LEARNING_RATE: Range(default=default, low=low, high=high), **self.own_space}

    def spec_fields(self, training: Training) -> dict[str, Any]:
        own = {"own_optimizer": self.own_optimizer, "start": "common"}
        return super().spec_fields(training) | own

    def fit(self, problem: Problem, trial_settings: Sequence[Settings]) -> Iterator[Fitted]:
        with problem.stopwatch.paused():
            encoder = fitted_encoder(problem)
            on_device = copy.deepcopy(encoder).to(problem.device)  # Training rows use the CPU's.
        engines, done = self.engines(problem, encoder, trial_settings), 0
        while done < len(trial_settings):
            with problem.stopwatch.paused():
                group, engine, rows, notices = next(engines)
                optimizer = self.optimizer(problem, engine)
            for notice in notices:
                problem.progress(notice)
            cohort, total, trials = engine.cohort, problem.spec.steps, range(len(group))
            steps, losses, scores = [], [], []
            with seeded(Stream.DROPOUT.integer(problem.seed, min(group)), problem.device):
                blocks = rows.blocks(total, Stream.BATCHES.rng(problem.seed))
                for step, loss in train(engine, optimizer, blocks, total, problem.training.warmup):
                    models = [Predictor(on_device, cohort.for_inference(k)) for k in trials]
                    steps.append(step)
                    losses.append(loss.tolist())
                    scores.append([problem.watch(model) for model in models])
                    problem.progress((done + len(group) * step / total) / len(trial_settings))
            done += len(group)
            for place, (index, model) in enumerate(zip(group, models, strict=True)):
                log = TrainingLog(
                    capacity=cohort.capacity,
                    engine=engine.name,
                    optimizer=optimizer.name,
                    cohort_size=len(group),
                    batch_size=rows.batch_size,
                    steps=steps,
                    losses=[each[place] for each in losses],
                    scores=[each[place] for each in scores],
                )
                yield Fitted(index, model, _divergence(model, log), log, notices)

    def restore(self, setup: Setup, saved: Saved) -> Model:
        encoder = blank_encoder(setup)
        model = Predictor(encoder, self.blank_network(setup, encoder, saved))
        model.restore(saved.arrays)
        return model.requires_grad_(False)

    def optimizer(self, problem: Problem, engine: Engine) -> Optimizer:
        cohort, clip = engine.cohort, problem.training.clip
        if problem.spec.own_optimizer:
            return OwnOptimizer(cohort, clip, self.optimizer_maker(cohort), problem.spec.steps)
        is_soap = problem.training.optimizer == "soap"
        if isinstance(engine, FusedEngine):
            return (FusedSoap if is_soap else FusedAdam)(engine, clip)
        return (Soap if is_soap else Adam)(cohort, clip)

    def engines(
        self, problem: Problem, encoder: Encoder, trials: Sequence[Settings]
    ) -> Iterator[tuple[Trials, Engine, TrainingRows, list[str]]]:
        """Yield each group of trials with its engine, the training rows in its dtype, and notices.

        Each engine is built only when it is asked for.
        """
        build, spec = partial(self.cohort, problem, encoder), problem.spec
        rows_in = cache(partial(TrainingRows, problem, encoder))
        for group in self._groups(problem, encoder, trials):
            singles = [{index: settings} for index, settings in group.items()]
            rows = rows_in(build(singles[0]).input_dtype)
            with seeded(0, problem.device):
                engine, notices = engine_for(
                    partial(build, group), rows.probes(), problem.engine, spec.label, spec.steps
                )
            if engine:
                yield group, engine, rows, notices
                continue
            # The trials may share a class attribute or a global. So, as in a plain script, each is
            # built and trained to its end before the next is built.
            for trial in singles:
                yield trial, LoopEngine(build(trial)), rows, notices

    def _groups(self, setup: Setup, encoder: Encoder, trials: Sequence[Settings]) -> list[Trials]:
        """Divide the trials into groups that can each be one cohort."""
        size = 1 if setup.spec.own_optimizer else COHORT_TRIALS
        keys = [self.cohort_key(setup, encoder, settings) for settings in trials]
        groups: dict[tuple[int, int], Trials] = defaultdict(dict)
        for index, key in enumerate(keys):
            kind, earlier_of_kind = keys.index(key), keys[:index].count(key)
            groups[kind, earlier_of_kind // size][index] = trials[index]
        return list(groups.values())


def discrete(settings: Settings) -> dict[str, str]:
    """Return the hyperparameters that code may branch on. Floats keep only their names."""
    return {name: "" if type(value) is float else repr(value) for name, value in settings.items()}


def _divergence(model: Model, log: TrainingLog) -> str | None:
    """Return why a trial counts as diverged, or None if it does not."""
    for step, loss in zip(log.steps, log.losses, strict=True):
        if not math.isfinite(loss):
            return f"the loss was not finite by step {step}"
    if not all(tensor.isfinite().all() for tensor in model.parameters() if tensor.requires_grad):
        return "the weights were not finite at the end"
    return None
