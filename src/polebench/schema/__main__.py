"""`python -m polebench.schema > docs/run.schema.json` publishes the run JSON's schema."""

import json

from polebench.schema.record import RunRecord

print(json.dumps(RunRecord.model_json_schema(), indent=1))
