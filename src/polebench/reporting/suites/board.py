"""The ranking of a suite's runs, in words and with its caveats."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from polebench.errors import InputError
from polebench.reporting.caveats import (
    OWN_NOTE,
    Caveat,
    footnote,
    marked,
    merged_over_tasks,
    run_warnings,
)
from polebench.reporting.sentences import (
    VARIANTS,
    Finding,
    Place,
    Statement,
    claim_sentence,
    place_sentences,
    with_verdict,
)
from polebench.reporting.suites.scoreboard import Scoreboard, shared_budget
from polebench.reporting.suites.scoresheet import scoresheet
from polebench.reporting.summary import Summary
from polebench.reporting.text import counted, listed, number, sentence
from polebench.schema.compare import differing
from polebench.schema.plan import FALLBACK
from polebench.schema.suite import Scoresheet
from polebench.scoring.buckets import INSIDE
from polebench.scoring.verdicts import Verdict
from polebench.store.results import Results
from polebench.store.suite import SuiteResults
from polebench.suites.entries import place
from polebench.suites.joining import join, other_data


class Board(Scoreboard):
    """The methods of a suite's runs, ranked among its reference scores. A sweep has no ranking.

    Args:
        runs: one or more runs of the suite, each whole or in part. They must be on the same terms.
        failed_checks: sentences on what `verify` found wrong, which every table repeats.
        summarise: returns the summary of a part. Pass it to reuse a summary that already exists.
    """

    def __init__(
        self,
        *runs: SuiteResults,
        failed_checks: Sequence[str] = (),
        summarise: Callable[[Results], Summary] = Summary,
    ) -> None:
        self.runs, self.manifest = runs, runs[0].manifest
        by_run = [{k: summarise(part) for k, part in run.parts.items()} for run in runs]
        self.summaries = {k: v for each in reversed(by_run) for k, v in each.items()}
        sheets = [scoresheet(r.manifest, s) for r, s in zip(runs, by_run, strict=True)]
        for (first, one), (second, other) in combinations(zip(runs, sheets, strict=True), 2):
            if found := next(_differences(first, second, one, other), None):
                raise InputError(
                    f"{first.path} and {second.path} are on different terms: {found}; "
                    "report each by itself"
                )
        self.placement = place(join(sheets))
        super().__init__(self.placement.sheet)
        if self.manifest.swept:
            self.standings = []
        self.caveats = [Caveat(text) for text in failed_checks] + list(self._caveats())

    @property
    def budget(self) -> str:
        """A description of the suite's size, and of the budget that all of its tasks share."""
        size, planned = self.size, counted(len(self.manifest.tasks), "task")
        if swept := self.manifest.swept:
            size = f"{planned}, swept over {listed(swept)}"
        elif self.sheet.left_out:
            size = f"{len(self.sheet.tasks)} of {planned}"
        return f"{size}; {shared_budget(self.sheet)}"

    @property
    def obstacle(self) -> str | None:
        """The reason why the suite as a whole has no verdicts, or None if it has them."""
        if self.manifest.swept:
            return "the points of a sweep are not ranked; each has the verdicts of its own study"
        return self.ranking.obstacle

    def marked(self, method: str) -> str:
        return marked(self.name(method), method, self.is_own(method), self.caveats)

    def findings(self) -> list[Finding]:
        """Return the verdicts as sentences, grouped by the method that they compare with.

        That method is the baseline, the strongest built-in method of the division, or the method
        that a variant varies.
        """
        if self.obstacle:
            return []
        shown = [each for each in self.standings if each.outcome or self.is_own(each.method)]
        groups = {
            f"Against {self.name(self.baseline)}": shown,
            "Against the strongest built-in method of the division": self.ranking.against_strongest,
            VARIANTS: self.ranking.variants,
        }
        return [
            Finding(heading, [self.statement(each) for each in verdicts])
            for heading, verdicts in groups.items()
            if verdicts
        ]

    def reservations(self) -> list[str]:
        said = [f"No verdict: {self.obstacle}."] if self.obstacle else []
        return [*filter(None, [self.references_sentence()]), *said]

    def places(self) -> dict[str, str]:
        """Return sentences on the ranks of the user's and the leading methods, keyed by method."""
        ranked = [each for each in self.standings if each.method in self.complete]
        places = [self.place(each.method, each.ratio) for each in ranked]
        scope = " on this part of the suite" if self.sheet.left_out else ""
        said = {ranked[index].method: s for index, s in place_sentences(places, scope).items()}
        for each in self.standings:
            if self.is_own(each.method) and (skipped := self.ranking.what_it_skipped(each.method)):
                said[each.method] = (
                    f"{self.name(each.method)} has no place, as {skipped}; on the rest it has "
                    f"{number(each.ratio)} times the error of {self.name(self.baseline)}."
                )
        methods = self.sheet.methods
        order = sorted(said, key=lambda key: (not methods[key].is_own, bool(methods[key].parent)))
        return {key: said[key] for key in order}

    def place(self, method: str, ratio: float | None) -> Place:
        each, shown = self.sheet.methods[method], None if method == self.baseline else ratio
        against = "the fallback" if self.baseline == FALLBACK else self.name(self.baseline)
        return Place(each.name, each.is_own, each.division, shown, against)

    def headline(self) -> list[str]:
        """Return the opening sentences: ranks, and the verdict on the first method named."""
        return with_verdict(self.places(), self.standings, lambda each: self.statement(each).text)

    def statement(self, verdict: Verdict) -> Statement:
        text = claim_sentence(verdict, self.name(verdict.method), self.name(verdict.against))
        return Statement(verdict.outcome, text, self.is_own(verdict.method))

    def references_sentence(self) -> str | None:
        """Return a sentence on whether the shipped scores were used, and if not, why not."""
        placement = self.placement
        if not placement.shipped:
            return None
        if placement.preset is None:
            budgets = [f"{k} ({shared_budget(sheet)})" for k, sheet in placement.shipped.items()]
            return (
                f"This is not {self.sheet.suite} as published, so its reference scores are not "
                "used. They hold for these presets, from seed 0 and with nothing overridden: "
                f"{listed(budgets)}."
            )
        if unlike := [name for name, is_alike in placement.other_data.items() if not is_alike]:
            return f"The data of {listed(unlike)} differ from the references', which are not used."
        if not placement.borrowed:
            return None
        data = "The data were byte-identical to theirs"
        if placement.other_data:
            data = f"The data were only drawn alike on {listed(placement.other_data, most=20)}"
            if same := len(self.summaries) - len(placement.other_data):
                data += f", and byte-identical on {counted(same, 'task')}"
        return (
            f"The scores of {counted(len(placement.borrowed), 'method')} are the shipped "
            f"references for the {placement.preset} preset. {data}."
        )

    def _caveats(self) -> Iterator[Caveat]:
        for run in self.runs:
            by_task = {name: run_warnings(part) for name, part in run.parts.items()}
            yield from (Caveat(sentence(each)) for each in merged_over_tasks(by_task))
        if any(task.unfinished for task in self.sheet.tasks.values()):
            yield Caveat(
                "Seeds that have not run are left out; other missing cells score as the fallback."
            )
        buckets = {summary.plan.training.claim_bucket for summary in self.summaries.values()}
        if "gap" in self.manifest.swept and INSIDE in buckets:
            yield Caveat("Each gap is scored on other rows; set claim.bucket to score the same.")
        planned = min(run.manifest.planned_tasks for run in self.runs)
        if planned < len(self.manifest.tasks):
            yield Caveat(f"Exploratory: tasks were added to the {planned} that the suite planned.")
        for method, contestant in self.sheet.methods.items():
            if remarks := [*self._skipped(method), *filter(self._is_relevant, contestant.notes)]:
                yield footnote(method, contestant.name, remarks)
        if any(map(self.is_own, self.sheet.methods)):
            yield OWN_NOTE

    def _skipped(self, method: str) -> Iterator[str]:
        """Yield a remark that lists the tasks a method skipped, or those it ran if fewer."""
        tasks, skipped = self.sheet.tasks, self.ranking.skipped(method)
        ran = [name for name in tasks if name not in skipped]
        which = ", ".join(skipped) if len(skipped) <= len(ran) else f"all but {', '.join(ran)}"
        if skipped and not self.manifest.swept:
            yield f"skipped {len(skipped)} of {len(tasks)} tasks ({which})"

    def _is_relevant(self, note: str) -> bool:
        """Tell whether a note may concern this run, as a shipped note can name other tasks."""
        where = re.search(r"\(on ([^()]*)\)$", note)
        return not where or any(name in where[1] for name in (*self.sheet.tasks, " more"))


