"""The report as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from polebench.reporting import evidence, sentences
from polebench.reporting.document import Chapter, Section
from polebench.reporting.tables.model import Table
from polebench.reporting.text import abridged, printable

# An underscore inside a word is plain, so that metric names stay readable in the source.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|:(?=//)")
_NUMBERED = re.compile(r"^(\d+)([.)])(?=\s|$)")


def escape(text: str) -> str:
    escaped = _SPECIAL.sub(r"\\\g<0>", printable(text).strip())
    return _NUMBERED.sub(r"\1\\\2", escaped)


def markdown(chapters: Sequence[Chapter]) -> str:
    return "\n\n".join(filter(None, (part for each in chapters for part in _chapter(each)))) + "\n"


def markdown_table(table: Table) -> str:
    def row(texts: Iterable[str]) -> str:
        return f"| {' | '.join(texts)} |"

    titles = [escape(": ".join(filter(None, [each.group, each.title]))) for each in table.columns]
    lines = [
        row(["method", *titles]),
        row([":--", *("--:" if column.numeric else ":--" for column in table.columns)]),
    ]
    for block in table.blocks:
        if block.title:
            lines.append(row([f"*{escape(block.title)}*", *[""] * len(titles)]))
        for line in block.lines:
            texts = [f"**{escape(e.text)}**" if e.best else escape(e.text) for e in line.entries]
            lines.append(row([escape(line.name), *texts]))
    caveats = _bullets(caveat.text for caveat in table.caveats)
    parts = [f"### {escape(table.title)}", "\n".join(lines), escape(table.full_legend), caveats]
    return "\n\n".join(filter(None, parts))


def _chapter(chapter: Chapter) -> Iterator[str]:
    yield f"# {escape(chapter.title)}"
    yield escape(chapter.budget)
    yield f"## Verdicts, by {escape(chapter.claim)}"
    yield _bullets(caveat.text for caveat in chapter.caveats if caveat.serious)
    yield from map(escape, chapter.reservations)
    if chapter.findings:
        yield sentences.LEGEND
    for finding in chapter.findings:
        yield f"{escape(finding.heading)}:"
        yield _bullets(each.text for each in finding.statements)
    yield from _section(chapter.verdicts, chapter.prefix)
    yield "## Rules and their evidence"
    yield evidence.LEGEND
    for rule in chapter.rules:
        yield f"{escape(rule.title)} **({'holds' if rule.ok else 'fails'})**"
        yield escape(rule.recorded)
        yield _bullets(
            f"{check.fact} ({check.basis}) {abridged(check.problems)}" for check in rule.checks
        )
    for section in chapter.results:
        yield f"## {section.title}"
        yield from _section(section, chapter.prefix)
    yield "## Set-up"
    yield escape(chapter.setup)


def _section(section: Section, prefix: str) -> Iterator[str]:
    yield from map(markdown_table, section.tables)
    for picture in section.pictures:
        yield f"### {escape(picture.title)}"
        yield f"![{escape(picture.title)}](figures/{prefix}{picture.key}.png)"
        yield escape(picture.caption)
    yield from map(markdown_table, section.details)


def _bullets(texts: Iterable[str]) -> str:
    return "\n".join(f"- {escape(text)}" for text in texts)
