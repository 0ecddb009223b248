"""Write docs/results.md and its figures. Run it in the repository's root.

    python studies/results.py                         # every section: some hours from nothing
    python studies/results.py --only lennard-jones    # one section; the others stay as they are

Each section is a template in studies/sections, with one line for each paragraph. A study is run
when a template first asks for it, unless its run folder exists. The words were written for the
published figures, so reread them if a figure moves.
"""

import argparse
import functools
import re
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
from polebench.reporting.text import NULL, interval, number, percent
from polebench.schema.plan import FALLBACK
from polebench.scoring.ranking import typical
from polebench.scoring.statistics import compare, compare_spreads, geometric_mean

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
SECTIONS = (
    "introduction",
    "ranking",
    "scm",
    "extrapolation",
    "lennard-jones",
    "peaks-and-variance",
    "arms",
    "classical-fits",
    "equal-terms",
)
"""The templates, in the page's order. Each holds one heading, by which the page is matched."""
_HEADING = re.compile(r"^#+ .*", re.MULTILINE)
_SEVEN_JOINTS = "studies/ur5-soap.toml --methods operator --seeds 2 --trials 1 --set ground.depth=4"
_FITS = (
    "--seeds 5 --methods "
    "eps-ensemble,scm-full,pade,interpolate,aaa,vector-fit,rational-fit,boosting"
)
COMMANDS = {
    "poles-1-paper": "poles-1 --preset paper --methods all",
    # The other methods are ranked by their shipped scores.
    "poles-1-ranking": "poles-1 --preset paper --methods "
    "rational-fit,product-operator,scm-polynomial,eps-polynomial,aaa,interpolate",
    "origin": "studies/origin.toml",
    "lennard-jones": "studies/lennard-jones.toml",
    "lennard-jones-fit": "studies/lennard-jones.toml --methods rational-fit --set variants=[]",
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


def verified_run(name: str, runs: Path, files: Path) -> Path:
    """Return the folder of one of the COMMANDS, after running it if it has no results yet."""
    folder = runs / name
    if not (folder / "results.csv").exists():
        arguments = [word.replace("FILES", str(files)) for word in shlex.split(COMMANDS[name])]
        run = [sys.executable, "-m", "polebench", "run", *arguments, "--out", str(folder)]
        subprocess.run(run, check=True)
    if not polebench.verify(folder).ok:
        sys.exit(f"{folder} does not pass polebench verify")
    return folder


class Page:
    """What a template may ask. A study is named as `folder`, or as `folder/part` in a suite."""

    def __init__(self, runs: Path, files: Path) -> None:
        load = functools.cache(lambda name: polebench.load(verified_run(name, runs, files)))
        self.board = functools.cache(lambda name: Board(load(name)))
        self._study = functools.cache(lambda name: Summary(load(name)))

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
        return factors | {"variance": number(found.variance_ratio)}

    def suite_verdict(self, suite: str, method: str, other: str) -> str:
        """Return a verdict over a suite's tasks, adjusted over all networks against `other`."""
        board = self.board(suite)
        found = board.ranking.verdicts([(each, other) for each in board.sheet.methods])
        return _short(board.statement(next(each for each in found if each.method == method)).text)

    def table(
        self, methods: Sequence[str], columns: dict[str, Sequence[str]], transposed: bool = False
    ) -> str:
        """Return a table with a line for each method. A column is a study and perhaps a metric."""
        rows = [spec for study, *_ in columns.values() for spec in self.summary(study).plan.rows]
        names = {spec.label: spec.name for spec in rows}
        lines = [
            [names.get(each, each), *(self.value(s, each, *rest) for s, *rest in columns.values())]
            for each in methods
        ]
        grid = [["", *columns], *lines]
        titles, *body = zip(*grid, strict=True) if transposed else grid
        return _markdown(titles, body)

    def ranking(self, suite: str) -> str:
        """Return the ranking of the methods that ran on every task, in its main columns."""
        board, lines = self.board(suite), []
        table = ranking_table(board)
        shown = {column.title: place for place, column in enumerate(table.columns)}
        shown = {title: shown[title] for title in ("ratio", "95% interval", "tasks won", "verdict")}
        for block in table.blocks[:2]:
            lines.append([f"*{block.title}*", *[""] * len(shown)])
            for line in block.lines:
                lines.append([escape(line.name), *(line.entries[i].text for i in shown.values())])
        caveats = "\n".join(f"- {escape(each.text)}" for each in board.caveats_of(board.complete))
        return f"{_markdown(['', *shown], lines)}\n\n{caveats}"

    def without(self, suite: str, task: str, method: str) -> str:
        """Return a method's headline ratio if one task were left out."""
        board = self.board(suite)
        ratios = board.ranking.ratios(method, board.baseline)
        return number(geometric_mean([ratio for name, ratio in ratios.items() if name != task]))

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


def template(section: str) -> str:
    return (HERE / "sections" / f"{section}.md.jinja").read_text("utf-8")


def heading(text: str) -> str:
    return _HEADING.findall(text)[0]


def published_sections() -> dict[str, str]:
    """Return the text of each section that the page has now, by its heading."""
    text = (DOCS / "results.md").read_text("utf-8")
    parts = re.split(f"(?={_HEADING.pattern})", text, flags=re.MULTILINE)
    return {heading(part): part.strip() for part in parts if part}


def render(section: str, page: Page) -> str:
    form = jinja2.Template(template(section), undefined=jinja2.StrictUndefined, trim_blocks=True)
    return "\n".join(map(_wrapped, form.render(page=page).strip().splitlines()))


def write(chosen: Sequence[str], page: Page) -> None:
    """Write the page with the chosen sections made anew, and the others copied from it."""
    published = published_sections()
    texts = {section: published.get(heading(template(section))) for section in SECTIONS}
    if missing := [each for each, text in texts.items() if not text and each not in chosen]:
        sys.exit(f"The page lacks the heading of {', '.join(missing)}; name that in --only too")
    texts |= {section: render(section, page) for section in chosen}
    (DOCS / "results.md").write_text("\n\n".join(texts.values()) + "\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write docs/results.md and its figures.")
    add = parser.add_argument
    add("runs", nargs="?", default="runs", type=Path, help="the folder that holds the runs")
    add("files", nargs="?", default="files", type=Path, help="the robot files and measured sweeps")
    add("--only", nargs="+", default=SECTIONS, choices=SECTIONS, help="the sections to write")
    arguments = parser.parse_args()
    write(arguments.only, Page(arguments.runs, arguments.files))


if __name__ == "__main__":
    main()
