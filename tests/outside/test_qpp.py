"""`qpp` against the papers' formulas, worked out with NumPy from the documents' words."""

import json

import ir_measures
import numpy as np
import pytest
from scipy import special, stats

WORDS = 300
DOCUMENTS = 400
TOPICS = 30


@pytest.fixture
def data(home):
    """Each document's and each query's count of each word. Some queries repeat words, or have unknown ones."""
    random = np.random.default_rng(1)
    zipf = 1 / np.arange(1, WORDS + 1)
    documents = np.array([random.multinomial(random.integers(3, 80), zipf / zipf.sum()) for _ in range(DOCUMENTS)])
    flatter = np.sqrt(zipf) * (documents.sum(axis=0) > 0)
    lengths = [*random.integers(1, 7, TOPICS - 1), 400]
    queries = np.array([random.multinomial(length, flatter / flatter.sum()) for length in lengths])

    def text(counts):
        return " ".join(f"w{word}" for word in np.repeat(range(WORDS), counts))

    home.write("docs.tsv", "".join(f"d{number}\t{text(counts)}\n" for number, counts in enumerate(documents)))
    home.write("topics", "".join(f"{t}\t{text(counts)}{' unknown' * (t % 2)}\n" for t, counts in enumerate(queries)))
    # The first topic is not judged.
    relevant = np.argwhere((queries @ documents.T > 0) & (random.random((TOPICS, DOCUMENTS)) < 0.3))
    home.write("qrels", "".join(f"{topic} 0 d{d} 1\n" for topic, d in relevant if topic > 0))
    home.run("batchindexing", "-Dtermpipelines=", "docs.tsv")
    seen = documents.sum(axis=0) > 0
    return documents[:, seen], queries[:, seen]


def predictions(documents, query, ranking, counts, mu):
    """`ranking` has documents' numbers and scores. With no `mu`, WIG and NQC read those scores."""
    clarity_count, wig_count, nqc_count = counts
    collection = documents.sum(axis=0) / documents.sum()
    top = documents[[number for number, _ in ranking]]
    lengths = top.sum(axis=1, keepdims=True)
    models = (0.6 * top / lengths + 0.4 * collection)[:clarity_count]
    query_model = special.softmax(np.log(models) @ query) @ models
    if mu:
        scores = np.log((top + mu * collection) / (lengths + mu)) @ query
        collection_score = np.log(collection) @ query
    else:
        scores = np.array([score for _, score in ranking])
        collection_score = scores.mean()
    return [
        np.average(np.log(len(documents) / (documents > 0).sum(axis=0)), weights=query),
        stats.entropy(query_model, collection, base=2),
        np.mean(scores[:wig_count] - collection_score) / np.sqrt(query.sum()),
        np.std(scores[:nqc_count]) / abs(collection_score),
    ]


@pytest.mark.parametrize(
    ("ranking_options", "options", "counts", "mu"),
    [
        (["-w", "QL"], [], (500, 5, 100), 2500),
        (["-w", "QL(c=50)"], ["--clarity-docs", 20, "--wig-docs", 3, "--nqc-docs", 10], (20, 3, 10), 50),
        (["-w", "PL2", "-c", "c:7"], ["--mu", 100], (500, 5, 100), 100),
        (["-w", "BM25", "-q"], ["--scores", "model"], (500, 5, 100), None),
    ],
)
def test_predictors_and_their_correlations(home, data, ranking_options, options, counts, mu):
    documents, queries = data
    home.run("batchretrieval", "-t", "topics", "-o", "./run", *ranking_options)
    run = list(ir_measures.read_trec_run(str(home.path / "run")))
    qrels = list(ir_measures.read_trec_qrels(str(home.path / "qrels")))
    actual = {own.query_id: own.value for own in ir_measures.iter_calc([ir_measures.nDCG @ 20], qrels, run)}
    expected = []
    for topic, query in enumerate(queries):
        ranking = [(int(row.doc_id[1:]), row.score) for row in run if row.query_id == str(topic)]
        expected.append(predictions(documents, query, ranking, counts, mu))

    options = ["-t", "topics", "--qrels", "qrels", "--measure", "nDCG@20", *ranking_options, *options]
    found = json.loads(home.run("qpp", "--format", "json", *options))
    assert found["measure"]["per_topic"] == pytest.approx([actual.get(topic) for topic in found["topics"]])
    judged = sorted(map(int, actual))
    values = [actual[str(topic)] for topic in judged]
    for predictor, column in zip(found["predictors"], np.transpose(expected), strict=True):
        assert predictor["per_topic"] == pytest.approx(list(column), rel=1e-9, abs=1e-12), predictor["name"]
        # Rounding decides whether equal predictions tie, so the correlations are of the very same numbers.
        predicted = [predictor["per_topic"][topic] for topic in judged]
        assert predictor["correlations"] == pytest.approx(
            {
                "topics": len(judged),
                "pearson": stats.pearsonr(predicted, values).statistic,
                "spearman": stats.spearmanr(predicted, values).statistic,
                "kendall": stats.kendalltau(predicted, values).statistic,
            },
            abs=1e-12,
        )
