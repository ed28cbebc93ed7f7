"""Measures against ir_measures, and p-values against SciPy and statsmodels."""

import json

import ir_measures
import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

RUNS = ["BM25", "DPH", "PL2", "CoordinateMatch"]
MEASURES = [
    *["AP", "AP@100", "nDCG", "nDCG@10", "P@10", "R@1000", "RR", "RR@10", "Rprec", "Bpref", "infAP", "Success@5"],
    *["SetP", "SetR", "SetF", "SetAP", "Judged@10", "ERR@20", "RBP(p=0.8,rel=1)", "P(judged_only=True)@5"],
    "nDCG(dcg='exp-log2')@20",
]
GRADED = ["R(rel=2)@1000", "AP(rel=2)", "RR(rel=2)@10", "P(rel=2)@3"]


def compare(home, runs, *options):
    return json.loads(home.run("compare", "-q", "qrels", "--format", "json", *options, *runs))


def untied(path):
    """The run in trec_eval's order, since some of ir_measures' providers break ties in other ways."""
    rows = sorted(ir_measures.read_trec_run(str(path)), key=lambda row: (row.query_id, row.score, row.doc_id))
    return [row._replace(score=float(place)) for place, row in enumerate(rows)]


def check_measures(home, run, names):
    ours = compare(home, [run], "-m", ",".join(names))
    qrels = list(ir_measures.read_trec_qrels(str(home.path / "qrels")))
    without_ties = untied(home.path / run)
    for name, column in zip(names, ours["measures"], strict=True):
        measure = ir_measures.parse_measure(name)
        by_trec_eval = ir_measures.pytrec_eval.supports(measure)
        rows = without_ties
        if by_trec_eval and run not in RUNS:  # real scores would tie in its single precision
            rows = list(ir_measures.read_trec_run(str(home.path / run)))
        theirs = {metric.query_id: metric.value for metric in ir_measures.iter_calc([measure], qrels, rows)}
        expected = [theirs.get(topic, 0) for topic in ours["topics"]]
        tolerance = 1e-9 if by_trec_eval else 1e-5  # gdeval prints five places
        assert column["systems"][0]["per_topic"] == pytest.approx(expected, abs=tolerance), name


@pytest.mark.parametrize("run", ["BM25", "CoordinateMatch"])
def test_measures_on_real_runs(collection, run):
    grades = [qrel.relevance for qrel in ir_measures.read_trec_qrels(str(collection.path / "qrels"))]
    check_measures(collection, run, MEASURES + GRADED * (max(grades) > 1))


@pytest.mark.parametrize("topics", [1, 3])
def test_measures_when_all_scores_tie_and_a_topic_is_missing(home, topics):
    home.write("qrels", "".join(f"{t} 0 d{d} {d % 3}\n" for t in range(1, topics + 1) for d in range(t, 40, 4)))
    home.write("run", "".join(f"{t} Q0 d{d} 0 1.5 x\n" for t in range(1, min(topics, 2) + 1) for d in range(t, 12 * t)))
    check_measures(home, "run", MEASURES + GRADED)


def differences(systems):
    return [np.round(np.subtract(system["per_topic"], systems[0]["per_topic"]), 12) for system in systems[1:]]


def scipy_p(test, sample):
    if not sample.any():
        return 1.0
    if test == "t":
        return stats.ttest_1samp(sample, 0).pvalue
    if test == "wilcoxon":
        return stats.wilcoxon(sample).pvalue
    options = {"permutation_type": "samples", "n_resamples": 100_000, "rng": 1, "alternative": "greater"}
    return stats.permutation_test((sample,), lambda x, axis: np.abs(x.mean(axis)), **options).pvalue


def check_tests(home, runs, test):
    for column in compare(home, runs, "--test", test)["measures"]:
        for system, sample in zip(column["systems"][1:], differences(column["systems"]), strict=True):
            is_sampled = test == "randomisation" and len(sample) > 16
            assert system["p"] == pytest.approx(scipy_p(test, sample), rel=1e-7, abs=0.01 if is_sampled else 1e-300)
            if sample.std() > 0:
                assert system["interval"] == pytest.approx(list(stats.ttest_1samp(sample, 0).confidence_interval()))
                assert system["effect_size"] == pytest.approx(sample.mean() / sample.std(ddof=1))
            assert [system["wins"], system["losses"]] == [(sample > 0).sum(), (sample < 0).sum()]


@pytest.mark.parametrize("test", ["t", "wilcoxon", "randomisation"])
def test_p_values_on_real_and_identical_runs(collection, test):
    check_tests(collection, [*RUNS, "BM25"], test)


@pytest.mark.parametrize("test", ["t", "wilcoxon", "randomisation"])
@pytest.mark.parametrize("topics", [3, 13, 14, 50, 51])
def test_p_values_either_side_of_the_exact_methods(home, test, topics):
    random = np.random.default_rng(topics)
    home.write("qrels", "".join(f"{t} 0 d{d} 1\n" for t in range(topics) for d in range(8)))
    for name in "ab":
        home.write(name, "".join(f"{t} Q0 d{d} 0 {random.random()} x\n" for t in range(topics) for d in range(30)))
    check_tests(home, ["a", "b"], test)


def test_one_topic_has_no_t_test(home):
    home.write("qrels", "1 0 a 1\n")
    runs = [home.write("a", "1 Q0 a 0 1 x\n"), home.write("b", "1 Q0 b 0 1 x\n")]
    for test, p in [("t", None), ("wilcoxon", stats.wilcoxon([-1.0]).pvalue), ("randomisation", 1.0)]:
        system = compare(home, runs, "--test", test)["measures"][0]["systems"][1]
        assert (system["p"], system["interval"], system["significant"]) == (p, None, False)


@pytest.mark.parametrize(("ours", "theirs"), [("holm", "holm"), ("bonferroni", "bonferroni"), ("bh", "fdr_bh")])
@pytest.mark.parametrize("family", ["measure", "all"])
def test_corrections(collection, ours, theirs, family):
    columns = compare(collection, RUNS, "--correction", ours, "--family", family)["measures"]
    families = [column["systems"][1:] for column in columns]
    for tests in families if family == "measure" else [sum(families, [])]:
        rejected, adjusted, *_ = multipletests([test["p"] for test in tests], method=theirs)
        assert [test["adjusted_p"] for test in tests] == pytest.approx(list(adjusted))
        assert [test["significant"] for test in tests] == list(rejected)
