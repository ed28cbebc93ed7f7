"""Dense vectors from NumPy, and the trees that LightGBM and XGBoost save."""

import lightgbm
import numpy as np
import pandas as pd
import pyterrier as pt
import pytest
import xgboost
from conftest import QRELS

import patterdale.pyterrier
from patterdale import Index, PatterdaleError

DRAW = np.random.default_rng(1)
VECTORS = DRAW.normal(size=(3000, 50)).astype(np.float32)
QUERIES = DRAW.normal(size=(70, 50)).astype(np.float32)
DOCUMENTS = [{"docno": str(n), "text": "fish" if n % 3 else "boat"} for n in range(len(VECTORS))]


def assert_nearest(results, among, depth):
    scores = QUERIES.astype(float) @ VECTORS[among].astype(float).T
    best = np.argsort(-scores)[:, :depth]
    assert list(map(int, results["docno"])) == np.array(among)[best].ravel().tolist()
    assert list(results["score"]) == pytest.approx(np.take_along_axis(scores, best, 1).ravel().tolist(), rel=1e-12)


def test_a_search_is_numpys_after_changes_and_within_documents(tmp_path):
    index = Index.build(tmp_path, DOCUMENTS[:2000], vectors=VECTORS[:2000])
    index.add(DOCUMENTS[2000:2500], vectors=VECTORS[2000:2500])
    index.add(DOCUMENTS[n] | {"vector": VECTORS[n]} for n in range(2500, 3000))
    index.delete(range(100))
    assert_nearest(index.search(vectors=QUERIES, k=20), range(100, 3000), 20)
    assert_nearest(index.search(vectors=QUERIES, k=5, within=range(100, 3000, 9)), range(100, 3000, 9), 5)
    assert np.array_equal(index.vectors(), VECTORS[100:]) and np.array_equal(index.vectors("2999"), VECTORS[-1:])
    assert index.score("boat", ["a boat", "hill"], "Tf").tolist() == [1, 0]
    with pytest.raises(PatterdaleError, match="NaN at dimension 0"):
        index.search(vectors=np.full(50, np.nan))
    with pytest.raises(PatterdaleError, match="row 1"):
        index.add(DOCUMENTS[:2], vectors=[VECTORS[0], np.full(50, np.inf)])
    with pytest.raises(PatterdaleError, match="no effect"):
        index.search("fish", "BM25", vectors=QUERIES[0])


def test_pyterrier_takes_doc_vec_and_query_vec(tmp_path):
    documents = (document | {"doc_vec": vector} for document, vector in zip(DOCUMENTS, VECTORS, strict=True))
    index = patterdale.pyterrier.Index(tmp_path).index(documents)
    topics = pd.DataFrame({"qid": list(map(str, range(len(QUERIES)))), "query_vec": list(QUERIES)})
    assert_nearest(index.retriever("Dense", num_results=7)(topics), range(3000), 7)
    topics = topics.assign(query="boat")
    rescored = (index.retriever("Tf") >> index.scorer("Dense"))(topics)
    assert_nearest(rescored[rescored["rank"] < 3], range(0, 3000, 3), 3)
    assert_nearest(
        index.retriever("Hybrid(Tf)", {"hybrid.weight": 1, "fusion.normalise": "none"}, num_results=4)(topics),
        range(3000),
        4,
    )


@pytest.mark.parametrize("library", ["LightGBM", "LightGBM, counting from 1", "XGBoost"])
def test_saved_trees_give_their_librarys_scores(documents, queries, tmp_path, library):
    index = patterdale.pyterrier.Index(tmp_path / "index").index(iter(documents))
    topics = pd.DataFrame(queries.items(), columns=["qid", "query"])
    features = ["WMODEL:PL2", "WMODEL:Tf", "QI:Dl"]
    found = (index.retriever("BM25", num_results=50) >> index.features(["SAMPLE", *features]))(topics)
    found = found.merge(pt.io.read_qrels(str(QRELS)), how="left", on=["qid", "docno"]).fillna({"label": 0})
    table = np.stack(found["features"])
    sizes = found.groupby("qid", sort=False).size()
    model = tmp_path / "model.json"
    if library == "XGBoost":
        ranker = xgboost.XGBRanker(n_estimators=30, base_score=0).fit(table, found["label"], group=sizes)
        ranker.save_model(model)
    else:
        table = np.pad(table, [(0, 0), (int(library != "LightGBM"), 0)])
        ranker = lightgbm.LGBMRanker(n_estimators=30, verbose=-1).fit(table, found["label"], group=sizes)
        ranker.booster_.save_model(model)
    controls = {
        "pipeline": "BM25 >> learned",
        "stage.BM25.depth": 50,
        "fat.featured.scoring.matching.features": ";".join(features),
        "ltr.model": model,
    }
    ours = found[["qid", "docno"]].merge(index.retriever(None, controls)(topics))
    assert ours["score"].tolist() == pytest.approx(ranker.predict(table).tolist(), abs=1e-5)
