"""The quickstart's search page in Chromium, on a phone and on a desktop."""

import contextlib
import os
import pty
import shutil
import signal
import subprocess

import pytest
from conftest import Home
from playwright.sync_api import expect, sync_playwright

MARKUP = "\"'></textarea></a></title><script>document.title='run'</script><img src=x onerror=alert(1)>"
LONG_WORD = "W" * 150
WIDTHS = [390, 1280]


@pytest.fixture(scope="module")
def quickstart(tmp_path_factory):
    """Its folder and its page's address. It is run on a terminal, where it serves until Ctrl-C."""
    home = Home(tmp_path_factory.mktemp("page"))
    home.environment.pop("PATTERDALE_TOKEN", None)
    ours, theirs = pty.openpty()
    process = home.start("quickstart", "--port", 0, stdout=theirs, stderr=subprocess.DEVNULL)
    os.close(theirs)
    try:
        with open(ours) as terminal:
            url = next(line.strip() for line in terminal if line.startswith("http://127.0.0.1:"))
            yield Home(home.path / "quickstart"), url
            process.send_signal(signal.SIGINT)
            assert process.wait() == 0
    finally:
        process.kill()


@pytest.fixture
def url(quickstart):
    return quickstart[1]


@contextlib.contextmanager
def chromium(playwright, **options):
    quiet = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-background-networking"]
    with playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet, **options) as browser:
        yield browser


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    with chromium(playwright) as browser:
        yield browser


@pytest.fixture(params=WIDTHS)
def page(browser, request):
    with browser.new_page(viewport={"width": request.param, "height": 800}) as page:
        yield page


def field(page, label, system="First system"):
    return page.get_by_role("group", name=system).get_by_label(label)


def search(page, query=None):
    if query is not None:
        page.get_by_label("Query").fill(query)
    with page.expect_navigation():
        page.get_by_role("button", name="Search").click()


