"""Converting JSON and safetensors to and from bytes, and writing files atomically."""

import errno
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np
import safetensors
import safetensors.numpy

from polebench.errors import InputError
from polebench.schema.arrays import Arrays
from polebench.schema.base import FORMAT_VERSION, Strict

Model = TypeVar("Model", bound=Strict)
PARTIAL = ".partial"
"""The suffix of whatever is still being written."""
_CANNOT_SYNC_FOLDERS = {
    errno.EINVAL,
    errno.ENOTSUP,
    errno.ENOSYS,
    errno.EBADF,
    errno.EACCES,
    errno.EPERM,
}


class NewerFormatError(InputError):
    """The file was written by a later release."""


def dump_arrays(arrays: Mapping[str, np.ndarray]) -> bytes:
    # safetensors ignores strides and writes the raw buffer, so it must be contiguous.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous)


def parse_arrays(content: bytes, name: str) -> Arrays:
    try:
        return dict(sorted(safetensors.numpy.load(content).items()))
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{name} is truncated or damaged; copy it again") from error


def dump_model(model: Strict) -> bytes:
    """Return JSON with one line per top-level key, so that long lists do not hide other keys."""
    lines = [
        f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}"
        for key, value in model.model_dump(mode="json").items()
    ]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def parse_model(kind: type[Model], content: bytes, name: str) -> Model:
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is truncated or not JSON ({error}); copy it again") from error
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise NewerFormatError(
            f"{name} has format version {version}, and this polebench reads up to "
            f"{FORMAT_VERSION}; upgrade polebench"
        )
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{name} has no valid format_version; is it from a polebench run?")
    return kind.parse(fields, name)


def write_synced(path: Path, content: bytes) -> None:
    """Write a new file and flush it to disk. A link at `path` is replaced, not followed."""
    path.unlink(missing_ok=True)
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` atomically, so that a crash or a full disk leaves the old file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + PARTIAL)
    try:
        write_synced(partial, content)
        rename(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def rename(source: Path, target: Path) -> None:
    """Rename atomically, and flush the folder to disk if the file system can.

    Windows and some network file systems cannot. A power cut may then undo the rename, which
    leaves a file missing, but never half written.
    """
    source.replace(target)
    try:
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC_FOLDERS:
            raise
