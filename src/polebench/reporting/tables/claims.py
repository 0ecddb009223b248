"""The numbers behind the verdicts."""

from collections.abc import Sequence

from polebench.reporting.sentences import VARIANTS, comparator_name, reservations, seeds_needed
from polebench.reporting.summary import Summary
from polebench.reporting.tables.by_method import DIVISION_TITLES, method_name
from polebench.reporting.tables.model import Block, Column, Entry, Line, Table
from polebench.reporting.text import NULL, interval, number, p_value
from polebench.scoring.statistics import ALPHA, compare_spreads, sign_flip_p
from polebench.scoring.verdicts import Verdict

_COLUMNS = (
    Column("ratio"),
    Column("95% interval, unadjusted"),
    Column("pairs won"),
    Column("t-test, Holm", "p"),
    Column("sign flip", "p"),
    Column("verdict", numeric=False),
    Column("fresh pairs needed"),
)


def verdict_tables(summary: Summary) -> list[Table]:
    """Return one table per comparator, and one of the variants against the methods they vary."""
    claims, tables = summary.claims, []
    for index, (label, verdicts) in enumerate(claims.against.items(), 1):
        title = f"Against {comparator_name(summary, label)}"
        tables.append(_table(summary, f"verdicts-{index}", title, verdicts))
    tables.append(_table(summary, "ablations", VARIANTS, claims.ablations))
    return [table for table in tables if table.blocks]


def spread_tables(summary: Summary) -> list[Table]:
    """Return a table on how steady each network is over the seeds, if the study has verdicts."""
    other, scores = summary.comparator, summary.scores
    if other is None or summary.claims.obstacle or summary.scores.by_path:
        return []
    spreads = [
        (spec, spread)
        for spec in summary.learned
        if spec is not other
        and (spread := compare_spreads(scores.claimed(spec.label), scores.claimed(other.label)))
    ]
    lines = []
    for spec, spread in spreads:
        texts = [number(spread.variance_ratio), number(spread.factor), number(spread.other_factor)]
        lines.append(Line(method_name(summary, spec), [Entry(text) for text in texts]))
    columns = [Column("variance ratio"), Column("own", "spread"), Column(other.name, "spread")]
    legend = (
        f"The spread is the geometric standard deviation of {summary.claim} over the seeds. A "
        "lower error lowers the variance ratio by itself. Neither is tested: with so few seeds, "
        "a test would miss most real differences."
    )
    title, blocks = f"Spread over seeds, against {other.name}", [Block("", lines)]
    table = Table("spread", title, legend, columns, blocks, summary.caveats)
    return [table] if lines else []


def _table(
    summary: Summary,
    key: str,
    title: str,
    verdicts: Sequence[Verdict],
) -> Table:
    lines: dict[str, list[Line]] = {}
    for each in sorted(verdicts, key=lambda each: each.division != "matched"):
        heading = DIVISION_TITLES[each.division]
        if summary.plan.spec(each.method).role == "ablation":
            heading += ": variants, adjusted among themselves"
        lines.setdefault(heading, []).append(_line(summary, each))
    blocks = [Block(*each) for each in lines.items()]
    cross_check = "" if summary.scores.shares_rows else "; the sign flip is a cross-check"
    legend = [
        f"Geometric mean ratio of {summary.claim}, paired by {summary.scores.unit}; below 1 is "
        f"a lower error. The two-sided t-test at {ALPHA}, Holm-adjusted within each "
        f"division, decides{cross_check}.",
        *reservations(summary),
        *(
            f"{summary.plan.spec(each.method).name}: {each.reason}."
            for each in verdicts
            if _has_own_reason(summary, each)
        ),
    ]
    return Table(key, title, " ".join(legend), _COLUMNS, blocks, summary.caveats)


def _has_own_reason(summary: Summary, verdict: Verdict) -> bool:
    return verdict.reason not in (None, summary.claims.obstacle)


def _line(summary: Summary, verdict: Verdict) -> Line:
    paired = verdict.paired
    undecided = verdict.outcome == "not shown" and not verdict.reason
    # Flipping signs takes the seeds to be independent, which shared rows are not.
    flips = sign_flip_p(paired.logs) if paired and verdict.outcome and not paired.rows else None
    texts = [
        number(paired.ratio if paired else None),
        interval(paired.interval if paired else None),
        f"{paired.won} of {paired.count}" if paired else NULL,
        p_value(verdict.adjusted_p),
        p_value(flips),
        verdict.outcome or "no verdict",
        seeds_needed(verdict) if undecided else NULL,
    ]
    return Line(
        method_name(summary, summary.plan.spec(verdict.method)), [Entry(text) for text in texts]
    )
