import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from polebench.scoring import statistics
from polebench.scoring.statistics import compare, fresh_seeds, geometric_mean, holm, sign_flip_p


@pytest.mark.parametrize("seeds", [2, 5, 10, 200])
def test_ratio_interval_and_p_match_scipy(seeds):
    errors, others = np.random.default_rng(seeds).lognormal([[-5], [-4.7]], 0.5, (2, seeds))
    paired = compare(list(errors), list(others))
    reference = stats.ttest_rel(np.log(errors), np.log(others))
    assert paired.ratio == pytest.approx(stats.gmean(errors / others))
    assert paired.interval == pytest.approx(np.exp(reference.confidence_interval(0.95)))
    assert paired.p == pytest.approx(reference.pvalue)
    assert (paired.won, paired.count) == ((errors < others).sum(), seeds)


def test_sign_flip_counts_sums_that_are_equal_but_for_rounding():
    tenths = [1, 2, 3, -3, 0, 1, 2]
    sums = [np.dot(signs, tenths) for signs in itertools.product((1, -1), repeat=len(tenths))]
    assert sign_flip_p([each / 10 for each in tenths]) == np.mean(np.abs(sums) >= sum(tenths))


@pytest.mark.parametrize(("wins", "seeds", "tolerance"), [(10, 13, 1e-12), (60, 100, 0.01)])
def test_sign_flip_of_equal_sizes_is_the_sign_test(wins, seeds, tolerance):
    logs = [-0.3] * wins + [0.3] * (seeds - wins)
    assert sign_flip_p(logs) == pytest.approx(stats.binomtest(wins, seeds).pvalue, abs=tolerance)
    assert sign_flip_p(logs) == sign_flip_p(logs)


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])
    assert holm([0.9, 0.6]) == [1.0, 1.0]
    assert holm([]) == []


def test_null_studies_rarely_claim_a_difference():
    rng, studies = np.random.default_rng(0), 2000
    adjusted = unadjusted = 0
    for _ in range(studies):
        # Seeds differ in difficulty, and seven methods share one comparator.
        comparator, *methods = np.exp(rng.normal(0, 0.5, (8, 10)) + rng.normal(0, 1, 10)).tolist()
        p_values = [compare(errors, comparator).p for errors in methods]
        adjusted += min(holm(p_values)) <= statistics.ALPHA
        unadjusted += min(p_values) <= statistics.ALPHA
    assert 0.02 < adjusted / studies < 0.055
    assert unadjusted / studies > 0.18


@pytest.mark.parametrize(("effect", "comparisons"), [(0.3, 1), (0.5, 7), (1.0, 7)])
def test_fresh_seeds_reach_the_power_by_the_noncentral_t(effect, comparisons):
    logs = stats.zscore(np.arange(6.0), ddof=1) - effect
    seeds = fresh_seeds(list(logs), comparisons)

    def power(count):
        critical = stats.t.ppf(1 - 0.025 / comparisons, count - 1)
        return stats.nct.sf(critical, count - 1, effect * math.sqrt(count))

    assert power(seeds - 2) < 0.8 < power(seeds + 1)


def test_fresh_seeds_are_bounded():
    assert fresh_seeds([1, -1, 1, -1, 0.001], 1) is None
    assert fresh_seeds([0.0] * 5, 1) is None
    assert fresh_seeds([-5, -5.1, -4.9], 1) == statistics.MIN_PAIRS


@pytest.mark.parametrize("errors", [[0.0] * 5, [0.3] * 5])
def test_ties_win_nothing(errors):
    paired = compare(errors, [error * (1 + 1e-15) for error in errors])
    assert (paired.ratio, paired.interval, paired.p, paired.won) == (1, (1, 1), 1, 0)
    assert sign_flip_p(paired.logs) == 1


def test_a_constant_ratio_has_no_spread():
    paired = compare([1.0] * 5, [2.0] * 5)
    assert paired.interval == pytest.approx((0.5, 0.5))
    assert paired.p == pytest.approx(0)
    assert sign_flip_p(paired.logs) == 2 / 32


def test_zero_and_overflowed_errors_give_the_limiting_ratio():
    largest = np.finfo(float).max
    assert 1 / compare([0.0], [1e-9]).ratio == pytest.approx(statistics.RATIO_LIMIT)
    assert compare([largest], [1e-300]).ratio == pytest.approx(statistics.RATIO_LIMIT)
    assert np.isfinite(compare([largest, 0.0], [1.0, 1.0]).interval).all()
    assert geometric_mean([largest] * 7) == pytest.approx(largest)
    assert geometric_mean([0.0, 3.0]) == 0


def test_null_errors_leave_their_seed_out():
    paired = compare([1.0, None, 3.0], [4.0, 1.0, None])
    assert (paired.count, paired.ratio, paired.interval, paired.p) == (1, 0.25, None, 1)
    assert compare([None], [1.0]) is None


EXTREMES = st.sampled_from([0.0, 5e-324, 1.0, np.finfo(float).max, np.inf]).map(np.float64)


@given(st.lists(st.tuples(EXTREMES, EXTREMES), min_size=2, max_size=8))
def test_zeros_ties_and_infinities_compare_the_same_both_ways(pairs):
    errors, others = zip(*pairs, strict=True)
    forward, backward = compare(errors, others), compare(others, errors)
    assert forward.ratio * backward.ratio == pytest.approx(1)
    assert 0 <= forward.p == backward.p <= 1
    assert forward.won == sum(error < other for error, other in pairs)
