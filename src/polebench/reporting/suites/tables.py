"""The tables of a suite: its ranking, each task's errors, and a sweep's points."""

from collections.abc import Callable, Sequence

from polebench.reporting.suites.board import Board
from polebench.reporting.tables.by_method import DIVISION_TITLES
from polebench.reporting.tables.model import Block, Column, Entry, Line, Table
from polebench.reporting.text import NULL, given, interval, number, p_value, whole
from polebench.schema.plan import FALLBACK
from polebench.schema.suite import Part
from polebench.scoring.ranking import CLIP, typical
from polebench.scoring.verdicts import Verdict

SOME_TASKS = "On some tasks only (ranked on those)"


def ranking_table(board: Board) -> Table:
    has_open = any(each.division == "open" for each in board.sheet.methods.values())
    columns = [Column("ratio"), Column("95% interval"), Column("tasks won"), Column("mean rank")]
    if has_open:
        columns += [Column("time (s)", "fit"), Column("numbers", "fit")]
    if not board.obstacle:
        columns += [Column("p, Holm"), Column("verdict", numeric=False)]

    def line(standing: Verdict) -> Line:
        paired, is_baseline = standing.paired, standing.method == standing.against
        assert paired
        texts = [
            number(paired.ratio),
            NULL if is_baseline else interval(paired.interval),
            NULL if is_baseline else f"{paired.won} of {paired.count}",
            f"{board.ranking.mean_rank(standing.method):.1f}",
        ]
        if has_open:
            seconds, numbers = board.ranking.costs(standing.method)
            texts += [number(seconds), whole(numbers)]
        if not board.obstacle:
            outcome = standing.outcome or ("baseline" if is_baseline else "no verdict")
            texts += [p_value(standing.adjusted_p), outcome]
        return Line(board.marked(standing.method), [Entry(text) for text in texts])

    legend = (
        f"The geometric mean over tasks of the ratio of {board.metric} to "
        f"{board.name(board.baseline)}'s, clipped to between 1/{CLIP:g} and {CLIP:g} on each seed. "
        "Below 1 is a lower error. The interval takes tasks as its unit, and is unadjusted."
    )
    if has_open:
        legend += " Fit: the mean time of a search, and the mean size of the stored model."
    return Table("ranking", "The ranking", legend, columns, _blocks(board, line), board.caveats)


def task_table(board: Board) -> Table:
    tasks = list(board.sheet.tasks)
    blocks = _blocks(board, lambda standing: _errors(board, standing.method, tasks))
    blocks.append(Block("", [_errors(board, FALLBACK, tasks)]))
    legend = "Geometric means over the seeds. " + _claims(board, tasks)
    columns = [Column(task) for task in tasks]
    return Table("tasks", "The error on each task", legend, columns, blocks, board.caveats)


def sweep_tables(board: Board) -> list[Table]:
    """Return one table for each task, with a column for each point."""
    tables = []
    for index, task in enumerate(board.manifest.tasks, 1):
        parts = [p for p in board.manifest.parts if p.task == task and p.name in board.summaries]
        names = [part.name for part in parts]
        lines = [_errors(board, method, names) for method in (*board.sheet.methods, FALLBACK)]
        lines = [line for line in lines if any(entry.text != NULL for entry in line.entries)]
        if parts:
            columns = [Column(_point(part), ", ".join(part.point)) for part in parts]
            title, legend = f"{task}, by {', '.join(board.manifest.swept)}", _claims(board, names)
            legend = f"Geometric means over the seeds. {legend}"
            blocks = [Block("", lines[:-1]), Block("", lines[-1:])]
            tables.append(Table(f"sweep-{index}", title, legend, columns, blocks, board.caveats))
    return tables


def _blocks(board: Board, line: Callable[[Verdict], Line]) -> list[Block]:
    lines: dict[str, list[Line]] = {title: [] for title in (*DIVISION_TITLES.values(), SOME_TASKS)}
    for each in board.standings:
        title = DIVISION_TITLES[each.division] if each.method in board.complete else SOME_TASKS
        lines[title].append(line(each))
    return [Block(title, found) for title, found in lines.items() if found]


def _errors(board: Board, method: str, tasks: Sequence[str]) -> Line:
    errors = (typical(board.sheet.tasks[task], method) for task in tasks)
    return Line(board.marked(method), [Entry(number(error)) for error in errors])


def _claims(board: Board, tasks: Sequence[str]) -> str:
    """Return a sentence on the metric and slice of each task."""
    by_claim: dict[str, list[str]] = {}
    for name in tasks:
        if (task := board.sheet.tasks[name]).scores:
            by_claim.setdefault(f"{task.metric} on {task.bucket}", []).append(name)
    if len(by_claim) == 1:
        return f"The error is {next(iter(by_claim))}."
    claims = (f"{claim} for {', '.join(names)}" for claim, names in by_claim.items())
    return f"The error is {'; and '.join(claims)}."


def _point(part: Part) -> str:
    values = part.point.values()
    return ", ".join(f"{value:,}" if isinstance(value, int) else given(value) for value in values)
