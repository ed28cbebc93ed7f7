import _thread
import collections
import datetime
import itertools
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from conftest import QRELS, REFERENCE, STOPWORDS, command

from patterdale import Index, PatterdaleError, evaluate

FISH = [
    {"docno": f"d{n}", "text": text}
    for n, text in enumerate(["red fish blue fish", "red boat", "hill", "wall", "gate"])
]


@pytest.fixture(scope="module")
def vaswani(documents, tmp_path_factory):
    return Index.build(tmp_path_factory.mktemp("vaswani"), documents, stopwords=STOPWORDS, positions=True)


def rows(results):
    return list(zip(*(results[name].tolist() for name in ["qid", "docno", "rank", "score"]), strict=True))


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ({}, []),
        ({"model": "BM25", "controls": {"bm25.b": 0.3}, "k": 7}, ["-w", "BM25", "-c", "bm25.b:0.3;end:6"]),
        (
            {"model": "PL2", "feedback": "KL", "k": 0},
            ["-w", "PL2", "-q", "-c", "qemodel:KL", "-Dmatching.retrieved_set_size=0"],
        ),
        ({"controls": {"sd": True}, "threads": 1}, ["-c", "sd:on"]),
    ],
)
def test_a_search_is_the_command_lines_run(vaswani, queries, tmp_path, arguments, options):
    (tmp_path / "topics").write_text("".join(f"{qid}\t{text}\n" for qid, text in queries.items()))
    run = command("batchretrieval", "-I", vaswani.path, "-t", "topics", "-o", "-", *options, cwd=tmp_path)
    expected = [(row[0], row[2], int(row[3]), float(row[4])) for row in map(str.split, run.splitlines())]
    assert rows(vaswani.search(queries, **arguments)) == expected


def test_files_and_dicts_give_one_index_and_evaluation_takes_every_form(vaswani, queries, tmp_path):
    index = Index.build(tmp_path, files=REFERENCE / "vaswani/corpus", stopwords=STOPWORDS, positions=True)
    results = index.search(queries, "BM25")
    assert index.statistics() == vaswani.statistics()
    judged = [line.split() for line in QRELS.read_text().splitlines()]
    tuples = [collections.namedtuple("Qrel", "query_id doc_id relevance")(q, d, int(g)) for q, _, d, g in judged]
    nested = {q: {row.doc_id: row.relevance for row in own} for q, own in itertools.groupby(tuples, lambda row: row[0])}
    for run, qrels in [(results, QRELS), (pd.DataFrame(results), iter(tuples)), (results, nested)]:
        assert round(evaluate(run, qrels, "map")["map"], 4) == 0.2965
    one = index.search({"3": queries["3"]}, "BM25")
    assert evaluate(one, QRELS, ["AP"])["AP"] == evaluate(results, QRELS, ["AP"], per_topic=True)["AP"]["3"]
    with pytest.warns(UserWarning, match="92 judged"):
        evaluate(pd.DataFrame(one), QRELS)


def test_what_can_be_read(tmp_path):
    index = pickle.loads(pickle.dumps(Index.build(tmp_path, FISH, store="text", positions=True)))
    assert (len(index), "d1" in index, "d9" in index, index.statistics()["terms"]) == (5, True, False, 7)
    assert (index.analyse("The Boats"), index.term("fish"), index.term("x")) == (
        ["boat"],
        {"df": 1, "cf": 2},
        {"df": 0, "cf": 0},
    )
    postings = index.postings("fish", positions=True)
    assert (postings["docno"].tolist(), postings["tf"].tolist(), postings["positions"]) == (["d0"], [2], [[1, 3]])
    assert (index.term_vector("d0"), index.stored("d1")) == ({"red": 1, "fish": 2, "blue": 1}, {"text": "red boat"})
    assert index.search('"blue fish" -boat', syntax="classic")["docno"].tolist() == ["d0"]
    assert index.search([{"boat": 2.0}, "nothing"])["qid"].tolist() == ["1"]
    index.store_queries({"both": "red AND boat", "any": "red"})
    assert index.match(FISH[:3]) == [["any"], ["any", "both"], []]


def test_updates_use_the_indexs_own_settings(tmp_path):
    titled = [document | {"title": "red red"} for document in FISH]
    options = {"text": "text", "properties": {"termpipelines": ""}}
    index, other = Index.build(tmp_path / "a", titled[:4], **options), Index(tmp_path / "a")
    index.add([titled[4], titled[0] | {"text": "red boats"}])
    index.add([])
    assert index.delete(["d2", "absent"]) == 1
    fresh = Index.build(tmp_path / "b", [titled[1], titled[3], titled[4], titled[0] | {"text": "red boats"}], **options)
    assert rows(other.search("red boats", "PL2")) == rows(fresh.search("red boats", "PL2"))
    assert other.statistics() == fresh.statistics()


def test_a_key_must_be_in_some_document_of_a_build_but_not_of_an_update(tmp_path):
    with pytest.raises(PatterdaleError, match="txet"):
        Index.build(tmp_path, FISH, store="txet")
    index = Index.build(tmp_path, [*FISH, {"docno": "7", "title": "oak"}], text=["title", "text"], store="title")
    index.add([{"docno": "8", "text": "oak"}])
    assert index.delete(7) == 1 and index.search("oak")["docno"].tolist() == ["8"]
    with pytest.raises(TypeError, match="column"):
        index.delete(pd.DataFrame({"docno": ["8"]}))


