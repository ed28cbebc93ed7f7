"""`evaluate` against ir_measures, on a run that is full of ties and near ties."""

import random

import ir_measures
import pytest

import patterdale

NAMES = ["AP", "nDCG@10", "P@5", "RR", "RR@3", "Judged@3", "IPrec@0.4", "IPrec@0.7", "Rprec", "NumRelRet", "NumQ"]


@pytest.mark.parametrize("name", NAMES)
def test_a_measure_has_the_value_that_ir_measures_gives(name):
    dice, docnos = random.Random(1), [f"d{number}" for number in range(20)]
    qrels = {str(topic): {docno: dice.randrange(3) for docno in dice.sample(docnos, 9)} for topic in range(40)}
    scores = [1.0, 1.0 + 1e-10, 1.0 + 2e-10, 2.0]
    run = {str(topic): {docno: dice.choice(scores) for docno in dice.sample(docnos, 15)} for topic in range(38)}
    measure = ir_measures.parse_measure(name)
    assert patterdale.evaluate(run, qrels, [measure])[str(measure)] == pytest.approx(measure.calc_aggregate(qrels, run))
