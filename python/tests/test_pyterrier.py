import functools
import operator
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyterrier as pt
import pytest
from conftest import QRELS, STOPWORDS

from patterdale import PatterdaleError
from patterdale.pyterrier import Index

qrels = pt.io.read_qrels(str(QRELS))


@pytest.fixture(scope="module")
def index(documents, tmp_path_factory):
    index = Index(tmp_path_factory.mktemp("vaswani"), stopwords=STOPWORDS, store="text", positions=True)
    (pt.apply.title(lambda _: "not indexed") >> index).index(iter(documents))
    return index


@pytest.fixture(scope="module")
def topics(queries):
    return pd.DataFrame(queries.items(), columns=["qid", "query"])


def assert_same(found, expected):
    assert found[["qid", "docno", "rank"]].values.tolist() == expected[["qid", "docno", "rank"]].values.tolist()
    assert found["score"].tolist() == expected["score"].tolist()


def test_an_experiment_gives_terriers_figures_with_no_java(index, topics):
    table = pt.Experiment(
        [index.retriever("BM25"), index.retriever("DPH")], topics, qrels, ["map"], round=4, baseline=0
    )
    assert table["map"].tolist() == [0.2965, 0.2836] and table["name"][0].startswith("Patterdale(BM25, vaswani")
    assert not pt.java.started()


def test_conventions(index, topics):
    bm25, some = index.retriever("BM25"), topics.head(5).assign(number=range(5))
    results = bm25(some)
    assert list(results) == ["qid", "docid", "docno", "rank", "score", "query", "number"]
    assert results.groupby("qid")["number"].max().tolist() == list(range(5))
    assert (bm25 % 10).compile().num_results == 10
    assert_same(pickle.loads(pickle.dumps((bm25 % 10).compile()))(some), results[results["rank"] < 10])
    assert_same(bm25.search("Light, -waves?"), bm25.search("light waves"))
    weighted = bm25(pd.DataFrame({"qid": ["1"], "query_toks": [{"light": 2.0, "wave": 1.0}]}))
    assert_same(weighted, bm25.search("light^2 waves"))
    assert_same(weighted, bm25.search("#combine:0=2(light waves)"))
    assert len((bm25 + index.retriever("PL2"))(some)) >= len(results)
    assert bm25.search("the").empty and (bm25 >> index.expander() >> bm25).search("the").empty
    loaded = (bm25 % 3 >> pt.text.get_text(index, "text"))(some)
    assert loaded["text"].tolist() == [index.core.stored(docno)["text"] for docno in loaded["docno"]]
    with pytest.raises(PatterdaleError, match="title is not stored"):
        index.retriever(metadata=["docno", "title"])(some)


def test_stages_can_be_inspected(index):
    stages = [
        index.retriever("BM25"),
        index.expander(),
        index.retriever(),
        index.scorer("PL2"),
        index.features("QI:Dl"),
    ]
    stages.append(index.text_loader())
    assert [repr(pt.inspect.transformer_apply_attributes(stage)) for stage in stages] == list(map(repr, stages))
    pipeline = functools.reduce(operator.rshift, stages)
    assert {"features", "text", "query_0"} <= set(pt.inspect.transformer_outputs(pipeline, ["qid", "query"]))
    assert all(label in pt.schematic.draw(pipeline) for label in ["BM25", "Bo1", "PL2 scorer"])
    with pytest.raises(pt.validate.InputValidationError):
        index.scorer()(pd.DataFrame({"qid": ["1"], "query": ["light"]}))


@pytest.mark.parametrize(("model", "feedback"), [("BM25", "Bo1"), ("DPH", "KL"), ("QL", "RM3"), ("BM25", "Rocchio")])
def test_an_expander_between_retrievers_is_feedback(index, topics, model, feedback):
    first, expander = index.retriever(model), index.expander(feedback, model=model)
    assert_same((first >> expander >> first)(topics), index.retriever(model, feedback=feedback)(topics))


