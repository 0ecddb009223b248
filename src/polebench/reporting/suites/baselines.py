"""Ranking a study of one built-in suite's task among the shipped scores of other methods."""

from polebench.reporting.sentences import place_sentences
from polebench.reporting.suites import tables
from polebench.reporting.suites.board import Board
from polebench.reporting.summary import Summary
from polebench.reporting.tables.accuracy import bucket_legend
from polebench.reporting.tables.by_method import FIT_COLUMNS
from polebench.reporting.tables.model import Column, Line, Table
from polebench.schema.suite import Manifest, Part
from polebench.scoring.ranking import typical
from polebench.store.suite import SuiteResults
from polebench.suites import BUILTIN_SUITES, published_families, references_folder


def shipped_board(summary: Summary) -> Board | None:
    """Return a ranking of a study's methods among the shipped reference scores, or None.

    The study is treated as a suite of one task. This requires shipped scores from the same task,
    budget and seeds.
    """
    results, name = summary.results, summary.plan.task.name
    for suite in BUILTIN_SUITES:
        families = published_families(suite) if (references_folder() / suite).is_dir() else {}
        if name in families:  # Else its references need not be read.
            part = Part(name=name, task=name, family=families[name])
            manifest = Manifest(name=suite, builtin=suite, parts=[part], planned_tasks=1)
            run = SuiteResults(results.path, manifest, {name: results})
            if (board := Board(run, summarise=lambda _: summary)).placement.borrowed:
                return board
    return None


def shipped_places(summary: Summary, board: Board) -> list[str]:
    """Return sentences on the ranks of the user's and the leading methods, by unclipped error."""
    [task] = board.sheet.tasks.values()
    baseline, errors = typical(task, board.baseline), tables.ranked_on(task)
    places = [board.place(key, baseline and error / baseline) for key, error in errors.items()]
    return list(place_sentences(places, f" by {summary.claim}").values())


def shipped_table(summary: Summary, board: Board) -> Table:
    """Return the errors of the trained and the shipped methods, overall and by bucket."""
    [task] = board.sheet.tasks.values()
    buckets, methods = tables.by_bucket(task), list(tables.ranked_on(task))
    lines = tables.error_lines(board, methods, [task.scores, *buckets.values()])
    for key, line in lines.items():
        costs = tables.fit_entries(board, key)
        lines[key] = Line(line.name, [*line.entries, *costs])
    columns = [Column(task.bucket), *(Column(b, "by bucket") for b in buckets), *FIT_COLUMNS]
    legend = f"{summary.over_seeds}. {bucket_legend(summary)}{tables.FIT_LEGEND}"
    if not all(key in task.by_bucket for key in methods):
        legend += " Some shipped methods have only an overall score."
    caveats = [each for each in summary.caveats if each.is_warning]
    caveats += [each for each in board.caveats if each.label]
    caveats += [each for each in summary.caveats if not each.serious]
    title = f"The ranking among the methods of {board.manifest.name}, by {board.metric}"
    blocks = tables.blocks(board, lines)
    return Table("baselines", title, legend, columns, blocks, caveats)
