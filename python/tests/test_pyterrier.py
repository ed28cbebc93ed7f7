import functools
import json
import operator
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyterrier as pt
import pytest
from conftest import QRELS, STOPWORDS, command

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
        (index.features("WMODEL:BM25", {"bm25.b": 0.1}), "its own parameters"),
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


def asking(query, **columns):
    return pd.DataFrame({"qid": "1", "query": query, **columns})


def documents_of(*texts):
    return [{"docno": f"d{number}", "text": text} for number, text in enumerate([*texts, "hill", "wall", "gate"])]


def test_a_saved_run_is_used_only_while_its_inputs_are_the_same(tmp_path):
    index = Index(tmp_path / "index", store="text", overwrite=True).index(documents_of("fish", "fish boat sail"))
    prior = tmp_path / "prior"
    runs = tmp_path / "runs"
    runs.mkdir()

    def reciprocal_rank(stage):
        judged = pd.DataFrame({"qid": ["1"], "docno": ["d0"], "label": [1]})
        table = pt.Experiment([stage], asking(["fish"]), judged, ["recip_rank"], save_dir=str(runs), save_mode="reuse")
        return table["recip_rank"][0]

    bm25 = index.retriever("BM25")
    assert reciprocal_rank(bm25) == 1
    names = [repr(bm25), repr(index.text_loader())]
    program = f"import patterdale.pyterrier as p; print(p.Index({index.path!r}).retriever('BM25'))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == names[0]
    Index(index.path, store="text", overwrite=True).index(documents_of("fish boat sail", "fish"))
    assert reciprocal_rank(bm25) == 0.5 and repr(index.text_loader()) != names[1]
    index.index(documents_of("fish", "fish boat sail"))
    assert repr(bm25) == names[0]

    with_prior = index.retriever("BM25", {"prior.file": prior})
    for favoured, expected in [(0, 1), (1, 0.5)]:
        prior.write_text("".join(f"d{number} {9 * (number == favoured)}\n" for number in range(5)))
        assert reciprocal_rank(with_prior) == expected
    index.core.add([{"docno": "d0", "text": "fish and many other long words"}])
    assert reciprocal_rank(bm25) == 0.5
    index.core.delete("d1")
    assert reciprocal_rank(bm25) == 1
    index.core.delete("d0")
    assert repr(bm25) not in {path.name.removesuffix(".res.gz") for path in runs.iterdir()}


@pytest.mark.parametrize(
    ("model", "controls"),
    [
        ("BM25", {}),
        ("DPH", {"sd": True}),
        ("QL", {}),
        ("PL2", {"matching.dsms": "DFRDependenceScoreModifier", "proximity.dependency.type": "SD"}),
    ],
)
def test_a_text_gets_the_score_that_it_has_in_the_index(index, topics, model, controls):
    asked = pd.concat([topics.head(6), asking(['"magnetic field"^2 {ion proton} zzyzx']).assign(qid="x")])
    results = (index.retriever("TF_IDF", num_results=3) >> index.text_loader("text"))(asked)
    scorer = index.scorer(model, controls)
    expected = scorer(results.drop(columns="text"))
    renamed = scorer(results.assign(docno=results["docno"] + "%p0"))
    assert_same(renamed, expected.assign(docno=expected["docno"] + "%p0"))
    swapped = results.assign(docno=results["docno"].to_numpy()[::-1])
    assert scorer(swapped)["score"].tolist() == expected["score"].tolist()


def test_a_scorer_scores_the_text_that_it_is_given(index, topics):
    given = asking("light zzyzx", docno=["1", "2", "3", "4"], text=["", "light zzyzx lights", "sound", "light"])
    assert index.scorer("Tf")(given)[["docno", "score"]].values.tolist() == [["2", 3], ["4", 1], ["1", 0], ["3", 0]]
    assert_same(index.scorer(body_attr="body")(given.rename(columns={"text": "body"})), index.scorer()(given))
    assert_same(index.scorer(body_attr=None)(given), index.scorer()(given.drop(columns="text")))
    with pytest.raises(pt.validate.InputValidationError):
        index.scorer(body_attr="body")(given)
    with pytest.raises(PatterdaleError, match="no string in the column text"):
        index.scorer()(given.assign(text=["light", None, "", ""]))

    loaded = index.retriever("BM25") % 10 >> index.text_loader()
    passages = loaded >> pt.text.sliding("text", length=10, stride=5, prepend_attr=None)
    best = (passages >> index.scorer("Tf") >> pt.text.max_passage()).search("light waves")
    counts = passages.search("light waves")["text"].map(lambda text: index.core.analyse(text))
    assert len(best) == 10 and best["score"].max() == max(
        terms.count("light") + terms.count("wave") for terms in counts
    )

    with_feedback = index.scorer("BM25", feedback="Bo1")
    results = loaded(topics.head(2))
    assert_same(with_feedback(results), with_feedback(results.drop(columns="text")))
    with pytest.raises(PatterdaleError, match="feedback.*cannot apply.*body_attr=None"):
        with_feedback(given)


