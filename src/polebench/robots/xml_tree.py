"""XML from a stranger's file, parsed within the stated limits and with line numbers."""

import codecs
import re
from dataclasses import dataclass, field
from xml.parsers import expat

from polebench.errors import InputError
from polebench.limits import XML_DEPTH

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@dataclass(slots=True)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    children: dict[str, list["Element"]] = field(default_factory=dict)

    def find_all(self, tag: str) -> list["Element"]:
        """The direct children with a tag."""
        return self.children.get(tag, [])

    def walk(self) -> list["Element"]:
        """This element and all below it."""
        elements = [self]
        for element in elements:
            for group in element.children.values():
                elements.extend(group)
        return elements


def parse_xml(data: bytes) -> Element:
    """The root element. Namespace prefixes stay in the tags, and text is dropped."""
    text = _decode(data)
    # XML allows nothing before its declaration, but pasted files often start with blank lines.
    body = text.lstrip()
    skipped = text.count("\n", 0, len(text) - len(body))
    parser = expat.ParserCreate()
    open_elements = [Element("", {}, 0)]

    def line() -> int:
        return parser.CurrentLineNumber + skipped

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > XML_DEPTH:
            raise InputError(f"line {line()}: elements nest over {XML_DEPTH} deep; flatten them")
        element = Element(tag, attributes, line())
        open_elements[-1].children.setdefault(tag, []).append(element)
        open_elements.append(element)

    def refuse_declaration(*_: object) -> None:
        # Both entities and default attributes let a small file expand without bound.
        raise InputError(
            f"line {line()}: entity and attribute declarations are not read; "
            "write their values out and remove the DOCTYPE"
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse_declaration
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        raise InputError(
            f"line {error.lineno + skipped}: not well-formed XML "
            f"({expat.ErrorString(error.code)}); correct it, or check that this is the right file"
        ) from error
    [[root]] = open_elements[0].children.values()
    return root


def _decode(data: bytes) -> str:
    """Text by its byte order mark, or else as UTF-8, as declared, or as Windows-1252.

    The declaration comes late because editors change a file's encoding without updating it.
    """
    marked = [name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)]
    if not marked and b"\0" in data[:2]:
        marked = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    declared = re.findall(rb"""<\?xml[^>]*encoding=["']([\w-]+)""", data[:200])
    for encoding in (*marked[:1], "utf-8-sig", *(name.decode() for name in declared)):
        try:
            return data.decode(encoding).encode().decode()  # The round trip refuses surrogates.
        except (UnicodeError, LookupError):
            continue
    return data.decode("cp1252", errors="replace")
