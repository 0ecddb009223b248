"""A fixed colour and marker for each method, safe for colour-blind readers.

The colours are from Paul Tol's muted and vibrant schemes. Markers back them up in print.
"""

import zlib
from collections.abc import Sequence
from typing import Any

from polebench.schema.comparators import PROTOCOL_METHODS
from polebench.schema.plan import FALLBACK, MethodSpec

Look = dict[str, Any]
"""Keyword arguments of a matplotlib line."""

_PROTOCOL = (
    ("#555555", "x"),
    ("#999999", "+"),
    ("#DDCC77", "v"),
    ("#999933", "^"),
    ("#88CCEE", "<"),
    ("#44AA99", ">"),
    ("#117733", "p"),
    ("#332288", "s"),
    ("#CC6677", "D"),
    ("#882255", "o"),
)
_OTHER_COLOURS = ("#EE7733", "#0077BB", "#AA4499", "#CC3311", "#EE3377")
_OTHER_MARKERS = ("*", "P", "X", "d")


def looks(methods: Sequence[MethodSpec]) -> dict[str, Look]:
    """Return each method's colour, marker and line style, keyed by label.

    The protocol's ten methods have fixed styles. Any other method's style comes from a hash of its
    label.
    """
    fixed = dict(zip(PROTOCOL_METHODS, _PROTOCOL, strict=True))
    found: dict[str, Look] = {FALLBACK: {"color": "black", "linestyle": ":", "marker": ""}}
    taken: list[int] = []
    for spec in methods:
        if spec.label in fixed:
            colour, marker = fixed[spec.label]
        else:
            place = zlib.crc32(spec.label.encode())
            for _ in _OTHER_COLOURS:  # Step past colours in use, while any is free.
                place += place % len(_OTHER_COLOURS) in taken
            taken.append(place % len(_OTHER_COLOURS))
            colour, marker = _OTHER_COLOURS[taken[-1]], _OTHER_MARKERS[place % len(_OTHER_MARKERS)]
        dashes = "--" if not spec.learned else "-." if spec.role == "ablation" else "-"
        found[spec.label] = {"color": colour, "marker": marker, "linestyle": dashes}
    return found
