"""A format-independent table of plain text. Each output format escapes it and lays it out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from polebench.reporting.caveats import MARK, OWN_MARK, Caveat
from polebench.reporting.text import PLUS_OR_MINUS, TIMES_OR_OVER, number

_BOLD = "Bold marks the best of the ranked methods; it is not a verdict."
_SPREADS = {
    TIMES_OR_OVER: f"{TIMES_OR_OVER} gives the geometric standard deviation, a factor.",
    PLUS_OR_MINUS: f"{PLUS_OR_MINUS} gives the standard deviation.",
}
_SEE_FOOTNOTES = Caveat(f"{MARK} See the footnotes under the first table.", serious=False)


@dataclass(frozen=True)
class Column:
    title: str
    group: str = ""
    """A heading over neighbouring columns, which stay together when a wide table is cut."""
    numeric: bool = True


@dataclass(frozen=True)
class Entry:
    text: str
    best: bool = False
    spread: str = ""
    """The standard deviation, shown beside a mean in every format but the terminal's."""


@dataclass(frozen=True)
class Line:
    name: str
    entries: Sequence[Entry]

    @property
    def is_own(self) -> bool:
        return OWN_MARK in self.name


@dataclass(frozen=True)
class Block:
    """A group of lines, such as the methods of one division."""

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
    subject: str = "method"
    """The heading of the first column."""

    @property
    def lines(self) -> list[Line]:
        return [line for block in self.blocks for line in block.lines]

    @property
    def full_legend(self) -> str:
        """The legend, followed by what bold type and the spreads mean, if the table has any."""
        entries = [entry for line in self.lines for entry in line.entries]
        spreads = "".join(entry.spread for entry in entries)
        said = [self.legend, *(text for sign, text in _SPREADS.items() if sign in spreads)]
        return " ".join([*said, _BOLD] if any(entry.best for entry in entries) else said)

    @property
    def repeated_caveats(self) -> list[Caveat]:
        """The caveats to print under this table when an earlier table has listed all of them."""
        warnings = [caveat for caveat in self.caveats if caveat.is_warning]
        is_marked = any(MARK in line.name for line in self.lines)
        return [*warnings, _SEE_FOOTNOTES] if is_marked else warnings

    @property
    def grouped(self) -> bool:
        return any(column.group for column in self.columns)

    @property
    def groups(self) -> list[tuple[str, list[int]]]:
        """Each group's heading and column indices. An ungrouped column is a group of its own."""
        runs = groupby(range(len(self.columns)), lambda index: self.columns[index].group or index)
        return [(key if isinstance(key, str) else "", list(run)) for key, run in runs]


def best_of(
    values: Mapping[str, float | None],
    show: Callable[[float | None], str] = number,
    pick: Callable[[list[float]], float] = min,
) -> set[str]:
    """Return the keys whose formatted value equals the best. Empty if more than half tie."""
    known = [value for value in values.values() if value is not None]
    best = {key for key, value in values.items() if known and show(value) == show(pick(known))}
    return best if len(best) <= len(values) / 2 else set()
