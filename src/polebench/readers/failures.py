"""Turning a parser's failures into errors for users."""

from collections.abc import Iterator
from contextlib import contextmanager

from polebench.errors import InputError


@contextmanager
def reading(file: str, kind: str) -> Iterator[None]:
    """Report any failure as bad input: libraries raise a dozen kinds of error on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{file} does not fit in memory; use a part of it") from error
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(
            f"{file} cannot be read as {kind} ({cause:.120}); check its suffix, or export it again"
        ) from error
