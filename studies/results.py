"""Write docs/results.md and its figures: python studies/results.py [RUNS] [FILES]

Run it in the repository's root. It runs each study that RUNS (default: runs) does not hold yet,
which takes some hours from nothing, and fills in results.md.jinja. FILES (default: files) is a
folder with the robot files and the measured sweeps that the page names.
"""

import functools
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import jinja2

import polebench
from polebench.reporting.formats.markdown import escape
from polebench.reporting.sentences import verdict_sentence
from polebench.reporting.suites.board import Board
from polebench.reporting.suites.figures import draw_suite
from polebench.reporting.suites.tables import ranking_table
from polebench.reporting.summary import Summary
from polebench.reporting.text import NULL, interval, number, p_value, percent
from polebench.schema.plan import FALLBACK
from polebench.scoring.ranking import standings
from polebench.scoring.statistics import compare, compare_spreads, geometric_mean

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
_SEVEN_JOINTS = "studies/ur5-soap.toml --methods operator --seeds 2 --trials 1 --set ground.depth=4"
_FITS = "--seeds 5 --methods eps-ensemble,scm-full,pade,interpolate,aaa,vector-fit,boosting"
COMMANDS = {
    "poles-1-paper": "poles-1 --preset paper --methods all",
    "origin": "studies/origin.toml",
    "gap": "studies/gap.toml",
    "ablations": "studies/planar2r-ablations.toml",
    "refusal": "studies/planar2r-exact-refusal.toml",
    "strong": "studies/planar2r-strong.toml",
    "strong-soap": "studies/planar2r-strong.toml --set ground.optimizer=soap",
    "strong-rational": "studies/planar2r-strong.toml --set ground.activation=rational "
    "--methods mlp,smooth,eps-ensemble,scm-full",
    "ur5-adam": "studies/ur5-soap.toml --set ground.optimizer=adam",
    "ur5-soap": "studies/ur5-soap.toml",
    "ur5-exact": "studies/ur5-soap.toml --labels exact --methods scm-full,operator",
    "iiwa": f"{_SEVEN_JOINTS} --set task=FILES/iiwa14.urdf --tip tool0",
    "panda": f"{_SEVEN_JOINTS} --set task=FILES/panda.urdf --tip panda_hand_tcp",
    "panda-locked": f"{_SEVEN_JOINTS} --set task=FILES/panda.urdf --tip panda_hand_tcp "
    "--lock panda_joint3=0.5",
    "resonator-36mm": f"FILES/resonator_36mm.s2p {_FITS}",
    "ring-slot": f"FILES/ring_slot_measured.s1p {_FITS}",
    "equal-terms": "studies/equal-terms.toml",
}
"""The arguments of `polebench run`, by the name of the folder."""


class Page:
    """What the template may ask. A study is named as `folder`, or as `folder/part` in a suite."""

    def __init__(self, runs: Path) -> None:
        self.board = functools.cache(lambda name: Board(polebench.load(runs / name)))
        self.summary = functools.cache(lambda name: Summary(polebench.load(runs / name)))

    def values(self, study: str, method: str, column: str = "") -> list[float | None]:
        """Return a metric on each seed. `column` is `metric:bucket`, or else the study's claim."""
        summary = self.summary(study)
        if not column:
            return summary.scores.claimed(method)
        return [summary.results.value(s, method, *column.split(":")) for s in summary.plan.seeds]

    def value(self, study: str, method: str, column: str = "") -> str:
        """Return a mean over the seeds: geometric for errors. `÷` divides by the fallback's."""
        if column == "÷":
            paired = self.summary(study).scores.paired(method, FALLBACK)
            return number(paired and paired.ratio)
        values = [value for value in self.values(study, method, column) if value is not None]
        if not values:
            return NULL
        if "_rate" in column or "_yield" in column:
            return percent(sum(values) / len(values))
        return number(sum(values) / len(values) if "_deg" in column else geometric_mean(values))

    def ratio(self, study: str, method: str, other: str, column: str = "") -> str:
        paired = compare(*(self.values(study, each, column) for each in (method, other)))
        return f"{number(paired.ratio)} {interval(paired.interval)}"

    def spread(self, study: str, method: str, other: str) -> dict[str, str]:
        found = compare_spreads(self.values(study, method), self.values(study, other))
        factors = {"own": number(found.factor), "other": number(found.other_factor)}
        return factors | {"variance": number(found.variance_ratio), "p": p_value(found.p)}

    def verdict(self, study: str, method: str, other: str = "eps-ensemble") -> str:
        verdicts = self.summary(study).claims.against[other]
        return _short(verdict_sentence(next(v for v in verdicts if v.row.label == method)))

    def suite_verdict(self, suite: str, method: str, other: str) -> str:
        """Return a verdict over a suite's tasks, adjusted over all networks against `other`."""
        board = self.board(suite)
        found = standings(board.sheet, list(board.sheet.methods), other, board.obstacle)
        return _short(board.statement(next(each for each in found if each.method == method)).text)

    def table(self, methods: Sequence[str], columns: dict[str, Sequence[str]]) -> str:
        """Return a table whose columns, by title, each name a study and perhaps a metric."""
        rows = [row for study, *_ in columns.values() for row in self.summary(study).plan.rows]
        names = {row.label: row.name for row in rows}
        lines = [
            [names.get(each, each), *(self.value(s, each, *rest) for s, *rest in columns.values())]
            for each in methods
        ]
        return _markdown(["", *columns], lines)

    def ranking(self, suite: str) -> str:
        table = ranking_table(self.board(suite))
        lines = []
        for block in table.blocks:
            lines += [[f"*{block.title}*", *[""] * len(table.columns)]] if block.title else []
            lines += [[escape(line.name), *(e.text for e in line.entries)] for line in block.lines]
        return _markdown(["", *(column.title for column in table.columns)], lines)

    def figure(self, suite: str, name: str) -> str:
        [picture] = draw_suite(self.board(suite))
        (DOCS / name).write_bytes(picture.png)
        return f"![{picture.title}]({name})"


def _short(text: str) -> str:
    return text.replace("ZeroProofML-", "")


def _markdown(titles: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    rows = [titles, ["---"] * len(titles), *lines]
    return _short("\n".join(f"| {' | '.join(row)} |" for row in rows))


def main(runs: str = "runs", files: str = "files") -> None:
    for name, command in COMMANDS.items():
        folder = Path(runs, name)
        if not (folder / "results.csv").exists():
            arguments = [word.replace("FILES", files) for word in shlex.split(command)]
            run = [sys.executable, "-m", "polebench", "run", *arguments, "--out", str(folder)]
            subprocess.run(run, check=True)
        if not polebench.verify(folder).ok:
            sys.exit(f"{folder} does not pass polebench verify")
    source = (HERE / "results.md.jinja").read_text("utf-8")
    template = jinja2.Template(source, undefined=jinja2.StrictUndefined, trim_blocks=True)
    text = template.render(page=Page(Path(runs)))
    (DOCS / "results.md").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
