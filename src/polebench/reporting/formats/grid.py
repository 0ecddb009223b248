"""A table as fixed-width text. A table that is too wide is split between groups of columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.text import Text

from polebench.errors import printable
from polebench.reporting.tables.model import Table

_NAME_WIDTH = 26
"""A longer name gets a line to itself."""
_HEADING_WIDTH = 9
_GAP = "  "


@dataclass(frozen=True)
class _Strip:
    """One group of columns, rendered as lines of text."""

    head: list[Text]
    body: list[Text]

    @property
    def width(self) -> int:
        return len(_GAP) + self.head[0].cell_len


def grid(table: Table, width: int) -> Iterator[Text]:
    names = [cell_len(printable(line.name)) for line in table.lines]
    name_width = max((length for length in names if length <= _NAME_WIDTH), default=0)
    strips = [_strip(table, *group, fold=False) for group in table.groups]
    if name_width + sum(strip.width for strip in strips) > width:
        strips = [_strip(table, *group, fold=True) for group in table.groups]
    piece: list[_Strip] = []
    for strip in strips:
        if piece and name_width + sum(each.width for each in piece) + strip.width > width:
            yield from _piece(table, piece, name_width)
            yield Text()
            piece = []
        piece.append(strip)
    yield from _piece(table, piece, name_width)


def _piece(table: Table, strips: Sequence[_Strip], name_width: int) -> Iterator[Text]:
    margin = Text(" " * name_width)
    for depth in range(max(len(strip.head) for strip in strips), 0, -1):
        heads = [
            strip.head[-depth] if depth <= len(strip.head) else Text(" " * strip.head[0].cell_len)
            for strip in strips
        ]
        yield Text(_GAP).join([margin, *heads])
    rule = Text("─" * (name_width + sum(strip.width for strip in strips)), "dim")
    bodies = zip(*(strip.body for strip in strips), strict=True)
    for block in table.blocks:
        yield Text(f"─ {block.title} ".ljust(len(rule), "─"), "dim") if block.title else rule
        for line in block.lines:
            name = Text(printable(line.name))
            if name.cell_len > name_width:
                yield name
                name = Text()
            name.pad_right(name_width - name.cell_len)
            yield Text(_GAP).join([name, *next(bodies)])


def _strip(table: Table, heading: str, indices: Sequence[int], fold: bool) -> _Strip:
    titles = [printable(table.columns[index].title) for index in indices]
    heads = [_folded(title) if fold else [title] for title in titles]
    depth = max(map(len, heads))
    texts = [[Text(head[at] if at < len(head) else "") for head in heads] for at in range(depth)]
    for line in table.lines:
        entries = [line.entries[index] for index in indices]
        texts.append([Text(entry.text, "bold" if entry.best else "") for entry in entries])
    widths = [max(text.cell_len for text in column) for column in zip(*texts, strict=True)]
    space = Text(" " if fold else _GAP)
    lines = [space.join(map(_right, each, widths)) for each in texts]
    if heading:
        lines.insert(0, Text(printable(heading)))
    width = max(line.cell_len for line in lines)
    if heading:
        lines[0].align("center", width)
    lines = [_right(line, width) for line in lines]
    start = depth + bool(heading)
    return _Strip(lines[:start], lines[start:])


def _folded(title: str) -> list[str]:
    """A title on several lines, broken at spaces and before underscores."""
    lines = [""]
    for part in re.split(r"(?=[ _])", title):
        if lines[-1] and (part.startswith(" ") or cell_len(lines[-1] + part) > _HEADING_WIDTH):
            lines.append("")
        lines[-1] += part
    return [line.strip() for line in lines]


def _right(text: Text, width: int) -> Text:
    return Text(" " * (width - text.cell_len)) + text
