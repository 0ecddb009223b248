"""Placing a user's method among a suite's shipped scores."""

import pytest
from bench import NoWorkers
from support import run_in_process, write_net

import polebench
from polebench import suites
from polebench.methods.builtin import BUILTIN
from polebench.reporting.suites.board import Board
from polebench.reporting.suites.scoresheet import scoresheet
from polebench.runner.planning.data import TaskSource
from polebench.runner.planning.prepare import prepare
from polebench.runner.planning.request import make_request
from polebench.suites.references import shipped_references

SMALL_SUITE = """
tasks = ["stub", "lennard-jones"]
samples = 300
steps = 4
trials = 1
parameters = 300
"""
HOW = {"engine": "torch", "quiet": True}


def test_the_shipped_scores_are_of_the_suite_as_it_is_today():
    shipped = shipped_references("poles-1")
    assert list(shipped) == ["quick", "paper"]
    for preset, sheet in shipped.items():
        studies = make_request("poles-1", {"preset": preset}).studies
        assert [study.name for study in studies] == list(sheet.tasks)
        for study, task in zip(studies, sheet.tasks.values(), strict=True):
            plan = prepare(study, TaskSource.open(study), list(BUILTIN), [], NoWorkers()).plan
            assert (plan.ground_digest(), plan.seeds) == (task.study, task.seeds)
            assert ["fallback", *(spec.label for spec in plan.rows if spec.searched)] == [
                *task.scores
            ]


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """A small suite in place of poles-1, with the scores of two methods and of the user's."""
    folder = tmp_path_factory.mktemp("shipped")
    (folder / "poles-1.toml").write_text(SMALL_SUITE)
    with pytest.MonkeyPatch.context() as patch:
        run_in_process(patch)
        patch.setattr(suites, "_HERE", folder)
        whole = polebench.run("poles-1", out=folder / "all", methods="mlp,eps-ensemble", **HOW)
        sheet = scoresheet(Board(whole).summaries)
        method = write_net(folder)
        polebench.run("poles-1", out=folder / "mine", methods=method, **HOW)
        whole = polebench.run("poles-1", out=folder / "all", methods=method, **HOW)
        return folder, sheet, Board(whole)


@pytest.fixture
def ship(stand_in, monkeypatch):
    folder, sheet, _ = stand_in
    monkeypatch.setattr(suites, "_HERE", folder)

    def shipping(**change):
        tasks = sheet.tasks | {"stub": sheet.tasks["stub"].model_copy(update=change)}
        text = sheet.model_copy(update={"tasks": tasks}).model_dump_json()
        suites.references_file("poles-1", "quick").write_text(text, "utf-8")
        return Board(polebench.load(folder / "mine"))

    return shipping


def test_training_only_ones_own_gives_the_ranking_of_training_all(stand_in, ship):
    board = ship()
    assert board.standings == stand_in[2].standings
    assert "The data were byte-identical" in board.placement.sentence
    place = 1 + [each.method for each in board.standings].index("own:Net")
    assert board.places()[-1].startswith(f"Net is in place {place} of 3")


def test_it_says_where_the_data_were_only_drawn_alike(ship):
    said = ship(datasets=["other"]).placement.sentence
    assert "only drawn alike on stub, and byte-identical on 1 task" in said


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"study": "another budget"}, "not poles-1 as published"),
        ({"seeds": [1]}, "not poles-1 as published"),
        ({"datasets": ["other"], "scores": {"fallback": [0.1]}}, "data of stub differ"),
    ],
)
def test_other_terms_are_not_ranked_among_the_references(ship, change, reason):
    board = ship(**change)
    assert [each.method for each in board.standings] == ["own:Net"]
    assert reason in board.placement.sentence


def test_a_method_that_applies_to_one_task_is_placed_on_that_one(ship, tmp_path, in_process):
    ship()
    board = Board(polebench.run("poles-1", out=tmp_path, methods="aaa", **HOW))
    tasks = {each.method: list(each.ratios) for each in board.standings}
    assert (tasks["aaa"], tasks["mlp"]) == (["lennard-jones"], ["stub", "lennard-jones"])
    assert polebench.verify(tmp_path).ok
