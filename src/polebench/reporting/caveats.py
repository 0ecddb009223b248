"""What a reader must know before trusting a number: warnings, footnotes on methods, and notes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from polebench.reporting.text import counted, given, listed, sentence
from polebench.schema.plan import FALLBACK, MethodSpec, Plan, TaskInfo
from polebench.schema.settings import LEARNING_RATE
from polebench.scoring.scores import Scores
from polebench.store.results import Results

MARK, OWN_MARK = "†", "★"
"""† follows the name of a method that has a footnote, and ★ the name of a user's method."""
_NO_CAUSE = "no cause is recorded"
_NUMBERS = re.compile(r"(seeds? \d+(?:(?:, | and )\d+)*|(?<![\w.])\d+(?:,\d{3})*(?!\w|\.\d))")
"""Matches a list of seeds or a whole number, but not the 3 of `R3` or a part of `0.25`."""


@dataclass(frozen=True)
class Caveat:
    """A warning about the whole run, the footnote of one method, or a note on the task."""

    plain: str
    serious: bool = True
    """False for a note."""
    label: str | None = None
    """For a footnote, the method that it belongs to."""

    @property
    def text(self) -> str:
        return f"{MARK} {self.plain}" if self.label else self.plain

    @property
    def is_warning(self) -> bool:
        """Whether this is a warning, which every table repeats. Footnotes and notes appear once."""
        return self.serious and not self.label


OWN_NOTE = Caveat(f"{OWN_MARK} marks a method or variant that is not built in.", serious=False)


def caveats(results: Results, failed_checks: Sequence[str] = ()) -> list[Caveat]:
    plan, scores = results.plan, Scores(results.plan, results.records)
    warnings = [*failed_checks, *run_warnings(results)]
    if not plan.rollout_claim:
        warnings += _little_learned(scores)
    notes = [*sampling_notes(plan.task), *plan.task.notes]
    if plan.shapes and (logarithmic := plan.training.features.log):
        names = [name for column, name in enumerate(plan.shapes.inputs) if column in logarithmic]
        notes.append(f"All methods see {listed(names)} on a logarithmic scale")
    notes += [note for record in results.records.values() for note in record.notes]
    for reason in dict.fromkeys(plan.not_applicable.values()):
        names = [name for name, why in plan.not_applicable.items() if why == reason]
        notes.append(f"Not applicable: {listed(names)} ({reason.rstrip('.')})")
    found = [Caveat(sentence(text)) for text in warnings]
    for spec in plan.rows:
        if remarks := list(method_remarks(scores, spec)):
            found.append(footnote(spec.label, spec.name, remarks))
    if any(map(is_own, plan.rows)):
        found.append(OWN_NOTE)
    return found + [Caveat(sentence(text), serious=False) for text in dict.fromkeys(notes)]


def footnote(label: str, name: str, remarks: Iterable[str]) -> Caveat:
    """Join a method's remarks into one footnote. The method is each remark's subject."""
    joined = "; it ".join(remark.rstrip(".") for remark in remarks)
    return Caveat(sentence(f"{name} {joined}"), label=label)


def is_own(spec: MethodSpec) -> bool:
    """Tell whether a method is the user's code, or the user's variant of a built-in method."""
    return spec.custom or spec.role == "ablation"


def marked(name: str, label: str, own: bool, known: Sequence[Caveat]) -> str:
    """Return a method's name, followed by ★ if it is the user's and † if it has a footnote."""
    has_footnote = any(caveat.label == label for caveat in known)
    return " ".join([name, *[OWN_MARK] * own, *[MARK] * has_footnote])


def merged_over_tasks(remarks: Mapping[str, Iterable[str]]) -> list[str]:
    """Merge a method's remarks from all tasks into one list.

    Remarks that differ only in their numbers become one. If a remark applies to only some of the
    tasks, their names are appended to it.
    """
    by_wording: dict[tuple[str, ...], list[tuple[str, list[str]]]] = {}
    for task, texts in remarks.items():
        for text in texts:
            pieces = _NUMBERS.split(text.rstrip("."))  # Words and numbers take turns.
            by_wording.setdefault(tuple(pieces[::2]), []).append((task, pieces))
    merged = []
    for alike in by_wording.values():
        tasks, versions = zip(*alike, strict=True)
        text = "".join(map(_covering, zip(*versions, strict=True)))
        is_on_all = set(tasks) == set(remarks)
        merged.append(text if is_on_all else f"{text} (on {listed(dict.fromkeys(tasks), most=4)})")
    return merged


