"""The summary that ends a run: a table, its caveats, the finding, and the next commands."""

import shlex
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from polebench.console import WIDTH
from polebench.errors import printable
from polebench.reporting.caveats import Caveat, edge_caveats
from polebench.reporting.formats.grid import grid
from polebench.reporting.sentences import Finding, findings, reservations, study_places
from polebench.reporting.suites import tables as suite_tables
from polebench.reporting.suites.board import Board
from polebench.reporting.summary import Summary
from polebench.reporting.tables import accuracy, rollouts
from polebench.reporting.tables.model import Table
from polebench.scoring.scores import default_model
from polebench.store.results import Results
from polebench.store.suite import SuiteResults

_OUTCOME_STYLES = {"better": "bold green", "worse": "red"}


def print_summary(results: Results | SuiteResults, console: Console) -> None:
    # A pipe or a file has no width of its own, though rich assumes one.
    width = min(console.width, WIDTH) if console.is_terminal else WIDTH
    if isinstance(results, SuiteResults):
        paragraphs = _of_suite(Board(results), width)
    else:
        paragraphs = _of_study(Summary(results), width)
    for text in paragraphs:
        _print_wrapped(text, console, width)
    console.print()
    for line in _next_commands(results):  # Whole, so that they can be copied.
        console.print(line, soft_wrap=True)


def _of_study(summary: Summary, width: int) -> Iterator[Text]:
    yield _text(f"{summary.plan.task.name}: {summary.budget}", "bold")
    if summary.searched or not summary.plan.rollout_claim:
        tables = [accuracy.brief_table(summary, rollouts.brief_measures(summary))]
    else:
        tables = [rollouts.lead_table(summary, brief=True)]
    yield from _tables([*tables, *accuracy.own_tables(summary), *rollouts.own_path(summary)], width)
    yield from _caveats([*summary.caveats, *edge_caveats(summary.scores)])
    yield Text()
    yield _text(f"Verdicts, by {summary.claim}", "bold")
    yield from (_text(each, "dim") for each in reservations(summary))
    yield from _findings(findings(summary))
    yield from (_text(each, "bold") for each in study_places(summary).values())


def _of_suite(board: Board, width: int) -> Iterator[Text]:
    yield _text(f"{board.manifest.name}: {board.budget}", "bold")
    tables = [*suite_tables.opening_tables(board), *suite_tables.variant_tables(board)]
    yield from _tables(tables, width)
    yield from _caveats(board.caveats)
    yield Text()
    yield from map(_text, board.reservations())
    # The table has every verdict, so only the user's own are put into words.
    own = [Finding(f.heading, [s for s in f.statements if s.is_own]) for f in board.findings()]
    yield from _findings([finding for finding in own if finding.statements])
    yield from (_text(each, "bold") for each in board.places().values())


def _tables(tables: Sequence[Table], width: int) -> Iterator[Text]:
    for table in tables:
        yield Text()
        if table.title:
            yield _text(table.title, "bold")
        yield from grid(table, width)
        yield _text(table.legend, "dim")


def _caveats(caveats: Sequence[Caveat]) -> Iterator[Text]:
    if caveats:
        yield Text()
    for caveat in caveats:
        yield _text(
            f"- {caveat.text}", "yellow" if caveat.is_warning else "" if caveat.serious else "dim"
        )


def _findings(found: Sequence[Finding]) -> Iterator[Text]:
    for finding in found:
        yield _text(f"{finding.heading}:")
        for statement in finding.statements:
            yield _text(f"- {statement.text}", _OUTCOME_STYLES.get(statement.outcome or "", ""))


def _next_commands(results: Results | SuiteResults) -> Iterator[Text]:
    place = str(results.path)
    place = shlex.quote(f"./{place}" if place.startswith("-") else place)
    yield Text("Next", "bold")
    yield _text(f"  polebench report {place}   # all tables and figures")
    yield _text(f"  polebench verify {place}   # did the rules hold?")
    if isinstance(results, Results):
        models = (default_model(results.plan, each.cells) for each in results.records.values())
        if best := next(filter(None, models), None):
            code = " --method FILE.py:CLASS" * best.custom
            yield _text(f"  polebench predict {place} FILE{code}   # with {best.name}")


def _print_wrapped(text: Text, console: Console, width: int) -> None:
    if text.cell_len <= width:
        console.print(text, soft_wrap=True)
        return
    indent = text.plain.startswith("- ") * 2
    for index, line in enumerate(text[indent:].wrap(console, width - indent)):
        line.rstrip()
        console.print(Text(" " * indent) if index else text[:indent], line, sep="", soft_wrap=True)


def _text(words: str, style: str = "") -> Text:
    """Text that rich takes as it is, and never as markup."""
    return Text(printable(words), style)
