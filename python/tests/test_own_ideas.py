"""Formulas and functions as models, stages and analysis, and what an index holds as arrays."""

import collections
import functools
import http.server
import math
import pickle
import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pyterrier as pt
import pytest
from conftest import QRELS, STOPWORDS, command

import patterdale.pyterrier
from patterdale import Index, PatterdaleError

TEXTS = ["red fish blue fish", "red boat", "blue hill by a red wall", "wall", "gate", "fish gate fish fish"]
FISH = [{"docno": f"d{n}", "text": text} for n, text in enumerate(TEXTS)]
FORMULA = "qtf * ln(1 + (N - df + 0.5) / (df + 0.5)) * tf / (tf + k1 * (1 - b + b * dl / avgdl))"


def bm25(tf, dl, avgdl, df, N, qtf, k1=0.9, b=0.4):  # noqa: N803
    return qtf * math.log(1 + (N - df + 0.5) / (df + 0.5)) * tf / (tf + k1 * (1 - b + b * dl / avgdl))


def first_three(word):
    return None if word == "gate" else word[:3]


def at_slashes(text):
    return text.split("/")


@pytest.fixture(scope="module")
def vaswani(documents, tmp_path_factory):
    return Index.build(tmp_path_factory.mktemp("vaswani"), documents, stopwords=STOPWORDS, store="text")


@pytest.fixture(params=["one build", "a history"])
def fish(request, tmp_path):
    if request.param == "one build":
        return Index.build(tmp_path / "fish", FISH, store="text", positions=True)
    gone = [{"docno": "x", "text": "red herring"}]
    index = Index.build(tmp_path / "fish", FISH[:2] + gone + FISH[2:4], store="text", positions=True)
    index.add(FISH[4:])
    index.delete(["x"])
    return index


def scores(results):
    return dict(zip(zip(results["qid"], results["docno"], strict=True), results["score"].tolist(), strict=True))


@pytest.mark.parametrize("model", [FORMULA, bm25])
def test_a_formula_and_a_function_give_the_built_in_scores(vaswani, queries, model):
    expected = vaswani.search(queries, "LuceneBM25", k=0, controls={"bm25.k_1": 1.5, "bm25.b": 0.2})
    found = vaswani.search(queries, model, k=0, controls={"k1": 1.5, "b": 0.2})
    assert scores(found) == pytest.approx(scores(expected), rel=1e-12)
    best = vaswani.search(queries, model, k=5, controls={"k1": 1.5, "b": 0.2})
    assert best["docno"].tolist() == found["docno"][found["rank"] < 5].tolist()


def test_a_function_is_called_once_for_each_term(fish):
    calls = []

    def model(tf, dl, df, cf, tokens, qtf):
        calls.append((sorted(zip(tf.tolist(), dl.tolist(), strict=True)), df, cf, tokens, qtf))
        return tf - dl

    found = fish.search("fish fish boat", model)
    assert sorted(calls) == [([(1, 2)], 1, 1, 16, 1), ([(2, 4), (3, 4)], 2, 5, 16, 2)]
    assert scores(found) == {("1", "d5"): -1, ("1", "d1"): -1, ("1", "d0"): -2}


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"model": "tf * avdl"}, PatterdaleError, "avgdl"),
        ({"model": "sqrt(tf - 2)"}, PatterdaleError, "NaN"),
        ({"model": lambda tf: tf * np.nan}, PatterdaleError, "NaN"),
        ({"model": lambda tf, length: tf}, TypeError, "takes length, which is none of tf, dl"),
        ({"model": lambda tf: None}, TypeError, "returned None"),
        ({"model": lambda tf: tf[:1]}, ValueError, "each of 3 postings"),
        ({"model": lambda tf: 1 / 0}, ZeroDivisionError, "division"),
        ({"model": bm25, "controls": {"k2": 1}}, PatterdaleError, "k2"),
        ({"stages": lambda score: score * np.nan}, PatterdaleError, "NaN"),
        ({"stages": lambda: {"d9": 1}}, PatterdaleError, "d9"),
        ({"feedback": lambda terms: list(terms)}, TypeError, "a dict of terms and weights"),
        ({"feedback": lambda: {"red": math.nan}}, PatterdaleError, "NaN"),
        ({"within": {"7": []}}, ValueError, "no docnos for query 1"),
        ({"within": ["d9"]}, PatterdaleError, "d9"),
    ],
)
def test_mistakes_are_named_and_leave_the_index_usable(tmp_path, options, error, words):
    index = Index.build(tmp_path, FISH)
    with pytest.raises(error, match=words):
        index.search(["red"] * 20, **options)
    assert len(index.search("red")["docno"]) == 3


