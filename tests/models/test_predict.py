"""`predict`, held to the predictions that training stored and to closed forms."""

import io

import numpy as np
import pandas as pd
import pytest
import skrf
from support import REPOSITORY, TINY, run_in_process, write_net

import polebench
from polebench.console import make_console
from polebench.errors import InputError
from polebench.reporting.terminal import print_summary

DATA = REPOSITORY / "tests" / "data"
LINE = """
import numpy as np

class Line:
    def fit(self, X, y):
        self.slope = np.polyfit(X[:, 0], y, 1)

    def predict(self, X):
        return np.polyval(self.slope, X[:, 0])
"""


def frame(text):
    return pd.read_csv(io.StringIO(text))


@pytest.fixture(scope="module")
def drugs(tmp_path_factory):
    out = tmp_path_factory.mktemp("drugs") / "run"
    with pytest.MonkeyPatch.context() as patch:
        run_in_process(patch)
        table = DATA / "tables" / "category.csv"
        polebench.run(table, target="y", out=out, methods="mlp,scm-full", **TINY)
    return out


def test_stored_rows_give_the_recorded_score_of_the_best_on_validation(finished_run, cli):
    status, printed, notes = cli("predict", finished_run)
    results, rows = polebench.load(finished_run), frame(printed)
    searches = {label: c.search for label, c in results.records[0].cells.items() if c.search}
    best = min(searches, key=lambda label: searches[label].trials[searches[label].winner].score)
    assert (status, notes.split()[0]) == (0, best)
    errors = rows[["dq1", "dq2"]].to_numpy() - rows[["dq1_true", "dq2_true"]].to_numpy()
    assert np.nanmean(errors**2) == pytest.approx(results.value(0, best, "mse_valid_only"))


@pytest.mark.parametrize("run", ["finished_run", "drugs", DATA / "format-1"])
def test_the_test_rows_as_new_rows_get_their_stored_answers(run, request, cli):
    run = request.getfixturevalue(run) if isinstance(run, str) else run
    assert cli("predict", run, "--method", "scm-full", "--out", "stored.csv")[:2] == (0, "")
    stored = pd.read_csv("stored.csv")
    stored[stored.columns[::-1]].to_excel("new.xlsx", index=False)
    new = frame(cli("predict", run, "new.xlsx", "--method", "scm-full")[1])
    assert len(new.columns) > 5
    pd.testing.assert_frame_equal(new, stored[new.columns], rtol=1e-4)


def test_an_analytic_reference_answers_as_its_formula(finished_run):
    q1, q2, dx = 0.3, 1.2, np.array([0.05, -0.02])
    sines, cosines = np.sin([q1, q1 + q2]), np.cos([q1, q1 + q2])
    jacobian = np.array([[-sines.sum(), -sines[1]], [cosines.sum(), cosines[1]]])
    step = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + 1e-4 * np.eye(2), dx)
    answers = polebench.predict(finished_run, np.array([[q1, q2, *dx]]), "dls")
    assert [*answers["dq1"], *answers["dq2"]] == pytest.approx(step)


def test_no_row_to_predict_is_dropped(finished_run, tmp_path):
    rows = "".join(f"{v},{v},{v},{v}\n" for v in (1, 2, 3, 4, 10))
    header = ",".join(list(polebench.predict(finished_run, method="dls"))[:4])
    file = tmp_path / "new.csv"
    file.write_text(f"{header}\n{rows}")
    assert polebench.predict(finished_run, file, "dls")["q1"].tolist() == [1, 2, 3, 4, 10]
    file.write_text(file.read_text() + "Total,1,1,1\n")
    with pytest.raises(InputError, match=r"row 7.*'Total'.*--skip-footer 1"):
        polebench.predict(finished_run, file, "dls")
    assert len(polebench.predict(finished_run, file, "dls", skip_footer=1)["q1"]) == 5


def test_an_estimator_extrapolates_and_is_flagged(tmp_path, cli):
    (tmp_path / "line.py").write_text(LINE)
    pd.DataFrame({"gap": np.arange(30), "=y": 3 * np.arange(30) - 1}).to_csv("a.csv", index=False)
    polebench.run("a.csv", target="=y", out="run", methods="line.py:Line", **TINY)
    (tmp_path / "new.txt").write_text("Title\n15.5\n100\n")
    flags = ["--skip-rows", 1, "--names", "gap"]
    assert "--method file.py:Name" in cli("predict", "run", "new.txt", *flags)[2]
    _, printed, notes = cli("predict", "run", "new.txt", *flags, "--method", "line.py:Line")
    rows = frame(printed)
    assert list(rows.columns) == ["gap_", "'=y", "valid", "gap", "outside_range"]
    np.testing.assert_allclose(rows, [[15.5, 45.5, 1, 0, 0], [100, 299, 1, 0, 1]])
    assert "1 of 2 rows" in notes


