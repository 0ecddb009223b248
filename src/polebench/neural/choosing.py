"""Choosing the fastest engine that trains a cohort correctly. The choice never uses timings."""

from collections.abc import Callable, Sequence

from polebench.errors import InputError, describe
from polebench.methods.batch import Batch
from polebench.neural.cohort import Cohort
from polebench.neural.engines import Engine, LoopEngine, StackedEngine
from polebench.neural.fused.engine import FusedEngine
from polebench.neural.fused.graph import UntraceableError
from polebench.neural.statefulness import why_stateful

_TOLERANCE = 1e-3


def engine_for(
    build: Callable[[], Cohort], probes: Sequence[Batch], asked: str, label: str, steps: int
) -> tuple[Engine | None, list[str]]:
    """Return an engine for a fresh cohort, and notices on why faster engines were ruled out.

    The engine is None if the trials must train one at a time, each in its own `LoopEngine`.

    Args:
        build: makes the cohort. Each check gets a fresh cohort, since a check may change the
            networks.
        probes: the batches to check on, from `TrainingRows.probes`.
        asked: "fused"; "torch" if nothing is to be compiled; or "loop", which needs no checks.
        label: what the notices call the method.
        steps: how long each trial will train.
    """
    if asked == LoopEngine.name:
        return None, []
    notices, stateful = [], why_stateful(build(), probes, steps)
    if asked == FusedEngine.name and not stateful:
        try:
            return FusedEngine(build(), probes), []
        except UntraceableError as error:
            notices.append(f"{label} trains without the faster fused engine, because {error}.")
    if obstacle := stateful or _stacking_obstacle(build(), probes[0]):
        notices.append(f"{label} trains one trial at a time, because {obstacle}.")
        return None, notices
    return StackedEngine(build()), notices


def _stacking_obstacle(cohort: Cohort, probe: Batch) -> str | None:
    """Return why the networks cannot be run all at once under `vmap`, or None if they can."""
    if obstacle := cohort.stacking_obstacle():
        return obstacle
    try:
        engine = StackedEngine(cohort)
        engine.gradient(probe)
        if cohort.weights.is_meta:
            return None
        if not _agrees(engine, probe):
            return "running its trials together gives other gradients than running each alone"
    except InputError:
        raise
    except Exception as error:  # The loop engine either works, or raises it again in training.
        return f"vmap cannot stack it ({describe(error):.100})"
    return None


def _agrees(engine: StackedEngine, probe: Batch) -> bool:
    """Return whether the stacked gradients equal those of each network run alone.

    They can differ because the stacked engine runs the first network's code for all networks.
    """
    cohort = engine.cohort
    cohort.update_modules()
    for network in cohort.networks:
        network.eval()  # Else dropout would differ.
    for index, stacked in enumerate(engine.gradient(probe)[1]):
        alone = cohort.loss_and_gradient(index, probe)[1]
        if (stacked - alone).norm() > _TOLERANCE * alone.norm():
            return False
    return True
