"""An experiment's report in Chromium, and its tables in LaTeX, with names and topics that look like markup."""

import csv
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

LABELS = ["BM_25 & 50% #1 $x^2~{", "<img src=x onerror=alert(1)>", "=SUM(A1)", "[a]*\\input{no}--|"]
MARKUP = "</td><script>document.title='run'</script>"


@pytest.fixture
def results(home, sample):
    queries = ["light", "water ice", "sound waves", "heat", "plants", "clouds rain"]
    home.write("topics", "".join(f"{n}\t=cmd {MARKUP} {queries[n % 6]}\n" for n in range(1, 26)))
    lines = [f"collection={sample}/collection", "topics=topics", f"qrels={sample}/qrels", "model=BM25"]
    lines += [f"system.s{n}.label={label}".replace("\\", "\\\\") for n, label in enumerate(LABELS)]
    lines += ["system.s1.model=Dl", "system.s2.grid.bm25.b=0:1:0.5", "system.s3.grid.c=0,1", "system.s3.grid.qe=on,off"]
    home.run("experiment", home.write("e.properties", "\n".join(lines)))
    return home.path / "e.results"


class Outline(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.texts = [], []

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        assert not {"src", "href", "onerror"} & dict(attrs).keys()

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_shows_them_as_text(results, tmp_path):
    quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-first-run"]
    browser = ["chromium", "--headless", "--no-sandbox", *quiet, f"--user-data-dir={tmp_path}/browser", "--dump-dom"]
    page = Outline()
    page.feed(subprocess.check_output([*browser, (results / "report.html").as_uri()], text=True, timeout=120))
    assert not {"script", "img"} & set(page.tags)
    assert set(LABELS) <= set(page.texts)
    assert any(MARKUP in text for text in page.texts)
    plots = list((results / "plots").iterdir())
    assert page.tags.count("svg") == len(plots) == 7
    assert all(ElementTree.parse(plot).getroot().tag.endswith("svg") for plot in plots)


def test_the_tables_compile(results):
    (results / "paper.tex").write_text("\\documentclass{article}\\begin{document}\\input{results}\\end{document}")
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    outcome = subprocess.run(latex, cwd=results, capture_output=True, text=True, check=False)
    assert outcome.returncode == 0, outcome.stdout


@pytest.mark.parametrize("name", ["results.csv", "per-topic.csv"])
def test_no_cell_is_a_formula(results, name):
    with (results / name).open() as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=SUM(A1)" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]
