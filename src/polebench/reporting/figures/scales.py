"""The scale, limits and ticks of an axis, for values that span decades or include huge ones."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

_LIMIT = 1e40
"""Axes overflow long before floats do."""
_HUGE = 50
"""A value is huge at this many times the median size."""
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def plottable(values: np.ndarray) -> np.ndarray:
    return np.clip(values, -_LIMIT, _LIMIT)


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


def frame(axes: Axes, which: str, values: np.ndarray, compress: bool) -> None:
    """Scale the `x` or `y` axis to show the values.

    With `compress`, the axis is logarithmic away from zero if a few of the values are huge.
    """
    if not len(values := plottable(values[np.isfinite(values)])):
        return
    typical, largest = np.quantile(np.abs(values), [0.5, 1])
    if compress and largest > _HUGE * typical > 1 / _LIMIT:
        _compress(axes, which, typical, largest)
    else:
        axes.locator_params(which, nbins=5, steps=[1, 2, 5, 10])  # type: ignore[arg-type]
        axes.ticklabel_format(axis=which, scilimits=(-3, 4))  # type: ignore[arg-type]
    scale = getattr(axes, f"{which}axis").get_transform()
    low, high = scale.transform(np.array([values.min(), values.max()]))
    margin = 0.1 * ((high - low) or abs(high) or 1)
    limits = scale.inverted().transform(np.array([low - margin, high + margin]))
    getattr(axes, f"set_{which}lim")(*limits)


def frame_input(axes: Axes, inputs: np.ndarray) -> None:
    """Scale the x axis to an input, logarithmically if it spans decades as dilutions do."""
    low, middle, high = np.quantile(inputs, [0, 0.5, 1])
    if low > 1 / _LIMIT and middle < high / 20 < _LIMIT:
        axes.set_xlim(low / 1.3, high * 1.3)
        log_axis(axes, "x")
    else:
        frame(axes, "x", inputs, compress=False)


def _compress(axes: Axes, which: str, typical: float, largest: float) -> None:
    """Use an asinh scale, with ticks at zero and at up to two powers of ten on each side."""
    getattr(axes, f"set_{which}scale")("asinh", linear_width=typical)
    top = math.floor(math.log10(largest))
    ticks = 10.0 ** np.unique([round((math.log10(typical / 2) + top) / 2), top])
    axis = getattr(axes, f"{which}axis")
    axis.set_ticks([*-ticks, 0, *ticks])
    axis.set_ticks([], minor=True)
    axis.set_major_formatter(FuncFormatter(lambda tick, _: _short(tick)))


def _power(value: float) -> str:
    mantissa, exponent = f"{value:.2e}".split("e")
    factor = "" if mantissa == "1.00" else f"{float(mantissa):g}×"
    return f"{factor}10{str(int(exponent)).translate(_SUPERSCRIPTS)}"


def _short(power_of_ten: float) -> str:
    size = abs(power_of_ten)
    text = f"{size:g}" if size == 0 or 0.01 <= size <= 100 else f"1e{round(math.log10(size))}"
    return f"−{text}" if power_of_ten < 0 else text
