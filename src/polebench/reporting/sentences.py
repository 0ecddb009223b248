"""Verdicts in plain sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

from polebench import limits
from polebench.reporting.summary import Summary
from polebench.reporting.text import listed, number
from polebench.schema.comparators import COMPARATORS
from polebench.scoring.verdicts import Verdict

LEGEND = (
    "A ratio below 1 is a lower error. Intervals (95%) are unadjusted; verdicts are Holm-adjusted."
)


@dataclass(frozen=True)
class Finding:
    """One heading, and the verdicts under it."""

    heading: str
    verdicts: Sequence[Verdict]


def findings(summary: Summary) -> list[Finding]:
    """Return every method against the first comparator, and the contenders against the others."""
    claims = summary.claims
    if claims.obstacle:
        return []
    found: list[Finding] = []
    for label, verdicts in claims.against.items():
        methods = [verdict for verdict in verdicts if verdict.row.role == "method"]
        contenders = [v for v in methods if v.row.custom or v.row.kind == "projective"]
        shown = contenders if found and contenders else methods
        if shown:
            found.append(Finding(f"Against {comparator_name(summary, label)}", shown))
    if claims.ablations:
        found.append(Finding("Ablations, against their own method", claims.ablations))
    return found


def comparator_name(summary: Summary, label: str) -> str:
    name = next(row.name for row in summary.learned if row.label == label)
    best = summary.claims.best_baseline
    return f"{name}, the best baseline on validation" if best and best.label == label else name


def reservations(summary: Summary) -> list[str]:
    """Return why verdicts are missing or weak, and what else they rest on."""
    claims, absent = summary.claims, summary.absent_comparators
    present = [name for name in COMPARATORS.values() if name not in absent]
    said = []
    if absent:
        said.append(f"No verdict against {listed(absent)}: not among this study's methods.")
    if claims.obstacle:
        against = f" against {listed(present)}" if present else " at all"
        said.append(f"No verdict{against}: {claims.obstacle}.")
    elif not findings(summary):
        said.append("No verdict: a comparison needs a baseline and another learned method.")
    elif claims.exploratory:
        said.append("These verdicts are exploratory: seeds were added after the study began.")
    retuned = [row.name for row in summary.learned if summary.plan.retuned.get(row.label)]
    if findings(summary) and retuned:
        said.append(f"Verdicts on {listed(retuned)} are exploratory: retuned on these test rows.")
    if findings(summary) and summary.scores.shares_rows:
        said.append(
            "All seeds share one dataset, so intervals and verdicts also count the sampling of "
            f"its rows, in {summary.scores.blocks} blocks."
        )
    return said


def verdict_sentence(verdict: Verdict) -> str:
    name, other, paired = verdict.row.name, verdict.against.name, verdict.paired
    if verdict.outcome is None or paired is None or paired.interval is None:
        return f"{name} has no verdict against {other}: {verdict.reason}."
    low, high = map(number, paired.interval)
    evidence = (
        f"ratio {number(paired.ratio)} [{low}, {high}], won {paired.won} of {paired.seeds} seeds"
        + (", counting diverged cells" if verdict.diverged else "")
    )
    if verdict.outcome != "not shown":
        return f"{name} is {verdict.outcome} than {other}: {evidence}."
    if verdict.reason:
        return f"{name} is not shown to be better than {other}: {evidence}, but {verdict.reason}."
    needed = f"{seeds_needed(verdict)} fresh seeds"
    if _lacks_rows(verdict):
        needed = "more rows, not more seeds"
    return (
        f"{name} is not shown to differ from {other}: {evidence}; a new study would need {needed}."
    )


def seeds_needed(verdict: Verdict) -> str:
    if _lacks_rows(verdict):
        return "more rows"
    return f"about {verdict.fresh_seeds}" if verdict.fresh_seeds else f"over {limits.SEEDS:,}"


def _lacks_rows(verdict: Verdict) -> bool:
    return bool(verdict.paired and verdict.paired.rows and not verdict.fresh_seeds)
