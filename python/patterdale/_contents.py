"""What an index holds. Each array or iterator is of one commit, whatever changes while it is read."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._values import Names, identifier, names

_POSTINGS_AT_A_TIME = 1 << 18
_DOCUMENTS_AT_A_TIME = 1000


def _starts(counts: NDArray[Any]) -> NDArray[np.int64]:
    """Where each of some runs of these lengths starts, and then where the last ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def _batches(now: _native.Snapshot) -> Iterator[list[str]]:
    count = now.layout()["documents"]
    for start in range(0, count, _DOCUMENTS_AT_A_TIME):
        yield now.docnos(list(range(start, min(count, start + _DOCUMENTS_AT_A_TIME)))).tolist()


def _postings(terms: _native.TermList, positions: bool) -> Iterator[tuple[Any, ...]]:
    lexicon = terms.columns()
    starts = _starts(lexicon["df"])
    first = 0
    while first < len(lexicon["df"]):
        end = min(int(np.searchsorted(starts, starts[first] + _POSTINGS_AT_A_TIME)), len(lexicon["df"]))
        joined = terms.postings(first, end, positions)
        edges = (starts[first : end + 1] - starts[first]).tolist()
        slices = list(map(slice, edges, edges[1:]))
        columns = [map(joined[name].__getitem__, slices) for name in ("docid", "tf")]
        if positions:
            edges = _starts(lexicon["cf"][first:end]).tolist()
            columns.append(map(joined["positions"].__getitem__, map(slice, edges, edges[1:])))
        yield from zip(lexicon["term"][first:end].tolist(), *columns, strict=True)
        first = end


class Contents:
    """The methods of an index that only read it. A docid is a document's place in any array of them all."""

    def _now(self) -> _native.Snapshot:
        raise NotImplementedError

    def __len__(self) -> int:
        return int(self._now().layout()["documents"])

    def __contains__(self, docno: str) -> bool:
        return self._now().contains(identifier(docno))

    def statistics(self) -> dict[str, Any]:
        """The numbers of documents, tokens, terms, postings and shards, and what the index holds."""
        now = self._now()
        return now.layout() | dict(zip(["terms", "postings"], now.sizes(), strict=True))

    def analyse(self, text: str) -> list[str]:
        """The terms that a text becomes."""
        return self._now().analyse(text)

    def term(self, term: str) -> dict[str, int]:
        """The `df` and `cf` of a term, as `analyse` gives it."""
        return dict(zip(["df", "cf"], self._now().term(term), strict=True))

    def lexicon(self) -> dict[str, NDArray[Any]]:
        """The columns `term`, `df` and `cf`, in the order of the terms' bytes."""
        return _native.TermList(self._now()).columns()

    def docnos(self) -> NDArray[np.object_]:
        """Each document's docno."""
        now = self._now()
        return now.docnos(list(range(now.layout()["documents"])))

    def lengths(self, field: str | None = None) -> NDArray[np.int32]:
        """Each document's length in terms, or that of one of its fields."""
        return _native.lengths(self._now(), field)

    def vectors(self, docnos: Names | None = None) -> NDArray[np.float32]:
        """The dense vectors of some documents, or of each docid, as rows."""
        wanted = None if docnos is None else list(map(identifier, names(docnos)))
        values, dimensions = _native.vectors(self._now(), wanted)
        return values.reshape(-1, dimensions)

    def postings(self, term: str, *, positions: bool = False) -> dict[str, Any]:
        """The columns `docid`, `docno` and `tf` of a term, as `analyse` gives it, and `positions` if asked."""
        return {name: column for name, column in self._now().postings(term, positions).items() if column is not None}

    def iter_postings(self, *, positions: bool = False) -> Iterator[tuple[Any, ...]]:
        """Each term, with arrays of its docids and frequencies.

        If asked, an array of positions follows. It has those of each document in turn, as many as its frequency.
        """
        return _postings(_native.TermList(self._now()), positions)

    def matrix(self) -> Any:
        """The frequencies as a SciPy sparse array, with a row for each docid and a column for each term."""
        from scipy.sparse import csc_array

        now = self._now()
        terms = _native.TermList(now)
        dfs = terms.columns()["df"]
        joined = terms.postings(0, len(dfs), False)
        starts = _starts(dfs)
        # Otherwise SciPy would copy the docids, to make them as wide.
        narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return csc_array((joined["tf"], joined["docid"], narrow), shape=(now.layout()["documents"], len(dfs)))

    def term_vector(self, docno: str) -> dict[str, int]:
        """A document's terms, with their frequencies."""
        return self._now().term_vector(identifier(docno))

    def iter_term_vectors(self) -> Iterator[tuple[str, dict[str, int]]]:
        """Each docno, with its term vector."""
        now = self._now()
        return ((docno, now.term_vector(docno)) for docnos in _batches(now) for docno in docnos)

    def stored(self, docno: str) -> dict[str, Any]:
        """What is stored with a document."""
        return dict(json.loads(self._now().fields([identifier(docno)]))[0])

    def iter_documents(self) -> Iterator[dict[str, Any]]:
        """What is stored with each document, and its `docno`."""
        now = self._now()
        return (
            stored | {"docno": docno}
            for docnos in _batches(now)
            for docno, stored in zip(docnos, json.loads(now.fields(docnos)), strict=True)
        )
