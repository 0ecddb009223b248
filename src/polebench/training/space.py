"""The points of a search (R5)."""

import math

from torch.quasirandom import SobolEngine

from polebench.methods.base import Settings
from polebench.schema.plan import Range, Row
from polebench.schema.streams import Stream

EDGE = 0.1
"""A winner this near an end of its range, as a share on the log scale, is at the edge."""
_SHARED_DIMENSIONS = 8


def search_points(row: Row, seed: int) -> list[Settings]:
    """The defaults, then scrambled Sobol points.

    The sequence does not depend on the method, so that all try the same learning rates.
    """
    dimensions = max(_SHARED_DIMENSIONS, len(row.space))
    sobol = SobolEngine(dimensions, scramble=True, seed=Stream.SEARCH.integer(seed))
    points = [{name: bounds.default for name, bounds in row.space.items()}]
    for shares in sobol.draw(row.trials).tolist()[: row.trials - 1]:
        pairs = zip(row.space.items(), shares, strict=False)
        points.append({name: _between(bounds, share) for (name, bounds), share in pairs})
    return [point | row.fixed for point in points]


def at_edge(row: Row, settings: Settings) -> list[str]:
    return [
        name
        for name, bounds in row.space.items()
        if not _between(bounds, EDGE) < settings[name] < _between(bounds, 1 - EDGE)
    ]


def _between(bounds: Range, share: float) -> float:
    # Rounded, so that the last bit of a machine's exp cannot change a setting.
    return float(f"{bounds.low * math.exp(share * math.log(bounds.high / bounds.low)):.4g}")
