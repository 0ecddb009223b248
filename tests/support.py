"""What many tests share."""

import json
import pickle
from pathlib import Path

import pytest

import polebench

REPOSITORY = Path(__file__).parents[1]
SHARED = REPOSITORY.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is absent")

needs_compiler = pytest.mark.usefixtures("compiler")

TINY = {"samples": 1000, "steps": 40, "trials": 2, "parameters": 1500, "quiet": True}
TINY_FLAGS = ["--samples", "1000", "--steps", "40", "--trials", "2", "--parameters", "1500"]
SMALL_SUITE = """
tasks = ["stub", "lennard-jones"]
samples = 300
steps = 4
trials = 1
parameters = 300
"""

NET = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, inputs, outputs, width):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, outputs))

    def forward(self, x):
        {body}
"""


def write_net(folder, body="return self.layers(x)", prelude=""):
    """A user's method in a file, as `--method` names it."""
    (folder / "net.py").write_text(prelude + NET.format(body=body))
    return f"{folder / 'net.py'}:Net"


def run_in_process(patch):
    from polebench.runner.cells.cell import Job
    from polebench.runner.workers.local import LocalPool

    computed = []

    def run_here(pool, works, pack=pickle.dumps, on_progress=None):
        for place, work in enumerate(works):
            if isinstance(work, Job):
                computed.append((work.seed, work.spec.label))
            yield place, pickle.loads(pack(work)).perform(lambda share: None)

    patch.setattr(LocalPool, "run", run_here)
    patch.setattr(LocalPool, "start", lambda pool, spare=0: None)
    return computed


def repeatable_rows(folder):
    """A run's results, timings and memory aside."""
    rows = polebench.load(folder)
    return [
        row for row in rows if "_seconds" not in row["metric"] and "_bytes" not in row["metric"]
    ]


def strict_json(path):
    def refuse(constant):
        raise AssertionError(f"{path} holds {constant}")

    return json.loads(Path(path).read_text(encoding="utf-8"), parse_constant=refuse)


def edit_json(path, change):
    content = strict_json(path)
    change(content)
    path.write_text(json.dumps(content))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
