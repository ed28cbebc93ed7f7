"""The server, with pysolr and in Chromium."""

import contextlib
import functools
import http.server
import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pysolr
import pytest
import services
from playwright.sync_api import sync_playwright

MARKUP = "\"'></a></title><script>document.title='run'</script><img src=x onerror=alert(1)>"


@contextlib.contextmanager
def serving(home, *options, **client):
    process = home.start("serve", "--port", 0, *options)
    try:
        url = process.stdout.readline().strip()
        assert url, process.stderr.read()
        yield process, url, pysolr.Solr(f"{url}solr/data", **client)
    finally:
        process.kill()
        process.communicate()


def ids(results):
    return [document["id"] for document in results]


def test_pysolr(home):
    with serving(home, "--writable") as (_, _, solr):
        assert "OK" in solr.ping()
        when = "2001-02-03T04:05:06Z"
        books = [
            {"id": "a", "title_t": "Red fish, blue fish", "year_i": 1960, "tag_ss": ["Sea life", "é"], "at_dt": when},
            {"id": "b", "title_t": "A red boat", "year_i": 1999, "price_d": 2.5, "sold_b": True},
        ]
        solr.add(books + [{"id": f"n{number:03}", "title_t": "grey wall", "year_i": number} for number in range(250)])
        assert solr.search("*:*").hits == 0
        solr.commit()
        assert solr.search("*:*").hits == 252
        assert solr.search("id:a").docs == [books[0] | {"_version_": 1}]
        expected = {
            '"blue fish"': ["a"],
            'title_t:"red fish"~1 OR sold_b:true': ["a", "b"],
            "red AND NOT boats": ["a"],
            'tag_ss:"Sea life" AND tag_ss:é': ["a"],
            "tag_ss:sea": [],
            "year_i:{1960 TO *] price_d:[2 TO 3]": ["b"],
            "at_dt:[2001-01-01T00:00:00Z TO 2002-01-01T00:00:00Z}": ["a"],
            " ".join(["boat", *(f"absent{number}" for number in range(300))]): ["b"],
        }
        assert {query: ids(solr.search(query, sort="id asc")) for query in expected} == expected
        page = solr.search("wall", fq=["year_i:[10 TO *]", "-id:n247"], sort="year_i desc", start=1, rows=2, fl="id")
        assert (page.hits, page.docs) == (239, [{"id": "n248"}, {"id": "n246"}])
        everything = solr.search("*:*", sort="year_i asc,id asc", cursorMark="*", rows=40)
        assert ids(everything) == [*(f"n{number:03}" for number in range(250)), "a", "b"]
        home.write("topics", "1\tred fish\n")
        run = home.run("batchretrieval", "-w", "PL2", "-t", "topics", "-o", "-").splitlines()
        scores = [{"id": row[2], "score": float(row[4])} for row in map(str.split, run)]
        assert solr.search("red fish", wmodel="PL2", fl="id,score").docs == scores
        vectors = solr.search("id:b", search_handler="tvrh", **{"tv.df": "true"}).raw_response["termVectors"]
        assert vectors == ["b", ["uniqueKey", "b", "text", ["a", ["df", 1], "boat", ["df", 1], "red", ["df", 2]]]]

        solr.delete(id=["a", "n000"], softCommit=True)
        solr.delete(q="year_i:[0 TO 99]", commit=True)
        solr.optimize()
        assert solr.search("*:*").hits == 151
        solr.add([{"id": "b", "title_t": "A green boat"}], commitWithin="200")
        services.wait_for(lambda: ids(solr.search("green")) == ["b"])
        solr.add([{"id": "n200", "year_i": 1}], fieldUpdates={"year_i": "inc"}, commit=True)
        assert ids(solr.search("wall", fq="year_i:201", sort="id asc")) == ["n200", "n201"]
        for mention, attempt in {
            "boost": lambda: solr.add([{"id": "b", "year_i": 1}], boost={"year_i": "2"}),
            "facet": lambda: solr.search("*:*", facet="on", **{"facet.range": "year_i"}),
            "colour": lambda: solr.search("colour:red"),
        }.items():
            with pytest.raises(pysolr.SolrError, match=f"HTTP 400.*{mention}"):
                attempt()


