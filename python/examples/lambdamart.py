"""BM25, then LambdaMART on Patterdale's features. Needs `pip install lightgbm scikit-learn`.

python lambdamart.py INDEX TOPICS QRELS, where TOPICS has lines of an id, a tab and a query.
"""

import sys
from typing import Any

import lightgbm
import pyterrier as pt

from patterdale.pyterrier import Index

index = Index(sys.argv[1])
topics, qrels = pt.io.read_topics(sys.argv[2], format="singleline"), pt.io.read_qrels(sys.argv[3])
train, validation, test = topics.iloc[0::3], topics.iloc[1::3], topics.iloc[2::3]

bm25 = index.retriever("BM25") % 100
features = index.features(
    ["SAMPLE", "WMODEL:PL2", "WMODEL:DPH", "WMODEL:DirichletLM", "WMODEL:CoordinateMatch", "QI:Dl"]
)
ranker = lightgbm.LGBMRanker(n_estimators=60, num_leaves=7, learning_rate=0.05, random_state=1, verbose=-1)
lambdamart: Any = bm25 >> features >> pt.ltr.apply_learned_model(ranker, form="ltr")
lambdamart.fit(train, qrels, validation, qrels)

print(pt.Experiment([bm25, lambdamart], test, qrels, ["map", "ndcg_cut_10"], names=["BM25", "LambdaMART"]))
