"""Sentences that state the methods' ranks and verdicts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from polebench import limits
from polebench.reporting.summary import Summary
from polebench.reporting.text import interval, listed, number
from polebench.schema.comparators import COMPARATORS
from polebench.schema.plan import FALLBACK, Division
from polebench.scoring.claims import objection_to_winning
from polebench.scoring.verdicts import Verdict, plural

LEGEND = (
    "A ratio below 1 is a lower error. Intervals (95%) are unadjusted; verdicts are Holm-adjusted."
)
VARIANTS = "Variants, against the method that they vary"


@dataclass(frozen=True)
class Place:
    """A method in a ranking. Its error is `ratio` times that of the method named `against`."""

    name: str
    is_own: bool
    division: Division | None
    ratio: float | None
    against: str


@dataclass(frozen=True)
class Statement:
    """A verdict in words."""

    outcome: str | None
    text: str
    is_own: bool = False
    """Whether it is about a method of the user's."""


@dataclass(frozen=True)
class Finding:
    """One heading, and the verdicts under it."""

    heading: str
    statements: Sequence[Statement]


def findings(summary: Summary) -> list[Finding]:
    """Return a study's verdicts as sentences, grouped by the method that they compare with.

    Every method gets a sentence against the first comparator. Against further comparators, the
    built-in networks are left out, unless the study has no other methods. The tables list every
    verdict.
    """
    claims, spec = summary.claims, summary.plan.spec
    if claims.obstacle:
        return []
    built_in_networks = [s.label for s in summary.plan.rows if s.kind == "learned" and not s.custom]
    found: list[Finding] = []
    for label, verdicts in claims.against.items():
        methods = [each for each in verdicts if spec(each.method).role == "method"]
        contenders = [each for each in methods if each.method not in built_in_networks]
        shown = contenders if found and contenders else methods
        if shown:
            found.append(_finding(summary, f"Against {comparator_name(summary, label)}", shown))
    if claims.ablations:
        found.append(_finding(summary, VARIANTS, claims.ablations))
    return found


def _finding(summary: Summary, heading: str, verdicts: Sequence[Verdict]) -> Finding:
    own = [spec.label for spec in summary.plan.rows if spec.custom]
    said = [Statement(v.outcome, verdict_sentence(summary, v), v.method in own) for v in verdicts]
    return Finding(heading, said)


def place_sentences(places: Sequence[Place], scope: str) -> dict[int, str]:
    """Return a sentence on the rank of each of the user's methods, then of each leading method.

    `places` is sorted with the lowest error first, and the keys of the result are indices into it.
    A rank is not a verdict.
    """
    matched = [index for index, each in enumerate(places) if each.division == "matched"]
    own = [index for index, each in enumerate(places) if each.is_own]
    said = {}
    for index in [*own, 0, *matched[:1]] if places else []:
        place = places[index]
        error = f"{number(place.ratio)} times the error of {place.against}"
        text = f"{place.name} is in place {index + 1} of {len(places)}{scope}"
        if index and [index] == matched[:1]:
            text += ", and first in the matched division"
        if len(places) == 1 and place.ratio:
            said[index] = f"{place.name} has {error}{scope}."
        else:
            said[index] = f"{text}, with {error}." if place.ratio else f"{text}."
    return said


def study_places(summary: Summary) -> dict[str, str]:
    """Return sentences on the ranks of the user's and the leading methods, keyed by label."""
    ranked = [spec for spec in summary.by_error if summary.scores.typical(spec.label) is not None]
    places = []
    for spec in ranked:
        other = None if summary.comparator is spec else summary.comparator
        paired = summary.scores.paired(spec.label, other.label if other else FALLBACK)
        ratio, against = paired.ratio if paired else None, other.name if other else "the fallback"
        places.append(Place(spec.name, spec.custom, summary.plan.division(spec), ratio, against))
    said = place_sentences(places, f" by {summary.claim}")
    sentences = {ranked[index].label: text for index, text in said.items()}
    for label in sentences if summary.plan.rollout_claim else ():
        if objection := objection_to_winning(summary.scores, label):
            sentences[label] += f" But {objection}."
    return sentences


