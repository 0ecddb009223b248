"""The settings that won each method's search."""

from collections.abc import Iterator
from statistics import median_high

from polebench.reporting.caveats import edge_caveats
from polebench.reporting.summary import Summary
from polebench.reporting.tables.by_method import row_name
from polebench.reporting.tables.model import Block, Column, Entry, Line, Table
from polebench.reporting.text import NULL, number
from polebench.schema.plan import Row
from polebench.scoring.scores import winning_trial

_CALIBRATED = "refusal threshold"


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
    caveats = [*summary.caveats, *edge_caveats(summary.scores)]
    return (
        [Table("settings", "Winning settings", legend, columns, blocks, caveats)] if blocks else []
    )


def _settings(summary: Summary, row: Row) -> Iterator[list[str]]:
    chosen: dict[str, list[float]] = {name: [] for name in (*row.space, *row.fixed)}
    for cell in summary.scores.cells(row.label).values():
        winner = winning_trial(cell)
        for name, value in (winner.settings if winner else {}).items():
            chosen.setdefault(name, []).append(value)
        if cell.search and cell.search.threshold is not None:
            chosen.setdefault(_CALIBRATED, []).append(cell.search.threshold)
    for name, values in chosen.items():
        if name in row.space and name not in row.fixed:
            span = row.space[name]
            offered = [f"{span.low:g} to {span.high:g}", f"{span.default:g}"]
        else:
            offered = ["calibrated" if name == _CALIBRATED else "fixed", NULL]
        spread = [number(pick(values)) if values else NULL for pick in (median_high, min, max)]
        yield [name, *offered, *spread]
