"""booktabs tables to input into a paper, and a document that inputs them all."""

from collections.abc import Iterable, Iterator, Sequence

from polebench.reporting.document import Chapter
from polebench.reporting.formats.tex_text import escape
from polebench.reporting.tables.model import Table

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs}
\usepackage{graphicx}
\begin{document}"""
_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
"""Shrinks a table that is wider than the text, and no other."""


def latex_files(chapters: Sequence[Chapter]) -> dict[str, str]:
    """By path within the report."""
    files = {}
    for chapter in chapters:
        files[f"{chapter.prefix}setup.tex"] = escape(chapter.setup) + "\n"
        for table in chapter.tables:
            files[f"tables/{chapter.prefix}{table.key}.tex"] = latex_table(table, chapter.prefix)
    body = [line for chapter in chapters for line in _chapter(chapter)]
    return files | {"report.tex": "\n".join([_PREAMBLE, *body, r"\end{document}", ""])}


def latex_table(table: Table, prefix: str = "") -> str:
    alignment = "".join("r" if column.numeric else "l" for column in table.columns)
    caveats = [
        rf"\par\textbf{{{escape(caveat.text)}}}" if caveat.serious else escape(caveat.text)
        for caveat in sorted(table.caveats, key=lambda caveat: caveat.serious)
    ]
    lines = [
        "% Needs the packages booktabs and graphicx.",
        r"\begin{table}[!htbp]",
        r"\centering",
        rf"\caption{{{escape(table.title)}.}}",
        rf"\label{{tab:{prefix}{table.key}}}",
        r"\smallskip\small\setlength{\tabcolsep}{4pt}",
        _FIT,
        rf"\begin{{tabular}}{{l{alignment}}}",
        r"\toprule",
        *_head(table),
        *_body(table),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip",
        r"\begin{minipage}{\linewidth}\footnotesize\raggedright",
        escape(table.full_legend),
        *caveats,
        r"\end{minipage}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _head(table: Table) -> Iterator[str]:
    if table.grouped:
        groups = table.groups
        yield _row(["", *(_across(len(at), "c", escape(heading)) for heading, at in groups)])
        yield " ".join(rf"\cmidrule(lr){{{at[0] + 2}-{at[-1] + 2}}}" for name, at in groups if name)
    yield _row(["method", *(escape(column.title) for column in table.columns)])


def _body(table: Table) -> Iterator[str]:
    for block in table.blocks:
        yield r"\midrule"
        if block.title:
            yield _row([_across(len(table.columns) + 1, "l", rf"\emph{{{escape(block.title)}}}")])
        for line in block.lines:
            texts = [
                rf"\textbf{{{escape(entry.text)}}}" if entry.best else escape(entry.text)
                for entry in line.entries
            ]
            yield _row([escape(line.name), *texts])


def _row(texts: Iterable[str]) -> str:
    return " & ".join(texts) + r" \\"


def _across(columns: int, alignment: str, text: str) -> str:
    return rf"\multicolumn{{{columns}}}{{{alignment}}}{{{text}}}"


def _chapter(chapter: Chapter) -> Iterator[str]:
    prefix = chapter.prefix
    yield rf"\section*{{{escape(chapter.title)}}}"
    yield rf"\paragraph{{Set-up.}} \input{{{prefix}setup}}"
    yield r"\paragraph{Verdicts.}"
    yield from map(escape, chapter.reservations)
    for finding in chapter.findings:
        yield from (escape(each.text) for each in finding.statements)
        yield ""
    for table in chapter.tables:
        yield rf"\input{{tables/{prefix}{table.key}}}"
    for picture in chapter.pictures:
        yield r"\begin{figure}[!htbp]\centering"
        yield rf"\includegraphics[width=\linewidth]{{figures/{prefix}{picture.key}.pdf}}"
        yield rf"\caption{{{escape(f'{picture.title}. {picture.caption}')}}}"
        yield r"\end{figure}"
    yield r"\clearpage"
