"""Scoring texts that need not be in an index, by its analysis and statistics."""

import os
import tempfile
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._values import Topic


def passages_of(text: str, length: int, stride: int | None) -> list[str]:
    """Windows of so many words. The last is the first that reaches the end."""
    step = (length + 1) // 2 if stride is None else stride
    if not 1 <= step <= length:
        raise ValueError("a passage needs a length of 1 or more, and a stride from 1 to that length")
    words = text.split()
    return [" ".join(words[start : start + length]) for start in range(0, max(len(words) - length, 0) + step, step)]


def score_texts(
    path: str,
    now: _native.Snapshot,
    topics: list[Topic],
    texts: list[list[str]],
    ranking: dict[str, Any],
) -> list[NDArray[np.float64]]:
    """For each topic, the score of each of its texts."""
    reading = now.reading()
    if reading["has_vectors"] or reading["is_imported"]:
        raise _native.PatterdaleError("another program made this index's terms, so it cannot score a text")
    docnos = {text: str(number) for number, text in enumerate(dict.fromkeys(text for own in texts for text in own))}
    if not docnos:
        return [np.zeros(0) for _ in topics]
    id_key = reading["id"] or "docno"
    text_key = reading["text"][0] if reading["text"] else "text"
    documents = ({id_key: docno, text_key: text} for text, docno in docnos.items())
    options = {"properties": {}, "mode": "texts", "direct": False, "is_whole": False, "like": path}
    wanted = [list(dict.fromkeys(map(docnos.__getitem__, own))) for own in texts]
    with tempfile.TemporaryDirectory(prefix="patterdale-") as folder:
        small = os.path.join(folder, "texts")
        with warnings.catch_warnings():
            # They would be about an index that the user never sees, such as that its fields are empty.
            warnings.simplefilter("ignore")
            _native.build(small, documents, None, options | {"threads": ranking["threads"]})
        found = _native.score_texts(now, topics, _native.Latest(small).get(False), wanted, ranking)
    by_docno = (dict(zip(own, scores, strict=True)) for own, scores in zip(wanted, found, strict=True))
    return [np.array([scores[docnos[text]] for text in own]) for own, scores in zip(texts, by_docno, strict=True)]
