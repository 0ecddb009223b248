import pytest
from synthetic import make_results

from polebench.reporting.summary import Summary
from polebench.reporting.tables import accuracy, claims, resources, rollouts, settings
from polebench.schema.record import Capacity

ERRORS = {"dls": [1e-9] * 2, "mlp": [0.1, 0.3], "eps-ensemble": [0.01, 0.04]}
UNMATCHED = Capacity(parameters=9000, target=5000, tolerance=0.02, widths=[], infeasible="too wide")


def all_tables(errors=ERRORS, **options):
    summary = Summary(make_results(errors, families=["clear", "crossing"], **options))
    tables = [
        accuracy.first_table(summary),
        accuracy.claim_table(summary),
        *accuracy.own_tables(summary),
        *accuracy.bucket_tables(summary),
        *claims.verdict_tables(summary),
        accuracy.brief_table(summary, rollouts.brief_measures(summary)),
        *rollouts.family_tables(summary),
        resources.resource_table(summary),
        *settings.settings_tables(summary),
    ]
    return {table.key: table for table in tables}


def texts(table):
    return {line.name: [entry.text for entry in line.entries] for line in table.lines}


def bold(table):
    return {line.name for line in table.lines if any(entry.best for entry in line.entries)}


@pytest.mark.parametrize(
    ("options", "caveat"),
    [
        ({"rows": {"mlp": {"steps": 200}}}, "R4 is broken: mlp has 200 steps"),
        ({"planned_seeds": 1}, "Exploratory"),
        ({"errors": ERRORS | {"mlp": [0.1, "crashed"]}}, "Unfinished: no result for 1 of 6 cells"),
        ({"errors": ERRORS | {"mlp": [0.1, "crashed"]}}, "mlp crashed on seed 1: the loss became"),
        ({"errors": ERRORS | {"mlp": ["diverged", 0.1]}}, "† mlp diverged on seed 0 (the loss"),
        ({"errors": {"dls": [0.0], "mlp": [0.51]}}, "no learned method gets below half"),
        ({"rows": {"mlp": {"outside_r3": "it is big"}}}, "† mlp is outside R3"),
        ({"cells": {"mlp": {"capacity": UNMATCHED}}}, "9,000 parameters, not the 5,000 of R3"),
        ({"rows": {"mlp": {"inference_side": ["jacobian"]}}}, "at inference: jacobian"),
        ({"task": {"notes": ["A peak, not a pole."]}}, "A peak, not a pole."),
        ({"not_applicable": {"a": "no arm", "b": "no arm"}}, "Not applicable: a and b (no arm)"),
    ],
)
def test_every_table_carries_each_caveat(options, caveat):
    for table in all_tables(**options).values():
        assert any(caveat in each.text for each in table.caveats), table.key


def test_a_clean_run_has_no_caveats():
    assert not any(table.caveats for table in all_tables().values())


def test_a_row_with_a_caveat_is_marked_on_every_table():
    tables = all_tables(rows={"mlp": {"inference_side": ["jacobian"]}})
    assert all("mlp †" in texts(table) for table in tables.values())


def test_mse_valid_only_is_always_beside_success_rate():
    groups = [
        [table.columns[index].title for index in indices]
        for table in all_tables().values()
        for _, indices in table.groups
    ]
    with_mse = [titles for titles in groups if "mse_valid_only" in titles]
    assert with_mse == [["mse_valid_only", "success_rate"]] * 7


def test_means_are_arithmetic_except_for_claims():
    tables = all_tables()
    assert texts(tables["first"])["EpsEnsemble"][:2] == ["0.0250", "100%"]
    assert tables["first"].columns[0].group == "all rows n=400"
    assert texts(tables["claim"])["mlp"][:3] == ["0.173", "8.66", "0.173"]


def test_analytic_rows_stand_apart_and_are_never_bold_or_ranked():
    tables = all_tables()
    assert bold(tables["first"]) == {"EpsEnsemble"}
    assert not any("dls" in bold(table) for table in tables.values())
    assert [line.name for line in tables["first"].blocks[-1].lines] == ["dls"]
    assert texts(tables["claim"])["dls"][1:3] == ["–", "–"]


def test_refusing_does_not_earn_bold():
    tables = all_tables(metrics={"eps-ensemble": {"false_bottom_rate": 0.3}})
    assert bold(tables["first"]) == {"mlp"}


def test_an_empty_bucket_is_null_and_never_zero():
    empty = dict.fromkeys(["mse_valid_only", "success_rate"]) | {"count": 0}
    table = all_tables(metrics={"mlp": empty, "fallback": empty})["first"]
    assert texts(table)["mlp"] == ["–"] * 8
    assert table.columns[2].group == "B0 n=0"


def test_a_tasks_own_metric_gets_a_table():
    assert "task-metrics" not in all_tables()
    table = all_tables(metrics={"mlp": {"peak_shift": 0.25}})["task-metrics"]
    assert (table.columns[0].title, texts(table)["mlp"]) == ("peak_shift", ["0.250"])


def test_the_settings_table_warns_of_winners_at_the_edge():
    search = make_results(ERRORS).records[0].cells["mlp"].search
    at_edge = search.model_copy(update={"at_edge": ["learning_rate"]})
    [caveat] = all_tables(cells={"mlp": {"search": at_edge}})["settings"].caveats
    assert "learning_rate (mlp on 2 of 2)" in caveat.text
