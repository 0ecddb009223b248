"""Splitting rows: a fifth for the test, and an eighth of the rest for validation."""

from collections.abc import Sequence

import numpy as np

from polebench.errors import InputError
from polebench.schema.arrays import Dataset, Split
from polebench.schema.plan import TaskInfo
from polebench.scoring.buckets import bucket_of

TEST_SHARE = 0.2
VALIDATION_SHARE = 1 / 8
STRATIFIED = "80/20 at random, stratified by bucket"
ORDERED = "80/20 in order: training rows first, test rows last"
GROUPED = "80/20 by whole groups"


def stratified_split(data: Dataset, edges: Sequence[float], rng: np.random.Generator) -> Split:
    """Split at random within each bucket, or by whole groups where the data has them."""
    if data.group is not None:
        groups = rng.permutation(np.unique(data.group))
        return _cut_between_groups(data.group, groups)
    bucket = bucket_of(data.distance, edges)
    rest, test = hold_out(np.arange(len(data)), bucket, TEST_SHARE, rng)
    return Split(*hold_out(rest, bucket, VALIDATION_SHARE, rng), test)


def ordered_split(data: Dataset) -> Split:
    """Train on the first rows and test on the last. Groups are ordered by their first rows."""
    group = np.arange(len(data)) if data.group is None else data.group
    groups, first_rows = np.unique(group, return_index=True)
    return _cut_between_groups(group, groups[np.argsort(first_rows)])


def leading_split(
    data: Dataset, edges: Sequence[float], count: int, rng: np.random.Generator
) -> Split:
    """Train on the first `count` rows and test on the rest.

    A random share of the first `count` rows is held out for validation.
    """
    train, test = np.split(np.arange(len(data), dtype=np.int64), [count])
    return Split(*hold_out(train, bucket_of(data.distance, edges), VALIDATION_SHARE, rng), test)


def keep_for_test(split: Split, kept: np.ndarray) -> Split:
    """Move the rows that the mask `kept` marks into the test, wherever they were."""
    train, validation = (rows[~kept[rows]] for rows in (split.train, split.validation))
    return Split(train, validation, np.union1d(split.test, np.flatnonzero(kept)).astype(np.int64))


def describe_split(task: TaskInfo, data: Dataset, split: Split, rng: np.random.Generator) -> str:
    """Describe how the rows were actually split.

    A user's task may split them in its own way without changing `split_description`.
    """
    if task.split != STRATIFIED or task.copies_together:
        return task.split
    usual = stratified_split(data, task.edges, rng)
    if task.gap is not None:
        usual = keep_for_test(usual, data.distance <= task.gap)
    if not np.array_equal(split.test, usual.test):
        return "by the task's own rule"
    return STRATIFIED if data.group is None else GROUPED


def hold_out(
    rows: np.ndarray, bucket: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Split `rows` into a kept and a held-out part.

    The fraction `share` of each bucket is held out, to within one row.
    """
    shuffled = rng.permutation(rows).astype(np.int64)
    by_bucket = shuffled[np.argsort(bucket[shuffled], kind="stable")]
    count = max(1, round(share * len(rows)))
    held = np.zeros(len(rows), bool)
    held[((np.arange(count) + rng.random()) * len(rows) / count).astype(int)] = True
    return np.sort(by_bucket[~held]), np.sort(by_bucket[held])


def _cut_between_groups(group: np.ndarray, order: np.ndarray) -> Split:
    if len(order) < 3:
        raise InputError(
            f"a split needs three groups or more, and there are {len(order)}; "
            "choose a finer --group column, or none"
        )
    rank = np.argsort(order)[np.searchsorted(np.sort(order), group)]
    shares = np.cumsum(np.bincount(rank)) / len(group)

    def cut(share: float, least: int, most: int) -> int:
        return int(np.clip(np.abs(shares - share).argmin() + 1, least, most))

    test_start = cut(1 - TEST_SHARE, 2, len(order) - 1)
    validation_start = cut((1 - TEST_SHARE) * (1 - VALIDATION_SHARE), 1, test_start - 1)
    part = (rank >= validation_start).astype(int) + (rank >= test_start)
    return Split(*(np.flatnonzero(part == index).astype(np.int64) for index in range(3)))