def test_feedback_does_not_depend_on_the_syntax_or_on_given_scores(index, topics):
    some, plain = topics.head(5), index.retriever("BM25", syntax="plain")
    assert_same((plain >> index.expander() >> plain)(some), index.retriever("BM25", feedback="Bo1")(some))
    given, scorer = plain(some), index.scorer("BM25", feedback="RM3")
    expected = index.retriever("BM25", feedback="RM3", num_results=5)(some)
    for candidates in [given.drop(columns=["score", "rank"]), given.assign(score=-given["score"])]:
        assert_same(scorer(candidates).query("rank < 5"), expected)


def test_settings_are_never_ignored(index, topics, tmp_path):
    results = index.retriever("BM25")(topics.head(2))
    for stage in [index.retriever(wmodel="BM25", verbose=True), index.retriever(controls={"wmodel": "BM25"})]:
        assert_same(stage(topics.head(2)), results)
    for stage, mention in [
        (index.expander("Bo1", {"qe_fb_docs": 5}, fb_docs=3), "give one"),
        (index.features("WMODEL:BM25", {"bm25.b": 0.1}), "default parameters"),
        (plain_depth := index.retriever(controls={"end": 1999}), "num_results"),
    ]:
        with pytest.raises((PatterdaleError, ValueError), match=mention):
            stage(topics.head(2) if stage is plain_depth else results)
    with pytest.raises(PatterdaleError, match="syntax='plain'"):
        index.retriever().search("re:microwave")
    stages = [index.retriever(), index.retriever(num_results=5), Index(tmp_path).retriever(), index.expander()]
    assert len({repr(stage) for stage in [*stages, index.expander(fb_terms=5)]}) == 5


def test_operators_survive_expansion(index):
    first, query = index.retriever("BM25"), '"magnetic field"^2 +electrons {ion proton} -solar'
    assert_same(
        (first >> index.expander() >> first).search(query), index.retriever("BM25", feedback="Bo1").search(query)
    )


def test_scores_and_features_are_those_of_retrieval(index, topics):
    some = topics.head(8)
    candidates = index.retriever("BM25", num_results=50)(some).sample(frac=1, random_state=1)
    scores = index.retriever("PL2", num_results=0)(some).set_index(["qid", "docno"])["score"]
    for rescored in [index.scorer("PL2")(candidates), index.retriever("PL2")(candidates)]:
        assert rescored["score"].tolist() == scores[list(zip(rescored["qid"], rescored["docno"], strict=True))].tolist()
        assert rescored["rank"].tolist() == list(range(50)) * 8
    featured = index.features(["WMODEL:PL2", "SAMPLE"])(candidates)
    expected = [scores[list(zip(featured["qid"], featured["docno"], strict=True))], candidates["score"]]
    assert np.array_equal(np.stack(featured["features"]), np.transpose(expected))
    with pytest.raises(PatterdaleError, match="nowhere is not in"):
        index.scorer()(candidates.assign(docno="nowhere"))


def test_grid_search(index, topics):
    bm25, values = index.retriever("BM25"), [0.1, 0.5, 0.9]
    pt.GridSearch(bm25, {bm25: {"bm25.b": values}}, topics, qrels, "map")
    each = pt.Experiment([index.retriever("BM25", {"bm25.b": b}) for b in values], topics, qrels, ["map"])["map"]
    assert each.nunique() == 3 and bm25.get_parameter("bm25.b") == values[each.argmax()]


@pytest.mark.parametrize(("example", "count"), [("lambdamart", 93), ("cross_encoder", 5)])
def test_examples(index, topics, tmp_path, example, count):
    topics.head(count).to_csv(tmp_path / "topics", sep="\t", header=False, index=False)
    script = Path(__file__).parents[1] / f"examples/{example}.py"
    output = subprocess.check_output([sys.executable, script, index.path, "topics", QRELS], cwd=tmp_path, text=True)
    first, second = (float(line.split()[-1]) for line in output.splitlines()[-2:])
    assert first != second and second > first / 2, output
