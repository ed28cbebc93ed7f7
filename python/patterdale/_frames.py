"""PyTerrier's frames, made whole: its operators leave gaps, and its users leave out what can be looked up."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyterrier as pt
from numpy.typing import NDArray

from . import _native
from ._values import identifier

Rows = NDArray[np.intp]


def with_text_qids(frame: pd.DataFrame) -> pd.DataFrame:
    """Judgments have their qids as strings, so PyTerrier's own retriever makes strings of whole numbers too."""
    if pd.api.types.infer_dtype(frame["qid"], skipna=False) in ("string", "empty") and not frame["qid"].hasnans:
        return frame
    return frame.assign(qid=[identifier(qid) for qid in frame["qid"]])


def with_docnos(frame: pd.DataFrame, index: _native.Snapshot) -> pd.DataFrame:
    """Looks up the docnos of a frame that has only docids."""
    if "docno" in frame:
        return frame
    docids = frame["docid"].to_numpy(float)
    if not ((docids >= 0) & (docids == np.floor(docids))).all():
        raise _native.PatterdaleError("a docid is missing, or is not a whole number of 0 or more; give docnos")
    return frame.assign(docno=index.docnos(docids.astype(np.uint64).tolist()))


def _with_queries(frame: pd.DataFrame) -> pd.DataFrame:
    """`a + b` gives no query to the rows that only `b` retrieved."""
    queries = pd.factorize(frame["qid"])[0]
    for name in pt.model.query_columns(frame, qid=False):
        is_missing = frame[name].isna().to_numpy()
        if is_missing.any() and name.startswith("query"):
            known = np.flatnonzero(~is_missing)
            example = np.full(len(frame), -1)
            example[queries[known]] = known
            can_fill = is_missing & (example[queries] >= 0)
            sources = np.where(can_fill, example[queries], np.arange(len(frame)))
            frame = frame.assign(**{name: frame[name].array.take(sources)})
    return frame


def whole_results(frame: pd.DataFrame, index: _native.Snapshot) -> pd.DataFrame:
    """Results in which every row has its qid as a string, its query and its docno, and any docid that it should."""
    frame = _with_queries(with_docnos(with_text_qids(frame), index))
    if "docid" in frame and frame["docid"].hasnans:
        docids = index.docids([identifier(docno) for docno in frame["docno"]])
        if (docids >= 0).all():
            frame = frame.assign(docid=docids)
    return frame


def query_column(frame: pd.DataFrame) -> "pd.Series[Any]":
    if "query_toks" not in frame and "query" not in frame:
        # Such queries have only their dense vectors.
        return pd.Series("", index=frame.index)
    return frame["query_toks" if "query_toks" in frame else "query"]


def rows_by_query(frame: pd.DataFrame, scores: NDArray[np.float64]) -> list[Rows]:
    """The rows of each query, best first."""
    if frame.empty:
        return []
    ties = frame["rank"].to_numpy() if "rank" in frame else np.arange(len(frame))
    queries = pd.factorize(frame["qid"])[0]
    groups = np.split(np.lexsort((ties, -scores, queries)), np.cumsum(np.bincount(queries))[:-1])
    asked = query_column(frame).to_numpy(object)
    for rows in groups:
        qid = frame["qid"].iloc[rows[0]]
        first = asked[rows[0]]
        if not isinstance(first, str | Mapping):
            raise _native.PatterdaleError(
                f"no row has the query of qid {qid}, as when the left side of + finds nothing; merge in the topics"
            )
        if any(query is not first and query != first for query in asked[rows]):
            raise _native.PatterdaleError(f"qid {qid} comes with more than one query; give each query its own")
    return groups