def _covering(versions: Sequence[str]) -> str:
    """Summarise the values that one piece of a remark has across tasks, as `5,113 to 5,204`."""
    if len(set(versions)) == 1:
        return versions[0]
    if any(each.startswith("seed") for each in versions):
        return "some seeds"
    ordered = sorted(versions, key=lambda digits: (len(digits), digits))
    return f"{ordered[0]} to {ordered[-1]}"


def run_warnings(results: Results) -> Iterator[str]:
    """Yield a warning for each departure from the protocol or from the study's original plan."""
    plan = results.plan
    yield from plan.violations()
    yield from _unfinished(results)
    if plan.exploratory:
        yield (
            f"Exploratory: the study planned {counted(plan.planned_seeds, 'seed')} and was "
            f"extended to {len(plan.seeds)}, which inflates false claims"
        )


def sampling_notes(task: TaskInfo) -> Iterator[str]:
    if task.gap is not None:
        yield (
            f"This study extrapolates: rows with {task.distance_name} ≤ {given(task.gap)} are "
            "inside the gap and only tested, and winners are chosen on far validation rows"
        )
        if task.details.get("group"):
            yield "Groups are kept apart only beyond the gap: one that trains is tested inside it"
    if task.copies_together:
        yield "Some rows are repeated exactly; all copies of a row are on one side of the split"
    if task.noise:
        yield (
            f"Training and validation labels are multiplied by 1 + {given(task.noise)}·N(0, 1); "
            "test labels are clean"
        )


def edge_caveats(scores: Scores) -> list[Caveat]:
    """Return a note on the winning hyperparameters that lie at the edge of their searched range."""
    methods: dict[str, list[str]] = {}
    for spec in scores.plan.rows:
        searches = [cell.search for cell in scores.cells(spec.label).values() if cell.search]
        for name, seeds in Counter(name for each in searches for name in each.at_edge).items():
            often = f" on {seeds} of {len(searches)}" if len(searches) > 1 else ""
            methods.setdefault(name, []).append(spec.name + often)
    found = "; ".join(f"{name} ({listed(names, most=3)})" for name, names in methods.items())
    text = f"Winners at the edge of a searched range: {found}."
    if LEARNING_RATE in methods:
        text += " The key ground.learning_rates sets that range for all networks."
    return [Caveat(text, serious=False)] if found else []


def _little_learned(scores: Scores) -> Iterator[str]:
    plan = scores.plan
    ratios = [scores.paired(spec.label, FALLBACK) for spec in plan.rows if spec.learned]
    if any(ratios) and all(paired.ratio >= 0.5 for paired in ratios if paired):
        yield (
            "Little was learned: no network gets below half of the fallback's error in this "
            f"run. To do better, run the same command in another --out with {_stronger_flags(plan)}"
        )


def _stronger_flags(plan: Plan) -> str:
    """Suggest flags that this study did not use and that helped most on similar tasks."""
    training, methods = plan.training, {spec.method for spec in plan.rows}
    # The operator is published for arms with no joint to spare, and has not learned the others.
    is_square = plan.shapes and len(training.features.drive) == len(plan.shapes.outputs)
    strongest = "operator" if training.features.drive and is_square else "pade"
    if strongest in methods:
        return f"--steps {4 * training.steps} --parameters {2 * training.parameters}"
    return f"--method {strongest} --steps {2 * training.steps}"


def _unfinished(results: Results) -> Iterator[str]:
    if not (missing := results.unfinished):
        return
    plan = results.plan
    yield (
        f"Unfinished: no result for {len(missing):,} of "
        f"{counted(len(plan.seeds) * len(plan.rows), 'cell')}, so methods may cover different seeds"
    )
    crashes: dict[str, list[str]] = {}
    for spec in plan.rows:
        cells = [record.cells.get(spec.label) for record in results.records.values()]
        if crashed := [cell for cell in cells if cell and cell.status == "crashed"]:
            seeds = _seeds([cell.seed for cell in crashed])
            crashes.setdefault(f"{seeds}: {crashed[0].cause or _NO_CAUSE}", []).append(spec.name)
    for crash, names in crashes.items():
        yield f"{listed(names)} crashed on {crash}"


