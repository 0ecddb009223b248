"""The types, checks and defaults of the public functions' arguments."""

import os
from collections.abc import Sequence
from typing import Any

from polebench.errors import InputError

PathLike = str | os.PathLike[str]
Methods = str | type | Sequence[str | type]


def listed(methods: Any) -> list[Any]:
    if isinstance(methods, str):
        return [name.strip() for name in methods.split(",") if name.strip()]
    return list(methods) if isinstance(methods, Sequence) else [] if methods is None else [methods]


def worker_count(given: int | None, device: str) -> int:
    if given is None:
        from joblib import cpu_count  # It knows of affinity, and of a container's quota.

        return min(cpu_count(), 8) if device == "cpu" else 1
    if not isinstance(given, int) or given < 1:
        raise InputError(f"workers: should be a whole number of 1 or more, not {given!r}")
    return given


def timeout_seconds(given: float | None) -> float | None:
    if given is not None and not (isinstance(given, int | float) and given > 0):
        raise InputError(f"cell_timeout: should be a positive number of seconds, not {given!r}")
    return given
