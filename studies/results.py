"""Write docs/results.md and its figures: python studies/results.py [RUNS] [FILES]

Run it in the repository's root. It runs each study that RUNS (default: runs) does not hold yet,
which takes some hours from nothing, and fills in results.md.jinja. FILES (default: files) is a
folder with the robot files and the measured sweeps that the page names.
"""

import functools
import shlex
import subprocess
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

import jinja2

import polebench
from polebench.reporting.formats.markdown import escape
from polebench.reporting.suites.board import Board
from polebench.reporting.suites.figures import draw_suite
from polebench.reporting.suites.tables import ranking_table
from polebench.reporting.summary import Summary
from polebench.reporting.text import NULL, interval, number, p_value, percent
from polebench.schema.plan import FALLBACK
from polebench.scoring.ranking import standings, typical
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
        self._study = functools.cache(lambda name: Summary(polebench.load(runs / name)))

    def summary(self, study: str) -> Summary:
        folder, _, part = study.partition("/")
        return self.board(folder).summaries[part] if part else self._study(folder)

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

    def suite_verdict(self, suite: str, method: str, other: str) -> str:
        """Return a verdict over a suite's tasks, adjusted over all networks against `other`."""
        board = self.board(suite)
        found = standings(board.sheet, list(board.sheet.methods), other, board.obstacle)
        return _short(board.statement(next(each for each in found if each.method == method)).text)

    def table(self, methods: Sequence[str], columns: dict[str, Sequence[str]]) -> str:
        """Return a table whose columns, by title, each name a study and perhaps a metric."""
        rows = [spec for study, *_ in columns.values() for spec in self.summary(study).plan.rows]
        names = {spec.label: spec.name for spec in rows}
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
        caveats = "\n".join(f"- {escape(caveat.text)}" for caveat in table.caveats)
        titles = ["", *(column.title for column in table.columns)]
        return f"{_markdown(titles, lines)}\n\n{caveats}"

    def without(self, suite: str, task: str, method: str) -> str:
        """Return a method's headline ratio if one task were left out."""
        [standing] = [each for each in self.board(suite).standings if each.method == method]
        return number(geometric_mean([r for name, r in standing.ratios.items() if name != task]))

    def errors(self, suite: str, methods: Sequence[str]) -> str:
        """Return a table with a line for each task of a suite, and its lowest error."""
        board, lines = self.board(suite), []
        for name, task in board.sheet.tasks.items():
            best = min(task.scores, key=lambda method: typical(task, method))
            errors = [number(typical(task, method)) for method in (*methods, best)]
            lines.append([f"`{name}`", *errors, board.name(best)])
        return _markdown(["", *map(board.name, methods), "The lowest", "By"], lines)

    def figure(self, suite: str, name: str) -> str:
        [picture] = draw_suite(self.board(suite))
        (DOCS / name).write_bytes(picture.png)
        return f"![{picture.title}]({name})"


def _short(text: str) -> str:
    return text.replace("ZeroProofML-", "")


def _wrapped(line: str) -> str:
    """Wrap a paragraph or a list item, which the template has on one line."""
    if line.startswith(("|", "#", "![", "<!--")):
        return line
    indent = "  " if line.startswith("- ") else ""
    keep_whole = {"break_long_words": False, "break_on_hyphens": False}
    return textwrap.fill(line, 100, subsequent_indent=indent, **keep_whole)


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
    (DOCS / "results.md").write_text("\n".join(map(_wrapped, text.splitlines())) + "\n", "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
