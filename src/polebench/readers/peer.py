"""Read the JSON dataset that ZeroProofML (the "peer") writes for its two-link arm."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polebench import limits
from polebench.errors import InputError
from polebench.readers.columns import reading
from polebench.scoring.buckets import PROTOCOL_EDGES
from polebench.text import decode_text

FIELDS = ("theta1", "theta2", "dx", "dy", "dtheta1", "dtheta2", "det_J")
_TRAIN_RATIO = 0.8
"""The training share that ZeroProofML's own benchmarks use if the file gives none."""


@dataclass(frozen=True)
class PeerDataset:
    """N samples: joint values, tip displacements and joint steps, each (N, 2), and |det J|."""

    lengths: tuple[float, float]
    joints: np.ndarray
    displacements: np.ndarray
    steps: np.ndarray
    distance: np.ndarray
    edges: tuple[float, ...]
    """The values of |det J| that separate the buckets."""
    train_count: int
    """How many samples, counted from the first, are the training set."""
    damping: float | None
    """The labels' damping λ if the file says they are unclipped DLS steps, and otherwise None."""


def read_peer_dataset(path: Path) -> PeerDataset:
    file = str(path)
    with reading(file, "a ZeroProofML dataset"):
        content = json.loads(decode_text(limits.read_limited(path, limits.RECORD_BYTES), file))
        if not isinstance(content, dict) or not isinstance(content.get("samples"), list):
            raise InputError(
                f"{file} has no list of 'samples', so it is not a ZeroProofML dataset; "
                "save a table of your own as CSV"
            )
        first, second = (
            _number(content.get("config"), key, file, "config") for key in ("L1", "L2")
        )
        if min(first, second) <= 0:
            raise InputError(f"{file}, config: L1 and L2 must be positive; correct them")
        samples = [
            [_number(sample, key, file, f"samples[{index}]") for key in FIELDS]
            for index, sample in enumerate(content["samples"])
        ]
        metadata: dict[str, Any] = {"train_ratio": _TRAIN_RATIO, **(content.get("metadata") or {})}
        train_count = _train_count(metadata, len(samples), file)
        joints, displacements, steps, determinant = np.hsplit(np.array(samples), [2, 4, 6])
        return PeerDataset(
            lengths=(first, second),
            joints=joints,
            displacements=displacements,
            steps=steps,
            distance=np.abs(determinant[:, 0]),
            edges=_inner_edges(metadata, file),
            train_count=train_count,
            damping=_damping(metadata.get("generation") or {}, file),
        )


def _number(holder: Any, key: str, file: str, place: str) -> float:
    value = holder.get(key) if isinstance(holder, dict) else None
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        found = "missing" if value is None else f"{value!r:.40}"
        raise InputError(f"{file}, {place}: {key} is {found}; it must be a finite number")
    return float(value)


def _train_count(metadata: dict[str, Any], samples: int, file: str) -> int:
    # Rounded down, as ZeroProofML's benchmarks do, so that both test on the same rows.
    count = int(_number(metadata, "train_ratio", file, "metadata") * samples)
    if not 2 <= count < samples:
        raise InputError(
            f"{file}: train_ratio leaves {count} of {samples} samples for training; "
            "a study needs two or more, and one or more to test on"
        )
    return count


def _inner_edges(metadata: dict[str, Any], file: str) -> tuple[float, ...]:
    edges = [float(edge) for edge in metadata.get("bucket_edges") or PROTOCOL_EDGES]
    inner = tuple(edge for edge in edges if 0 < edge < math.inf)
    if not inner or not np.all(np.diff(edges) > 0):
        raise InputError(
            f'{file}, metadata: bucket_edges must ascend, as in [0, 0.001, 0.01, "inf"]'
        )
    return inner


def _damping(generation: dict[str, Any], file: str) -> float | None:
    if str(generation.get("target_mode")).strip().lower() != "dls" or generation.get("dq_clip"):
        return None
    return _number(generation, "damping_factor", file, "metadata.generation")
