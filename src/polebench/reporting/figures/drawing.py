"""The style and colours that all figures share, and saving a figure as reproducible bytes."""

import io
import math
import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from polebench.errors import printable
from polebench.schema.comparators import PROTOCOL_METHODS
from polebench.schema.plan import FALLBACK, MethodSpec

Look = dict[str, Any]
"""Keyword arguments of a matplotlib line."""

WIDTH = 7.0
"""Inches: the text width of a two-column paper."""
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,  # Placing a title automatically measures all the ticks again.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "xtick.bottom": False,  # The grid shows where the ticks are.
    "ytick.left": False,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "ps.fonttype": 42,  # Matplotlib 3.11 reads this for PDF too, or else embeds the font twice.
    "figure.dpi": 160,
    "text.parse_math": False,  # A $ in a label is a dollar sign.
}
# These colours are safe for colour-blind readers: they are from Paul Tol's muted and vibrant
# schemes. Markers back them up in print.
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


@dataclass(frozen=True)
class Picture:
    key: str
    title: str
    caption: str
    png: bytes
    pdf: bytes


@contextmanager
def house_style() -> Iterator[None]:
    """Draw in our style, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # A glyph that the font lacks, or a name too long to lay out, still leaves a figure.
        warnings.simplefilter("ignore", UserWarning)
        yield


def panels(
    height: float, columns: int = 1, depth: int = 1, widths: Sequence[float] | None = None
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(depth, columns, squeeze=False, width_ratios=widths).flat)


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


def legend(
    figure: Figure,
    methods: Sequence[MethodSpec],
    labels: Iterable[str],
    remarks: Mapping[str, str] | None = None,
) -> None:
    """Add a legend of the methods below the panels."""
    look = looks(methods)
    names = {spec.label: spec.name for spec in methods} | {FALLBACK: FALLBACK}
    shown = list(labels)
    texts = [printable(names[label]) + (remarks or {}).get(label, "") for label in shown]
    columns = max(1, min(4, 110 // (max(map(len, texts), default=0) + 6)))
    handles = [Line2D([], [], **look[label]) for label in shown]
    box = figure.legend(handles, ["x"] * len(shown), loc="outside lower center", ncols=columns)
    # Set afterwards, since matplotlib drops an entry whose label starts with an underscore.
    for text, words in zip(box.get_texts(), texts, strict=True):
        text.set_text(words)
    figure.set_figheight(figure.get_figheight() + 0.18 * math.ceil(len(shown) / columns))


def finish(figure: Figure, key: str, title: str, caption: str) -> Picture:
    png, pdf = io.BytesIO(), io.BytesIO()
    for axis in (each for axes in figure.axes for each in (axes.xaxis, axes.yaxis)):
        if not axis.get_label_text():  # Even an empty label is placed by measuring every tick.
            axis.set_label_coords(0.5, 0.5)
    # Left to `savefig`, the layout would be made for each file, and cost an extra drawing.
    if layout := figure.get_layout_engine():
        layout.execute(figure)
    figure.set_layout_engine(None)
    figure.savefig(png, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    figure.savefig(
        pdf, format="pdf", metadata=dict.fromkeys(("CreationDate", "Creator", "Producer"))
    )
    return Picture(key, title, caption, png.getvalue(), pdf.getvalue())
