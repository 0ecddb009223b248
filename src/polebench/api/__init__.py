"""The commands as Python functions. Each imports lazily, because only some of them need torch."""

from polebench.api.leaderboard import submit
from polebench.api.models import export, load_model, predict
from polebench.api.reading import load, report, verify
from polebench.api.running import run

__all__ = ["export", "load", "load_model", "predict", "report", "run", "submit", "verify"]
