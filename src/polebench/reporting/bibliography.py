"""A report's bibliography: the entries of `references.bib` for its methods, tests and data.

Each entry's `keywords` field lists its topics: ids of built-in methods and tasks, and the names of
optimisers, activations and statistical tests.
"""

import re
from collections.abc import Collection
from importlib.resources import files

from polebench.reporting.suites.board import Board
from polebench.reporting.summary import Summary


def bibliography(topics: Collection[str]) -> str:
    """Return, as BibTeX, the entries that have one of the topics."""
    entries = (files(__package__) / "references.bib").read_text("ascii").strip().split("\n\n")
    keywords = (re.findall(r"keywords = \{(.*)\}", entry)[0].split(", ") for entry in entries)
    used = (e for e, own in zip(entries, keywords, strict=True) if {"always", *topics} & set(own))
    return "\n\n".join(used) + "\n"


def study_topics(summary: Summary) -> set[str]:
    plan = summary.plan
    topics = {plan.task.builtin or "", *(spec.method for spec in plan.rows if not spec.custom)}
    if summary.learned:
        topics |= {plan.training.optimizer, plan.training.activation}
    if any(each.outcome for verdicts in summary.claims.against.values() for each in verdicts):
        topics |= {"t-test", "holm", "jackknife" if summary.scores.shares_rows else "sign-flip"}
    return topics


def suite_topics(board: Board) -> set[str]:
    topics = {*board.sheet.methods, *(() if board.obstacle else ("t-test", "holm"))}
    for summary in board.summaries.values():  # A suite's report has none of its parts' tests.
        topics |= study_topics(summary) - {"t-test", "holm", "jackknife", "sign-flip"}
    return topics
