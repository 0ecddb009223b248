"""Risk against coverage: what a method gains by refusing the answers it is least sure of."""

import numpy as np
from matplotlib.ticker import PercentFormatter

from polebench.reporting.figures.drawing import Picture, finish, legend, log_axis, panels
from polebench.reporting.figures.palette import looks
from polebench.reporting.figures.samples import Sample, Samples, mean_error
from polebench.reporting.summary import Summary
from polebench.reporting.text import counted
from polebench.schema.plan import FALLBACK
from polebench.scoring.metrics import claim_values, describe_metric

_SHARES = np.linspace(0.05, 1, 96)
"""The shares of its answers that a method keeps, surest first."""


def draw_risk(summary: Summary, samples: Samples) -> Picture | None:
    metric, look = summary.plan.training.claim_metric, looks(summary.plan.rows)
    curves = {
        spec.label: np.array(own)
        for spec in summary.searched
        if (own := [trade(each, metric) for each in samples.get(spec.label, []) if _answers(each)])
    }
    if not curves:
        return None
    poles = any((~sample.errors.finite).any() for sample in samples[FALLBACK])
    figure, all_axes = panels(2.9, 1 + poles)
    calibrated = [
        label for label in curves if any(each.threshold is not None for each in samples[label])
    ]
    for label, by_seed in curves.items():
        (coverage, _, false_finite), risk = by_seed.mean(axis=0), mean_error(by_seed[:, 1])
        for axes, values in zip(all_axes, (risk, false_finite), strict=False):
            axes.plot(coverage, values, **look[label], markevery=[-1], markersize=5)
            if label in calibrated:
                ring = {"markerfacecolor": "none", "markersize": 11, "color": look[label]["color"]}
                axes.plot(coverage[-1], values[-1], "o", **ring)
    log_axis(all_axes[0], "y")
    all_axes[0].set_ylabel(f"{describe_metric(metric).title} of the answered rows")
    for axes in all_axes:
        axes.set(xlabel="coverage: finite truths answered", xlim=(0, 1.03))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    caption = (
        f"From {counted(len(samples[FALLBACK]), 'seed')}; errors are geometric means. A marker "
        "is the method as it runs; its curve refuses ever more answers, the least confident first. "
        "A method without a confidence has only the marker."
    )
    if poles:
        all_axes[1].set(ylabel="false finite rate: ⊥ truths answered", ylim=(-0.04, 1.04))
        all_axes[1].yaxis.set_major_formatter(PercentFormatter(1))
        caption += " Right: the share of ⊥ truths that still get an answer."
    if calibrated:
        caption += " A ring marks a threshold calibrated on validation rows."
    legend(figure, summary.plan.rows, curves)
    return finish(figure, "risk", "Risk against coverage", caption)


def trade(sample: Sample, metric: str) -> np.ndarray:
    """Return coverage, risk and false-finite rate at a series of confidence thresholds.

    The thresholds decrease, and the last one keeps every answer that the method actually gave.
    """
    errors = sample.errors
    given = np.zeros(len(errors.finite)) if sample.confidence is None else sample.confidence
    # Sorting doubt upwards puts the surest first. Equal confidences go or stay together.
    doubt = -np.nan_to_num(given.astype(np.float64))
    kept = errors.finite & errors.answered
    order = np.argsort(doubt[kept], kind="stable")
    sorted_doubt = doubt[kept][order]
    limits = sorted_doubt[np.ceil(_SHARES * len(order)).astype(int) - 1]
    limits[-1] = np.inf
    counts = np.searchsorted(sorted_doubt, limits, side="right")
    risk = np.cumsum(claim_values(metric, errors)[kept][order])[counts - 1] / counts
    false_answers = np.sort(doubt[~errors.finite & errors.answered])
    false_finite = np.searchsorted(false_answers, limits, side="right")
    poles = max(int((~errors.finite).sum()), 1)
    return np.array([counts / errors.finite.sum(), risk, false_finite / poles])


def _answers(sample: Sample) -> bool:
    return bool((sample.errors.finite & sample.errors.answered).any())
