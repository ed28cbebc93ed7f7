"""BM25, then a cross-encoder. Needs `pip install sentence-transformers`, and an index that stores `text`.

python cross_encoder.py INDEX TOPICS QRELS, where TOPICS has lines of an id, a tab and a query.
"""

import sys
from typing import Any

import pandas as pd
import pyterrier as pt
from sentence_transformers import CrossEncoder

from patterdale.pyterrier import Index

index = Index(sys.argv[1])
topics, qrels = pt.io.read_topics(sys.argv[2], format="singleline"), pt.io.read_qrels(sys.argv[3])
model = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2")


def score(results: pd.DataFrame) -> Any:
    return model.predict(list(zip(results["query"], results["text"], strict=True)))


bm25 = index.retriever("BM25") % 30
reranked = bm25 >> index.text_loader("text") >> pt.apply.doc_score(score, batch_size=64)

print(pt.Experiment([bm25, reranked], topics, qrels, ["map", "ndcg_cut_10"], names=["BM25", "Cross-encoder"]))
