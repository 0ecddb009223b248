"""Text as editors, spreadsheets and instruments save it."""

import math

from charset_normalizer import from_bytes

from polebench.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_DOS_END_OF_FILE = "\x1a"


def as_spreadsheet_text(text: str) -> str:
    """Return the text for a CSV cell, with an apostrophe where it could run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def decode_text(content: bytes, name: str) -> str:
    """Return the text of the file called `name`, with `\\n` line ends and no byte-order mark."""
    # The library ranks by likeness to prose, which rows of numbers lack. So no reading is
    # rejected as noise, and one in UTF-8 wins whatever its rank.
    readings = from_bytes(content, threshold=math.inf, cp_isolation=_ENCODINGS)
    best = max(readings, key=lambda r: r.encoding == "utf_8" and b"\0" not in content, default=None)
    text = str(best or "").lstrip("\ufeff").removesuffix(_DOS_END_OF_FILE)
    # Nearly any bytes pass for UTF-16, but then their line ends are gone.
    if best is None or "\0" in text or (b"\n" in content and "\n" not in text):
        raise InputError(f"{name} is not a text file, or is damaged; save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")
