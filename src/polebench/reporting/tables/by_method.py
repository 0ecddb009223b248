"""Tables with one line per method: networks, estimators, the fallback, analytic references."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from polebench.reporting.caveats import MARK
from polebench.reporting.summary import Summary
from polebench.reporting.tables.model import Block, Column, Entry, Line, Table
from polebench.reporting.text import number, percent, whole
from polebench.schema.plan import FALLBACK, MethodSpec
from polebench.scoring.claims import refuses_too_much
from polebench.scoring.metrics import COUNT, SHARE, describe_metric

ESTIMATORS = "Estimators (open division)"
DIVISION_TITLES = {"matched": "Matched division", "open": "Open division", None: "In no division"}


@dataclass(frozen=True)
class Measure:
    """A column, and how to fill it from a row's label."""

    column: Column
    value: Callable[[str], float | None]
    show: Callable[[float | None], str] = number
    ranked_on: str | None = None
    """For an error, its slice: the lowest is bold, unless won by refusing that slice."""


def metric(summary: Summary, name: str, bucket: str, group: str = "", title: str = "") -> Measure:
    """The mean over seeds of a recorded metric."""
    entry = describe_metric(name)
    return Measure(
        Column(title or name, group),
        lambda label: summary.scores.mean(label, name, bucket),
        {SHARE: percent, COUNT: whole}.get(entry.unit, number),
        bucket if entry.better == "lower" and entry.unit not in (SHARE, COUNT, "s") else None,
    )


def row_name(summary: Summary, spec: MethodSpec) -> str:
    marked = any(caveat.label == spec.label for caveat in summary.caveats)
    return f"{spec.name} {MARK}" if marked else spec.name


def method_table(
    summary: Summary,
    key: str,
    title: str,
    legend: str,
    measures: Sequence[Measure],
    *,
    fallback: bool = True,
) -> Table:
    bold = [_lowest(summary, measure) for measure in measures]

    def line(label: str, name: str) -> Line:
        entries = [
            Entry(measure.show(measure.value(label)), label in best)
            for measure, best in zip(measures, bold, strict=True)
        ]
        return Line(name, entries)

    def block(heading: str, rows: Sequence[MethodSpec]) -> Block:
        return Block(heading, [line(spec.label, row_name(summary, spec)) for spec in rows])

    blocks = [
        block("", [spec for spec in summary.learned if spec.role == "method"]),
        block("Ablations", [spec for spec in summary.learned if spec.role == "ablation"]),
        block(ESTIMATORS, summary.estimators),
        Block("", [line(FALLBACK, FALLBACK)] if fallback else []),
    ]
    formulas = [spec for spec in summary.plan.rows if not spec.searched]
    if summary.plan.rollout_claim:
        blocks.insert(-1, block("Formulas" if summary.searched else "", formulas))
    else:
        blocks.append(block("Analytic references (not ranked)", formulas))
    columns = [measure.column for measure in measures]
    return Table(key, title, legend, columns, [b for b in blocks if b.lines], summary.caveats)


def _lowest(summary: Summary, measure: Measure) -> set[str]:
    if measure.ranked_on is None or len(summary.learned) < 2:
        return set()
    values = {
        spec.label: value
        for spec in summary.learned
        if (value := measure.value(spec.label)) is not None
        and not any(
            refuses_too_much(summary.scores, spec.label, measure.ranked_on, rate)
            for rate in ("false_bottom_rate", "failure_rate")
        )
    }
    lowest = measure.show(min(values.values(), default=None))
    return {label for label, value in values.items() if measure.show(value) == lowest}
