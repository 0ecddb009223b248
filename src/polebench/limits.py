"""Limits on input, all well above real use. Input that exceeds a limit is refused at once."""

from pathlib import Path

from polebench.errors import InputError

MIB = 2**20

URDF_BYTES = 16 * MIB
XML_DEPTH = 64
CHAIN_JOINTS = 64
TABLE_BYTES = 1024 * MIB
TABLE_ROWS = 5_000_000
TABLE_COLUMNS = 2_000
STUDY_BYTES = 1 * MIB
RECORD_BYTES = 256 * MIB
ARRAY_BYTES = 8192 * MIB
SAMPLES = 20_000_000
SEEDS = 1_000
PARTS = 200
TRIALS = 1_024
STEPS = 100_000_000
PARAMETERS = 10_000_000
STUDY_MEMORY_BYTES = 16_384 * MIB


def read_limited(path: Path, limit: int) -> bytes:
    """Return the contents of a regular file. One of more than `limit` bytes is refused."""
    try:
        if not path.is_file():
            problem = "is not a regular file" if path.exists() else "does not exist"
            raise InputError(f"{path} {problem}; check the path")
        if (size := path.stat().st_size) > limit:
            raise InputError(
                f"{path} is {size / MIB:,.0f} MiB, past the limit of {limit / MIB:,.0f} MiB "
                "for this kind of file; use a smaller one"
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
