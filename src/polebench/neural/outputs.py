"""Checking what a method's functions return, and naming the line at fault."""

import dis
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from polebench.errors import InputError
from polebench.scm import Decoded


def fault(function: Any, problem: str) -> InputError:
    """Return an error about what a user's function returned, naming its file and line."""
    code = getattr(function, "__code__", None)
    if code is None:
        return InputError(problem)
    returns = [step for step in dis.get_instructions(code) if step.opname.startswith("RETURN_")]
    lines = {step.positions.lineno for step in returns if step.positions}
    line = lines.pop() if len(lines) == 1 else code.co_firstlineno
    return InputError(f"{problem} ({Path(code.co_filename).name}, line {line})")


def check_tensor(
    function: Any, what: str, given: object, shape: tuple[int, ...], meaning: str
) -> None:
    if not isinstance(given, Tensor) or given.shape != shape:
        found = tuple(given.shape) if isinstance(given, Tensor) else type(given).__name__
        wanted = f"a tensor of shape {shape}, that is {meaning}"
        raise fault(function, f"its {what} must be {wanted}, not {found}")
    if given.is_complex():
        cure = "return its real and imaginary parts as outputs of their own"
        raise fault(function, f"its {what} is complex; {cure}")


def _check_mask(function: Any, what: str, given: Any, rows: int) -> None:
    check_tensor(function, what, given, (rows,), "(batch,)")
    if given.dtype != torch.bool:
        raise fault(function, f"its {what} must be of type bool, not {given.dtype}")


def check_decoded(function: Any, given: object, shape: tuple[int, int]) -> None:
    if not isinstance(given, Decoded):
        raise fault(function, f"it must return a scm.Decoded, not {type(given).__name__}")
    check_tensor(function, "answer", given.value, shape, "(batch, outputs)")
    _check_mask(function, "valid mask", given.valid, shape[0])
    if given.gap is not None:
        _check_mask(function, "gap mask", given.gap, shape[0])
    if given.confidence is not None:
        check_tensor(function, "confidence", given.confidence, shape[:1], "(batch,)")
