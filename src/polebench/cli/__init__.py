"""The `polebench` command."""

import atexit
import gc
import io
import sys
from typing import NoReturn

from polebench.cli.commands import app
from polebench.cli.flags import FAILED
from polebench.errors import InputError, printable

BAD_INPUT = 2
YOUNG_OBJECTS = 50_000


def main(arguments: list[str] | None = None) -> NoReturn:
    # Importing torch makes millions of lasting objects, which the collector would search in vain,
    # and once more at exit.
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Not every terminal can show ε or ⊥.
            stream.reconfigure(errors="replace")
    try:
        app(arguments, prog_name="polebench")
    except InputError as error:
        _fail(str(error), BAD_INPUT)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        cure = "Whatever was finished is kept; mend this and give the same command again"
        _fail(f"{place}{error.strerror or error}. {cure}", FAILED)
    except MemoryError:
        _fail("out of memory; use fewer samples, or a machine with more", FAILED)
    sys.exit(0)


def _fail(message: str, status: int) -> NoReturn:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(status)
