"""The settings that won each method's search."""

from collections.abc import Iterator, Sequence
from statistics import median_high

from polebench.reporting.caveats import edge_caveats
from polebench.reporting.summary import Summary
from polebench.reporting.tables.by_method import row_name
from polebench.reporting.tables.model import Block, Column, Entry, Line, Table
from polebench.reporting.text import NULL, given, number
from polebench.schema.plan import Row
from polebench.scoring.scores import winning_trial


def settings_tables(summary: Summary) -> list[Table]:
    several = len(summary.results.records) > 1
    columns = [Column("setting", numeric=False), Column("searched range"), Column("default")]
    winners = [Column(name, "winners") for name in ("median", "lowest", "highest")]
    columns += winners if several else [Column("winner")]
    blocks = []
    for row in summary.learned:
        lines = [
            Line("" if index else row_name(summary, row), [*map(Entry, texts[: len(columns)])])
            for index, texts in enumerate(_settings(summary, row))
        ]
        blocks += [Block("", lines)] if lines else []
    legend = f"Each seed's winner is its trial with the lowest validation {summary.claim}."
    legend = " ".join([legend, *_fixed(summary)])
    caveats = [*summary.caveats, *edge_caveats(summary.scores)]
    return (
        [Table("settings", "Winning settings", legend, columns, blocks, caveats)] if blocks else []
    )


def _settings(summary: Summary, row: Row) -> Iterator[list[str]]:
    cells = summary.scores.cells(row.label).values()
    winners = [trial.settings for trial in map(winning_trial, cells) if trial]
    for name, bounds in row.space.items():
        offered = [f"{given(bounds.low)} to {given(bounds.high)}", given(bounds.default)]
        yield [name, *offered, *_spread([each[name] for each in winners if name in each])]
    thresholds = [cell.search.threshold for cell in cells if cell.search]
    if calibrated := [value for value in thresholds if value is not None]:
        yield ["refusal threshold", "calibrated", NULL, *_spread(calibrated)]


def _spread(values: Sequence[float]) -> list[str]:
    return [number(pick(values)) if values else NULL for pick in (median_high, min, max)]


def _fixed(summary: Summary) -> Iterator[str]:
    for row in summary.plan.rows:
        if values := [f"{name} = {given(value)}" for name, value in row.fixed.items()]:
            yield f"Fixed in {row.name}: {', '.join(values)}."
