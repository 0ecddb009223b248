"""Parse untrusted XML within polebench's input limits, and keep line numbers for errors."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from polebench.errors import InputError
from polebench.limits import XML_DEPTH

_FIRST_TAG = re.compile(r"(?:[^<]|<!--.*?-->|<[?!])*+<([\w:.-]+)", re.DOTALL)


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


def root_tag(text: str) -> str:
    """The tag of the root element, or "" if there is none. The text need not be well-formed."""
    found = _FIRST_TAG.match(text)
    return found[1] if found else ""


def parse_xml(text: str) -> Element:
    """The root element. Namespace prefixes stay in the tags, and text is dropped."""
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
