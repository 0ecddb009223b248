"""booktabs tables to input into a paper, and a document that inputs them all."""

from collections.abc import Iterable, Iterator, Sequence

from polebench.reporting.bibliography import bibliography
from polebench.reporting.document import Chapter
from polebench.reporting.formats.tex_text import escape
from polebench.reporting.tables.model import Entry, Table

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs}
\usepackage{graphicx}
\begin{document}"""
_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
"""Shrinks a table that is wider than the text, and no other."""
_WIDEST = 135
"""A table of more characters than this would shrink too much, so it is cut in two."""
_END = r"""\nocite{*}
\bibliographystyle{plain}
\bibliography{references}
\end{document}
"""


def latex_files(chapters: Sequence[Chapter]) -> dict[str, str]:
    """Return the LaTeX files and the bibliography, by their path within the report."""
    files = {}
    for chapter in chapters:
        files[f"{chapter.prefix}setup.tex"] = escape(chapter.setup) + "\n"
        for table in chapter.tables:
            files[f"tables/{chapter.prefix}{table.key}.tex"] = latex_table(table, chapter.prefix)
    body = [line for chapter in chapters for line in _chapter(chapter)]
    files["references.bib"] = bibliography({each for c in chapters for each in c.topics})
    return files | {"report.tex": "\n".join([_PREAMBLE, *body, _END])}


def latex_table(table: Table, prefix: str = "") -> str:
    """Return a table with all of its caveats, since it may stand alone in a paper."""
    caveats = [
        rf"\par\textbf{{{escape(each.text)}}}" if each.is_warning else rf"\par {escape(each.text)}"
        for each in table.caveats
    ]
    lines = [
        "% Needs the packages booktabs and graphicx.",
        r"\begin{table}[!htbp]",
        r"\centering",
        rf"\caption{{{escape(table.title)}.}}",
        rf"\label{{tab:{prefix}{table.key}}}",
        r"\smallskip\small\setlength{\tabcolsep}{4pt}",
        *(line for groups in _halves(table) for line in _tabular(table, groups)),
        r"\begin{minipage}{\linewidth}\footnotesize\raggedright",
        escape(table.full_legend),
        *caveats,
        r"\end{minipage}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _halves(table: Table) -> list[list[tuple[str, list[int]]]]:
    """Return the groups of columns as one part, or as two if the table is too wide."""
    groups, lines = table.groups, table.lines
    width = max((len(line.name) for line in lines), default=0)
    for index, column in enumerate(table.columns):
        lengths = (len(line.entries[index].text + line.entries[index].spread) for line in lines)
        width += 2 + max([len(column.title), *lengths])
    middle = (len(groups) + 1) // 2
    return [groups[:middle], groups[middle:]] if width > _WIDEST and groups[1:] else [groups]


def _tabular(table: Table, groups: Sequence[tuple[str, list[int]]]) -> Iterator[str]:
    shown = [index for _, indices in groups for index in indices]
    alignment = "".join("r" if table.columns[index].numeric else "l" for index in shown)
    yield from (_FIT, rf"\begin{{tabular}}{{l{alignment}}}", r"\toprule")
    if any(heading for heading, _ in groups):
        yield _line(["", *(_across(len(at), "c", escape(heading)) for heading, at in groups)])
        first = shown[0] - 2  # LaTeX counts from 1, and the names come first.
        yield " ".join(
            rf"\cmidrule(lr){{{at[0] - first}-{at[-1] - first}}}" for h, at in groups if h
        )
    yield _line([table.subject, *(escape(table.columns[index].title) for index in shown)])
    for block in table.blocks:
        yield r"\midrule"
        if block.title:
            yield _line([_across(len(shown) + 1, "l", rf"\emph{{{escape(block.title)}}}")])
        for line in block.lines:
            yield _line([escape(line.name), *(_entry(line.entries[index]) for index in shown)])
    yield from (r"\bottomrule", r"\end{tabular}}", r"\par\smallskip")


def _entry(entry: Entry) -> str:
    text = rf"\textbf{{{escape(entry.text)}}}" if entry.best else escape(entry.text)
    return rf"{text}\,{{\scriptsize {escape(entry.spread)}}}" if entry.spread else text


def _line(texts: Iterable[str]) -> str:
    return " & ".join(texts) + r" \\"


def _across(columns: int, alignment: str, text: str) -> str:
    return rf"\multicolumn{{{columns}}}{{{alignment}}}{{{text}}}"


def _chapter(chapter: Chapter) -> Iterator[str]:
    prefix = chapter.prefix
    yield rf"\section*{{{escape(chapter.title)}}}"
    yield r"\paragraph{Finding.}"
    yield from map(escape, [*chapter.headline, *chapter.reservations])
    yield rf"\paragraph{{Set-up.}} \input{{{prefix}setup}}"
    yield r"\paragraph{Verdicts.}" if chapter.findings else ""
    for finding in chapter.findings:
        yield from (escape(each.text) for each in finding.statements)
        yield ""
    for section in chapter.sections:
        for picture in section.pictures:
            yield r"\begin{figure}[!htbp]\centering"
            yield rf"\includegraphics[width=\linewidth]{{figures/{prefix}{picture.key}.pdf}}"
            yield rf"\caption{{{escape(f'{picture.title}. {picture.caption}')}}}"
            yield r"\end{figure}"
        for table in (*section.tables, *section.details):
            yield rf"\input{{tables/{prefix}{table.key}}}"
    yield r"\clearpage"
