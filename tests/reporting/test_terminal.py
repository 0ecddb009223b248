import io
import subprocess
import sys

import pytest
from rich.cells import cell_len
from rich.console import Console
from synthetic import HOSTILE, make_results

from polebench.reporting.terminal import print_summary
from polebench.reporting.text import number, percent

SPREAD = [1.1, 0.9, 1.05, 0.95, 1.2]
LEVELS = {"dls": 1e-30, "rational-eps": 4e-3, "smooth": 2e-3, "eps-ensemble": 1e-3}
STUDY = {label: [level] * 5 for label, level in LEVELS.items()}
STUDY["scm-full"] = [2e-4 * each for each in SPREAD]
STUDY["scm-basic"] = [9.5e-4 * each for each in SPREAD]


def printed(results, **console):
    file = io.StringIO()
    print_summary(results, Console(file=file, color_system=None, **console))
    return file.getvalue()


def words(results):
    return " ".join(printed(results).split())


def test_it_ends_with_verdicts_against_the_three_comparators():
    tables, verdicts = words(make_results(STUDY)).split("Verdicts, by MSE on all rows")
    assert "mse_valid_only" in tables
    assert "Every success_rate is 100%" in tables
    assert "scm-full is better than EpsEnsemble: ratio 0.207 [0.179, 0.239], won 5 of 5" in verdicts
    assert "scm-full is better than Rational+ε: ratio 0.0517" in verdicts
    assert "scm-full is better than Smooth: ratio 0.103" in verdicts
    assert "won 3 of 5 seeds, in the matched division; a new study would need about" in verdicts
    assert "dls" not in verdicts
    assert "scm-full is in place 1 of 5 by MSE on all rows, with 0.207 times the error" in verdicts


def test_it_places_the_users_method_first_and_names_the_leader_of_each_division():
    errors = {"eps-ensemble": [0.1], "mine": [0.2], "forest": [0.05]}
    kinds = {"mine": {"custom": True}, "forest": {"kind": "estimator"}}
    places = words(make_results(errors, rows=kinds)).partition("5 or more. ")[2].split(". ")
    assert [each.replace(" by MSE on all rows", "") for each in places[:3]] == [
        "mine is in place 3 of 3, with 2.00 times the error of EpsEnsemble",
        "forest is in place 1 of 3, with 0.500 times the error of EpsEnsemble",
        "EpsEnsemble is in place 2 of 3, and first in the matched division, with 0.100 times the "
        "error of the fallback",
    ]


@pytest.mark.parametrize(
    ("errors", "reason"),
    [
        ({"eps-ensemble": [0.1], "mlp": [0.2]}, "a verdict needs 5 seeds and this study has 1"),
        ({"scm-full": SPREAD}, "No verdict against EpsEnsemble, Rational+ε and Smooth: not among"),
        (
            {"eps-ensemble": SPREAD},
            "a comparison needs a baseline and another network or estimator",
        ),
        (STUDY | {"mlp": [*SPREAD[1:], "crashed"]}, "the study is unfinished"),
    ],
)
def test_it_says_why_there_is_no_verdict(errors, reason):
    assert reason in words(make_results(errors))


def test_one_refusal_brings_the_success_rates_back():
    text = words(make_results({"mlp": [0.1]}, metrics={"mlp": {"success_rate": 0.99999}}))
    assert (">99.9%" in text, "Every success_rate" in text) == (True, False)


def test_a_run_without_any_record_still_prints():
    results = make_results(STUDY)
    results.records.clear()
    assert "no result for 30 of 30 cells" in words(results)


@pytest.mark.parametrize("width", [60, 80, 100, 200])
def test_it_fits_and_cuts_nothing(width):
    long = "長い名前" * 3 + "x" * 30
    own = {f"a_metric_of_the_tasks_own_{index}": -1.234e-100 for index in range(12)}
    results = make_results(
        STUDY | {long: [1.234e300] * 5},
        metrics={long: own},
        families=["clear", "grazing", "crossing"],
        task={"notes": ["A long note. " * 30]},
    )
    text = printed(results, width=width, force_terminal=True)
    assert max(map(cell_len, text.splitlines())) <= min(width, 100)
    assert "…" not in text
    assert long in text
    assert text.count("-1.23e-100") == len(own)
    assert text.count("1.23e300") == 4 + 1 + 1  # Slices, the claim, the crossing paths.


def test_labels_are_not_markup_and_notes_cannot_steer_the_terminal():
    label = f"[red]{HOSTILE}[/] :smile:"
    text = printed(make_results({label: [0.1]}, task={"notes": ["\x1b[2Jgone"]}))
    assert label in text
    assert "\x1b" not in text


def test_a_task_with_two_buckets_and_no_rollouts():
    text = printed(make_results({"mlp": [0.1]}, task={"edges": [0.5]}))
    assert "B1" in text
    assert not any(absent in text for absent in ("B2", "Rollouts", "Analytic"))


def test_it_loads_neither_matplotlib_nor_torch():
    code = "import sys, polebench.reporting.terminal; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert {"rich", "matplotlib", "torch", "scipy"} & set(loaded.split()) == {"rich"}


def test_rounding_hides_no_invalid_answer():
    shares = [None, 0, 1e-6, 0.5, 0.99999, 1]
    assert [*map(percent, shares)] == ["–", "0%", "<0.1%", "50.0%", ">99.9%", "100%"]
    values = [None, 0, 9.996e-4, 5e-4, 0.9996, 12.34, 1e5]
    assert [*map(number, values)] == ["–", "0", "0.00100", "5.00e-4", "1.00", "12.3", "1.00e5"]
