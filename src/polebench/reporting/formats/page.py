"""One HTML page that needs no other file, no network and no script."""

from base64 import b64encode
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from polebench.reporting import evidence, sentences
from polebench.reporting.document import Chapter
from polebench.reporting.text import abridged, printable
from polebench.schema.base import PROTOCOL_VERSION


def page(chapters: Sequence[Chapter]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
    )
    environment.filters["base64"] = lambda content: Markup(b64encode(content).decode())
    environment.globals |= {"sentences": sentences, "evidence": evidence, "abridged": abridged}
    return environment.get_template("page.html").render(
        chapters=chapters, protocol=PROTOCOL_VERSION
    )
