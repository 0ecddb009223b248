"""A rehearsal of a few steps on a worker: to refuse what cannot work, and to estimate the time."""

from dataclasses import dataclass, field, replace

from polebench.errors import InputError, describe
from polebench.methods.contract import Fitted, Method, Model, Problem, Saved
from polebench.methods.usercode.loading import UserCode
from polebench.models.reloading import gives_scored_answers
from polebench.neural.method import COHORT_TRIALS
from polebench.runner.cells.cell import received, reload_notice
from polebench.runner.cells.environment import check_device, repeatable
from polebench.runner.cells.work import Progress
from polebench.schema.arrays import Dataset
from polebench.schema.plan import MethodSpec, Plan, Start
from polebench.search.searching import Searcher
from polebench.store.files import dump_arrays, parse_arrays

PROBE_ROWS = 512
_CHECKED_STEPS = 2
_TIMED_STEPS = 96


@dataclass(frozen=True)
class Findings:
    """What a rehearsal showed. All is unknown if it crashed, which its cells will report."""

    refusal: str | None = None
    """Why the method cannot be trained as it is written."""
    start: Start | None = None
    has_confidence: bool | None = None
    seconds: float | None = None
    """About how long one cell trains."""
    engines: list[str] = field(default_factory=list)
    """The engines that its trials train on."""
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Probe:
    """The rehearsal of one row, through the same contract as the real search."""

    plan: Plan
    spec: MethodSpec
    code: UserCode | None
    rows: Dataset
    """A few training rows."""
    device: str = "cpu"
    engine: str = "torch"
    timed: bool = False

    def perform(self, progress: Progress) -> Findings:
        try:
            with repeatable():
                return self._rehearse(received(self.spec, self.code).method)
        except InputError as error:
            return Findings(refusal=f"{self.spec.label}: {describe(error)}")
        except (Exception, SystemExit):
            return Findings()

    def failed(self, cause: str) -> Findings:
        return Findings()

    def _rehearse(self, method: Method) -> Findings:
        steps = _TIMED_STEPS if self.timed else _CHECKED_STEPS
        trials = min(self.spec.trials, COHORT_TRIALS) if self.spec.learned else 1
        spec = self.spec.model_copy(update={"steps": steps, "trials": trials})
        searcher = Searcher(self.plan, spec, self.plan.seeds[0], self.rows, self.rows)
        problem = searcher.problem(check_device(self.device), self.engine, lambda share: None)
        problem = replace(problem, watch=lambda model: None)
        fits = list(method.fit(problem, searcher.points))
        fitted = min(fits, key=lambda each: each.index)
        seconds = problem.stopwatch.seconds * self.spec.steps * self.spec.trials / (steps * trials)
        findings = Findings(
            start=fitted.log.capacity.start if fitted.log else None,
            seconds=None if spec.kind == "estimator" else seconds,
            engines=sorted({each.log.engine for each in fits if each.log}),
            notices=[notice for each in fits if each.log for notice in each.notices],
        )
        if fitted.diverged:
            return findings
        answers = searcher.predict(fitted.model, self.rows)
        model, scored = self._reloaded(problem, searcher, fitted), [(self.rows, answers)]
        if not gives_scored_answers(
            model, scored, searcher.policy, spec, exact=self.device == "cpu"
        ):
            findings.notices.append(reload_notice(spec))
        return replace(findings, has_confidence=answers.confidence is not None)

    def _reloaded(self, problem: Problem, searcher: Searcher, fitted: Fitted) -> Model:
        try:
            arrays = parse_arrays(dump_arrays(fitted.model.arrays()), "its state")
            capacity = fitted.log.capacity if fitted.log else None
            saved = Saved(0, searcher.points[0], arrays, capacity, lambda: self.rows)
            return received(self.spec, self.code).method.restore(problem, saved)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"it cannot be stored and loaded again: {describe(error)}") from error
