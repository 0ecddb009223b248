"""Every example in the manual runs, with a tiny budget where it has a large one."""

import re
import runpy
import shlex
import shutil
import sys
from unittest import mock

import pytest
from support import REPOSITORY

import polebench
from polebench import api, limits, suites
from polebench.runner.planning.request import make_request

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
SMALL = {"samples": 400, "steps": 3, "epochs": None, "trials": 1, "parameters": 400}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A folder with the examples, in which every study is small."""
    for name in ("examples", "studies"):
        shutil.copytree(REPOSITORY / name, tmp_path / name)
    (tmp_path / "poles-1.toml").write_text('tasks = ["stub", "slit"]')  # Thirteen take a minute.
    monkeypatch.setattr(suites, "_HERE", tmp_path)
    real = api.run

    def small_run(task="planar2r", **keys):
        few = {} if keys.get("methods") or str(task).endswith(".toml") else {"methods": "scm-full"}
        return real(task, **keys | SMALL | few | {"seeds": 1, "scheduler": None})

    monkeypatch.setattr(api, "run", small_run)
    monkeypatch.setattr(polebench, "run", small_run)
    monkeypatch.setitem(sys.modules, "dask_jobqueue", mock.MagicMock())  # There is no Slurm here.
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, checkout, cli):
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("polebench "):
            status, _, errors = cli(*shlex.split(line, comments=True)[1:])
            assert status == 0, f"{line}\n{errors}"
    for text in blocks(page, "toml"):
        if not text.startswith("[project"):
            (checkout / "page.toml").write_text(text, "utf-8")
            assert cli("run", "page.toml")[0] == 0, text
    names = {"__name__": "__main__"}
    for code in blocks(page, "python"):
        exec(code, names)
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_scm_example_finds_the_pole(capsys):
    runpy.run_path(str(REPOSITORY / "examples" / "scm_pole.py"))
    answers = [line.rpartition(" ")[2] for line in capsys.readouterr().out.splitlines()]
    assert answers.pop(2) == "bottom"
    assert list(map(float, answers)) == pytest.approx([1.557, 14.10, -12.60], rel=0.05)


def test_the_published_studies_use_the_published_seeds():
    files = sorted((REPOSITORY / "studies").glob("*.toml"))
    studies = [study for file in files for study in make_request(str(file), {}).studies]
    assert {study.first_seed for study in studies} == {0}


def test_the_manual_states_the_limits():
    text = (REPOSITORY / "docs" / "running.md").read_text("utf-8")
    for name, value in vars(limits).items():
        if name.isupper() and name != "MIB":
            stated = f"{value // limits.MIB:,} MiB" if name.endswith("BYTES") else f"{value:,}"
            assert stated in text, name
