"""Choosing the fastest engine that is right for a cohort. The choice never depends on timing."""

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
) -> tuple[Engine, list[str]]:
    """Return an engine on a new cohort, and what the user should know about it.

    A failed attempt may have changed the networks' state, so each gets a cohort of its own.
    """
    notices, stateful = [], why_stateful(build(), probes, steps)
    if asked == FusedEngine.name:
        try:
            if stateful:
                raise UntraceableError(stateful)
            return FusedEngine(build(), probes), []
        except UntraceableError as error:
            notices.append(f"{label} trains without the faster fused engine, because {error}.")
    if obstacle := stateful or _stacking_obstacle(build(), probes[0]):
        notices.append(f"{label} trains one trial at a time, because {obstacle}.")
        return LoopEngine(build()), notices
    return StackedEngine(build()), notices


def _stacking_obstacle(cohort: Cohort, probe: Batch) -> str | None:
    if obstacle := cohort.stacking_obstacle():
        return obstacle
    try:
        engine = StackedEngine(cohort)
        engine.gradient(probe)
        if cohort.weights.is_meta:
            return None
        if not _agrees(engine, probe):
            return "a stack of its trials does not give their gradients"
    except InputError:
        raise
    except Exception as error:  # Whatever it is, the loop either copes or meets it again.
        return f"vmap cannot stack it ({describe(error):.100})"
    return None


def _agrees(engine: StackedEngine, probe: Batch) -> bool:
    """Compare the stack, which runs the first network's code, with each network by itself."""
    cohort = engine.cohort
    cohort.update_modules()
    for network in cohort.networks:
        network.eval()  # Else dropout would differ.
    for index, stacked in enumerate(engine.gradient(probe)[1]):
        alone = cohort.loss_and_gradient(index, probe)[1]
        if (stacked - alone).norm() > _TOLERANCE * alone.norm():
            return False
    return True
