"""Measures against ir_measures, and p-values against SciPy and statsmodels."""

import json

import ir_measures
import numpy as np
import pytest
from cwl.ruler.measures.cwl_rbp import RBPCWLMetric
from cwl.ruler.ranking import Ranking
from scipy import stats
from statsmodels.stats.multitest import multipletests

RUNS = ["BM25", "DPH", "PL2", "CoordinateMatch"]
MEASURES = [
    *["AP", "AP@100", "nDCG", "nDCG@10", "P@10", "R@1000", "RR", "RR@10", "Rprec", "Bpref", "infAP", "Success@5"],
    *["SetP", "SetR", "SetF", "SetAP", "Judged@10", "ERR@20", "RBP(p=0.8,rel=1)", "P(judged_only=True)@5"],
    *["nDCG(dcg='exp-log2')@20", "RBP(p=0.999,rel=1)", "SetRelP", "SetP(relative=True)", "SetF(beta=0.5)", "Judged"],
    *["AP(judged_only=True)", "nDCG(judged_only=True)@5", "IPrec(judged_only=True)@0.3", "Judged@1", "RR@2"],
    *[f"IPrec@{recall}" for recall in [0.0, 0.1, 0.125, 0.25, 0.3, 0.334, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]],
]
GRADED = ["R(rel=2)@1000", "AP(rel=2)", "RR(rel=2)@10", "P(rel=2)@3", "Bpref(rel=2)", "IPrec(rel=2)@0.4"]
GRADED += ["SetRelP(rel=2)", "SetF(rel=2,beta=2.0)", "nDCG(gains={0:0,1:1,2:3,3:7})@10", "nDCG(gains={1:0,2:1})"]
GRADED += ["nDCG(gains={0:1,1:5,3:2})@5", "nDCG(gains={2:10},judged_only=True)@5"]
COUNTS = ["NumQ", "NumRet", "NumRel", "NumRelRet", "NumRet(rel=1)", "NumRet(rel=2)"]


def compare(home, runs, *options):
    return json.loads(home.run("compare", "-q", "qrels", "--format", "json", *options, *runs))


def check_measures(home, run, names):
    ours = compare(home, [run], "-m", ",".join(names))
    qrels = list(ir_measures.read_trec_qrels(str(home.path / "qrels")))
    rows = list(ir_measures.read_trec_run(str(home.path / run)))
    for name, column in zip(names, ours["measures"], strict=True):
        measure = ir_measures.parse_measure(name)
        theirs = {metric.query_id: metric.value for metric in ir_measures.iter_calc([measure], qrels, rows)}
        # Its IPrec divides by zero when no judged document is left of a ranking.
        expected = [np.nan_to_num(theirs[topic]) for topic in ours["topics"]]
        tolerance = 1e-5 if ir_measures.gdeval.supports(measure) else 1e-9  # gdeval prints five places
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


@pytest.mark.parametrize("seed", range(3))
def test_measures_with_ties_near_ties_negative_grades_and_missing_topics(home, seed):
    random = np.random.default_rng(seed)
    qrels, run = ["1 0 far 1\n"], [f"1 Q0 filler{d} 0 0.5 x\n" for d in range(1100)] + ["1 Q0 far 0 0.1 x\n"]
    for topic in range(1, 60):
        judged = random.permutation(30)[: random.integers(1, 25)]
        # pytrec_eval reads past its arrays if all of a topic's grades are negative.
        qrels += [f"{topic} 0 d{d} {random.integers(-min(place, 1), 4)}\n" for place, d in enumerate(judged)]
        for d in random.permutation(30)[: random.integers(0, 30)]:
            score = int(random.integers(1, 5)) + float(random.choice([0, 1e-12, 1e-9, 1e-7, 1e-3]))
            run.append(f"{topic} Q0 d{d} 0 {score} x\n")
    home.write("qrels", "".join(qrels))
    home.write("run", "".join(run))
    check_measures(home, "run", MEASURES + GRADED)

    printed = home.run("batchevaluate", "-q", "qrels", "-m", ",".join(COUNTS), "run")
    judgments = list(ir_measures.read_trec_qrels(str(home.path / "qrels")))
    rows = list(ir_measures.read_trec_run(str(home.path / "run")))
    for name in COUNTS:
        assert f"{name}: {ir_measures.parse_measure(name).calc_aggregate(judgments, rows):.0f}\n" in printed


@pytest.mark.parametrize("p", [0.5, 0.8, 0.999])
def test_the_residual_of_rbp_is_that_of_cwl_eval(home, p):
    random = np.random.default_rng(1)
    lengths = [0, 1, 1000, 1100, *random.integers(1, 60, 20)]
    # NaN stands for an unjudged document, and the last topic has none.
    gains = [random.choice([0, 1, np.nan], length) for length in lengths] + [np.ones(3)]
    rows = [(topic, d, gain) for topic, own in enumerate(gains) for d, gain in enumerate(own)]
    judged = [f"{topic} 0 d{d} {gain}\n" for topic, d, gain in rows if not np.isnan(gain)]
    home.write("qrels", "".join(judged + [f"{topic} 0 other 1\n" for topic in range(len(gains))]))
    # Ties stay as they are listed.
    home.write("run", "".join(f"{topic} Q0 d{d} 0 {-(d // 3)} x\n" for topic, d, _ in rows))
    ours = compare(home, ["run"], "-m", f"RBP_residual(p={p})")
    metric = RBPCWLMetric(p)
    metric.residuals = True
    for topic, value in zip(ours["topics"], ours["measures"][0]["systems"][0]["per_topic"], strict=True):
        own = list(gains[int(topic)])
        metric.measure(Ranking(topic, own, [1.0] * len(own)))
        assert value == pytest.approx(metric.residual_expected_utility, abs=1e-12), topic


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
