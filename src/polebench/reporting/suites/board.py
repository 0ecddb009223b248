"""A suite with its ranking and caveats, from which every table and figure derives."""

from collections.abc import Iterator, Sequence

from polebench.reporting.caveats import MARK, Caveat, run_warnings
from polebench.reporting.sentences import Finding, Statement, claim_sentence
from polebench.reporting.suites.scoresheet import OWN, place, scoresheet
from polebench.reporting.summary import Summary
from polebench.reporting.text import counted, listed, number, sentence
from polebench.schema.comparators import COMPARATORS
from polebench.schema.plan import FALLBACK
from polebench.scoring.buckets import INSIDE
from polebench.scoring.ranking import MIN_TASKS, Standing, on_every_task, standings
from polebench.scoring.statistics import MIN_SEEDS
from polebench.store.suite import SuiteResults


class Board:
    """The methods of a suite, ranked against the baseline. A sweep has no ranking.

    Args:
        results: the suite's run.
        failed_checks: sentences on what `verify` found wrong, which every table repeats.
    """

    def __init__(self, results: SuiteResults, failed_checks: Sequence[str] = ()) -> None:
        self.results, self.manifest = results, results.manifest
        self.summaries = {name: Summary(part) for name, part in results.parts.items()}
        self.placement = place(scoresheet(self.summaries), results)
        self.sheet = self.placement.sheet
        self.complete = on_every_task(self.sheet)
        self.baseline = next((key for key in COMPARATORS if key in self.complete), FALLBACK)
        self.is_finished = not results.unfinished and all(
            part.name in results.parts for part in self.manifest.parts if part.study
        )
        ranked = [] if self.manifest.swept else list(self.sheet.methods)
        self.standings = standings(self.sheet, ranked, self.baseline, self.obstacle)
        self.caveats = [Caveat(text) for text in failed_checks] + list(self._caveats())

    @property
    def budget(self) -> str:
        """The number of tasks, and the budget where all of them have the same."""
        budgets = {task.budget for task in self.sheet.tasks.values()}
        size = counted(len(self.manifest.tasks), "task")
        if swept := self.manifest.swept:
            size = f"{size}, swept over {listed(swept)}"
        return f"{size}; {budgets.pop()}" if len(budgets) == 1 else f"{size}; {self._seeds}"

    @property
    def metric(self) -> str:
        metrics = (summary.plan.training.claim_metric for summary in self.summaries.values())
        return " or ".join(sorted(set(metrics)))

    @property
    def obstacle(self) -> str | None:
        """Why the suite as a whole has no verdicts."""
        if self.manifest.swept:
            return "the points of a sweep are not ranked; each has the verdicts of its own study"
        if not self.is_finished:
            return "the suite is unfinished; run it again to finish it"
        if self.baseline == FALLBACK:
            return "EpsEnsemble is not on every task; add it to --methods"
        if min(len(task.seeds) for task in self.sheet.tasks.values()) < MIN_SEEDS:
            more = "--preset paper" if self.manifest.builtin else f"--seeds {MIN_SEEDS}"
            return f"it needs {MIN_SEEDS} seeds; run {more} in another --out"
        if len(self.sheet.tasks) < MIN_TASKS:
            return f"it needs {MIN_TASKS} tasks"
        return self._unfit_tasks()

    def _unfit_tasks(self) -> str | None:
        """Return why the tasks cannot serve as the independent units of one test."""
        plans = {name: summary.plan for name, summary in self.summaries.items()}
        if len({plan.training.claim_metric for plan in plans.values()}) > 1:
            return "the tasks have different metrics; each has the verdicts of its own study"
        seen: dict[str, str] = {}
        for name, part in self.results.parts.items():
            if reason := part.plan.task.details.get("no_verdict"):
                return f"of {name}: {str(reason).rstrip('.')}"
            record = part.records[part.plan.seeds[0]]
            if (twin := seen.setdefault(record.rows_hash, name)) != name:
                return f"{twin} and {name} have the same data, and so are not independent tasks"
        return None

    def name(self, method: str) -> str:
        return FALLBACK if method == FALLBACK else self.sheet.methods[method].name

    def marked(self, method: str) -> str:
        has_notes = method != FALLBACK and self.sheet.methods[method].notes
        return f"{self.name(method)} {MARK}" if has_notes else self.name(method)

    def findings(self) -> list[Finding]:
        """Return all verdicts against the baseline, and the user's against the strongest rival."""
        judged = [each for each in self.standings if each.outcome]
        found = [self._finding(f"Against {self.name(self.baseline)}", judged)]
        own = [each.method for each in judged if each.method.startswith(OWN)]
        rivals = [e.method for e in judged if e.method in self.complete and e.method not in own]
        if own and rivals and self._ratio(rivals[0]) < 1:
            heading = f"Against {self.name(rivals[0])}, the strongest built-in network"
            found.append(self._finding(heading, standings(self.sheet, own, rivals[0])))
        return [finding for finding in found if finding.statements]

    def reservations(self) -> list[str]:
        said = [f"No verdict: {self.obstacle}."] if self.obstacle else []
        return [*filter(None, [self.placement.sentence]), *said]

    def places(self) -> list[str]:
        """Return which method leads, and where each of the user's stands. Neither is a verdict."""
        order = [each.method for each in self.standings if each.method in self.complete]
        if len(order) < 2:
            return []
        return [
            f"{self.name(method)} is in place {place} of {len(order)}, with "
            f"{number(self._ratio(method))} times the error of {self.name(self.baseline)}."
            for place, method in enumerate(order, 1)
            if place == 1 or method.startswith(OWN)
        ]

    def statement(self, standing: Standing) -> Statement:
        names = self.name(standing.method), self.name(standing.against)
        text = claim_sentence(*names, standing.outcome, standing.reason, standing.paired, "task")
        return Statement(standing.outcome, text, standing.method.startswith(OWN))

    def _finding(self, heading: str, compared: Sequence[Standing]) -> Finding:
        return Finding(heading, [self.statement(each) for each in compared])

    def _ratio(self, method: str) -> float:
        return next(each.paired.ratio for each in self.standings if each.method == method)

    @property
    def _seeds(self) -> str:
        return counted(max((len(s.plan.seeds) for s in self.summaries.values()), default=0), "seed")

    def _caveats(self) -> Iterator[Caveat]:
        where: dict[str, list[str]] = {}
        for name, summary in self.summaries.items():
            for warning in run_warnings(summary.results):
                where.setdefault(warning, []).append(name)
        for warning, names in where.items():
            yield Caveat(sentence(f"{warning} (on {listed(names, most=4)})"))
        if not self.is_finished:
            yield Caveat(
                "Seeds that have not run are left out; other missing cells score as the fallback."
            )
        if "gap" in self.manifest.swept and any(
            s.plan.training.claim_bucket == INSIDE for s in self.summaries.values()
        ):
            yield Caveat("Each gap is scored on other rows; claim.bucket holds them still.")
        if (planned := self.manifest.planned_tasks) < len(self.manifest.tasks):
            yield Caveat(f"Exploratory: tasks were added to the {planned} that the suite planned.")
        for method, contestant in self.sheet.methods.items():
            for note in contestant.notes:
                yield Caveat(sentence(f"{contestant.name} {note}"), label=method)