def test_stages_rescore_or_replace_the_ranking(fish):
    lengths = fish.lengths()

    def shortest(docid, weight=1.0):
        return -weight * lengths[docid]

    found = fish.search("red wall", "BM25", k=2, stages=shortest, controls={"weight": 2})
    assert (found["docno"].tolist(), found["score"].tolist()) == (["d3", "d1"], [-2, -4])
    found = fish.search({"q": "red"}, stages=[lambda qid, query: {"d4": len(qid), "d0": len(query)}, "rescore(Dl)"])
    assert scores(found) == {("q", "d0"): 4, ("q", "d4"): 0}


def test_an_expansion_function_learns_from_the_best_documents(fish):
    def commonest(terms, vectors, docno):
        assert (terms, docno.tolist()) == ({"blue": 1}, ["d0"])
        return terms | {max(vectors[0], key=vectors[0].get): 0.5}

    found = fish.search("blue", "qtf * tf", feedback=commonest, controls={"qe_fb_docs": 1})
    assert scores(found) == {("1", "d0"): 2, ("1", "d5"): 1.5, ("1", "d2"): 1}


def test_an_index_needs_the_functions_that_built_it(tmp_path):
    documents = [{"docno": "a", "text": "C++/fishing/gate"}, {"docno": "b", "text": "fished"}]
    index = Index.build(tmp_path, documents, stemmer=first_three, tokeniser=at_slashes)
    index.add([{"docno": "c", "text": "boats/fist"}])
    assert index.term_vector("a") == {"c++": 1, "fis": 1}
    again = pickle.loads(pickle.dumps(index))
    assert sorted(again.search("fishes/gate", "Tf")["docno"]) == ["a", "b", "c"]
    for functions, words in [
        ({"tokeniser": at_slashes}, "give stemmer=first_three"),
        ({"stemmer": first_three}, "give tokeniser=at_slashes"),
        ({"stemmer": str.lower, "tokeniser": at_slashes}, "other results than first_three"),
    ]:
        with pytest.raises(PatterdaleError, match=words):
            Index(tmp_path, **functions)
    with pytest.raises(subprocess.CalledProcessError) as failure:
        command("interactive", "-I", tmp_path, input="fish\n", stderr=subprocess.PIPE)
    assert "python.at_slashes" in failure.value.stderr


def test_a_function_that_fails_commits_nothing(tmp_path):
    with pytest.raises(KeyError, match="red"):
        Index.build(tmp_path, FISH, stemmer={}.__getitem__)
    with pytest.raises(TypeError, match="a list of strings"):
        Index.build(tmp_path, FISH, tokeniser=str.lower)
    assert len(Index.build(tmp_path, FISH)) == 6


def test_the_arrays_agree_with_the_documents(fish):
    analysed = {document["docno"]: fish.analyse(document["text"]) for document in FISH}
    docnos = fish.docnos().tolist()
    lexicon = fish.lexicon()
    terms = sorted({term for own in analysed.values() for term in own})
    expected = np.array([[analysed[docno].count(term) for term in terms] for docno in docnos])
    assert (len(fish), sorted(docnos), lexicon["term"].tolist()) == (6, sorted(analysed), terms)
    assert fish.matrix().toarray().tolist() == expected.tolist()
    assert (lexicon["df"].tolist(), lexicon["cf"].tolist()) == (
        (expected > 0).sum(0).tolist(),
        expected.sum(0).tolist(),
    )
    assert fish.lengths().tolist() == expected.sum(1).tolist()
    rebuilt = collections.defaultdict(dict)
    for term, docids, tfs, positions in fish.iter_postings(positions=True):
        for docid, position in zip(np.repeat(docids, tfs), positions, strict=True):
            rebuilt[docnos[docid]][position] = term
    assert {docno: [own[at] for at in sorted(own)] for docno, own in rebuilt.items()} == analysed
    assert dict(fish.iter_term_vectors()) == {docno: collections.Counter(own) for docno, own in analysed.items()}
    assert list(fish.iter_documents()) == FISH
    found = fish.search("red")
    assert fish.docnos()[found["docid"]].tolist() == found["docno"].tolist()


