"""The HTML that a notebook displays for a run: its finding and its ranking."""

from polebench.reporting.formats.page import render
from polebench.reporting.sentences import headline, reservations
from polebench.reporting.suites.board import Board
from polebench.reporting.suites.tables import opening_tables
from polebench.reporting.summary import Summary
from polebench.reporting.tables.accuracy import claim_table
from polebench.store.results import Results, TidyRows
from polebench.store.suite import SuiteResults


def notebook_html(results: TidyRows) -> str:
    if isinstance(results, SuiteResults):
        board = Board(results)
        title, tables = f"{board.manifest.name}: {board.budget}", opening_tables(board)
        said = [*board.headline(), *board.reservations()]
    else:
        assert isinstance(results, Results)
        summary = Summary(results)
        title, tables = f"{summary.plan.task.name}: {summary.budget}", [claim_table(summary)]
        said = [*headline(summary), *reservations(summary)]
    return render("notebook.html", title=title, said=said, tables=tables)
