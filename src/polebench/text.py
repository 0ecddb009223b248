"""Text as editors, spreadsheets and instruments save it."""

import codecs

from polebench.errors import InputError

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_SNIFFED_BYTES = 4096
_DOS_END_OF_FILE = "\x1a"


def decode_text(content: bytes, name: str) -> str:
    """The text of the file called `name`, without a byte-order mark and with `\\n` line ends."""
    for encoding in _encodings(content):
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            text = text.lstrip("\ufeff").removesuffix(_DOS_END_OF_FILE)
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{name} is not a text file, or is damaged; save it as UTF-8 text")


def _encodings(content: bytes) -> list[str]:
    """The encodings to try, likeliest first."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return [encoding]
    # Without a mark, UTF-16 shows as a zero beside every ASCII character.
    start = content[:_SNIFFED_BYTES]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 4:
        return ["utf-16-be" if even > odd else "utf-16-le"]
    return ["utf-8", "cp1252"]