def _differences(
    first: SuiteResults, second: SuiteResults, one: Scoresheet, other: Scoresheet
) -> Iterator[str]:
    """Yield the reasons why two runs, with their scoresheets, cannot be ranked together."""
    for name in (name for name in first.parts if name in second.parts):
        for path, old, new in differing(_terms(first.parts[name]), _terms(second.parts[name])):
            yield f"on {name}, {path.replace('/', ' ')} is {old!s:.40} against {new!s:.40}"
    if first.manifest.tasks != second.manifest.tasks:
        yield "they list different tasks"
    for name, is_alike in other_data(one, other).items():
        if not is_alike:
            yield f"the data of {name} differ"
    twins = {part.name: part for part in second.manifest.parts}
    for part in first.manifest.parts:
        if part.conflicts_with(twin := twins.get(part.name, part)):
            yield f"the task or the budget of {part.name} differs"
        if part.family != twin.family:
            yield f"the family of {part.name} differs"
    seeds = [{tuple(part.plan.seeds) for part in run.parts.values()} for run in (first, second)]
    if seeds[0] != seeds[1]:
        yield "their seeds differ"
    if one.calibrated != other.calibrated:
        yield "only one of them sets refusal"


def _terms(study: Results) -> dict[str, object]:
    plan = study.plan
    refusals = (spec.refusal for spec in plan.rows if spec.role == "method" and spec.refusal)
    refusal = next(refusals, plan.training.refusal)
    stated = refusal.model_dump(exclude_none=True) if refusal else None
    return {**plan.identity(), "seeds": str(plan.seeds), "refusal": stated}
