"""Ship a suite's scores with the package: python studies/references.py DIR

DIR is a finished run of `polebench run poles-1 --preset PRESET --methods all`.
"""

import json
import sys

import polebench
from polebench.reporting.suites.scoresheet import OWN, scoresheet
from polebench.reporting.summary import Summary
from polebench.runner.planning.request import make_request
from polebench.schema.study import PRESETS
from polebench.suites import references_file

DIGITS = 6


def preset_of(results: polebench.SuiteResults) -> str:
    """Return the preset whose seeds and budget the run has."""
    for preset in PRESETS:
        studies = make_request(results.manifest.builtin, {"preset": preset}).studies
        plans = [part.plan for part in results.parts.values()]
        wanted = [(list(range(s.seeds)), s.samples, s.steps, s.trials) for s in studies]
        if wanted == [(p.seeds, p.samples, p.training.steps, p.training.trials) for p in plans]:
            return preset
    sys.exit(f"{results.path} was not run at one of the suite's presets")


def main(folder: str) -> None:
    results = polebench.load(folder)
    if not polebench.verify(folder).ok:
        sys.exit(f"{folder} does not pass polebench verify")
    sheet = scoresheet({name: Summary(part) for name, part in results.parts.items()})
    if any(method.startswith(OWN) for method in sheet.methods):
        sys.exit(f"{folder} has methods that are not built in")
    fields = json.loads(
        sheet.model_dump_json(), parse_float=lambda x: float(f"{float(x):.{DIGITS}g}")
    )
    file = references_file(results.manifest.builtin, preset_of(results))
    file.write_text(json.dumps(fields, ensure_ascii=False) + "\n", "utf-8")
    print(f"Wrote {file.name}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