def headline(summary: Summary) -> list[str]:
    """Return a report's opening sentences: ranks, and the verdict on the first method named."""
    verdicts = next(iter(summary.claims.against.values()), [])
    return with_verdict(study_places(summary), verdicts, lambda v: verdict_sentence(summary, v))


def with_verdict(
    places: Mapping[str, str], verdicts: Sequence[Verdict], say: Callable[[Verdict], str]
) -> list[str]:
    """Return the sentences on ranks, with the first method's verdict inserted after its rank."""
    decided = [each for each in verdicts if each.outcome and each.method in list(places)[:1]]
    said = list(places.values())
    return [*said[:1], *map(say, decided), *said[1:]]


def comparator_name(summary: Summary, label: str) -> str:
    name = summary.plan.spec(label).name
    best = summary.claims.best_baseline
    return f"{name}, the best baseline on validation" if best and best.label == label else name


def reservations(summary: Summary) -> list[str]:
    """Return sentences on why verdicts are missing or weak, and on what their tests count."""
    claims, absent = summary.claims, summary.absent_comparators
    has_findings = bool(findings(summary))
    baselines = [summary.plan.spec(label) for label in claims.against]
    present = [spec.name for spec in baselines if len(summary.plan.judged) > 1 or not spec.custom]
    present = [name for name in COMPARATORS.values() if name in present] or present
    said = []
    if absent:
        said.append(f"No verdict against {listed(absent)}: not among this study's methods.")
    if claims.obstacle:
        against = f" against {listed(present)}" if present else " at all"
        said.append(f"No verdict{against}: {claims.obstacle}.")
    elif not has_findings:
        said.append("No verdict: a comparison needs a baseline and another network or estimator.")
    elif summary.plan.exploratory:
        said.append("These verdicts are exploratory: seeds were added after the study began.")
    retuned = [spec.name for spec in summary.plan.judged if summary.plan.retuned.get(spec.label)]
    if has_findings and retuned:
        said.append(f"Verdicts on {listed(retuned)} are exploratory: retuned on these test rows.")
    if has_findings and summary.scores.shares_rows:
        said.append(
            "All seeds share one dataset, so intervals and verdicts also count the sampling of "
            f"its rows, in {summary.scores.blocks} blocks."
        )
    return said


def verdict_sentence(summary: Summary, verdict: Verdict) -> str:
    """Return a verdict as a sentence. If it is undecided, add what another study would need."""
    labels = verdict.method, verdict.against
    more = ", counting diverged cells" if any(map(summary.scores.diverged, labels)) else ""
    if verdict.outcome == "not shown" and not verdict.reason:
        needed = f"{seeds_needed(verdict)} fresh {verdict.unit}s"
        more += "; a new study would need "
        more += "more rows, not more seeds" if _lacks_rows(verdict) else needed
    name, other = (summary.plan.spec(label).name for label in labels)
    return claim_sentence(verdict, name, other, more)


def claim_sentence(verdict: Verdict, name: str, other: str, more: str = "") -> str:
    """Return a verdict on `name` against `other` as a sentence, with `more` after its numbers."""
    outcome, reason, paired = verdict.outcome, verdict.reason, verdict.paired
    if outcome is None or paired is None:
        return f"{name} has no verdict against {other}: {reason}."
    evidence = (
        f"ratio {number(paired.ratio)} {interval(paired.interval)}, won {paired.won} of "
        f"{paired.count} {plural(verdict.unit)}, in the {verdict.division} division{more}"
    )
    if outcome != "not shown":
        return f"{name} is {outcome} than {other}: {evidence}."
    if reason:
        claim = "better" if paired.ratio < 1 else "worse"
        return f"{name} is not shown to be {claim} than {other}: {evidence}, but {reason}."
    return f"{name} is not shown to differ from {other}: {evidence}."


def seeds_needed(verdict: Verdict) -> str:
    if _lacks_rows(verdict):
        return "more rows"
    return f"about {verdict.fresh_seeds}" if verdict.fresh_seeds else f"over {limits.SEEDS:,}"


def _lacks_rows(verdict: Verdict) -> bool:
    return bool(verdict.paired and verdict.paired.rows and not verdict.fresh_seeds)
