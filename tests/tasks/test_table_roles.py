"""Which columns and rows a table's study uses, and what it says about poles."""

import numpy as np
import pandas as pd
import pytest
from support import REPOSITORY

from polebench.errors import InputError
from polebench.readers.table import read_table
from polebench.schema.study import TaskOptions
from polebench.tasks.files.table import TableTask
from polebench.tasks.files.table_inputs import InputCoding

TABLES = REPOSITORY / "tests" / "data" / "tables"
X = np.linspace(0.1, 3.0, 200)
TANGENT = {"x": X, "d": np.cos(X), "y": np.tan(X)}


def load(source, **options):
    task = TableTask(source, TaskOptions(**{"target": "y", **options}))
    return task, task.sample(0, np.random.default_rng(0))


def says(task, words):
    return any(words in note for note in task.notes)


def test_row_numbers_are_an_input_only_on_request():
    task, _ = load(TABLES / "unnamed0.csv")
    assert task.details()["inputs"] == ["x"]
    assert says(task, "'Unnamed: 0' numbers the rows")
    assert load(TABLES / "unnamed0.csv", inputs="Unnamed: 0")[1].inputs[-1] == 29
    assert load({"index": 1 + X, "x": X, "y": X})[0].details()["inputs"] == ["index", "x"]


def test_categories_are_coded_as_pandas_codes_them():
    frame = pd.read_csv(TABLES / "category.csv")
    task, data = load(TABLES / "category.csv")
    expected = pd.get_dummies(frame["drug"]).join(frame["x"]).to_numpy(float)
    np.testing.assert_array_equal(data.inputs, expected)
    assert task.details()["inputs"] == ["drug=A", "drug=B", "drug=C", "x"]
    np.testing.assert_array_equal(load(frame.astype({"drug": "category"}))[1].inputs, expected)


def test_new_rows_are_coded_from_the_record_and_an_unseen_category_is_named():
    details = load(TABLES / "category.csv")[0].details()
    coding = InputCoding.from_record(details["inputs"], details)
    assert coding.encode(read_table({"X": [5], "drug": [" c"]}), "").tolist() == [[0, 0, 1, 5]]
    with pytest.raises(InputError, match=r"row 2, column 'drug': 'D' .* Choose from: A, B, C"):
        coding.encode(read_table({"x": [5, 6], "drug": ["A", "D"]}), "")


def test_true_and_false_are_one_input_however_they_are_stored():
    for flags in (X > 1, np.where(X > 1, "TRUE", "false")):
        task, data = load({"on": flags, "y": X})
        assert data.inputs[:, 0].tolist() == (X > 1).tolist()
        assert "categories" not in task.details()


@pytest.mark.parametrize(
    "cells",
    [["5 mm", "6 mm"] * 100, ["2020-01-01"] * 200, [f"s{i}" for i in range(200)], ["a", "1"] * 100],
)
def test_other_text_is_not_taken_for_categories(cells):
    with pytest.raises(InputError, match=r"row 1, column 'c'.* --inputs"):
        load({"c": cells, "x": X, "y": X})


def test_a_missing_input_is_refused_or_dropped_with_a_note():
    with pytest.raises(InputError, match=r"row 9, column 'x'.* --drop-missing"):
        load(TABLES / "missing-input.csv")
    task, data = load(TABLES / "missing-input.csv", drop_missing=True)
    expected = pd.read_csv(TABLES / "missing-input.csv").dropna()
    np.testing.assert_array_equal(np.hstack([data.inputs, data.targets]), expected)
    assert says(task, "missing value: row 9.")


def test_only_needed_values_count_as_missing():
    frame = pd.DataFrame({"c": ["none", "a"] * 100, "x": X, "y": X, "unused": np.nan})
    frame.loc[0, "c"], frame.loc[1, "x"], frame.loc[2, "y"] = None, np.nan, np.nan
    assert len(load(frame, inputs="c,x", drop_missing=True)[1]) == 197
    _, data = load(frame, inputs="c,x", drop_missing=True, bottom="nan")
    assert (len(data), data.bottom.sum()) == (198, 1)
    with pytest.raises(InputError, match="every row lacks a value"):
        load(frame, drop_missing=True)


def test_a_constant_target_gets_no_verdict():
    task, _ = load({"x": X, "y": np.full(200, 0.1)})
    assert "never changes" in task.details()["no_verdict"]
    assert task.details()["no_verdict"] in task.notes
    assert "no_verdict" not in load(TANGENT)[0].details()


def test_poles_override_what_the_rows_suggest():
    assert not load(TANGENT)[0].true_poles
    assert load(TANGENT, poles="true")[0].true_poles
    assert load(TANGENT, poles=True)[0].true_poles
    censored = TANGENT | {"y": np.where(X > 2.9, np.inf, X)}
    assert load(censored, bottom="inf")[0].true_poles
    assert not load(censored, bottom="inf", poles="finite")[0].true_poles


def test_poles_are_suggested_until_the_user_decides():
    assert says(load(TANGENT)[0], "--poles true")
    assert says(load(TANGENT | {"y": X}, distance="d")[0], "The distance changes sign")
    assert not says(load(TANGENT | {"y": np.exp(X)})[0], "--poles")
    for poles in ("true", "finite"):
        assert not says(load(TANGENT, distance="d", poles=poles)[0], "--poles")


def test_rows_that_rule_the_error_are_counted():
    y = np.r_[np.zeros(198), 10.0, -10.0]
    task, _ = load({"x": X, "y": y}, poles="finite")
    assert says(task, "100% of the squared error about the mean comes from 2 of 200 rows")
    assert says(task, "relative_error")


def test_the_flags_reach_the_study(cli):
    flags = ["--names", "x,y", "--skip-rows", 2, "--skip-footer", 3, "--drop-missing"]
    assert '"rows": 25' in cli("inspect", TABLES / "missing-input.csv", "--json", *flags)[1]
    flags += ["--target", "y", "--poles", "true", "--methods", "mlp", "--steps", 2, "--trials", 1]
    status, out, _ = cli("run", TABLES / "missing-input.csv", *flags)
    assert status == 0
    assert "With 25 rows" in out
    assert "relative" in out
