"""`similarity` against SciPy and the definition of RBO, and `pool` against trectools."""

import itertools
import json

import ir_measures
import numpy as np
import pytest
from scipy import stats
from trectools import TrecPoolMaker

RUNS = ["BM25", "PL2", "CoordinateMatch"]


def rankings(path, depth):
    """Each topic's scores by docno, in trec_eval's order."""
    topics = {}
    for row in sorted(ir_measures.read_trec_run(str(path)), key=lambda row: (row.score, row.doc_id), reverse=True):
        topics.setdefault(row.query_id, []).append((row.doc_id, row.score))
    return {topic: dict(rows[:depth]) for topic, rows in topics.items()}


def extrapolated_rbo(first, second, p):
    """Equation 32 of Webber, Moffat and Zobel, term by term. The package `rbo` agrees, but needs NumPy 1."""
    short, long = sorted([len(first), len(second)])
    if short == 0:
        return 0
    x = [len(set(first[:d]) & set(second[:d])) for d in range(long + 1)]
    seen = sum(x[d] / d * p**d for d in range(1, long + 1))
    unseen = sum(x[short] * (d - short) / (short * d) * p**d for d in range(short + 1, long + 1))
    return (1 - p) / p * (seen + unseen) + ((x[long] - x[short]) / long + x[short] / short) * p**long


def check_similarity(home, runs, depth, p):
    found = json.loads(home.run("similarity", "--format", "json", "--depth", depth, "--persistence", p, *runs))
    ranked = [rankings(home.path / run, depth) for run in runs]
    for pair, (firsts, seconds) in zip(found["pairs"], itertools.combinations(ranked, 2), strict=True):
        assert sorted(pair["topics"]) == sorted(firsts.keys() | seconds.keys())
        all_expected = []
        for topic, values in zip(pair["topics"], pair["per_topic"], strict=True):
            first, second = firsts.get(topic, {}), seconds.get(topic, {})
            shared = [(first[docno], second[docno]) for docno in first if docno in second]
            tau = stats.kendalltau(*zip(*shared, strict=True)).statistic if len(shared) > 1 else np.nan
            expected = {
                "shared": len(shared),
                "overlap": len(shared) / max(len(first), len(second)),
                "rbo": extrapolated_rbo(list(first), list(second), p),
                "tau": None if np.isnan(tau) else tau,
            }
            assert values == pytest.approx(expected, abs=1e-12)
            all_expected.append(expected)
        for name, mean in pair["mean"].items():
            assert mean == pytest.approx(np.mean([own[name] for own in all_expected if own[name] is not None]))


def test_similarity_of_real_runs(collection):
    check_similarity(collection, RUNS, 50, 0.9)


@pytest.mark.parametrize("p", [0.5, 0.98])
def test_similarity_with_ties_uneven_lengths_and_missing_topics(home, p):
    random = np.random.default_rng(1)
    for run in "ab":
        rows = [(topic, d) for topic in range(150) for d in random.permutation(30)[: random.integers(0, 30)]]
        home.write(run, "".join(f"{topic} Q0 d{d} 0 {random.integers(6)} x\n" for topic, d in rows))
    check_similarity(home, ["a", "b"], 25, p)


def test_pools(collection, tmp_path):
    # trectools breaks ties by rising docno, so it is given runs that have none.
    for run in RUNS:
        ranked = rankings(collection.path / run, 30)
        rows = [f"{t} Q0 {d} {rank} {-rank} x\n" for t, docnos in ranked.items() for rank, d in enumerate(docnos)]
        (tmp_path / run).write_text("".join(rows))

    def theirs(runs):
        pool = TrecPoolMaker().make_pool_from_files([str(tmp_path / run) for run in runs], topX=10).pool
        return {(str(topic), str(docno)) for topic, docnos in pool.items() for docno in docnos}

    def ours(*options):
        options = ["--depth", 10, "-q", "qrels", "--format", "json", "-o", tmp_path / "pool", *options]
        summary = json.loads(collection.run("pool", *options, *RUNS))
        return summary, sorted(tuple(line.split()) for line in (tmp_path / "pool").read_text().splitlines())

    grades = {own[:2]: own.relevance for own in ir_measures.read_trec_qrels(str(collection.path / "qrels"))}
    judged = {pair for pair, grade in grades.items() if grade != -1}
    whole = theirs(RUNS)
    summary, written = ours()
    assert written == sorted(whole)
    assert ours("--unjudged")[1] == sorted(whole - judged)
    for run, counts in zip(RUNS, summary["runs"], strict=True):
        own = theirs([run])
        unique = whole - theirs([other for other in RUNS if other != run])
        assert counts == {
            "name": run,
            "documents": len(own),
            "unique": len(unique),
            "unjudged": len(own - judged),
            "unique_unjudged": len(unique - judged),
            "unique_relevant": sum(grades.get(pair, 0) > 0 for pair in unique),
        }
