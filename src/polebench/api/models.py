"""Using a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING

from polebench.api.arguments import PathLike

if TYPE_CHECKING:
    from torch import nn


def load_model(
    path: PathLike, method: str | type, *, variant: str | None = None, seed: int | None = None
) -> "nn.Module":
    """A stored winner, as a module from raw inputs (B, I) to a `polebench.scm.Decoded`.

    `method` is a row's label or, for a user's method, its class or `file.py:Name`; `variant` is
    the label of one of its variants. The default seed is the first that has a winner.
    """
    from polebench.models.loading import open_model
    from polebench.store.folder import RunFolder

    return open_model(RunFolder(Path(path)), method, variant, seed)[0]


def export(
    path: PathLike,
    method: str | type,
    *,
    variant: str | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
) -> Path:
    """Write the model that `load_model` gives as ONNX, and return the file's path."""
    from polebench.models.export import export_onnx
    from polebench.store.folder import RunFolder

    target = None if out is None else Path(out)
    return export_onnx(RunFolder(Path(path)), method, variant, seed, target)
