import html
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from synthetic import HOSTILE, make_results

from polebench.audit.findings import Check
from polebench.reporting.document import Chapter, Section
from polebench.reporting.evidence import Rule
from polebench.reporting.figures.drawing import house_style, legend, panels
from polebench.reporting.figures.ratios import draw_ratios
from polebench.reporting.formats.latex import latex_files
from polebench.reporting.formats.markdown import markdown
from polebench.reporting.formats.page import page
from polebench.reporting.formats.tex_text import escape
from polebench.reporting.sentences import findings, reservations
from polebench.reporting.setup_paragraph import setup_paragraph
from polebench.reporting.summary import Summary
from polebench.reporting.tables import accuracy, claims

LABELS = [
    HOSTILE,
    r"$\frac{$ a|b \input{x} ^~#",
    "[red]x[/red] [a](b) ![c](d)",
    "_under_ *star* `tick` &amp;",
    "1. --- é中文😀λ ά\"'",
]


@pytest.fixture(scope="module")
def chapter():
    """Hostile labels in every place that takes text from a run."""
    errors = {label: [0.1, 0.2, 0.3, 0.2, 0.1 * index] for index, label in enumerate(LABELS, 1)}
    results = make_results(
        errors | {"eps-ensemble": [0.5] * 5},
        task={"name": HOSTILE, "distance_name": LABELS[1], "notes": LABELS},
        metrics={HOSTILE: dict.fromkeys(LABELS, 1.0)},
    )
    summary = Summary(results, LABELS)
    with house_style():
        picture = draw_ratios(summary)
    tables = [accuracy.first_table(summary), *accuracy.own_tables(summary)]
    return Chapter(
        prefix="",
        title=HOSTILE,
        budget=summary.budget,
        claim=summary.claim,
        caveats=summary.caveats,
        reservations=reservations(summary),
        findings=findings(summary),
        verdicts=Section("Verdicts", claims.verdict_tables(summary)),
        rules=[Rule("R1", HOSTILE, [Check("R1", HOSTILE, "recomputed", LABELS)])],
        results=[Section("Accuracy", tables, [replace(picture, title=HOSTILE)])],
        setup=setup_paragraph(summary),
    )


class Parsed(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_labels_stay_text_in_html(chapter):
    parsed = Parsed(page([chapter]))
    assert set(LABELS) <= set(parsed.texts)
    assert not {"b", "script"} & set(parsed.tags)


def test_labels_stay_text_in_markdown(chapter):
    rendered = MarkdownIt().enable(["table", "strikethrough"]).render(markdown([chapter]))
    for label in LABELS:
        assert f'<td style="text-align:left">{label}</td>' in html.unescape(rendered)
        assert f"<li>{label}" in html.unescape(rendered)
    tags = Parsed(rendered).tags
    assert not {"b", "a", "code", "em", "ol"} & set(tags)
    assert tags.count("table") == len(chapter.tables)


def test_labels_stay_text_in_a_legend():
    with house_style():
        figure, _ = panels(2)
        legend(figure, make_results({label: [0.1] for label in LABELS}).plan.rows, LABELS)
        figure.draw_without_rendering()
    assert [text.get_text() for text in figure.legends[0].get_texts()] == LABELS


def test_every_format_puts_the_caveats_on_every_table(chapter):
    marked = replace(chapter.caveats[0], plain="Mind this")
    tables = [replace(table, caveats=[marked]) for table in chapter.tables]
    plain = replace(chapter, verdicts=Section("Verdicts", tables[:1], (), tables[1:]), results=[])
    for text in (page([plain]), markdown([plain]), "".join(latex_files([plain]).values())):
        assert text.count("Mind this") == len(tables)


def test_latex_is_ascii():
    assert escape(HOSTILE) == r"\textless{}b\textgreater{}50\%\_\&=1\textless{}/b\textgreater{}"
    assert escape("é λ 中") == r"\'{e} $\lambda$ {[}U+4E2D{]}"
    assert escape("".join(map(chr, range(0x3000)))).isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
def test_latex_compiles_with_any_text(chapter, tmp_path):
    every_character = " ".join(map(chr, [*range(0x400), *range(0x1E00, 0x2300)]))
    for name, text in latex_files([replace(chapter, setup=every_character)]).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/ratios.pdf").write_bytes(chapter.pictures[0].pdf)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "report"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