def assert_fits(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth"), page.url


def batch(home, topic, *options):
    """A topic's docnos in a batch run, and its AP, nDCG@10 and P@10."""
    home.run("batchretrieval", "-t", "share/sample/topics.trec", "-o", "./run", *options)
    rows = [line.split() for line in (home.path / "run").read_text().splitlines()]
    home.run("batchevaluate", "-q", "share/sample/qrels", "-m", "AP,nDCG@10,P@10", "-p", "-f", "run")
    values = [line.split() for line in (home.path / "run.eval").read_text().splitlines()]
    scores = {name: value for name, own, value in values if own == topic}
    return [row[2] for row in rows if row[0] == topic], [scores[name] for name in ["AP", "nDCG@10", "P@10"]]


def cells(row):
    return row.locator("td").all_inner_texts()


def test_a_topic_shows_its_grades_its_scores_and_why_a_document_was_missed(quickstart, page):
    home, url = quickstart
    docnos, scores = batch(home, "1", "-w", "BM25")
    page.goto(url)
    assert_fits(page)
    page.get_by_role("link", name="what causes spring tides").click()
    expect(page.locator(".results .docno")).to_have_text(docnos[:10])
    assert cells(page.locator(".scores tr").last) == ["BM25", *scores]
    assert page.locator(".results h2").first.inner_text() == "Spring tides"
    assert page.locator(".results .grade").all_inner_texts()[:2] == ["relevant (2)", "not relevant (0)"]
    assert_fits(page)

    page.get_by_role("row", name="missed").get_by_role("link", name="Neaps").click()
    expect(page.locator(".reason")).to_have_text("It has none of the query's terms.")
    search(page, "neaps")
    expect(page.locator(".results .grade").first).to_have_text("relevant (2)")
    page.get_by_role("link", name="Next topic").click()
    expect(page.get_by_label("Query")).to_have_value("protecting river banks from erosion")


def test_two_systems_are_compared_side_by_side(quickstart, page):
    home, url = quickstart
    first, first_scores = batch(home, "3", "-w", "BM25")
    second, second_scores = batch(home, "3", "-w", "PL2", "-q", "-c", "qemodel=RM3;rm3.lambda=0.3")
    page.goto(f"{url}?topic=3")
    expect(field(page, "Model", "Second system")).to_be_hidden()
    page.get_by_label("Compare").check()
    field(page, "Model", "Second system").select_option("PL2")
    field(page, "Feedback", "Second system").select_option("RM3")
    field(page, "Parameters", "Second system").fill("rm3.lambda=0.3")
    search(page)
    rows = page.locator(".scores tr")
    assert cells(rows.nth(1)) == ["A: BM25", *first_scores]
    assert cells(rows.nth(2)) == ["B: PL2 + RM3 (rm3.lambda=0.3)", *second_scores]
    left, right = [page.locator(f".sides tbody td:nth-of-type({column})") for column in [1, 2]]
    assert (left.locator(".docno").all_inner_texts(), right.locator(".docno").all_inner_texts()) == (
        first[:10],
        second[:10],
    )
    assert left.first.bounding_box()["y"] == right.first.bounding_box()["y"]
    expect(left.last).to_contain_text(f"rank {second.index(first[9]) + 1} in B")
    assert_fits(page)

    page.get_by_role("link", name="Next", exact=True).click()
    expect(right.locator(".docno")).to_have_text(second[10:20])
    right.get_by_role("link").first.click()
    expect(page.locator(".standing h2").last).to_have_text("Rank 11 under B: PL2 + RM3 (rm3.lambda=0.3)")
    assert_fits(page)
    page.get_by_label("Compare").uncheck()
    search(page)
    expect(page.locator(".results .docno")).to_have_text(first[:10])


def test_a_phrase_is_highlighted_and_its_df_is_marked_as_assumed(url, page):
    page.goto(url)
    search(page, '"spring tide')
    expect(page.get_by_role("status")).to_contain_text("quotation mark is not closed")
    search(page, "what is the")
    expect(page.get_by_role("status")).to_contain_text("only stop words")
    search(page, '"spring tide"')
    page.get_by_role("link", name="Spring tides").click()
    expect(page.locator("dd mark").first).to_have_text("Spring")
    assert {word.lower() for word in page.locator("mark").all_inner_texts()} <= {"spring", "tide", "tides"}
    assert cells(page.get_by_role("row", name="#1(spring tide)"))[4:6] == ["2*", "4*"]
    expect(page.locator(".standing")).to_contain_text("* Assumed, not counted")
    assert_fits(page)


def test_the_form_keeps_a_models_parameters(url, page):
    for address in ["wmodel=BM25&bm25.b=0.1", "formula=tf+/+(tf+%2B+k)&k=3"]:
        page.goto(f"{url}?q=tide&{address}")
        before = page.locator(".facts").all_inner_texts()
        search(page, "moon")
        search(page, "tide")
        assert len(before) == 10 and page.locator(".facts").all_inner_texts() == before
        assert_fits(page)
    field(page, "Model").select_option("DPH")
    search(page)
    expect(page.get_by_role("status")).to_contain_text("k has no effect with DPH")


@pytest.mark.parametrize("is_cached", [False, True])
def test_back_shows_the_form_that_made_the_results(playwright, url, is_cached):
    # Playwright turns off the cache in which browsers keep whole pages for Back.
    options = {"ignore_default_args": ["--disable-back-forward-cache"]} if is_cached else {}
    form = "[...new FormData(document.forms[0])].slice(0, 5).join(' ')"
    expected = "q,tide wmodel,BM25 feedback,none parameters,c=0.2 second.wmodel,BM25"
    with chromium(playwright, **options) as browser:
        for width in WIDTHS:
            page = browser.new_page(viewport={"width": width, "height": 800})
            page.goto(f"{url}?q=tide&wmodel=BM25&parameters=c%3D0.2")
            page.evaluate("window.wasHere = true")
            field(page, "Model").select_option("PL2")
            field(page, "Parameters").fill("c=7")
            page.get_by_label("Compare").check()
            search(page, "moon")
            with page.expect_event("framenavigated"):
                page.evaluate("history.back()")
            page.wait_for_function(f"() => document.readyState == 'complete' && {form} == '{expected}'")
            assert page.evaluate("'wasHere' in window") == is_cached


def test_long_and_marked_up_text_stays_text_and_fits(home, page):
    home.write("docs.tsv", f"{LONG_WORD}\tfish {MARKUP} {LONG_WORD}\nother\tboat\n")
    home.run("batchindexing", "docs.tsv", "--store-text", "-b")
    topics = [f"<b>{LONG_WORD}\tfish {MARKUP} {LONG_WORD}", *(f"{number}\tboat" for number in range(60))]
    home.write("topics", "\n".join(topics))
    home.write("qrels", f"<b>{LONG_WORD} 0 {LONG_WORD} 1\n<b>{LONG_WORD} 0 <img/src=x> 1\n")
    measures = "AP,RR,P@5,P@10,P@20,nDCG@5,nDCG@10,nDCG@20,R@1000"
    server = home.start("serve", "--port", 0, "-t", "topics", "-q", "qrels", "-m", measures)

    def check():
        assert_fits(page)
        assert page.locator("body script, img, b").count() == 0
        assert page.title() != "run"

    try:
        url = server.stdout.readline().strip()
        page.goto(url)
        check()
        page.locator(".topics a").first.click()
        expect(page.get_by_label("Query")).to_have_value(f"fish {MARKUP} {LONG_WORD}")
        check()
        page.get_by_label("Compare").check()
        search(page)
        check()
        page.locator(".sides h2 a").first.click()
        expect(page.locator("dd").last).to_contain_text(LONG_WORD)
        check()
        for name in ["wmodel", "formula", "feedback", "parameters", "topic"]:
            page.goto(f"{url}?q=fish&{name}={MARKUP}{LONG_WORD}")
            expect(page.get_by_role("alert")).to_be_visible()
            check()
        page.goto(url)
        page.get_by_label("Topic id").fill("59")
        page.get_by_role("button", name="Open").click()
        expect(page.locator("h1")).to_have_text("Topic 59: boat")
    finally:
        server.kill()
        server.communicate()
