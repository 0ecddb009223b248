"""The style that all figures share, and code that saves a figure as reproducible bytes."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from polebench.errors import printable
from polebench.reporting.figures.palette import looks
from polebench.schema.plan import FALLBACK, MethodSpec

_WIDTH = 7.0
"""Inches: the text width of a two-column paper."""
_LIMIT = 1e40
"""Log axes overflow long before floats do."""
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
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
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(depth, columns, squeeze=False, width_ratios=widths).flat)


def loggable(values: ArrayLike) -> np.ndarray:
    """Return values for a logarithmic axis, with NaN for those that are null or not positive."""
    array = np.asarray(values, np.float64)
    return np.where(array > 0, np.clip(array, 1 / _LIMIT, _LIMIT), np.nan)


def log_axis(axes: Axes, which: str, ticks: int = 8, least_span: float = 1) -> None:
    """Make an axis logarithmic. Call it after plotting, so that its ticks suit the data.

    The axis is widened until its upper limit is at least `least_span` times its lower limit, so
    that a tiny difference between values also looks tiny.
    """
    axis: Axis = getattr(axes, f"{which}axis")
    getattr(axes, f"set_{which}scale")("log")
    low, high = axis.get_view_interval()
    if (stretch := math.sqrt(least_span * low / high)) > 1:
        low, high = getattr(axes, f"set_{which}lim")(low / stretch, high * stretch)
    decades = math.log10(high / low)
    if decades > 0.8:
        subs = (1,) if decades > 2.2 else (1, 3) if decades > 1.3 else (1, 2, 5)
        axis.set_major_locator(LogLocator(subs=subs, numticks=ticks))
    else:
        axis.set_major_locator(MaxNLocator(ticks - 2, steps=[1, 2, 5, 10]))
    axis.set_minor_locator(NullLocator())
    plain = low > 1e-3 and high < 1e4
    axis.set_major_formatter(FuncFormatter(lambda tick, _: f"{tick:g}" if plain else _power(tick)))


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


def _power(value: float) -> str:
    mantissa, exponent = f"{value:.2e}".split("e")
    factor = "" if mantissa == "1.00" else f"{float(mantissa):g}×"
    return f"{factor}10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
