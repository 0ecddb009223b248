"""Drawing every figure for which a run has the data."""

import numpy as np

from polebench.reporting.figures.cost import draw_cost
from polebench.reporting.figures.curves import draw_curves
from polebench.reporting.figures.drawing import Picture, house_style
from polebench.reporting.figures.errors import draw_errors
from polebench.reporting.figures.fit import draw_fits
from polebench.reporting.figures.ratios import draw_ratios
from polebench.reporting.figures.risk import draw_risk
from polebench.reporting.figures.rollouts import draw_rollouts
from polebench.reporting.figures.samples import read_samples
from polebench.reporting.figures.tradeoff import draw_tradeoff
from polebench.reporting.fits import Fits
from polebench.reporting.summary import Summary


def draw_all(summary: Summary, fits: Fits | None) -> dict[str, Picture]:
    samples = read_samples(summary)
    # A sum of huge errors may overflow; log axes then show it at their limit.
    with house_style(), np.errstate(over="ignore"):
        pictures = [
            draw_rollouts(summary),  # First, as it may refuse the files that it reads.
            draw_tradeoff(summary),
            draw_ratios(summary),
            draw_errors(summary, samples),
            draw_risk(summary, samples),
            *draw_fits(fits),
            draw_cost(summary),
            draw_curves(summary),
        ]
    return {picture.key: picture for picture in pictures if picture}
