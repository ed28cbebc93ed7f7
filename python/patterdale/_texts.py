"""Scoring the text that results bring with them, by an index's statistics."""

import json
import os
import tempfile
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _index, _native
from ._frames import Rows
from ._values import identifier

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
    topics: list[tuple[str, str, str]],
    index: _index.Index,
    ranking: dict[str, Any],
) -> NDArray[np.float64]:
    """The score of each text, for the topic of its group."""
    now = index._now()
    reading = now.reading()
    if reading["has_vectors"] or reading["is_imported"]:
        raise _native.PatterdaleError(f"another program made this index's terms, so it cannot score a text; {_CURE}")
    if not all(isinstance(text, str) for text in texts):
        raise _native.PatterdaleError(f"some rows have no string in the column {texts.name}; load it again, or {_CURE}")
    numbers, distinct = pd.factorize(texts)
    id_key = reading["id"] or "docno"
    text_key = reading["text"][0] if reading["text"] else "text"
    documents = ({id_key: str(number), text_key: text} for number, text in enumerate(distinct))
    options = {"properties": {}, "mode": "create", "direct": False, "is_whole": False, "like": index.path}
    wanted = [np.unique(numbers[rows], return_inverse=True) for rows in groups]
    docnos = [list(map(str, own)) for own, _ in wanted]
    with tempfile.TemporaryDirectory(prefix="patterdale-") as folder:
        path = os.path.join(folder, "texts")
        with warnings.catch_warnings():
            # They would be about an index that the user never sees, such as that its fields are empty.
            warnings.simplefilter("ignore")
            _native.build(path, documents, None, options | {"threads": ranking["threads"]})
        try:
            found = _native.score_texts(now, topics, _native.Latest(path).get(False), docnos, ranking)
        except _native.PatterdaleError as error:
            raise _native.PatterdaleError(f"{error} (in scoring the column {texts.name}; {_CURE})") from None
    values = np.zeros(len(texts))
    for rows, (_, places), own in zip(groups, wanted, found, strict=True):
        values[rows] = np.array(own)[places]
    return values
