"""The options for reading a table or a Touchstone file, and for splitting any task's rows."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from polebench import limits
from polebench.schema.base import Names, Strict

Gap = Annotated[float, Field(gt=0, le=1e300)]
Noise = Annotated[float, Field(ge=0, le=10)]
RowCount = Annotated[int, Field(ge=0, le=limits.TABLE_ROWS, strict=True)]


def _true_as_word(given: Any) -> Any:
    """Let a study file say `poles = true` without quotes."""
    return "true" if given is True else given


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("should be a text encoding, such as cp1251 or shift_jis") from None
    return name


class ReadingOptions(Strict):
    """How to find the table in a file."""

    decimal: Literal[".", ","] | None = None
    skip_rows: RowCount | None = None
    """How many rows to leave out at the top, blank ones included."""
    skip_footer: RowCount | None = None
    """How many rows to leave out at the end, not counting blank ones. By default, inferred."""
    names: Names | None = None
    """The names of the columns, for data that has no header."""
    sheet: str | None = None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """The encoding of a text file, by Python's name for it. Unless given, it is detected."""

    def listed_names(self) -> list[str]:
        """Return `names` as a flat list, splitting any entry that holds commas."""
        return [name for entry in self.names or [] for name in entry.split(",")]


class SamplingOptions(Strict):
    """Which rows are used for training, and how much noise is added to their labels."""

    split: Literal["random", "ordered", "near"] | None = None
    """How rows are split. With `near`, rows within `gap` of the pole are used only for testing."""
    gap: Gap | None = None
    """Rows within this distance of the pole are used only for testing.

    Giving a gap selects the split `near`.
    """
    noise: Noise | None = None
    """Each training and validation label is multiplied by 1 + noise · N(0, 1)."""


class TableOptions(ReadingOptions, SamplingOptions):
    """How to read measured data, and what to predict from it."""

    target: Names | None = None
    inputs: Names | None = None
    distance: str | None = None
    edges: list[float] | None = Field(default=None, min_length=1, max_length=15)
    group: str | None = None
    bottom: Names | None = None
    poles: Annotated[Literal["true", "finite"], BeforeValidator(_true_as_word)] | None = None
    """Whether the target diverges at its poles. The default is `true` if any row is ⊥."""
    drop_missing: bool | None = None
    """Leave out the rows that lack a value which the study needs."""