def test_what_was_acknowledged_survives_kills(home):
    acknowledged, numbers = set(), itertools.count()

    def write(solr):
        with contextlib.suppress(pysolr.SolrError):
            for number in numbers:
                solr.add([{"id": str(number), "text": "fish"}], commitWithin="20")
                acknowledged.add(str(number))

    for turn in range(1, 6):
        with ThreadPoolExecutor() as pool, serving(home, "--writable") as (process, url, solr):
            assert acknowledged <= set(ids(solr.search("fish", rows=100_000, fl="id")))
            writers = [pool.submit(write, pysolr.Solr(f"{url}solr/data")) for _ in range(3)]
            services.wait_for(lambda turn=turn: len(acknowledged) > 150 * turn)
            process.kill()
            assert [writer.result() for writer in writers] == [None] * 3
    with serving(home, "--writable") as (process, _, solr):
        solr.add([{"id": "last", "text": "fish"}])
        process.terminate()
        assert process.wait() == 0
    with serving(home) as (_, _, solr):
        assert acknowledged | {"last"} <= set(ids(solr.search("fish", rows=100_000, fl="id")))


def test_go_live_and_overwrite_fail_no_request(home):
    def index(turn, *options):
        home.write("docs.tsv", "".join(f"{turn}-{number}\tfish\n" for number in range(100)))
        home.run("batchindexing", "docs.tsv", "--overwrite", *options)

    def watch(solr):
        counts = {0}
        while not stop.is_set():
            counts.add(solr.search("fish").hits)
        return counts

    index(0, "--shards", 2)
    stop = threading.Event()
    with ThreadPoolExecutor() as pool, serving(home) as (_, url, solr):
        watcher = pool.submit(watch, pysolr.Solr(f"{url}solr/data"))
        try:
            for turn in range(1, 12):
                index(turn, "-I", "fresh", "--shards", 2, "--go-live", "var/index")
                assert solr.search("fish").hits == 100 * (turn + 1)
            index(0)
            assert solr.search("fish").hits == 100
        finally:
            stop.set()
        assert watcher.result() <= set(range(0, 1201, 100))


def test_a_token_is_required_once_set(home):
    home.environment["PATTERDALE_TOKEN"] = services.SECRET
    with serving(home, "--writable", auth=("anyone", services.SECRET)) as (_, url, solr):
        assert solr.search("*:*").hits == 0
        with pytest.raises(pysolr.SolrError, match="HTTP 401"):
            pysolr.Solr(f"{url}solr/data").search("*:*")


@pytest.fixture
def page():
    quiet = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()


def test_the_page_keeps_markup_as_text(home, page):
    with serving(home, "--writable") as (_, url, solr):
        odd = {"id": '<b>&?#"', "title": f"otter {MARKUP}", "text": f"{MARKUP} otters swim", MARKUP: "x"}
        solr.add([odd, *({"id": f"d{n}", "text": "otter " + "bank " * (40 + n)} for n in range(14))])
        solr.add([{"id": f"e{n}", "text": "hill"} for n in range(40)], commit=True)
        requests = []
        page.on("request", lambda request: requests.append(request.resource_type))
        page.goto(url)
        page.get_by_label("Query").fill("otters")
        page.get_by_label("Model").first.select_option("BM25")
        page.get_by_role("button").click()
        assert page.locator("li h2").first.inner_text() == odd["title"]
        assert set(page.locator("mark").all_inner_texts()) == {"otter", "otters"}
        page.get_by_text("Next").click()
        assert (page.locator("li").count(), page.get_by_label("Model").first.input_value()) == (5, "BM25")
        page.get_by_text("Previous").click()
        page.locator("li a").first.click()
        assert {odd["id"], odd["text"]} <= set(page.locator("dd").all_inner_texts())
        score = solr.search("otters", wmodel="BM25", fl="score").docs[0]["score"]
        assert page.locator("tr").last.inner_text().split() == ["Total", f"{score:.4f}"]
        assert page.locator("body script, img, b").count() == 0
        page.get_by_label("Query").fill(MARKUP)
        page.get_by_role("button").click()
        assert (page.get_by_label("Query").input_value(), page.title()) == (MARKUP, f"{MARKUP} · Patterdale")
        assert page.locator("body script, img, b").count() == 0
        assert set(requests) == {"document"}


def test_another_origin_can_neither_read_nor_write(home, page):
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=home.path)
    with (
        serving(home, "--writable") as (_, url, solr),
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as other,
    ):
        threading.Thread(target=other.serve_forever, daemon=True).start()
        home.write("index.html", "<title>other</title>")
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        attempt = "([url, options]) => fetch(url, options).then(reply => reply.text(), () => '')"
        write = {"method": "POST", "mode": "no-cors", "body": '[{"id": "x"}]'}
        assert page.evaluate(attempt, [f"{url}solr/data/update?commit=true", write]) == ""
        assert page.evaluate(attempt, [f"{url}solr/data/select?q=*:*", {}]) == ""
        solr.commit()
        assert solr.search("*:*").hits == 0
        other.shutdown()
