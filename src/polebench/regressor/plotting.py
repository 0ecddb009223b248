"""The picture of a fit along one input."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

_POLE_COLOUR = "#CC3311"
_PARTS = ("real part", "imaginary part")


@dataclass(frozen=True)
class Slice:
    """One target along one input. Complex values are drawn as their two parts."""

    points: np.ndarray
    answers: np.ndarray
    low: np.ndarray
    high: np.ndarray
    poles: np.ndarray
    """The table that `PoleRegressor.poles` returns."""

    def draw(self, ax: Axes, x: np.ndarray, y: np.ndarray, opacity: np.ndarray, band: str) -> None:
        """Draw the fit and its interval, named `band`, over the rows `x` and `y`."""
        is_complex = np.iscomplexobj(y)
        greys = np.column_stack([np.full((len(x), 3), 0.25), opacity])
        divergences = self.poles["location"][self.poles["width"] == 0]
        # The curve must not be joined across a divergence.
        is_cut = np.isin(np.arange(len(self.points)), np.searchsorted(self.points, divergences))
        for index, part in enumerate([np.real, np.imag] if is_complex else [np.real]):
            colour, is_first = f"C{index}", index == 0
            answers, low, high = (
                np.where(is_cut, np.nan, part(each)) for each in (self.answers, self.low, self.high)
            )
            name = "data" if is_first else None
            ax.scatter(x, part(y), 9, greys, linewidths=0, label=name)
            ax.plot(self.points, answers, colour, label=_PARTS[index] if is_complex else "fit")
            name = band if is_first else None
            ax.fill_between(self.points, low, high, color=colour, alpha=0.25, lw=0, label=name)
        for location, width, _ in self.poles:
            name = f"{'resonance' if width else 'pole'} at {location:.5g}"
            ax.axvline(location, color=_POLE_COLOUR, ls=":" if width else "--", lw=1, label=name)
        values = np.r_[y.real, y.imag] if is_complex else y
        # The few rows nearest to a divergence would flatten all the others.
        share = 0.03 if len(divergences) else 0.0
        bottom, top = np.quantile(values, [share, 1 - share])
        if margin := 0.15 * (top - bottom):
            ax.set_ylim(bottom - margin, top + margin)
        ax.legend(frameon=False, fontsize="small")


def nearness(inputs: np.ndarray, row: np.ndarray) -> np.ndarray:
    """Return an opacity for each of the rows, which is high for the tenth nearest to `row`."""
    spans = np.ptp(inputs, axis=0)
    distance = np.linalg.norm((inputs - row) / np.where(spans > 0, spans, 1), axis=1)
    return 0.1 + 0.7 * np.exp(-np.square(distance / (np.quantile(distance, 0.1) or 1e-9)))
