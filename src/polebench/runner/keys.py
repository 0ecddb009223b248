"""What a cell's result depends on. A stored cell is reused only if all of it is unchanged."""

import functools
from pathlib import Path

import torch

from polebench.schema.plan import Plan, Row
from polebench.usercode.sources import digest

_PACKAGE = Path(__file__).parents[1]
_TRAINING_CODE = (
    "methods/base.py",
    "methods/batch.py",
    "methods/custom.py",
    "robots/*.py",
    "runner/answering.py",
    "runner/cell.py",
    "schema/arrays.py",
    "schema/streams.py",
    "scm/*.py",
    "scoring/buckets.py",
    "scoring/calibration.py",
    "scoring/metrics.py",
    "scoring/selection.py",
    "tasks/arm.py",
    "training/**/*.c",
    "training/**/*.py",
)

REASONS = {
    "dataset": "its dataset",
    "split": "its split",
    "paths": "its rollout paths",
    "settings": "its settings",
    "method": "the method's source",
    "code": "polebench's training code",
    "torch": "the torch version",
    "engine": "the engine or device",
}


@functools.cache
def code_digest() -> str:
    files = [file for pattern in _TRAINING_CODE for file in _PACKAGE.glob(pattern)]
    return digest({file.relative_to(_PACKAGE).as_posix(): file.read_bytes() for file in files})


def local_code() -> dict[str, str]:
    """The parts of a key that belong to whichever machine trains."""
    # The build's suffix is left out, so that a CPU laptop can drive a CUDA cluster.
    return {"code": code_digest(), "torch": str(torch.__version__).partition("+")[0]}


def cell_key(
    plan: Plan, row: Row, hashes: dict[str, str], device: str, engine: str
) -> dict[str, str]:
    key = {
        **hashes,
        "settings": plan.settings_digest(row),
        "method": row.source_digest,
        **local_code(),
    }
    return key | ({"engine": f"{engine} on {device.partition(':')[0]}"} if row.learned else {})


def why_stale(stored: dict[str, str], wanted: dict[str, str]) -> str | None:
    changed = [REASONS[name] for name, value in wanted.items() if stored.get(name) != value]
    return f"{' and '.join(changed)} changed" if changed else None
