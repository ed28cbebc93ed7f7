"""Scoring the text that results bring with them, by an index's statistics."""

import json
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _index, _native
from ._frames import Rows
from ._scoring import score_texts
from ._values import Topic, identifier

_CURE = "to score the indexed documents instead, give body_attr=None"


def are_the_indexed(frame: pd.DataFrame, column: str, index: _native.Snapshot) -> bool:
    """Whether every text that is given is what the index stores for its docno."""
    given = frame[["docno", column]].dropna()
    pairs = dict.fromkeys(zip(map(identifier, given["docno"]), map(str, given[column]), strict=True))
    docnos = [docno for docno, _ in pairs]
    if column != "text" or (index.docids(docnos) < 0).any():
        return False
    documents = json.loads(index.fields(docnos))
    return all(document.get(column) == text for document, (_, text) in zip(documents, pairs, strict=True))


def scores(
    texts: "pd.Series[Any]",
    groups: list[Rows],
    topics: list[Topic],
    index: _index.Index,
    ranking: dict[str, Any],
) -> NDArray[np.float64]:
    """The score of each text, for the topic of its group."""
    if not all(isinstance(text, str) for text in texts):
        raise _native.PatterdaleError(f"some rows have no string in the column {texts.name}; load it again, or {_CURE}")
    listed = texts.to_numpy(object)
    try:
        found = score_texts(index.path, index._now(), topics, [listed[rows].tolist() for rows in groups], ranking)
    except _native.PatterdaleError as error:
        raise _native.PatterdaleError(f"{error} (in scoring the column {texts.name}; {_CURE})") from None
    values = np.zeros(len(texts))
    for rows, own in zip(groups, found, strict=True):
        values[rows] = own
    return values
