"""The rule by which a search is won (R5)."""

from collections.abc import Sequence

from polebench.schema.plan import MethodSpec
from polebench.schema.record import Trial


def choose_winner(trials: Sequence[Trial]) -> int | None:
    """The first trial with the lowest validation score, or None if all diverged."""
    scored = [(trial.score, index) for index, trial in enumerate(trials) if trial.score is not None]
    return min(scored)[1] if scored else None


def at_edge(spec: MethodSpec, trials: Sequence[Trial], winner: int | None) -> list[str]:
    """Return the winner's settings that lie at the edge of their range."""
    if winner is None:
        return []
    won = trials[winner].settings
    return [name for name, setting in spec.space.items() if setting.is_at_edge(won[name])]