def test_postings_come_in_batches_that_lose_nothing(documents, tmp_path):
    twice = [{"docno": f"{copy}{own['docno']}", "text": own["text"]} for copy in "ab" for own in documents]
    index = Index.build(tmp_path, twice, positions=True)
    lexicon = index.lexicon()
    lists = list(index.iter_postings(positions=True))
    assert lexicon["df"].sum() > 2**18
    assert [(term, len(docids), len(at)) for term, docids, _, at in lists] == list(zip(*lexicon.values(), strict=True))
    assert np.array_equal(np.concatenate([tfs for _, _, tfs, _ in lists]), index.matrix().data)


@pytest.mark.parametrize("model", ["BM25", "QL", "tf * ln(N / df) / dl", bm25])
def test_a_text_scores_as_the_same_document_does(fish, model):
    expected = scores(fish.search("red fish", model))
    found = fish.score("red fish", [TEXTS[int(docno[1:])] for _, docno in expected], model)
    assert found.tolist() == pytest.approx(list(expected.values()), rel=1e-12)
    passages = fish.score_passages("red fish", "red boat wall gate fish", model, length=2, stride=2)
    assert passages["text"] == ["red boat", "wall gate", "fish"]
    assert passages["score"][0] == pytest.approx(expected["1", "d1"], rel=1e-12)


def test_searching_within_documents_keeps_their_scores(vaswani, queries):
    some = vaswani.docnos()[::7].tolist()
    everything = pd.DataFrame(vaswani.search(queries, "BM25", k=0))
    expected = everything[everything["docno"].isin(some)].groupby("qid").head(10)
    assert list(scores(vaswani.search(queries, "BM25", k=10, within=some)).items()) == list(scores(expected).items())
    found = vaswani.search({1: "circuit", 2: "circuit"}, within={1: [], 2: some})
    assert set(found["qid"]) == {"2"}


def test_in_pyterrier_a_function_is_tuned_and_features_take_parameters(vaswani, queries):
    index = patterdale.pyterrier.Index(vaswani.path)
    topics = pd.DataFrame(queries.items(), columns=["qid", "query"]).head(20)
    qrels = pt.io.read_qrels(str(QRELS))
    own = index.retriever(bm25, {"b": 0.9})
    built_in = index.retriever("LuceneBM25", {"bm25.b": 0.9})
    pt.GridSearch(own, {own: {"b": [0.0, 0.5, 1.0]}}, topics, qrels, "map")
    pt.GridSearch(built_in, {built_in: {"bm25.b": [0.0, 0.5, 1.0]}}, topics, qrels, "map")
    assert own.get_parameter("b") == built_in.get_parameter("bm25.b") != 0.9
    found = (built_in % 5 >> index.features(["WMODEL:PL2(c=7)", "WMODEL:tf * dl"]))(topics)
    for column, (model, controls) in enumerate([("PL2", {"c": 7}), ("tf * dl", {})]):
        expected = scores(index.scorer(model, controls)(found))
        assert scores(found.assign(score=np.stack(found["features"])[:, column])) == expected


def test_an_index_is_shared_as_an_artifact(tmp_path):
    index = patterdale.pyterrier.Index(tmp_path / "index", store="text").index(iter(FISH))
    index.build_package(str(tmp_path / "shared.tar.lz4"), verbose=False)
    program = (
        "import pyterrier as pt, sys\n"
        "index = pt.Artifact.from_url(sys.argv[1])\n"
        "print(len(index), *index.retriever('Tf').search('fish')['docno'], next(index.get_corpus_iter())['text'])"
    )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/shared.tar.lz4"
        output = subprocess.check_output([sys.executable, "-c", program, url], env={"HOME": str(tmp_path)}, text=True)
        server.shutdown()
    assert output.splitlines()[-1].split() == ["6", "d5", "d0", *TEXTS[0].split()]
    assert isinstance(pt.Artifact.load(str(tmp_path / "index")), patterdale.pyterrier.Index)


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[1] / "python.md").read_text().split("## PyTerrier")[0]
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.S)), {})
    assert capsys.readouterr().out.startswith("['d2'] {'AP': 1.0")
