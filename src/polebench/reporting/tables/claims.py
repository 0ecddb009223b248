"""The numbers behind the verdicts."""

from collections.abc import Sequence

from polebench.reporting.sentences import comparator_name, reservations, seeds_needed
from polebench.reporting.summary import Summary
from polebench.reporting.tables.by_method import ESTIMATORS, row_name
from polebench.reporting.tables.model import Block, Column, Entry, Line, Table
from polebench.reporting.text import NULL, interval, number, p_value
from polebench.scoring.statistics import ALPHA, compare_spreads, holm, sign_flip_p
from polebench.scoring.verdicts import Verdict

_COLUMNS = (
    Column("ratio"),
    Column("95% interval, unadjusted"),
    Column("seeds won"),
    Column("t-test, Holm", "p"),
    Column("sign flip", "p"),
    Column("verdict", numeric=False),
    Column("fresh seeds needed"),
)


def verdict_tables(summary: Summary) -> list[Table]:
    """Return one table per comparator, and one of ablations against their own methods."""
    claims, tables = summary.claims, []
    for index, (label, verdicts) in enumerate(claims.against.items(), 1):
        title = f"Against {comparator_name(summary, label)}"
        tables.append(
            _table(summary, f"verdicts-{index}", title, verdicts, claims.references[label])
        )
    title = "Ablations, against their own method"
    tables.append(_table(summary, "ablations", title, claims.ablations, []))
    return [table for table in tables if table.blocks]


def spread_tables(summary: Summary) -> list[Table]:
    """Return a table on how steady each network is over the seeds, if the study has verdicts."""
    other, scores = summary.comparator, summary.scores
    if other is None or summary.claims.obstacle:
        return []
    spreads = [
        (spec, spread)
        for spec in summary.learned
        if spec is not other
        and (spread := compare_spreads(scores.claimed(spec.label), scores.claimed(other.label)))
    ]
    lines = []
    for (spec, spread), p in zip(spreads, holm([each.p for _, each in spreads]), strict=True):
        texts = [number(spread.variance_ratio), number(spread.factor), number(spread.other_factor)]
        lines.append(Line(row_name(summary, spec), [Entry(text) for text in (*texts, p_value(p))]))
    columns = [Column("variance ratio"), Column("own", "spread"), Column(other.name, "spread")]
    legend = (
        f"The spread is the geometric standard deviation of {summary.claim} over the seeds. The "
        "test is Brown and Forsythe's on the log errors, paired by seed. A lower error lowers the "
        "variance ratio by itself, so that is not tested."
    )
    title, blocks = f"Spread over seeds, against {other.name}", [Block("", lines)]
    table = Table("spread", title, legend, [*columns, Column("p, Holm")], blocks, summary.caveats)
    return [table] if lines else []


def _table(
    summary: Summary,
    key: str,
    title: str,
    verdicts: Sequence[Verdict],
    references: Sequence[Verdict],
) -> Table:
    blocks = [
        Block(heading, [_line(summary, each) for each in verdicts if each.spec.role == role])
        for role, heading in (("method", ""), ("ablation", "Ablations (a family of their own)"))
    ]
    blocks.append(Block(ESTIMATORS, [_line(summary, each) for each in references]))
    cross_check = "" if summary.scores.shares_rows else "; the sign flip is a cross-check"
    legend = [
        f"Geometric mean ratio of {summary.claim}, paired by seed; below 1 is a lower error. "
        f"The two-sided t-test at {ALPHA}, Holm-adjusted, decides{cross_check}.",
        *reservations(summary),
        *(
            f"{each.spec.name}: {each.reason}."
            for each in verdicts
            if _has_own_reason(summary, each)
        ),
    ]
    blocks = [block for block in blocks if block.lines]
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
        f"{paired.won} of {paired.seeds}" if paired else NULL,
        p_value(verdict.adjusted_p),
        p_value(flips),
        verdict.outcome or "no verdict",
        seeds_needed(verdict) if undecided else NULL,
    ]
    return Line(row_name(summary, verdict.spec), [Entry(text) for text in texts])
