"""The set-up paragraph says only what ran."""

import numpy as np
import pytest
from support import REPOSITORY
from synthetic import make_results

import polebench
from polebench.reporting.setup_paragraph import setup_paragraph
from polebench.reporting.summary import Summary
from polebench.schema.arrays import Split


class Grouped(polebench.Task):
    name = "grouped"

    def sample(self, count, rng):
        x = rng.random(count)
        return polebench.Dataset(x, x**2, x, group=np.arange(count) // 5)


class Thirds(Grouped):
    def split(self, data, rng):
        return Split(*np.split(np.arange(len(data)), 3))


@pytest.mark.parametrize(("task", "said"), [(Grouped, "whole groups"), (Thirds, "own rule")])
def test_a_split_that_is_not_random_is_not_called_so(tmp_path, in_process, task, said):
    keys = {"samples": 60, "steps": 2, "trials": 1, "parameters": 200, "quiet": True}
    text = setup_paragraph(Summary(polebench.run(task, out=tmp_path, methods="mlp", **keys)))
    assert (said in text, "at random" in text) == (True, False)


def test_a_users_module_is_not_given_the_trunks_layers_or_initialisation():
    text = setup_paragraph(Summary(polebench.load(REPOSITORY / "tests/data/format-1-module")))
    assert "of MLP have a shared form of trunk with 2 hidden layers" in text
    assert "of MyNet have the layers that their own code builds" in text
    assert "of MyNet have the initialisation of their own code" in text


def test_each_kind_of_method_is_described_by_its_own_cells():
    labels = ["mlp", "pade", "forest", "dls", "gone"]
    usual = make_results({"mlp": [0.1]}).records[0].cells["mlp"]
    own = {
        "search": usual.search.model_copy(update={"optimizer": "LBFGS"}),
        "capacity": usual.capacity.model_copy(update={"layers": "study depth"}),
    }
    fitted = {"capacity": None, "search": usual.search.model_copy(update={"steps": None})}
    results = make_results(
        {label: [0.1] for label in labels} | {"gone": ["crashed"]},
        rows={"forest": {"kind": "estimator"}, "pade": {"own_optimizer": True}},
        cells={"pade": own, "forest": fitted, "dls": {"capacity": None, "search": None}},
    )
    text = setup_paragraph(Summary(results))
    for said in (
        "We train mlp and pade.",
        "We fit forest in 1 search trial, with no limit",
        "We compute dls for analytic reference",
        "of pade have 2 hidden layers, in a form of their own",
        "of mlp get 1 search trial of 100 Adam steps",
        "of pade get 1 search trial of 100 LBFGS steps",
        "We make no claims",
    ):
        assert said in text
