"""A table as plain text in a grid. Each format escapes and lays it out in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from polebench.reporting.caveats import Caveat
from polebench.scoring.verdicts import FALSE_BOTTOM_LIMIT

_BOLD = (
    "Bold marks the lowest error among learned methods that refuse at most "
    f"{FALSE_BOTTOM_LIMIT:.0%}; it is not a verdict."
)


@dataclass(frozen=True)
class Column:
    title: str
    group: str = ""
    """A heading over neighbouring columns, which are never parted."""
    numeric: bool = True


@dataclass(frozen=True)
class Entry:
    text: str
    best: bool = False


@dataclass(frozen=True)
class Line:
    name: str
    entries: Sequence[Entry]


@dataclass(frozen=True)
class Block:
    """Lines that stand apart from the others."""

    title: str
    lines: Sequence[Line]


@dataclass(frozen=True)
class Table:
    key: str
    """Its file name and its anchor."""
    title: str
    legend: str
    columns: Sequence[Column]
    blocks: Sequence[Block]
    caveats: Sequence[Caveat]

    @property
    def lines(self) -> list[Line]:
        return [line for block in self.blocks for line in block.lines]

    @property
    def full_legend(self) -> str:
        bold = any(entry.best for line in self.lines for entry in line.entries)
        return f"{self.legend} {_BOLD}" if bold else self.legend

    @property
    def grouped(self) -> bool:
        return any(column.group for column in self.columns)

    @property
    def groups(self) -> list[tuple[str, list[int]]]:
        """Each run of columns under one heading, by index. A column without one stands alone."""
        runs = groupby(range(len(self.columns)), lambda index: self.columns[index].group or index)
        return [(key if isinstance(key, str) else "", list(run)) for key, run in runs]