def test_side_information_comes_from_the_distance_column(tmp_path, cli):
    method = write_net(tmp_path, "return self.layers(x) + distance[:, None]")
    code = (tmp_path / "net.py").read_text().replace("self, x)", "self, x, distance)")
    (tmp_path / "net.py").write_text(f"{code}\n    inference_side = ('distance',)\n")
    x = np.linspace(-1, 1, 40)
    pd.DataFrame({"x": x, "d": x - 0.01, "y": x * x}).to_csv("a.csv", index=False)
    polebench.run("a.csv", target="y", distance="d", out="run", methods=method, **TINY)
    stored = polebench.predict("run")
    new = polebench.predict("run", {"x": stored["x"], "d": stored["x"] - 0.01}, method)
    np.testing.assert_allclose(new["y"], stored["y"], rtol=1e-5)
    with pytest.raises(InputError, match="no column 'd'"):
        polebench.predict("run", {"x": [0.5]}, method)


def test_a_touchstone_file_gives_its_frequencies(cli):
    sweep = DATA / "touchstone" / "cavity.s1p"
    polebench.run(sweep, out="run", methods="mlp", **TINY)
    rows = frame(cli("predict", "run", sweep)[1])
    assert list(rows.columns[:3]) == ["frequency (GHz)", "S11.real", "S11.imag"]
    np.testing.assert_allclose(rows.iloc[:, 0] * 1e9, np.loadtxt(sweep, comments="#")[:, 0], 1e-14)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("x,drug\n1,A\n2,D\n", [], "row 3, column 'drug': 'D' is a category"),
        ("x,drug\n1,A\n,B\n3,A\n", [], "--drop-missing"),
        ("x\n1\n", [], "which needs drug, x"),
        ("x,drug\n1,A\n", ["--method", "scm"], "Choose from: mlp, scm-full"),
        ("x,drug\n1,A\n", ["--out", "new.csv"], "would be lost"),
        ("x,drug\n1,A\n", ["--out", "."], "is a folder"),
    ],
)
def test_bad_input_is_one_line(drugs, cli, tmp_path, text, flags, message):
    (tmp_path / "new.csv").write_text(text)
    status, printed, errors = cli("predict", drugs, "new.csv", *flags)
    assert (status, printed, errors.count("\n")) == (2, "", 1)
    assert message in errors


def test_incomplete_rows_are_dropped_on_request(drugs):
    rows = pd.DataFrame({"x": [1, None, 3], "drug": ["a", "B", "C"], "other": np.nan})
    assert polebench.predict(drugs, rows, drop_missing=True)["drug"].tolist() == ["A", "C"]


def test_the_default_model_is_one_and_takes_arrays_and_frames(finished_run, cli, capsys):
    frame = pd.DataFrame(polebench.predict(finished_run)).iloc[:4, :4].set_axis([*"dcba"])
    name = polebench.load(finished_run).plan.spec(capsys.readouterr().err.split()[0]).name
    print_summary(polebench.load(finished_run), make_console())
    assert capsys.readouterr().out.endswith(f"FILE   # with {name}\n")
    value = polebench.load_model(finished_run)(frame.to_numpy()).value
    frame.iloc[1, 0] = np.nan
    answers = polebench.predict(finished_run, frame, as_frame=True, drop_missing=True)
    assert (type(value), list(answers.index)) == (np.ndarray, [*"dba"])
    assert answers.iloc[:, 4:6].to_numpy() == pytest.approx(value[[0, 2, 3]], rel=1e-4)


def test_a_network_of_scikit_rf_is_the_same_task_as_its_file(cli):
    file = REPOSITORY / "examples" / "filter.s2p"
    network, how = skrf.Network(file), {"methods": "aaa", "trials": 1, "quiet": True}
    given, read = polebench.run(network, out="a", **how), polebench.run(file, out="b", **how)
    assert given.value(0, "aaa", "mse_filled") == pytest.approx(read.value(0, "aaa", "mse_filled"))
    assert polebench.verify("a").ok
    assert len(polebench.predict("a", network)["valid"]) == len(network)


def test_inputs_that_span_decades_can_be_seen_on_a_log_scale(cli, capsys):
    x = np.geomspace(1e-3, 1e3, 100)
    table, how = {"x": x, "y": np.log(x)}, {"target": "y", "methods": "interpolate", "trials": 1}
    plain = polebench.run(table, out="plain", **how)
    assert "x spans decades, so --log-inputs may help" in capsys.readouterr().err
    log = polebench.run(table, out="log", ground={"log_inputs": True}, **how)
    assert "All methods see x on a logarithmic scale" in capsys.readouterr().out
    assert plain.value(0, "interpolate", "mse_filled") > 1e-6
    answers = polebench.predict("log", {"x": [2.0, 0.0, -1.0]})
    assert answers["y"] == pytest.approx([np.log(2), np.nan, np.nan], nan_ok=True)
    assert polebench.verify(log.path).ok
