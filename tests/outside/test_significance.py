"""Equivalence tests, Tukey's HSD and bootstrap intervals, against statsmodels and SciPy."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import ttost_paired

RUNS = ["BM25", "DPH", "PL2", "CoordinateMatch"]


def systems(home, runs, *options):
    output = home.run("compare", "-q", "qrels", "-m", "AP", "--format", "json", *options, *runs)
    return json.loads(output)["measures"][0]["systems"]


@pytest.mark.parametrize(("margin", "alpha"), [(0.005, 0.05), (0.03, 0.1)])
def test_equivalence(collection, margin, alpha):
    baseline, *others = systems(collection, RUNS, "--test", "tost", "--margin", margin, "--alpha", alpha)
    p_values = [ttost_paired(np.array(own["per_topic"]), baseline["per_topic"], -margin, margin)[0] for own in others]
    rejected, adjusted, *_ = multipletests(p_values, alpha, method="holm")
    assert [own["p"] for own in others] == pytest.approx(p_values, rel=1e-7)
    assert [own["adjusted_p"] for own in others] == pytest.approx(list(adjusted), rel=1e-7)
    assert [own["equivalent"] for own in others] == list(rejected)
    assert not any(own["significant"] for own in others)
    for own in others:
        interval = stats.ttest_rel(own["per_topic"], baseline["per_topic"]).confidence_interval(1 - 2 * alpha)
        assert own["interval"] == pytest.approx(list(interval))


def check_tukey(home, runs):
    found = systems(home, runs, "--test", "tukey")
    rows = [(s, t, value) for s, own in enumerate(found) for t, value in enumerate(own["per_topic"])]
    fit = ols("value ~ C(system) + C(topic)", pd.DataFrame(rows, columns=["system", "topic", "value"])).fit()
    error = np.sqrt(fit.mse_resid / len(found[0]["per_topic"]))
    distribution = stats.studentized_range(len(runs), fit.df_resid)
    margin = distribution.ppf(0.95) * error
    for other, system in itertools.combinations(range(len(runs)), 2):
        contrast = [found[system], *found[system].get("against_others", [])][other]
        difference = found[system]["mean"] - found[other]["mean"]
        p = distribution.sf(abs(difference) / error)
        assert contrast["adjusted_p"] == pytest.approx(p, abs=1e-9)
        assert contrast["significant"] == (p < 0.05)
        assert contrast["interval"] == pytest.approx([difference - margin, difference + margin], abs=1e-8)
        if other == 0:
            assert contrast["p"] == pytest.approx(fit.pvalues[f"C(system)[T.{system}]"], rel=1e-6)


def test_tukey_on_real_runs(collection):
    check_tukey(collection, RUNS)


@pytest.mark.parametrize(("runs", "topics"), [(2, 2), (3, 2), (9, 25)])
def test_tukey_with_few_topics_and_many_systems(home, runs, topics):
    random = np.random.default_rng(runs)
    home.write("qrels", "".join(f"{t} 0 d{d} 1\n" for t in range(topics) for d in range(8)))
    for run in range(runs):
        scores = [(t, d, random.random() + 0.02 * run * (d < 8)) for t in range(topics) for d in range(30)]
        home.write(f"run{run}", "".join(f"{t} Q0 d{d} 0 {score} x\n" for t, d, score in scores))
    check_tukey(home, [f"run{run}" for run in range(runs)])


def test_tukey_of_two_systems_is_the_paired_t_test_even_for_a_tiny_p(collection):
    baseline, own = systems(collection, ["BM25", "CoordinateMatch"], "--test", "tukey")
    p = stats.ttest_rel(own["per_topic"], baseline["per_topic"]).pvalue
    assert p < 1e-6
    assert own["adjusted_p"] == pytest.approx(p, rel=1e-7, abs=0)


def test_bootstrap_intervals(collection):
    baseline, *others = systems(collection, RUNS[:3], "--interval", "bootstrap", "--trials", 40_000)
    for own in others:
        sample = np.subtract(own["per_topic"], baseline["per_topic"])
        theirs = stats.bootstrap((sample,), np.mean, n_resamples=40_000, method="percentile", rng=1)
        # The two draw different samples. This is four standard deviations of the difference that makes.
        assert own["interval"] == pytest.approx(list(theirs.confidence_interval), abs=0.08 * theirs.standard_error)