def method_remarks(scores: Scores, spec: MethodSpec) -> Iterator[str]:
    """Yield the caveats on a method, as phrases such as `breaks R4` that follow its name."""
    cells = scores.cells(spec.label)
    if broken := scores.plan.violations_of(spec):
        yield f"breaks {listed(violation.split()[0] for violation in broken)}"
    if diverged := scores.diverged(spec.label):
        causes = dict.fromkeys(cells[seed].cause or _NO_CAUSE for seed in diverged)
        yield (
            f"diverged on {_seeds(diverged)} ({listed(causes, most=3)}); there it answers "
            "nothing, and takes the fallback's score in claims"
        )
    if earlier := scores.plan.retuned.get(spec.label):
        other = "other source or settings" if spec.custom else "other settings"
        yield (
            f"was retuned: it was scored on the same test rows {counted(len(earlier), 'time')} "
            f"before with {other}, which inflates false claims; confirm it on other seeds or data"
        )
    if spec.outside_r3:
        yield f"is outside R3 (matched size): {spec.outside_r3}"
    capacities = [cell.capacity for cell in cells.values() if cell.capacity]
    if unmatched := next((capacity for capacity in capacities if capacity.infeasible), None):
        yield (
            f"has {unmatched.parameters:,} parameters, not the {unmatched.target:,} of R3: "
            f"{unmatched.infeasible}"
        )
    if spec.searched and spec.inference_side:
        yield f"needs side information at inference: {listed(spec.inference_side)}"
    if spec.side and scores.plan.task.noise:
        yield f"trains on side information that has none of the labels' noise: {listed(spec.side)}"
    if spec.own_optimizer:
        names = {cell.search.optimizer for cell in cells.values() if cell.search}
        named = f" ({listed(sorted(map(str, names)))})" if names else ""
        yield f"brings its own optimiser{named}; each gradient evaluation counts as a step"
    if spec.raw_inputs or spec.raw_targets:
        raw = ["inputs"] * spec.raw_inputs + ["targets"] * spec.raw_targets
        yield f"sees the raw {listed(raw)}, not the standardised ones that other methods see"
    training_rows = max((len(each.split.train) for each in scores.records.values()), default=0)
    if spec.max_rows and spec.max_rows < training_rows:
        yield f"is fitted on at most {spec.max_rows:,} of the {training_rows:,} training rows"
    is_module = any(each.layers in ("study depth", "own") for each in capacities)
    if is_module and scores.plan.training.distance_weight:
        yield "is not on the shared trunk, so the loss of ground.distance_weight does not reach it"
    if spec.inner_search:
        yield "has a search of its own inside each trial"
    if lost := [seed for seed, cell in cells.items() if cell.reloads is False]:
        yield (
            f"answers differently once it is stored and loaded ({_seeds(lost)}), so its scores "
            "cannot be repeated from its stored model"
        )
    if spec.caveat:
        yield spec.caveat
    if _is_left_uncalibrated(scores, spec):
        why = "it gives no confidence" if spec.refusal or not spec.custom else "it was run without"
        others = "" if scores.plan.training.refusal else ", unlike other methods here"
        yield f"has no calibrated refusal{others}: {why}"


def _is_left_uncalibrated(scores: Scores, spec: MethodSpec) -> bool:
    def thresholds(label: str) -> list[float | None]:
        answering = [cell for cell in scores.cells(label).values() if cell.status == "ok"]
        return [cell.search.threshold for cell in answering if cell.search]

    def is_calibrated(label: str) -> bool:
        return any(threshold is not None for threshold in thresholds(label))

    if not thresholds(spec.label) or is_calibrated(spec.label):
        return False
    others = [other.label for other in scores.plan.rows if other.role == "method"]
    return bool(scores.plan.training.refusal) or any(map(is_calibrated, others))


def _seeds(seeds: Sequence[int]) -> str:
    return f"seed{'s' * (len(seeds) > 1)} {listed(seeds)}"
