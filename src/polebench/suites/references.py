"""The reference scores that ship with a suite."""

from polebench.schema.study import PRESETS
from polebench.schema.suite import Scoresheet
from polebench.suites import references_file


def shipped_references(suite: str) -> dict[str, Scoresheet]:
    """Return a built-in suite's scores by preset."""
    files = {preset: references_file(suite, preset) for preset in PRESETS}
    return {
        preset: Scoresheet.model_validate_json(file.read_bytes())
        for preset, file in files.items()
        if file.exists()
    }