def test_a_text_is_scored_whichever_keys_were_indexed(tmp_path):
    documents = [{"key": row["docno"], "title": "red", "body": row["text"]} for row in documents_of("fish", "boat")]
    index = Index(tmp_path, fields=["title", "body"], properties={"records.id": "key"}).index(documents)
    given = asking("fish", docno=["passage"], text="red fish")
    assert index.scorer("BM25")(given)["score"].tolist() == index.retriever("BM25").search("fish")["score"].tolist()
    for stage, frame in [(index.scorer("BM25F"), given), (index.scorer(), given.assign(query="body:fish"))]:
        with pytest.raises(PatterdaleError, match="uses fields"):
            stage(frame)


@pytest.mark.parametrize("key", ["toks", "vector"])
@pytest.mark.parametrize("weights", [(3, 1, 2), (0.5, 1.25, np.float32(2.5))])
def test_weights_make_the_index_that_they_make_in_jsonl(tmp_path, key, weights):
    vectors = [{"fishes": weights[0], "##ing": weights[1]}, {}, {"fishes": weights[2]}]
    documents = [{"docno": f"d{number}", "text": "boat", key: vector} for number, vector in enumerate(vectors)]
    lines = (json.dumps({"id": row["docno"], "vector": row[key]}, default=float) + "\n" for row in documents)
    (tmp_path / "v.jsonl").write_text("".join(lines))
    command("batchindexing", "v.jsonl", "-I", "file", cwd=tmp_path)
    index = Index(tmp_path / "ours")
    (pt.apply.extra(lambda _: 1) >> index).index(documents)
    asked = pd.DataFrame({"qid": ["1"], "query_toks": [{"fishes": 2.0, "##ing": 1.0, "boat": 1.0}]})
    found = dict(index.retriever()(asked)[["docno", "score"]].values)
    assert found == {"d0": 2 * weights[0] + weights[1], "d2": 2 * weights[2]}
    assert_same(index.retriever("BM25")(asked), Index(tmp_path / "file").retriever("BM25")(asked))
    with pytest.raises(PatterdaleError, match="cannot score a text"):
        index.scorer()(asking("fishes", docno=["d0"], text="fishes"))
    for name, options in [("named", {"text": "text"}), ("plain", {"pretokenised": False})]:
        assert Index(tmp_path / name, **options).index(documents).core.term("boat")["df"] == 3


def test_stages_follow_a_sum(index, topics):
    some, left, right = topics.head(4), index.retriever("BM25") % 5, index.retriever("Tf", metadata="text") % 5
    summed = (left + right)(some)
    assert summed["query"].isna().any()
    whole = summed[["qid", "docno", "score", "rank"]].merge(some)
    scored = index.scorer("PL2")(summed)
    assert_same(scored, index.scorer("PL2")(whole))
    assert_same(index.retriever("PL2")(summed), scored)
    assert scored["query"].notna().all()
    assert_same(index.scorer("PL2")(scored.drop(columns="docno")), scored)
    assert index.expander()(summed)["query"].tolist() == index.expander()(whole)["query"].tolist()
    features = index.features("WMODEL:PL2")
    assert np.array_equal(np.stack(features(summed)["features"]), np.stack(features(whole)["features"]))
    with pytest.raises(PatterdaleError, match="no row has the query"):
        index.scorer()(summed.assign(query=None))


def test_frames_as_pyterriers_own_retriever_takes_them(index, topics):
    some, bm25, pl2 = topics.head(4), index.retriever("BM25"), index.scorer("PL2")
    results = bm25(some)
    assert_same(index.retriever("BM25", num_results=None)(some), results)
    assert_same((index.retriever("BM25", num_results=None) % 2000).compile()(some), results)

    numbered = some.astype({"qid": int})
    assert_same(bm25(numbered), results)
    assert_same(pl2(results.astype({"qid": int})), pl2(results))
    expanding = bm25 >> index.expander() >> bm25
    assert pt.Evaluate(expanding(numbered), qrels, ["map"]) == pt.Evaluate(expanding(some), qrels, ["map"])

    by_docid = results.drop(columns="docno")
    for stage in [pl2, index.retriever("PL2"), index.features("QI:Dl"), index.text_loader()]:
        assert_same(stage(by_docid), stage(results))
    assert index.expander()(by_docid).equals(index.expander()(results))
    for docid, mention in [(-1, "whole number"), (0.5, "whole number"), (10**9, "there is no docid")]:
        with pytest.raises(PatterdaleError, match=mention):
            pl2(by_docid.assign(docid=docid))


@pytest.mark.parametrize("model", ["QL", "DirichletLM", "BM25"])
def test_rm3_knows_which_model_gave_the_scores(index, topics, model):
    some, first = topics.head(5), index.retriever(model) % 50
    results = first(some)
    told = index.expander("RM3", model=model)
    assert (first >> index.expander("RM3"))(some).equals(told(results))
    rescored = results.assign(score=1 / (1 + results["rank"]))
    assert index.expander("RM3")(rescored).equals(index.expander("RM3", model="BM25")(rescored))


@pytest.mark.parametrize(("example", "count"), [("lambdamart", 93), ("cross_encoder", 5)])
def test_examples(index, topics, tmp_path, example, count):
    topics.head(count).to_csv(tmp_path / "topics", sep="\t", header=False, index=False)
    script = Path(__file__).parents[1] / f"examples/{example}.py"
    output = subprocess.check_output([sys.executable, script, index.path, "topics", QRELS], cwd=tmp_path, text=True)
    first, second = (float(line.split()[-1]) for line in output.splitlines()[-2:])
    assert first != second and second > first / 2, output
