"""An experiment's report in Chromium, and its tables in LaTeX, with names and topics that look like markup."""

import csv
import re
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import Home
from playwright.sync_api import expect, sync_playwright

LABELS = ["BM_25 & 50% #1 $x^2~{", "<img src=x onerror=alert(1)>", "=SUM(A1)", "[a]*\\input{no}--| μ≤α"]
MARKUP = "</td></script><script>document.title='run'</script>"
LONG_LABEL = "BM25 with a length normalisation of {:.2f}, and a name that goes on"
WIDTHS = [390, 1280]

UNFOLD = """async () => {
    for (const folded of document.querySelectorAll('details:not(:has(.topics))')) folded.open = true;
    await new Promise(done => setTimeout(() => requestAnimationFrame(done)));
}"""
OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll('.scroll')]
    .filter(box => box.checkVisibility() && box.scrollWidth > box.clientWidth + 1).length"""
PLOT_TEXTS = """() => [...document.querySelectorAll('svg text')].map(text => {
    const plot = text.ownerSVGElement.getBoundingClientRect(), own = text.getBoundingClientRect();
    const size = parseFloat(getComputedStyle(text).fontSize) * plot.width / text.ownerSVGElement.viewBox.baseVal.width;
    const isInside = own.left >= plot.left - 1 && own.right <= plot.right + 1 && own.bottom <= plot.bottom + 1;
    return [text.textContent, size, isInside];
})"""


def experiment(factory, sample, lines):
    home = Home(factory.mktemp("report"))
    shared = [f"collection={sample}/collection", f"qrels={sample}/qrels", "model=BM25"]
    home.write(
        "hostile", "".join(f"{n}\t=cmd {MARKUP} {['light', 'water ice', 'sound'][n % 3]}\n" for n in range(1, 26))
    )
    home.run("experiment", home.write("e.properties", "\n".join(shared + lines)))
    return home.path / "e.results"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory, sample):
    lines = [f"system.s{n}.label={label}".replace("\\", "\\\\") for n, label in enumerate(LABELS)]
    lines += ["system.s1.model=Dl", "system.s2.grid.bm25.b=0:1:0.5", "system.s3.grid.c=0,1", "system.s3.grid.qe=on,off"]
    return experiment(tmp_path_factory, sample, ["topics=hostile", *lines])


@pytest.fixture(scope="module")
def two(tmp_path_factory, sample):
    return experiment(
        tmp_path_factory, sample, [f"topics={sample}/topics.trec", "systems=BM25,RM3", "system.RM3.rm3=on"]
    )


@pytest.fixture(scope="module")
def twenty(tmp_path_factory, sample):
    lines = [f"dataset.{name}.topics={sample}/topics.trec" for name in ["short", "long"]]
    lines += ["dataset.long.TrecQueryTags.process=desc", r"dataset.long.label=Long, $\alpha_1$", "table.maths=true"]
    lines += ["table.booktabs=true", "table.wide=true", "table.label=tab:main"]
    for n in range(20):
        lines += [f"system.s{n}.label={LONG_LABEL.format(n / 20)}", f"system.s{n}.bm25.b={n / 20}"]
    return experiment(tmp_path_factory, sample, lines)


@pytest.fixture(scope="module")
def browser():
    quiet = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        yield browser
        browser.close()


@pytest.fixture
def show(browser):
    pages, faults = [], []

    def opened(results, width=1280):
        page = browser.new_page(viewport={"width": width, "height": 800})
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url.endswith("report.html") or faults.append(request.url))
        page.goto((results / "report.html").as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert not faults


def test_the_report_shows_names_and_topics_as_text(hostile, show):
    page = show(hostile)
    assert page.title() == "e"
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert set(LABELS) <= set(page.locator("td").all_text_contents())
    expect(page.locator(".why h4").first).to_contain_text(MARKUP)
    plots = list((hostile / "plots").iterdir())
    assert page.locator("svg").count() == len(plots) == 10
    assert all(ElementTree.parse(plot).getroot().tag.endswith("svg") for plot in plots)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", ["two", "twenty", "hostile"])
def test_everything_fits_and_can_be_read(request, show, name, width):
    page = show(request.getfixturevalue(name), width)
    page.evaluate(UNFOLD)
    # On a wide screen, a table of twenty systems scrolls under its heading and beside its topics' ids.
    assert page.evaluate(OVERFLOWING) == (2 if (name, width) == ("twenty", 1280) else 0)
    assert not [text for text, size, is_inside in page.evaluate(PLOT_TEXTS) if size < 11 or not is_inside]
    targets = page.locator("nav a").evaluate_all(
        "links => links.map(link => document.querySelector(link.hash).textContent)"
    )
    assert targets == page.locator("h2, h3").all_text_contents()


def test_twenty_systems_keep_their_whole_names_and_own_colours(twenty, show):
    series = show(twenty).locator("svg").first.locator(".series")
    names = series.evaluate_all(
        "all => all.map(own => [...own.querySelectorAll('text')].map(line => line.textContent).join(' '))"
    )
    assert names == [LONG_LABEL.format(n / 20) for n in range(20)]
    assert (
        len(set(series.locator("polyline").evaluate_all("lines => lines.map(line => line.getAttribute('stroke'))")))
        == 20
    )


@pytest.mark.parametrize("width", WIDTHS)
def test_topics_sort_and_a_click_says_why(two, show, width):
    page = show(two, width)
    page.get_by_text("AP, minus that of BM25").click()
    table = page.locator(".topics").nth(1)
    table.get_by_role("button", name="RM3").click()
    differences = [float(text) for text in table.locator("td:nth-child(3)").all_text_contents()]
    assert differences == sorted(differences) and differences[0] < 0 < differences[-1]
    worst, query, _ = table.locator("tbody tr").first.locator("td").all_text_contents()
    assert worst in page.locator("svg").nth(1).locator("text[data-topic]").all_text_contents()

    table.locator("td:nth-child(3)").first.click()
    heading = page.locator(".why h4").first
    expect(heading).to_have_text(f"Topic {worst}: {query}")
    expect(heading).to_be_in_viewport()
    expect(page.locator(".why")).to_contain_text("Expanded: ")
    assert page.locator(".why mark").count() > 0

    # The command that it names says the same.
    printed = Home(two.parent).run(*shlex.split(page.locator(".why code").last.text_content())[1:])
    missed = printed.split("Relevant documents that")[1]
    assert page.locator(".missed > div > p > b").all_text_contents() == re.findall(
        r"^(doc\d+) \(", missed, re.MULTILINE
    )
    reasons = page.locator(".missed .pair > div").all_text_contents()
    assert reasons and all(reason in " ".join(missed.split()) for reason in reasons)

    page.go_back()
    expect(table.locator("tbody tr").first).to_be_in_viewport()


def test_a_point_or_a_cell_leads_to_its_own_data_set_and_system(twenty, show):
    page = show(twenty)
    page.evaluate(UNFOLD)
    panel = page.locator(".why").nth(1)
    label = page.locator("figure[data-panel='1'][data-system='7'] text[data-topic]").first
    label.click()
    expect(panel.locator("h4").first).to_contain_text(f"Topic {label.text_content()}: ")
    expect(panel.locator("select").nth(2)).to_have_value("7")
    page.locator("figure[data-panel='1'] tbody tr").first.locator("td").nth(2 + 3).click()
    expect(panel.locator("select").nth(2)).to_have_value("3")
    panel.locator("select").nth(1).select_option(index=19)
    page.reload()
    expect(panel.locator(".pair b").first).to_have_text(LONG_LABEL.format(19 / 20))


def test_every_system_and_topic_is_on_paper(twenty, show, tmp_path):
    show(twenty).pdf(path=tmp_path / "report.pdf", format="A4", margin={"left": "1cm", "right": "1cm"})
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "report.pdf", "-"], text=True)
    with (twenty / "datasets/short/per-topic.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 500
    assert all(f"{float(row['AP']):.4f}" in text for row in rows)


@pytest.mark.parametrize(("name", "tables"), [("hostile", ["results"]), ("twenty", ["table", "datasets/long/results"])])
def test_the_tables_compile(request, name, tables):
    results = request.getfixturevalue(name)
    packages = "\\usepackage{booktabs}" if name == "twenty" else ""
    body = "".join(f"\\input{{{table}}}" for table in tables)
    (results / "paper.tex").write_text(
        f"\\documentclass{{article}}{packages}\\begin{{document}}{body}\\end{{document}}"
    )
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    outcome = subprocess.run(latex, cwd=results, capture_output=True, text=True, errors="replace", check=False)
    assert outcome.returncode == 0, outcome.stdout
    assert ("tab:main-long-tests" in (results / "paper.aux").read_text()) == (name == "twenty")


@pytest.mark.parametrize("name", ["results.csv", "per-topic.csv"])
def test_no_cell_is_a_formula(hostile, name):
    with (hostile / name).open() as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=SUM(A1)" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]
