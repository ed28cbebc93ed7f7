"""Diversity measures against ndeval, through ir_measures and pyndeval."""

import json

import ir_measures
import numpy as np
import pyndeval
import pytest

NAMES = [
    *[f"{name}@{k}" for name in ["alpha_nDCG", "alpha_DCG", "ERR_IA", "nERR_IA"] for k in [2, 5, 20]],
    *["alpha_nDCG@1", "nERR_IA@1", "NRBP", "nNRBP", "AP_IA", "MAP_IA", "P_IA@1", "P_IA@20", "StRecall@1", "StRecall@5"],
    *[f"alpha_nDCG(alpha={alpha})@20" for alpha in [0.0, 0.1, 0.3, 0.75, 1.0]],
    *["α_nDCG(rel=2)@10", "alpha_DCG(alpha=0.2)@10", "ERR_IA(rel=2)@20", "AP_IA(rel=3)", "StRecall(rel=2)@10"],
    *["NRBP(alpha=0.25,beta=0.8)", "nNRBP(alpha=0.3,beta=0.95)", "NRBP(rel=2)", "NRBP(beta=0.0)"],
]


@pytest.fixture(params=range(3))
def data(request, home):
    """Graded judgments by subtopic, with spam and subtopics that nothing is relevant to, and a run with many ties."""
    random = np.random.default_rng(request.param)
    # pyndeval adds gains in the order in which it first meets subtopics, and ndeval in numerical order.
    qrels = [("1", str(subtopic), "spam", -2) for subtopic in range(12)]
    run = []
    for topic in map(str, range(1, 50)):
        subtopics = random.permutation(12)[: random.integers(1, 9)]
        for d in random.permutation(60)[: random.integers(1, 45)]:
            judged = [subtopic for subtopic in subtopics if random.random() < 0.7]
            qrels += [(topic, str(s), f"d{d}", int(random.choice([-2, 0, 0, 0, 1, 1, 2, 3]))) for s in judged]
        for d in random.permutation(60)[: max(0, random.integers(-5, 60))]:
            run.append((topic, f"d{d}", int(random.integers(1, 9)) + float(random.choice([0, 0, 1e-10]))))
    home.write("qrels", "".join("{} {} {} {}\n".format(*row) for row in qrels))
    home.write("run", "".join(f"{topic} Q0 {docno} 0 {score} x\n" for topic, docno, score in run))
    return qrels, run


def ours(home, names):
    """Each measure's values by topic."""
    table = json.loads(home.run("compare", "-q", "qrels", "--format", "json", "-m", ",".join(names), "run"))
    return [dict(zip(table["topics"], column["systems"][0]["per_topic"], strict=True)) for column in table["measures"]]


def check(found, theirs, name):
    # Its nNRBP divides by zero for a topic with no relevant document.
    assert found == pytest.approx({topic: np.nan_to_num(theirs.get(topic, 0)) for topic in found}, abs=1e-12), name


def by_ir_measures(name, qrels, run):
    qrels = [ir_measures.Qrel(topic, docno, grade, subtopic) for topic, subtopic, docno, grade in qrels]
    run = [ir_measures.ScoredDoc(*row) for row in run]
    return {own.query_id: own.value for own in ir_measures.iter_calc([ir_measures.parse_measure(name)], qrels, run)}


def test_the_names_of_ir_measures(home, data):
    for name, found in zip(NAMES, ours(home, NAMES), strict=True):
        check(found, by_ir_measures(name, *data), name)


def test_the_names_of_ndeval_break_ties_in_its_traditional_order(home, data):
    qrels, run = data
    ranked = sorted(run, key=lambda row: (row[0], row[2], row[1]), reverse=True)
    untied = [(topic, docno, -rank) for rank, (topic, docno, _) in enumerate(ranked)]
    usual = [name for name in pyndeval.DEFAULT_MEASURES if "NRBP" not in name]
    for alpha, names in [(0.5, usual), (0.8, ["ERR-IA@20", "nERR-IA@20"])]:
        theirs = pyndeval.ndeval(qrels, untied, names, alpha=alpha)
        typed = names if alpha == 0.5 else [name.replace("@", f"(alpha={alpha})@") for name in names]
        for name, found in zip(names, ours(home, typed), strict=True):
            check(found, {topic: values[name] for topic, values in theirs.items()}, name)


def test_judged_only_takes_unjudged_documents_out(home, data):
    qrels, run = data
    judged = {(topic, docno) for topic, _, docno, _ in qrels}
    kept = [row for row in run if row[:2] in judged]
    for name in ["alpha_nDCG@10", "ERR_IA@10", "P_IA@10"]:
        [found] = ours(home, [name.replace("@", "(judged_only=True)@")])
        check(found, by_ir_measures(name, qrels, kept), name)


def test_an_ordinary_measure_takes_each_documents_highest_grade(home, data):
    qrels, run = data
    highest = {(topic, docno): grade for topic, _, docno, grade in sorted(qrels, key=lambda row: row[3])}
    # pytrec_eval reads past its arrays if all of a topic's grades are negative.
    plain = [(topic, "0", docno, max(grade, 0)) for (topic, docno), grade in highest.items()]
    names = ["AP", "nDCG@10", "P(rel=2)@5", "RR@10"]
    for name, found in zip(names, ours(home, names), strict=True):
        check(found, by_ir_measures(name, plain, run), name)