def test_documents_as_people_have_them(tmp_path):
    database = sqlite3.connect(":memory:")
    page = collections.namedtuple("Doc", "doc_id url text date")
    forms = [
        (page(d["docno"], "http://x/y", d["text"].encode(), datetime.date.today()) for d in FISH),
        pd.DataFrame(FISH).assign(votes=np.arange(5), note=[np.nan, None, pd.NA, None, None]),
        ({"id": d["docno"], "text": database.execute("select ?", [d["text"]]).fetchone()[0] + "\ud83d"} for d in FISH),
    ]
    expected = rows(Index.build(tmp_path, FISH).search("red fish"))
    for form in forms:
        assert rows(Index.build(tmp_path, form, overwrite=True).search("red fish")) == expected


def test_a_failed_build_changes_nothing(tmp_path):
    def breaks():
        yield from ({"docno": f"n{number}", "text": "fish " * 50} for number in range(20_000))
        raise ZeroDivisionError

    index, cycle = Index.build(tmp_path, FISH), {"docno": "x"}
    cycle["text"] = cycle
    for documents, error, mention in [
        (breaks(), ZeroDivisionError, None),
        ([FISH[0], {"text": "x"}], PatterdaleError, "documents:2"),
        ([FISH[0], FISH[0]], PatterdaleError, "d0 is already used"),
        (FISH[0], TypeError, "iterable of dicts"),
        ([{"docno": "x", "text": object()}], TypeError, "holds a object"),
        ([cycle], PatterdaleError, "nests"),
    ]:
        with pytest.raises(error, match=mention):
            Index.build(tmp_path, documents, overwrite=True)
    with pytest.raises(ZeroDivisionError):
        index.add(breaks(), properties={"indexing.skip.bad": True})
    with pytest.raises(PatterdaleError, match="overwrite=True"):
        Index.build(tmp_path, FISH)
    assert len(index) == 5


def test_cures_are_keyword_arguments_or_properties(tmp_path):
    index = Index.build(tmp_path / "fish", FISH, direct=False)
    with pytest.raises(PatterdaleError, match=r"Index\.build\('.*fish-new', \.\.\., positions=True\)"):
        index.search('"blue fish"', syntax="classic")
    with pytest.raises(PatterdaleError, match="direct=True"):
        index.term_vector("d0")
    with pytest.raises(PatterdaleError, match=r"properties=\{'indexing.duplicates': 'first'\}"):
        Index.build(tmp_path / "twice", [*FISH, *FISH])


@pytest.mark.parametrize(
    ("arguments", "mention"),
    [({"model": "BM52"}, "BM25"), ({"controls": {"bm25.b": 0.3}}, "no effect"), ({"feedback": "RM4"}, "RM3")],
)
def test_mistakes_are_exceptions(vaswani, arguments, mention):
    with pytest.raises(PatterdaleError, match=mention):
        vaswani.search("light", **arguments)


def test_ctrl_c_stops_work_that_would_never_end(vaswani, queries, tmp_path):
    """The timer needs the GIL, and neither job runs any Python."""
    # A shell's background job starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    endless = itertools.repeat(FISH[0])
    jobs = [
        lambda: Index.build(tmp_path, endless, properties={"indexing.duplicates": "last"}),
        lambda: vaswani.search([" ".join(queries.values())] * 100_000, k=1, feedback="Bo1"),
    ]
    for job in jobs:
        threading.Timer(1, _thread.interrupt_main).start()
        with pytest.raises(KeyboardInterrupt):
            job()
    assert not (tmp_path / "data.manifest").exists()


def test_the_command_and_the_stubs(tmp_path):
    assert "0.3937" in command("quickstart", cwd=tmp_path)
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "patterdale._native"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("key", ["toks", "vector"])
def test_dicts_of_weights_are_sparse_vectors(tmp_path, key):
    documents = [{"docno": "a", key: {"Fishes": 2.0}}, {"docno": "b", key: {"Fishes": 0.25, "##s": 1}}]
    record = collections.namedtuple("Record", ["docno", key])
    forms = [iter(documents), pd.DataFrame(documents), (record(**document) for document in documents)]
    for number, form in enumerate(forms):
        index = Index.build(tmp_path / str(number), form)
        index.add([{"docno": "c", "toks": {"Fishes": 1.5}}, {"docno": "d", "vector": collections.Counter(["Fishes"])}])
        results = index.search([{"Fishes": 2}])
        assert dict(zip(results["docno"], results["score"], strict=True)) == {"a": 4, "b": 0.5, "c": 3, "d": 2}
    with pytest.raises(PatterdaleError, match="document 1 needs a dict"):
        index.add(FISH)

    named = Index.build(
        tmp_path / "named", [{"docno": "a", "w": {"x": 0.5}}], text="w", properties={"vectors.scale": 10}
    )
    assert named.term_vector("a") == {"x": 5}


def test_weights_never_become_words(tmp_path):
    weighted = [{"docno": "w", "text": "red", "toks": {"fish": 12}}]
    index = Index.build(tmp_path / "text", FISH)
    for attempt, mention in [
        (lambda: index.add(weighted), "index of text"),
        (lambda: Index.build(tmp_path / "new", FISH + weighted), "document 6 has weights"),
        (lambda: Index.build(tmp_path / "new", weighted + FISH), "document 2 needs"),
        (lambda: Index.build(tmp_path / "new", FISH, pretokenised=True), "document 1 needs"),
        (lambda: Index.build(tmp_path / "new", weighted, text=["text", "toks"]), "either"),
        (lambda: Index.build(tmp_path / "new", weighted, stopwords=STOPWORDS), "not analysed"),
        (lambda: Index.build(tmp_path / "new", weighted, positions=True), "positions"),
        (lambda: Index.build(tmp_path / "new", [{"docno": "w", "toks": {"fish": -1}}]), "0 or more"),
    ]:
        with pytest.raises((PatterdaleError, ValueError), match=mention):
            attempt()
    assert len(index) == len(FISH)
    assert Index.build(tmp_path / "new", weighted, text="text").term_vector("w") == {"red": 1}
