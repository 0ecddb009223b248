"""What every run ends with: the first tables, the caveats and the verdicts."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from polebench.console import WIDTH
from polebench.reporting.caveats import edge_caveats
from polebench.reporting.formats.grid import grid
from polebench.reporting.sentences import LEGEND, findings, reservations, verdict_sentence
from polebench.reporting.summary import Summary
from polebench.reporting.tables import accuracy, rollouts
from polebench.reporting.text import printable
from polebench.store.results import Results

_OUTCOME_STYLES = {"better": "bold green", "worse": "red"}


def print_summary(results: Results, console: Console) -> None:
    # A pipe or a file has no width of its own, though rich assumes one.
    width = min(console.width, WIDTH) if console.is_terminal else WIDTH
    for text in _paragraphs(Summary(results), width):
        indent = text.plain.startswith("- ") * 2
        if text.cell_len <= width:
            console.print(text, soft_wrap=True)
            continue
        lines = text[indent:].wrap(console, width - indent)
        for index, line in enumerate(lines):
            line.rstrip()
            console.print(
                Text(" " * indent) if index else text[:indent], line, sep="", soft_wrap=True
            )


def _paragraphs(summary: Summary, width: int) -> Iterator[Text]:
    yield _text(f"{summary.plan.task.name}: {summary.budget}", "bold")
    tables = [accuracy.first_table(summary), accuracy.claim_table(summary)]
    for table in [*tables, *accuracy.own_tables(summary), *rollouts.brief_tables(summary)]:
        yield Text()
        yield _text(table.title, "bold")
        yield from grid(table, width)
        yield _text(table.legend, "dim")

    if caveats := [*summary.caveats, *edge_caveats(summary.scores)]:
        yield Text()
        yield Text("Caveats, for every table above", "bold")
        for caveat in caveats:
            yield _text(f"- {caveat.text}", "yellow" if caveat.serious else "")

    yield Text()
    yield _text(f"Verdicts, by {summary.claim}", "bold")
    if found := findings(summary):
        yield Text(LEGEND, "dim")
    for finding in found:
        yield _text(f"{finding.heading}:")
        for verdict in finding.verdicts:
            style = _OUTCOME_STYLES.get(verdict.outcome or "", "")
            yield _text(f"- {verdict_sentence(verdict)}", style)
    yield from map(_text, reservations(summary))


def _text(words: str, style: str = "") -> Text:
    """Text that rich takes as it is, and never as markup."""
    return Text(printable(words), style)
