"""Damaged files give a result or a one-line error about the file, and nothing else."""

import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from polebench.errors import InputError
from polebench.readers.peer import read_peer_dataset
from polebench.schema.study import TaskOptions
from polebench.tasks.files.table import TableTask
from polebench.tasks.files.touchstone import TouchstoneTask

ROUNDS = 200
EXAMPLES = Path(__file__).parents[2] / "examples"
SPLINTERS = [b"", *b', ; . " - # ! [ { \0 \xff 1e308 1e999 nan null 99999999'.split(), b"\n", b" "]
COLUMNS = {"x": np.arange(20.0), "y": np.arange(20.0) ** 2}


def first_lines(name, path):
    path.write_bytes(b"".join((EXAMPLES / name).read_bytes().splitlines(keepends=True)[:20]))


def write_peer(path):
    sample = dict.fromkeys(("theta1", "theta2", "dx", "dy", "dtheta1", "dtheta2", "det_J"), 0.5)
    metadata = {"train_ratio": 0.8, "bucket_edges": [0, 0.1, "inf"]}
    content = {"config": {"L1": 1, "L2": 1}, "samples": [sample] * 3, "metadata": metadata}
    path.write_text(json.dumps(content))


def table(**options):
    return lambda path: TableTask(path, TaskOptions(**options)).info()


FORMATS = {
    "csv": (
        lambda path: first_lines("lens.csv", path),
        table(target="image_mm", bottom="inf", group="lens", distance="defocus_mm"),
    ),
    "csv.gz": (lambda path: pd.DataFrame(COLUMNS).to_csv(path), table(target="y")),
    "dat": (
        lambda path: pd.DataFrame(COLUMNS).to_csv(path, sep=" ", index=False),
        table(target="y", drop_missing=True),
    ),
    "xlsx": (lambda path: pd.DataFrame(COLUMNS).to_excel(path), table(target="y")),
    "npz": (lambda path: np.savez(path, **COLUMNS), table(target="y")),
    "parquet": (lambda path: pq.write_table(pa.table(COLUMNS), path), table(target="y")),
    "s2p": (
        lambda path: first_lines("filter.s2p", path),
        lambda path: TouchstoneTask(path, TaskOptions()).info(),
    ),
    "json": (write_peer, read_peer_dataset),
}


def damage(content, rng):
    damaged = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        start, splinter = rng.randrange(len(damaged) + 1), rng.choice(SPLINTERS)
        length = rng.choice([0, 1, len(splinter), len(splinter), rng.randrange(len(content))])
        damaged[start : start + length] = splinter
    return bytes(damaged)


@pytest.mark.parametrize("suffix", FORMATS)
def test_damaged_files(tmp_path, suffix):
    write, read = FORMATS[suffix]
    path = tmp_path / f"a.{suffix}"
    write(path)
    read(path)
    content, rng, messages = path.read_bytes(), random.Random(0), []
    for _ in range(ROUNDS):
        path.write_bytes(damage(content, rng))
        try:
            read(path)
        except InputError as error:
            messages.append(str(error))
    assert 0 < len(messages) < ROUNDS
    assert [message for message in messages if "\n" in message or path.name not in message] == []
