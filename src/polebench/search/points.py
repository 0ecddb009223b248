"""The points of a search (R5)."""

from torch.quasirandom import SobolEngine

from polebench.schema.plan import MethodSpec
from polebench.schema.settings import Settings
from polebench.schema.streams import Stream

_SHARED_DIMENSIONS = 8


def search_points(spec: MethodSpec, seed: int) -> list[Settings]:
    """Return the defaults, and then scrambled Sobol points.

    The sequence does not depend on the method, so that all try the same learning rates.
    """
    points = [{name: setting.first for name, setting in spec.space.items()}]
    if spec.trials > 1:
        dimensions = max(_SHARED_DIMENSIONS, len(spec.space))
        sobol = SobolEngine(dimensions, scramble=True, seed=Stream.SEARCH.integer(seed))
        for shares in sobol.draw(spec.trials - 1).tolist():
            pairs = zip(spec.space.items(), shares, strict=False)
            points.append({name: setting.at(share) for (name, setting), share in pairs})
    return [point | spec.fixed for point in points]
