"""Learning curves of the winning trials."""

from statistics import median_high

from polebench import limits
from polebench.errors import printable
from polebench.reporting.figures.drawing import Picture, finish, legend, log_axis, loggable, panels
from polebench.reporting.figures.palette import looks
from polebench.reporting.summary import Summary
from polebench.scoring.scores import winning_trial


def draw_curves(summary: Summary) -> Picture | None:
    curves = {
        spec.label: curve for spec in summary.learned if (curve := _curve(summary, spec.label))
    }
    if not curves:
        return None
    figure, [axes] = panels(2.9)
    look = looks(summary.plan.rows)
    for label, curve in curves.items():
        errors, every = loggable(list(curve.values())), max(len(curve) // 10, 1)
        axes.plot(list(curve), errors, **look[label], markevery=every)
    log_axis(axes, "y")
    axes.set(xlabel="optimizer steps", ylabel=f"validation {printable(summary.row_error)}")
    axes.set_xlim(left=0)
    legend(figure, summary.plan.rows, curves)
    caption = "The winning trial on a fixed sample of validation rows; the median over seeds."
    return finish(figure, "curves", "Learning curves", caption)


def _curve(summary: Summary, label: str) -> dict[int, float]:
    """The median validation score, by step."""
    scores: dict[int, list[float]] = {}
    for cell in summary.scores.cells(label).values():
        if cell.search and (winner := winning_trial(cell)):
            for step, score in zip(cell.search.curve_steps, winner.validation_curve, strict=False):
                if score is not None and 0 <= step <= limits.STEPS:
                    scores.setdefault(step, []).append(score)
    return {step: median_high(values) for step, values in sorted(scores.items())}
